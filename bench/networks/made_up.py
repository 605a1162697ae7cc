"""The ONNX models with made-up weights: whole networks, and chains of bench/workloads.hpp."""

import numpy as np
import onnx

import classifiers
import locators
from blocks import BLOCKS
from builder import Builder, Recipe
from classifiers import resnet, resnet_stem
from levelling import level
from quantizing import FORMS, extremes, quantize
from recurrences import RECURRENCES


def lenet(net: Builder) -> str:
    return net.pool("AveragePool", net.relu(net.conv("x", 6, 3, pads=False)), 2, 0)


def dw_sep(net: Builder) -> str:
    return net.relu(net.conv(net.relu(net.conv("x", 32, 3, 1, 32)), 64, 1))


def residual_blocks(net: Builder, nodes: int) -> str:
    """Equal blocks of five nodes each, so that their kernels are few and the graph is the cost."""
    x = "x"
    for _ in range(nodes // 5):
        x = net.relu(net.add("Add", net.conv(net.relu(net.conv(x, 8, 3)), 8, 1), x))
    return x


PHOTO = (1, 3, 224, 224)
NETWORKS: dict[str, Recipe] = {
    "resnet18": (PHOTO, lambda net: resnet(net, (2, 2, 2, 2), bottlenecks=False)),
    "resnet50": (PHOTO, lambda net: resnet(net, (3, 4, 6, 3), bottlenecks=True)),
    "mobilenet_v2": (PHOTO, classifiers.mobilenet_v2),
    "mobilenet_v3": (PHOTO, classifiers.mobilenet_v3),
    "efficientnet_b0": (PHOTO, classifiers.efficientnet_b0),
    "shufflenet_v2": (PHOTO, classifiers.shufflenet_v2),
    "convnext_tiny": (PHOTO, classifiers.convnext_tiny),
    "yolov8n": ((1, 3, 640, 640), locators.yolov8n),
    "unet": ((1, 3, 256, 256), locators.unet),
}
# Each is one of the networks, in one of the quantiser's forms.
QUANTIZED = {
    f"{network}-{form}-int8": (network, form)
    for network in ("resnet18", "mobilenet_v2")
    for form in FORMS
}
CHAINS: dict[str, Recipe] = {
    "lenet_b1": ((1, 1, 28, 28), lenet),
    "lenet_b256": ((256, 1, 28, 28), lenet),
    "resnet_stem": (PHOTO, resnet_stem),
    "dw_sep": ((1, 32, 112, 112), dw_sep),
    "stem7_f32": (PHOTO, lambda net: net.conv("x", 64, 7)),
}
# For the growth of compile time with the size of a graph.
GRAPHS: dict[str, Recipe] = {
    "nodes_300": ((1, 8, 14, 14), lambda net: residual_blocks(net, 300)),
    "nodes_1000": ((1, 8, 14, 14), lambda net: residual_blocks(net, 1000)),
}
# A side that gets this right has exact sums of 8-bit products. It is never timed.
EXTREMES = "extremes-int8"
RECIPES = NETWORKS | CHAINS | GRAPHS | BLOCKS | RECURRENCES
RECIPES[EXTREMES] = ((1, 32, 16, 16), extremes)
NAMES = (*RECIPES, *QUANTIZED)


def make(name: str) -> tuple[onnx.ModelProto, np.ndarray]:
    """With an input."""
    if name in QUANTIZED:
        network, form = QUANTIZED[name]
        model, x = make(network)
        return quantize(model, x, form), x
    shape, layers = RECIPES[name]
    net = Builder(shape)
    model, x = net.model(layers(net)), net.random.normal(size=shape).astype(np.float32)
    if name in NETWORKS:
        level(model, x)
    return model, x
