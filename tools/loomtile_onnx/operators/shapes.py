"""Operators that move elements."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from loomtile_onnx.errors import SymbolicError, require
from loomtile_onnx.extents import (
    Extent,
    Formula,
    Symbol,
    combined,
    factors,
    is_natural,
    is_symbolic,
    likely_quotient,
    product,
    quotient,
)
from loomtile_onnx.node import MOST_OPERANDS, TRANSLATORS, Node, origin_of, translates
from loomtile_onnx.spelling import axis, call, option, pipe
from loomtile_onnx.values import Value

ENDLESS = (1 << 31) - 1


def left_over(count: Extent, others: list[Extent], *, takes_hints: bool) -> Extent:
    """The extent that a reshape infers from the element count and its other extents.

    A run checks a static extent, so it is safe to derive one from the axes' names.
    """
    part = product(others)
    if (exact := quotient(count, part)) is not None:
        return exact
    return likely_quotient(count, part, by_name=takes_hints) or Symbol(
        is_likely_one=likely_quotient(count, part) == 1
    )


def before_merging(node: Node, x: Value) -> Value:
    """What a Reshape that merged symbolic extents read, or else `x`. Merging may cost a copy."""
    origin = origin_of(x)
    if not origin or origin.kind != "Reshape" or origin[0].data is not None:
        return x
    if not any(isinstance(each, Formula) and each not in origin[0].shape for each in x.shape):
        return x
    node.network.offer_extents(node.code_of(x), x)
    return origin[0]


def without_merging(node: Node, x: Value, wanted: list[Extent]) -> Value:
    """Exporters merge leading axes for a Gemm or a Transpose, and part them after it.

    If `x` is such a result, this does the work on the leading axes of `wanted`. Any other stays.
    """
    work = origin_of(x)
    merge = work and work.kind in ("Gemm", "Transpose") and origin_of(work[0])
    if not work or not merge or merge.kind != "Reshape" or x.rank < 2:
        return x
    starts = (wanted[:count] for count in range(2, len(wanted)))
    leading = next((each for each in starts if quotient(product(each), x.shape[0]) == 1), None)
    order, addend = work.attribute("perm", [1]), work.optional(2)
    is_gemm = work.kind == "Gemm" and x.rank == 2 and not work.attribute("transA", 0)
    keeps_rows = order[0] == 0 or (is_gemm and (not addend or addend.rank < 2))
    if not leading or not keeps_rows or not all(map(node.formula, leading)):
        return x
    if not any(map(is_symbolic, leading)):  # static extents merge at no cost
        return x
    shape = Value.of_extents(f"{node.name}/shape", np.int64, [*leading, *work[0].shape[1:]])
    parted = node.step("parted", "Reshape", merge[0], shape, allowzero=1)
    if not is_gemm:
        moved = [*range(len(leading)), *(each + len(leading) - 1 for each in order[1:])]
        return node.step("transposed", "Transpose", parted, perm=moved)
    code = TRANSLATORS["Gemm"](replace(work, operands=[parted, *work.operands[1:]]))
    result = Value(x.name, x.dtype, (*leading, x.shape[1]), inputs=x.inputs)
    return replace(result, code=node.line("rows", str(code)))


@translates("Reshape")
def reshape(node: Node) -> str:
    wanted = node.extents(1)
    if not node.attribute("allowzero", 0):
        wanted = [node[0].shape[at] if each == 0 else each for at, each in enumerate(wanted)]
    x = node.operands[0] = without_merging(node, before_merging(node, node[0]), wanted)
    count, misfit = product(x.shape), "its shape does not fit the elements of its input"
    kept = [place for place, extent in enumerate(wanted[: x.rank]) if extent == x.shape[place]]
    free = [
        place
        for place, extent in enumerate(wanted)
        if extent == -1 or (is_symbolic(extent) and place not in kept)
    ]
    require(
        wanted.count(-1) <= 1 and all(each >= -1 for each in wanted if isinstance(each, int)),
        misfit,
    )

    # One extent can be inferred from the others. It replaces the model's own if that is -1 or
    # cannot be computed in a run, or if the inferred one is static.
    inferred = wanted.index(-1) if -1 in wanted else free[0] if len(free) == 1 else None
    if inferred is not None:
        others = wanted[:inferred] + wanted[inferred + 1 :]
        rest = left_over(count, others, takes_hints=node.network.takes_hints)
        if wanted[inferred] == -1 or isinstance(rest, int) or not node.formula(wanted[inferred]):
            is_decided = factors(count)[1] == factors(product(others))[1]
            require(0 not in others and (isinstance(rest, int) or not is_decided), misfit)
            wanted[inferred] = rest
        else:
            inferred = None
    (has, symbols), (needs, own_symbols) = factors(count), factors(product(wanted))
    require(has == needs or symbols != own_symbols, misfit)
    node.gives(tuple(wanted))
    if tuple(wanted) == x.shape:
        return node.code(0)

    if all(place == inferred for place in free):
        spelled = [
            extent if isinstance(extent, int) else "lt::keep" if place in kept else "lt::infer"
            for place, extent in enumerate(wanted)
        ]
        return pipe(node.code(0), call("reshape", option("shape", spelled)))
    written = [
        "lt::lit<lt::infer>" if place == inferred and is_symbolic(extent) else extent
        for place, extent in enumerate(wanted)
    ]
    return pipe(node.code(0), call("reshape_to", *node.formulas(written)))


@translates("Flatten")
def flatten(node: Node) -> str:
    along, shape = node.attribute("axis", 1), node[0].shape
    node.gives((product(shape[:along]), product(shape[along:])))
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
    """A long list is joined in groups, and those in turn, so that no template nests deeply."""
    parts, along = [node.code_of(each) for each in node.operands if each], node.attribute("axis", 0)

    def joined(codes: list[str]) -> str:
        return codes[0] if len(codes) == 1 else call("concat", *codes, axis(along))

    while len(parts) > MOST_OPERANDS:
        starts = range(0, len(parts), MOST_OPERANDS)
        parts = [node.line("group", joined(parts[at : at + MOST_OPERANDS])) for at in starts]
    return joined(parts)


@dataclass(frozen=True)
class Cut:
    """Part of an axis. Negative bounds count from its end, and both are clamped to it."""

    begin: int
    end: int
    step: int = 1

    def places(self, extent: int) -> range:
        begin, end = (each + extent if each < 0 else each for each in (self.begin, self.end))
        if self.step > 0:
            return range(max(begin, 0), min(end, extent), self.step)
        return range(min(max(begin, 0), extent - 1), max(end, -1), self.step)

    def of(self, value: Value, along: int) -> Value:
        """The type of the part."""
        shape = list(value.shape)
        extent = shape[along]
        if isinstance(extent, int):
            shape[along] = len(self.places(extent))
        elif (self.begin, self.step) != (0, 1) or self.end < ENDLESS:
            shape[along] = Symbol()
        return Value(value.name, value.dtype, tuple(shape))

    def code(self, along: int) -> str:
        bounds: list[int | str] = [
            each if abs(each) < ENDLESS else "lt::to_end" if each > 0 else "-lt::to_end"
            for each in (self.begin, self.end, self.step)
        ]
        count = 3 if self.step != 1 else 2 if self.end < ENDLESS else 1
        return call("slice", axis(along), option("range", bounds[:count]))


def slices(node: Node) -> list[tuple[int, Cut]]:
    """The axes and parts of a Slice."""
    begins, ends = node.integers(1), node.integers(2)
    axes, steps = node.integers(3) or range(len(begins)), node.integers(4) or [1] * len(begins)
    cuts = list(itertools.starmap(Cut, zip(begins, ends, steps, strict=True)))
    require(all(steps), "its step is zero")
    require(
        not any(each.step < 0 and each.end >= ENDLESS for each in cuts),
        "it steps backwards to the largest integer, on which runtimes disagree",
    )
    return list(zip(axes, cuts, strict=True))


def symbolic_slice(node: Node) -> str:
    """For bounds that come from extents."""
    begins, ends = node.extents(1), node.extents(2)
    axes, steps = node.integers(3) or range(len(begins)), node.integers(4) or [1] * len(begins)
    require(all(steps), "its step is zero")
    shape, code = list(node[0].shape), node.code(0)
    for along, *bounds in zip(axes, begins, ends, steps, strict=True):
        begin, end, step = (
            max(-ENDLESS, min(each, ENDLESS)) if isinstance(each, int) else each for each in bounds
        )
        is_start = (begin, step) == (0, 1) and is_natural(end)
        if is_start and end in (shape[along], ENDLESS):
            continue
        shape[along] = combined("<", end, shape[along]) if is_start else Symbol()
        written = node.formulas([begin, end, step][: 2 if step == 1 else 3])
        code = pipe(code, call("slice_between", *written, axis(along)))
    node.gives(tuple(shape))
    return code


@translates("Slice")
def slice_(node: Node) -> str:
    if any(map(is_symbolic, [*node.extents(1), *node.extents(2)])):
        return symbolic_slice(node)
    part, cuts = node[0], slices(node)
    for along, cut in cuts:
        part = cut.of(part, along)
    node.gives(part.shape)
    return pipe(node.code(0), *(cut.code(along) for along, cut in cuts))


@translates("Split")
def split(node: Node) -> list[str]:
    along, sizes, count = node.attribute("axis", 0), node.integers(1), len(node.outputs)
    require(node.attribute("num_outputs", count) == count, "its num_outputs is not its outputs'")
    if not sizes:
        sizes = [-(-node.static_extent(0, along) // count)] * count
    cuts = [
        Cut(end - size, end) for size, end in zip(sizes, itertools.accumulate(sizes), strict=True)
    ]
    whole = node[0]
    if is_symbolic(whole.shape[along]):  # each run must check that the parts make up the axis
        extents = [0] * whole.rank
        extents[along] = sum(sizes)
        whole = node.step("whole", "Reshape", whole, node.made("shape", extents, np.int64))
    node.results = [
        replace(cut.of(whole, along), name=name)
        for name, cut in zip(node.outputs, cuts, strict=True)
    ]
    return [pipe(node.code_of(whole), cut.code(along)) for cut in cuts]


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


def symbolic_pad(node: Node) -> str:
    """For amounts that come from extents. One that turns out negative crops."""
    if node.attribute("mode", "constant") != "constant":
        raise SymbolicError("it repeats its input's border over a symbolic extent")
    x, given = node[0], node.extents(1)
    axes, value = node.integers(3) or range(x.rank), node.optional(2)
    filling = value if value and value.size else node.made("zero", 0, x.dtype)

    def listed(*extents: Extent) -> Value:
        return Value.of_extents(f"{node.name}/extents", np.int64, extents)

    def margin(along: int, cells: Extent) -> list[Value]:
        shape = [*x.shape]
        shape[along] = cells if is_natural(cells) else combined(">", cells, 0)
        return [node.step("margin", "Expand", filling, listed(*shape))] if shape[along] else []

    for along, before, after in zip(axes, given[: len(axes)], given[len(axes) :], strict=True):
        shape = [*x.shape]
        shape[along] = combined("+", combined("+", before, shape[along]), after)
        parts = [*margin(along, before), x, *margin(along, after)]
        x = node.step("padded", "Concat", *parts, axis=along)
        if not (is_natural(before) and is_natural(after)):
            begin = combined(">", combined("-", 0, before), 0)
            end = combined("+", begin, shape[along])
            x = node.step("cropped", "Slice", x, listed(begin), listed(end), listed(along))
        x = replace(x, shape=tuple(shape))
    node.gives(x.shape)
    return node.code_of(x)


@translates("Pad")
def pad(node: Node) -> str:
    if any(map(is_symbolic, node.extents(1))):
        return symbolic_pad(node)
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
            Cut(max(-a, 0), b if b < 0 else ENDLESS).code(along)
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
