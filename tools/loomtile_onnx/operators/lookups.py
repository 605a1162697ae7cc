"""Operators that pick elements by indices."""

import numpy as np

from loomtile_onnx.errors import require
from loomtile_onnx.extents import Extent, product
from loomtile_onnx.node import Node, translates
from loomtile_onnx.operators.shapes import Cut
from loomtile_onnx.spelling import axis, call, pipe
from loomtile_onnx.values import Value


@translates("Gather")
def gather(node: Node) -> str:
    """One constant index of a static axis gives a view."""
    along, indices = node.attribute("axis", 0), node[1]
    extent = node[0].shape[along]
    if indices.rank == 0 and indices.data is not None and isinstance(extent, int):
        (index,) = node.integers(1)
        if -extent <= index < extent:
            part = Cut(index % extent, index % extent + 1)
            return pipe(node.code(0), part.code(along), call("squeeze", axis(along)))
    return pipe(node.code(0), call("gather", node.code(1), axis(along)))


@translates("GatherND")
def gather_nd(node: Node) -> str:
    """One Gather, from the indexed axes taken as one."""
    x, indices, batches = node[0], node[1], node.attribute("batch_dims", 0)
    count = batches + node.static_extent(1, -1)
    require(batches < count <= x.rank, "its indices do not fit its input")
    node.network.offer_extents(node.code(0), x)

    def numbers(*extents: Extent) -> Value:
        return Value.of_extents(f"{node.name}/extents", np.int64, extents)

    def number(extent: Extent) -> Value:
        return Value.of_extents(f"{node.name}/extent", np.int64, extent)

    def coordinate(along: int) -> Value:
        every = node.step("every", "Range", number(0), number(x.shape[along]), number(1))
        if along >= batches:  # looking it up checks it, and counts a negative one from the end
            given = node.step("given", "Gather", indices, number(along - batches), axis=-1)
            return node.step("coordinate", "Gather", every, given)
        later = range(1, indices.rank - 1 - along)
        return node.step("item", "Unsqueeze", every, numbers(*later)) if later else every

    place = coordinate(0)
    for along in range(1, count):
        start = node.step("start", "Mul", place, number(x.shape[along]))
        place = node.step("place", "Add", start, coordinate(along))
    shape = numbers(product(x.shape[:count]), *x.shape[count:])
    picked = node.step(
        "picked", "Gather", node.step("rows", "Reshape", x, shape, allowzero=1), place
    )
    node.gives(picked.shape)
    return node.code_of(picked)
