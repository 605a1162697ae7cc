"""Operators that move elements."""

import itertools
import math

from onnx_import.errors import FIX_EXTENTS, require
from onnx_import.node import Node, translates
from onnx_import.spelling import axis, call, option, pipe
from onnx_import.values import Extent, Value, unknown_extent

ENDLESS = (1 << 31) - 1


def softmax_along_last(x: Value, shape: list[Extent]) -> str | None:
    """Undoes the Flatten and Reshape that the converter puts around an old softmax."""
    softmax = x.origin
    flat = softmax[0].origin if softmax and softmax.kind in ("Softmax", "LogSoftmax") else None
    if not softmax or not flat or flat.kind != "Flatten" or list(flat[0].shape) != shape:
        return None
    if flat.attribute("axis", 1) not in (-1, len(shape) - 1) or softmax.attribute(
        "axis", -1
    ) not in (-1, 1):
        return None
    return pipe(flat.code(0), call("softmax" if softmax.kind == "Softmax" else "log_softmax"))


@translates("Reshape")
def reshape(node: Node) -> str:
    """One extent that is not known can be inferred, whatever computed it."""
    x, wanted = node[0], node.extents(1)
    if not node.attribute("allowzero", 0):
        wanted = [x.shape[place] if extent == 0 else extent for place, extent in enumerate(wanted)]
    if code := softmax_along_last(x, wanted):
        node.results = [Value(node.proto.output[0], x.dtype, tuple(wanted))]
        return code
    kept = {
        place
        for place, extent in enumerate(wanted[: x.rank])
        if isinstance(extent, str) and extent == x.shape[place]
    }
    unknown = [
        place
        for place, extent in enumerate(wanted)
        if place not in kept and (isinstance(extent, str) or extent == -1)
    ]
    require(
        len(unknown) <= 1,
        f"its shape has several symbolic extents. {FIX_EXTENTS}",
    )

    count = Value(
        "", x.dtype, tuple(extent for place, extent in enumerate(x.shape) if place not in kept)
    ).size
    given = [
        extent
        for place, extent in enumerate(wanted)
        if isinstance(extent, int) and place not in unknown
    ]
    rest = math.prod(given)
    fits = rest > 0 and (count or 0) % rest == 0 if unknown else count in (None, rest)
    require(
        fits and min(given, default=0) >= 0, f"its shape does not fit its input's {count} elements"
    )
    for place in unknown:
        wanted[place] = unknown_extent() if count is None else count // rest
    node.results = [Value(node.proto.output[0], x.dtype, tuple(wanted))]
    spelled: list[Extent] = [
        "lt::keep" if place in kept else "lt::infer" if isinstance(extent, str) else extent
        for place, extent in enumerate(wanted)
    ]
    return pipe(
        node.code(0), "" if tuple(wanted) == x.shape else call("reshape", option("shape", spelled))
    )


@translates("Flatten")
def flatten(node: Node) -> str:
    along = node.attribute("axis", 1)
    if result := node.results[0]:
        parts = node[0].shape[:along], node[0].shape[along:]
        shape = tuple(
            part[0] if len(part) == 1 else extent
            for part, extent in zip(parts, result.shape, strict=True)
        )
        node.results = [Value(result.name, result.dtype, shape)]
    return pipe(node.code(0), call("flatten", axis(along, 1)))


@translates("Transpose")
def transpose(node: Node) -> str:
    order = node.attribute("perm", None)
    require(
        order is None or sorted(order) == list(range(node[0].rank)),
        "its perm does not fit its input",
    )
    named = {(0, 2, 3, 1): "to_nhwc", (0, 3, 1, 2): "from_nhwc"}.get(tuple(order or ()))
    return pipe(
        node.code(0),
        call(named) if named else call("transpose", option("perm", order) if order else ""),
    )


