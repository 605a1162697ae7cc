"""The 8-bit operators that onnxruntime's quantisers write, in terms of ONNX's own."""

from collections.abc import Callable

import numpy as np

from loomtile_onnx.node import Lowering, Node, lowers
from loomtile_onnx.operators.windows import over_whole_windows
from loomtile_onnx.upgrading import over_last_axes
from loomtile_onnx.values import Value

DOMAIN = "com.microsoft."


def microsofts(*kinds: str) -> Callable[[Lowering], Lowering]:
    return lowers(*(DOMAIN + kind for kind in kinds))


def reals(node: Node, place: int) -> Value:
    """Dequantises the operand at `place`, whose scale and zero point are the next two operands."""
    x, scale, zero = node[place], node[place + 1], node.optional(place + 2)
    return node.step(f"operand {place // 3}", "DequantizeLinear", x, scale, zero)


def result_steps(node: Node, place: int, *, like: int = 0) -> tuple[Value, Value]:
    """The result's scale and zero point. One that is left out is 0, typed as operand `like`."""
    return node[place], node.optional(place + 1) or node.made("zero", 0, node[like].dtype)


def requantized(node: Node, place: int, scale: Value, zero: Value) -> Value:
    """Converts the operand at `place` to this scale and zero point, unless it has them already."""
    pairs = zip((node[place + 1], node.optional(place + 2)), (scale, zero), strict=True)
    if all(
        own and own.data is not None and other.data is not None and (own.data == other.data).all()
        for own, other in pairs
    ):
        return node[place]
    return node.step(f"part {place}", "QuantizeLinear", reals(node, place), scale, zero)


def with_channels_last(node: Node, x: Value, planar: Callable[[Value], Node]) -> Node:
    """Runs a channels-last operator between transposes. `planar` makes its channels-first form."""
    first = node.step("planar", "Transpose", x, perm=[0, x.rank - 1, *range(1, x.rank - 1)])
    inner = planar(first)
    result = node.step("result", inner.kind, *inner.operands, **inner.attributes)
    node.ignore(*node.attributes)
    return node.becomes("Transpose", result, perm=[0, *range(2, x.rank), 1])


@microsofts("QuantizeLinear", "DequantizeLinear")
def scaling(node: Node) -> Node:
    return node.becomes(node.kind.removeprefix(DOMAIN), *node.operands)


@microsofts("QLinearAdd", "QLinearMul")
def binary(node: Node) -> Node:
    kind = node.kind.removeprefix(f"{DOMAIN}QLinear")
    result = node.step("real", kind, reals(node, 0), reals(node, 3))
    return node.becomes("QuantizeLinear", result, *result_steps(node, 6))


def quantizing(node: Node, real: Node) -> Node:
    """Translates `real`, which has taken over the node's attributes, and quantises its result."""
    result = node.step("real", real.kind, *real.operands, **real.attributes)
    node.ignore(*node.attributes)
    return node.becomes("QuantizeLinear", result, *result_steps(node, 3))


@microsofts("QLinearSigmoid", "QLinearLeakyRelu", "QLinearAveragePool", "QLinearGlobalAveragePool")
def unary(node: Node) -> Node:
    kind, x = node.kind.removeprefix(f"{DOMAIN}QLinear"), reals(node, 0)
    is_last = node.attribute("channels_last", 0)

    def planar(first: Value) -> Node:
        real = node.becomes(kind, first)
        return over_whole_windows(real) if kind == "AveragePool" else real

    return quantizing(node, with_channels_last(node, x, planar) if is_last else planar(x))


@microsofts("QLinearReduceMean")
def mean(node: Node) -> Node:
    axes = node.made("axes", node.attribute("axes", []), np.int64)
    return quantizing(node, node.becomes("ReduceMean", reals(node, 0), axes))


@microsofts("QLinearSoftmax")
def softmax(node: Node) -> Node:
    x, axis = reals(node, 0), node.attribute("axis", -1)
    if node.attribute("opset", 13) < 13:
        return quantizing(node, over_last_axes(node, "Softmax", x, axis))
    return quantizing(node, node.becomes("Softmax", x, axis=axis))


@microsofts("QLinearConcat")
def concat(node: Node) -> Node:
    steps = result_steps(node, 0, like=2)
    places = range(2, len(node.operands), 3)
    return node.becomes("Concat", *(requantized(node, place, *steps) for place in places))


@microsofts("QLinearWhere")
def where(node: Node) -> Node:
    steps = result_steps(node, 7, like=1)
    return node.becomes("Where", node[0], *(requantized(node, place, *steps) for place in (1, 4)))


@microsofts("QLinearConv")
def conv(node: Node) -> Node:
    if node.attribute("channels_last", 0):
        return with_channels_last(
            node, node[0], lambda x: node.becomes("QLinearConv", x, *node.operands[1:])
        )
    return node.becomes("QLinearConv", *node.operands)


@microsofts("NhwcMaxPool")
def max_pool(node: Node) -> Node:
    return with_channels_last(node, node[0], lambda x: node.becomes("MaxPool", x))


@microsofts("QGemm")
def gemm(node: Node) -> Node:
    """The bias is added to the integer sums. The result is float if it has no zero point."""
    a, b = (
        node.step(name, "Transpose", node[place])
        if node.attribute(f"trans{name}", 0)
        else node[place]
        for name, place in (("A", 0), ("B", 3))
    )
    sums = node.step("sums", "MatMulInteger", a, b, node.optional(2), node.optional(5))
    if node.optional(6):
        sums = node.step("biased", "Add", sums, node[6])
    factor = node.step(
        "factor", "Mul", node.made("alpha", node.attribute("alpha", 1), np.float32), node[1]
    )
    factor = node.step("multiplier", "Mul", factor, node[4])
    if node.optional(7):
        factor = node.step("multiplier", "Div", factor, node[7])
    if not node.optional(8):
        return node.becomes("DequantizeLinear", sums, factor)
    steps = node.step("steps", "DequantizeLinear", sums, factor)
    return node.becomes("QuantizeLinear", steps, node.made("one", 1, np.float32), node[8])
