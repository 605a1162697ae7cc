"""Operators that pick elements by index or by place."""

import numpy as np

from loomtile_onnx.composing import Term, composes, where
from loomtile_onnx.errors import require
from loomtile_onnx.extents import may_equal
from loomtile_onnx.node import Node, translates
from loomtile_onnx.spelling import axis, call, option, pipe
from loomtile_onnx.values import MOST_ELEMENTS, dtype_of

# Before opset 20, the last two had the names that start with "bi".
INTERPOLATIONS = {
    "nearest": "lt::interpolation::nearest",
    "cubic": "lt::interpolation::cubic",
    "linear": "",
}
BORDERS = {"zeros": "", "border": "lt::border::edge", "reflection": "lt::border::reflect"}


@translates("GatherElements")
def gather_elements(node: Node) -> str:
    x, indices, along = node[0], node[1], node.attribute("axis", 0)
    require(x.rank == indices.rank and -x.rank <= along < x.rank, "its indices or axis do not fit")
    for place, (own, wanted) in enumerate(zip(x.shape, indices.shape, strict=True)):
        is_longer = isinstance(own, int) and isinstance(wanted, int) and wanted > own
        require(place == along % x.rank or not is_longer, "its indices are longer than its input")
    return pipe(node.code(0), call("gather_elements", node.code(1), axis(along, 0)))


@composes("OneHot")
def one_hot(node: Node, indices: Term, _: Term, values: Term) -> Term:
    depth, along = int(node.constant(1).item()), node.attribute("axis", -1) % (indices.rank + 1)
    require(0 < depth <= MOST_ELEMENTS, "its depth is not from 1 to 2^28")
    whole = indices.cast(np.int64).unsqueezed(along)
    places = np.arange(depth).reshape(-1, *[1] * (indices.rank - along))
    off, on = (values.then("Gather", whole.like(place)) for place in (0, 1))
    return where(where(whole < 0, whole + depth, whole).equals(places), on, off)


@composes("ReverseSequence")
def reverse_sequence(node: Node, x: Term, lengths: Term) -> Term:
    time, batch = node.attribute("time_axis", 0), node.attribute("batch_axis", 1)
    require({time, batch} == {0, 1}, "its axes are not the first two")
    steps = x.positions(time).unsqueezed(batch, *range(2, x.rank))
    ends = lengths.unsqueezed(time, *range(2, x.rank))
    sources = where(steps < ends, ends - 1 - steps, steps).then("Expand", x.integers(x.shape))
    return x.then("GatherElements", sources, axis=time)


@composes("EyeLike")
def eye_like(node: Node, x: Term) -> Term:
    given = node.attribute("dtype", 0)
    ones = (x.positions(0).unsqueezed(1) + int(node.attribute("k", 0))).equals(x.positions(1))
    return ones.cast(dtype_of(given) if given else x.value.dtype)


@translates("SpaceToDepth")
def space_to_depth(node: Node) -> str:
    block, mode = node.attribute("blocksize", 0), node.attribute("mode", "DCR")
    node.static_extent(0, 1)
    divides = all(not isinstance(each, int) or each % block == 0 for each in node[0].shape[2:])
    require(mode in ("DCR", "CRD") and divides, "its mode or blocksize is wrong")
    order = "lt::pixel_shuffle_order" if mode == "CRD" else ""
    return pipe(node.code(0), call("space_to_depth", option("block_size", [block]), order))


@translates("GridSample")
def grid_sample(node: Node) -> str:
    x, grid = node[0], node[1]
    mode = node.attribute("mode", "linear").removeprefix("bi")
    border = node.attribute("padding_mode", "zeros")
    require(mode in INTERPOLATIONS and border in BORDERS, f"its modes are {mode!a} and {border!a}")
    require(3 <= x.rank <= 5, f"it has {x.rank - 2} spatial axes, and only 1 to 3 are imported")
    require(may_equal(x.shape[0], grid.shape[0]), "its grid is for another batch")
    corners = "lt::coordinates::align_corners" if node.attribute("align_corners", 0) else ""
    options = (INTERPOLATIONS[mode], BORDERS[border], corners)
    return pipe(node.floats(), call("grid_sample", node.floats(1), *options))