@translates("Squeeze", "Unsqueeze")
def unit_axes(node: Node) -> str:
    axes = node.integers(1)
    if node.kind == "Squeeze" and not node.optional(1):
        axes = [place for place in range(node[0].rank) if node.static_extent(0, place) == 1]
    return pipe(node.code(0), call(node.kind.lower(), option("axes", axes)) if axes else "")


@translates("Concat")
def concat(node: Node) -> str:
    parts, along = [node.code_of(each) for each in node.operands if each], node.attribute("axis", 0)
    return parts[0] if len(parts) == 1 else call("concat", *parts, axis(along))


def cut(along: int, begin: int, end: int, step: int = 1) -> str:
    def bound(value: int) -> Extent:
        return value if abs(value) < ENDLESS else "lt::to_end" if value > 0 else "-lt::to_end"

    bounds = [bound(begin), bound(end), bound(step)]
    return call(
        "slice",
        axis(along),
        option("range", bounds if step != 1 else bounds[:2] if end < ENDLESS else bounds[:1]),
    )


@translates("Slice")
def slice_(node: Node) -> str:
    begins, ends = node.integers(1), node.integers(2)
    axes, steps = node.integers(3) or range(len(begins)), node.integers(4) or [1] * len(begins)
    require(
        not any(step < 0 and end >= ENDLESS for end, step in zip(ends, steps, strict=True)),
        "it steps backwards to the largest integer, on which runtimes disagree",
    )
    return pipe(node.code(0), *itertools.starmap(cut, zip(axes, begins, ends, steps, strict=True)))


@translates("Split")
def split(node: Node) -> list[str]:
    node.ignore("num_outputs")
    along, sizes = node.attribute("axis", 0), node.integers(1)
    if not sizes:
        sizes = [-(-node.static_extent(0, along) // len(node.proto.output))] * len(
            node.proto.output
        )
    return [
        pipe(node.code(0), cut(along, end - size, end))
        for size, end in zip(sizes, itertools.accumulate(sizes), strict=True)
    ]


@translates("Gather")
def gather(node: Node) -> str:
    return pipe(node.code(0), call("gather", node.code(1), axis(node.attribute("axis", 0))))


@translates("DepthToSpace")
def depth_to_space(node: Node) -> str:
    block, mode = node.attribute("blocksize", 0), node.attribute("mode", "DCR")
    require(
        mode in ("DCR", "CRD") and node.static_extent(0, 1) % block**2 == 0,
        "its mode or blocksize is wrong",
    )
    return pipe(
        node.code(0),
        call(
            "depth_to_space",
            option("block_size", [block]),
            "lt::pixel_shuffle_order" if mode == "CRD" else "",
        ),
    )


@translates("Pad")
def pad(node: Node) -> str:
    mode, given, rank = node.attribute("mode", "constant"), node.integers(1), node[0].rank
    require(mode in ("constant", "edge", "reflect", "wrap"), f"its mode is {mode!a}")
    axes = node.integers(3) or range(rank)
    cells = {
        along % rank: pair
        for along, pair in zip(
            axes, zip(given[: len(axes)], given[len(axes) :], strict=True), strict=True
        )
        if any(pair)
    }
    cuts = []
    if mode != "constant":
        cuts = [
            cut(along, max(-a, 0), b if b < 0 else ENDLESS)
            for along, (a, b) in cells.items()
            if min(a, b) < 0
        ]
        cells = {along: (max(a, 0), max(b, 0)) for along, (a, b) in cells.items()}
    if not cells:
        return node.code(0)
    pads = option(
        "pads",
        [cells.get(along, (0, 0))[side] for side in (0, 1) for along in range(min(cells), rank)],
    )
    value = node.optional(2)
    if mode == "constant" and value and value.size != 0 and not value.is_zero():
        return pipe(node.code(0), call("pad_with", node.number_of(value), pads))
    return pipe(
        node.code(0), *cuts, call("pad", pads, "" if mode == "constant" else f"lt::border::{mode}")
    )
