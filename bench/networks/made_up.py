"""ONNX models with made-up weights: large classifiers, and chains of bench/workloads.hpp."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx


class Builder:
    """Each method takes the name of a tensor and gives that of the next."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape = shape
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.channels = {"x": shape[1]}

    def constant(self, values: object, element: str = "float32") -> str:
        name = f"w{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(np.asarray(values, element), name))
        return name

    def integers(self, values: Sequence[int]) -> str:
        return self.constant(values, "int64")

    def weights(self, *shape: int) -> list[str]:
        """With a bias. They keep values near their size from layer to layer."""
        spread = np.sqrt(1.5 / np.prod(shape[1:]))
        return [
            self.constant(self.random.normal(0, spread, shape)),
            self.constant(self.random.normal(0, 0.1, shape[0])),
        ]

    def add(self, kind: str, *operands: str, **attributes: object) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, operands, [name], **attributes))
        self.channels[name] = self.channels[operands[0]]
        return name

    def conv(
        self, x: str, outputs: int, size: int, stride: int = 1, groups: int = 1, pads: bool = True
    ) -> str:
        y = self.add(
            "Conv",
            x,
            *self.weights(outputs, self.channels[x] // groups, size, size),
            kernel_shape=[size] * 2,
            strides=[stride] * 2,
            pads=[size // 2 * pads] * 4,
            group=groups,
        )
        self.channels[y] = outputs
        return y

    def pool(self, kind: str, x: str, size: int, padding: int) -> str:
        return self.add(kind, x, kernel_shape=[size] * 2, strides=[2] * 2, pads=[padding] * 4)

    def relu(self, x: str) -> str:
        return self.add("Relu", x)

    def relu6(self, x: str) -> str:
        return self.add("Clip", x, self.constant(0), self.constant(6))

    def classify(self, x: str) -> str:
        features = self.add("Flatten", self.add("GlobalAveragePool", x))
        return self.add("Gemm", features, *self.weights(1000, self.channels[x]), transB=1)

    def model(self, result: str) -> onnx.ModelProto:
        x, y = (
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name, shape in (("x", self.shape), (result, None))
        )
        graph = onnx.helper.make_graph(self.nodes, "made_up", [x], [y], self.constants)
        opsets = [onnx.helper.make_opsetid("", 13)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return onnx.shape_inference.infer_shapes(model)


def resnet_stem(net: Builder) -> str:
    return net.pool("MaxPool", net.relu(net.conv("x", 64, 7, 2)), 3, 1)


def resnet(net: Builder, depths: Sequence[int], *, bottlenecks: bool) -> str:
    x = resnet_stem(net)
    for level, depth in enumerate(depths):
        width = 64 << level
        outputs = 4 * width if bottlenecks else width
        for block in range(depth):
            stride = 2 if level > 0 and block == 0 else 1
            y = net.relu(net.conv(x, width, 1)) if bottlenecks else x
            y = net.conv(net.relu(net.conv(y, width, 3, stride)), outputs, 1 if bottlenecks else 3)
            fits = stride == 1 and net.channels[x] == outputs
            x = net.relu(net.add("Add", y, x if fits else net.conv(x, outputs, 1, stride)))
    return net.classify(x)


def mobilenet_v2(net: Builder) -> str:
    x = net.conv(net.relu6(net.conv(net.relu6(net.conv("x", 32, 3, 2)), 32, 3, 1, 32)), 16, 1)
    levels = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for outputs, depth, first_stride in levels:
        for block in range(depth):
            wide = 6 * net.channels[x]
            y = net.relu6(net.conv(x, wide, 1))
            y = net.conv(
                net.relu6(net.conv(y, wide, 3, 1 if block else first_stride, wide)), outputs, 1
            )
            x = net.add("Add", y, x) if block else y
    return net.classify(net.relu6(net.conv(x, 1280, 1)))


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


Recipe = tuple[Sequence[int], Callable[[Builder], str]]
PHOTO = (1, 3, 224, 224)
NETWORKS: dict[str, Recipe] = {
    "resnet18": (PHOTO, lambda net: resnet(net, (2, 2, 2, 2), bottlenecks=False)),
    "resnet50": (PHOTO, lambda net: resnet(net, (3, 4, 6, 3), bottlenecks=True)),
    "mobilenet_v2": (PHOTO, mobilenet_v2),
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


def make(recipe: Recipe) -> tuple[onnx.ModelProto, np.ndarray]:
    """With an input."""
    shape, layers = recipe
    net = Builder(shape)
    return net.model(layers(net)), net.random.normal(size=shape).astype(np.float32)
