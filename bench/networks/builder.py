"""Writes ONNX graphs with made-up weights, as PyTorch's exporter spells them."""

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
        self.channels[name] = next(self.channels[x] for x in operands if x in self.channels)
        return name

    def split(self, x: str, *counts: int) -> list[str]:
        """Into parts of so many channels."""
        parts = [f"Split{len(self.nodes)}_{place}" for place in range(len(counts))]
        self.nodes.append(onnx.helper.make_node("Split", [x, self.integers(counts)], parts, axis=1))
        self.channels.update(zip(parts, counts, strict=True))
        return parts

    def join(self, *parts: str) -> str:
        whole = self.add("Concat", *parts, axis=1)
        self.channels[whole] = sum(self.channels[part] for part in parts)
        return whole

    def reshape(self, x: str, *shape: int) -> str:
        return self.add("Reshape", x, self.integers(shape))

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

    def depthwise(self, x: str, size: int, stride: int = 1) -> str:
        return self.conv(x, self.channels[x], size, stride, groups=self.channels[x])

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        """Along the last axis."""
        matrix = self.constant(self.random.normal(0, inputs**-0.5, (inputs, outputs)))
        bias = self.constant(self.random.normal(0, 0.1, outputs))
        return self.add("Add", self.add("MatMul", x, matrix), bias)

    def dense(self, x: str, outputs: int) -> str:
        y = self.add("Gemm", x, *self.weights(outputs, self.channels[x]), transB=1)
        self.channels[y] = outputs
        return y

    def pool(self, kind: str, x: str, size: int, padding: int) -> str:
        return self.add(kind, x, kernel_shape=[size] * 2, strides=[2] * 2, pads=[padding] * 4)

    def relu(self, x: str) -> str:
        return self.add("Relu", x)

    def relu6(self, x: str) -> str:
        return self.add("Clip", x, self.constant(0), self.constant(6))

    def silu(self, x: str) -> str:
        return self.add("Mul", x, self.add("Sigmoid", x))

    def gelu(self, x: str) -> str:
        erf = self.add("Erf", self.add("Div", x, self.constant(2**0.5)))
        doubled = self.add("Mul", x, self.add("Add", erf, self.constant(1)))
        return self.add("Mul", doubled, self.constant(0.5))

    def hard_swish(self, x: str) -> str:
        return self.add("HardSwish", x)

    def model(self, result: str) -> onnx.ModelProto:
        x, y = (
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name, shape in (("x", self.shape), (result, None))
        )
        graph = onnx.helper.make_graph(self.nodes, "made_up", [x], [y], self.constants)
        opsets = [onnx.helper.make_opsetid("", 17)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return onnx.shape_inference.infer_shapes(model)


# An input's shape, and a function that adds the layers and names the result.
Recipe = tuple[Sequence[int], Callable[[Builder], str]]
