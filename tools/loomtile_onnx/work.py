"""Counts the multiply-adds of convolutions and matrix products."""

from loomtile_onnx.extents import Extent, product, times
from loomtile_onnx.node import Node, origin_of
from loomtile_onnx.values import Value

# Which operand has the filters.
CONVOLUTIONS = {"Conv": 1, "ConvInteger": 1, "QLinearConv": 3}
PRODUCTS = ("Gemm", "MatMul", "MatMulInteger", "QLinearMatMul")
# These have products too, which are not counted.
UNCOUNTED = ("Einsum", "GRU", "LSTM", "RNN")


def multiply_adds(node: Node, result: Value, code: str) -> Extent:
    """Those of the node's `code`, as the operator's definition has them."""
    if node.kind == "BatchNormalization" and not code.startswith(f"{node[0].code} "):
        node = origin_of(node[0]) or node  # it is folded, so the code is the convolution's
    if node.kind in CONVOLUTIONS:
        return product([*result.shape, *node[CONVOLUTIONS[node.kind]].shape[1:]])
    if node.kind == "ConvTranspose":
        return product([*node[0].shape, *node[1].shape[1:]])
    if node.kind in PRODUCTS:
        is_transposed = node.kind == "Gemm" and node.attribute("transA", 0) and node[0].rank > 1
        return times(product(result.shape), node[0].shape[-2 if is_transposed else -1])
    return 0
