"""Comparisons of positions, from which transformers make their masks."""

import numpy as np
import onnx

from loomtile_onnx.node import Node, origin_of
from loomtile_onnx.values import Value

MOVES = ("Expand", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze")
ORDERS = ("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal")


def holds_positions(value: Value) -> bool:
    """Whether its elements come from a Range of int64 that counts up from zero by ones."""
    origin = origin_of(value)
    if not origin or value.dtype != np.int64:
        return False
    if origin.kind == "Range":
        return origin.extents(0) == [0] and origin.extents(2) == [1]
    keeps = origin.kind in (*MOVES, "Cast") or (origin.kind == "Add" and origin[1].is_zero())
    return keeps and holds_positions(origin[0])


def simpler_comparison(node: Node) -> Value | None:
    """None unless the node compares positions with zero, or with one another."""
    if node.kind not in ORDERS or not holds_positions(node[0]):
        return None
    if node.kind == "GreaterOrEqual" and node[1].rank == 0 and node[1].is_zero():
        shape = node.step("shape", "Shape", node[0])
        return node.step("always", "Expand", node.made("true", True, bool), shape)
    if not holds_positions(node[1]):
        return None
    # There are vector instructions for int32, and a mask has an element for each pair.
    narrow = [
        node.step("narrow", "Cast", node[place], to=onnx.TensorProto.INT32) for place in (0, 1)
    ]
    return node.step("narrowly", node.kind, *narrow)
