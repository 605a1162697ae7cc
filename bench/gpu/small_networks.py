"""`small_networks.py NAME FOLDER`: writes a network with made-up weights, an input, its result."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from builder import Builder, Recipe
from classifiers import features


def lenet5(net: Builder) -> str:
    x = "x"
    for channels in (6, 16):
        x = net.pool("MaxPool", net.relu(net.conv(x, channels, 5, pads=False)), 2, 0)
    x = net.add("Flatten", net.relu(net.conv(x, 120, 5, pads=False)))
    return net.dense(net.relu(net.dense(x, 84)), 10)


def resnet8(net: Builder) -> str:
    """Three residual blocks, for images of CIFAR's size."""
    x = net.relu(net.conv("x", 16, 3))
    for width, stride in ((16, 1), (32, 2), (64, 2)):
        y = net.conv(net.relu(net.conv(x, width, 3, stride)), width, 3)
        x = net.relu(net.add("Add", y, x if stride == 1 else net.conv(x, width, 1, stride)))
    return net.dense(features(net, x), 10)


def ds_cnn(net: Builder) -> str:
    """Four depthwise separable layers, which spot keywords in a spectrogram."""
    x = net.relu(net.conv("x", 64, 5, 2))
    for _ in range(4):
        x = net.relu(net.conv(net.relu(net.depthwise(x, 3)), 64, 1))
    return net.dense(features(net, x), 12)


RECIPES: dict[str, Recipe] = {
    "lenet5": ((1, 1, 32, 32), lenet5),
    "resnet8": ((1, 3, 32, 32), resnet8),
    "ds_cnn": ((1, 1, 49, 10), ds_cnn),
}


def write(name: str, folder: Path) -> None:
    shape, layers = RECIPES[name]
    net = Builder(shape)
    layers(net)
    net.nodes[-1].output[0] = "y"
    model, x = net.model("y"), net.random.normal(size=shape).astype(np.float32)
    (expected,) = ReferenceEvaluator(model).run(None, {"x": x})
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "input.npy", x)
    np.save(folder / "expected.npy", expected.astype(np.float32))


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
