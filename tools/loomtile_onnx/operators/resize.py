"""Resize."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from loomtile_onnx.errors import SymbolicError, require
from loomtile_onnx.extents import Extent, Symbol, is_symbolic, likely_quotient
from loomtile_onnx.node import Node, translates
from loomtile_onnx.operators.resampling import COORDINATES, CROP, ROUNDINGS, Resampling
from loomtile_onnx.spelling import call, element, lit, number, operand, option, pipe
from loomtile_onnx.values import Array

# Before a float is truncated it is multiplied by this, so that a whole number that was rounded
# slightly down does not lose 1.
NUDGE = 1 + 2**-20


@dataclass(frozen=True)
class Stretch:
    """How one axis is resized: to a size, by a factor, or both."""

    size: Extent | None = None
    factor: float | None = None

    def extent(self, before: Extent) -> Extent:
        if self.size is not None or self.factor in (None, 1):
            return before if self.size is None else self.size
        if not isinstance(before, int):
            return Symbol()
        exact = before * (self.factor or 1)
        return math.floor(np.float32(exact) if exact < 1 << 24 else exact)


def stretches(node: Node) -> dict[int, Stretch]:
    x = node[0]
    axes = [each % x.rank for each in node.attribute("axes", range(x.rank))]
    policy = node.attribute("keep_aspect_ratio_policy", "stretch")
    if not node.optional(3):
        factors = node.constant(2).ravel().tolist()
        require(all(0 < each < 1 << 15 for each in factors), "its scales are not from 0 to 32768")
        return {axis: Stretch(factor=each) for axis, each in zip(axes, factors, strict=True)}
    pairs = list(zip(axes, node.extents(3), strict=True))
    require(
        all(size == x.shape[axis] or not isinstance(size, int) or size > 0 for axis, size in pairs),
        "its sizes are not positive",
    )
    if policy == "stretch":
        return {axis: Stretch(None if size == x.shape[axis] else size) for axis, size in pairs}
    require(policy in ("not_larger", "not_smaller"), f"its policy is {policy!a}")
    befores = np.array([node.static_extent(0, axis) for axis in axes], np.float32)
    factor = (min if policy == "not_larger" else max)(node.constant(3).astype(np.float32) / befores)
    # A size of 0 is not allowed, so it is left out. The factor alone then gives 0.
    return {
        axis: Stretch(math.floor(float(factor * before) + 0.5) or None, float(factor))
        for axis, before in zip(axes, befores, strict=True)
    }


def sampled(node: Node, data: Array) -> Array | None:
    """Computes a Resize of a constant if it only picks elements. Otherwise gives None."""
    mode = node.attribute("mode", "nearest")
    if node.attribute("coordinate_transformation_mode", "") == CROP:
        return None
    along = stretches(node)
    afters = {axis: cast(int, each.extent(data.shape[axis])) for axis, each in along.items()}
    if all(after == data.shape[axis] for axis, after in afters.items()):
        return data
    if mode != "nearest":
        return None
    for axis, after in afters.items():
        data = data.take(
            Resampling.of(node).nearest(data.shape[axis], after, along[axis].factor), axis
        )
    return data


def by_matrices(node: Node, code: str, along: dict[int, Stretch], how: Resampling) -> str:
    """For what `lt::resize` cannot do: a matrix product along each axis."""
    x = node[0]
    regions = (
        node.constant(1).reshape(2, -1).T if how.coordinates == CROP else [(0, 1)] * len(along)
    )
    inside = np.ones([1] * x.rank, bool)
    for (axis, stretch), region in zip(along.items(), regions, strict=True):
        is_whole = tuple(region) == (0, 1)
        if stretch.size is None and stretch.factor in (None, 1) and is_whole:
            continue
        after = stretch.extent(x.shape[axis])
        if not isinstance(after, int):
            if not is_whole or likely_quotient(after, x.shape[axis]) != 1:
                raise SymbolicError("it antialiases or crops to a symbolic extent")
            # Only their names say that the axis and its new size are equal, so a run must check.
            own = node.line("resampled", code)
            extents: list[Extent | str] = [
                call(f"extent_of<{each}>", own) for each in range(x.rank)
            ]
            extents[axis] = after
            code = pipe(own, call("reshape_to", *node.formulas(extents)))
            continue
        matrix = how.matrix(node.static_extent(0, axis), after, stretch.factor, region)
        order = list(range(x.rank))
        order[axis], order[-1] = order[-1], order[axis]
        swap = call("transpose", option("perm", order)) if axis != x.rank - 1 else ""
        weights = node.network.add_param(f"{node.name}.axis{axis}", matrix)
        code = pipe(code, swap, call("linear", weights), swap)
        inside = inside & matrix.any(1).reshape(
            [-1 if each == axis else 1 for each in range(x.rank)]
        )
    if inside.all():
        return code
    outside = node.made("outside", node.attribute("extrapolation_value", 0.0), np.float32)
    return call(
        "where",
        node.network.add_param(f"{node.name}.inside", inside),
        code,
        node.number_of(outside),
    )


def by_sampling(node: Node, code: str, each_axis: list[Stretch], how: Resampling) -> str:
    modes = [
        "" if how.coordinates == COORDINATES[0] else f"lt::coordinates::{how.coordinates}",
        f"lt::interpolation::{how.interpolation()}"
        if how.mode != "nearest"
        else ""
        if how.rounding == ROUNDINGS[0]
        else f"lt::rounding::{how.rounding.removeprefix('round_')}",
    ]
    if any(is_symbolic(each.size) for each in each_axis):
        extents = node.formulas([each.size or "lt::lit<lt::keep>" for each in each_axis])
        return pipe(code, call("resize_to", *extents, *modes))
    factors = [each.factor or 1.0 for each in each_axis]
    while len(factors) > 2 and factors[0] == 1:
        del factors[0]
    sizes = [each.size if isinstance(each.size, int) else "lt::keep" for each in each_axis]
    options = [
        option("shape", sizes) if any(each.size is not None for each in each_axis) else "",
        option("scale_by", map(number, factors)) if set(factors) != {1} else "",
    ]
    return pipe(code, call("resize", *options, *modes))


@translates("Resize")
def resize(node: Node) -> str:
    node.ignore("extrapolation_value")
    x, how = node[0], Resampling.of(node)
    along = stretches(node)
    each_axis = [along.get(axis, Stretch()) for axis in range(x.rank)]
    shape = tuple(map(Stretch.extent, each_axis, x.shape))
    node.gives(shape)
    if shape == x.shape and how.coordinates != CROP:  # runtimes copy, whatever the factors
        return node.code(0)
    needs_matrices = not how.interpolation()
    if how.interpolation() == "nearest":
        return by_sampling(node, node.code(0), each_axis, how)

    # Bytes are interpolated as floats, and cut toward zero as onnxruntime cuts them.
    has_bytes = x.dtype.name in ("uint8", "int8") and not how.antialiases and how.mode != "cubic"
    code = pipe(node.code(0), call("cast<float>")) if has_bytes else node.floats()
    code = (
        by_matrices(node, code, along, how)
        if needs_matrices
        else by_sampling(node, code, each_axis, how)
    )
    if not has_bytes:
        return code
    return pipe(f"{operand(code)} * {lit(NUDGE)}", call(f"cast<{element(x.dtype)}>"))
