"""Resize, nearest and linear."""

import math
from dataclasses import dataclass

import numpy as np
import onnx

from onnx_import import folding
from onnx_import.errors import FIX_EXTENTS, require
from onnx_import.node import Node, translates
from onnx_import.spelling import call, number, option, pipe
from onnx_import.values import Extent, Value, unknown_extent

COORDINATES = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
)
CROP = "tf_crop_and_resize"
ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")


@dataclass(frozen=True)
class Stretch:
    """Of one axis. It has a size or a factor or both."""

    size: int | None = None
    factor: float | None = None

    def extent(self, before: Extent) -> Extent:
        if self.size is not None or self.factor in (None, 1):
            return before if self.size is None else self.size
        if isinstance(before, str):
            return unknown_extent()
        exact = before * (self.factor or 1)
        return math.floor(np.float32(exact) if exact < 1 << 24 else exact)


def stretches(node: Node) -> dict[int, Stretch]:
    x = node[0]
    axes = [each % x.rank for each in node.attribute("axes", range(x.rank))]
    policy = node.attribute("keep_aspect_ratio_policy", "stretch")
    sizes = node.optional(3)
    if not sizes or sizes.size == 0:
        factors = node.constant(2).ravel().tolist()
        require(all(0 < each < 1 << 15 for each in factors), "its scales are not from 0 to 32768")
        return {axis: Stretch(factor=each) for axis, each in zip(axes, factors, strict=True)}
    pairs = list(zip(axes, node.extents(3), strict=True))
    require(
        all(size == x.shape[axis] or (isinstance(size, int) and size > 0) for axis, size in pairs),
        f"its sizes are not positive constants. {FIX_EXTENTS}",
    )
    if policy == "stretch":
        return {axis: Stretch(None if size == x.shape[axis] else int(size)) for axis, size in pairs}
    require(policy in ("not_larger", "not_smaller"), f"its policy is {policy!a}")
    befores = [node.static_extent(0, axis) for axis in axes]
    factor = (min if policy == "not_larger" else max)(
        int(size) / before for (_, size), before in zip(pairs, befores, strict=True)
    )
    return {
        axis: Stretch(math.floor(factor * before + 0.5), factor)
        for axis, before in zip(axes, befores, strict=True)
    }


def by_matrices(node: Node, along: dict[int, Stretch]) -> str:
    """For antialiasing and crops: multiplies each axis by what onnx makes of an identity."""
    code, rank = node.floats(), node[0].rank
    crops = node.attribute("coordinate_transformation_mode", "") == CROP
    region = (
        node.constant(1).astype(np.float32).reshape(2, -1).T
        if crops
        else np.tile(np.float32([0, 1]), (len(along), 1))
    )
    inside = np.ones([1] * rank, bool)
    for (axis, stretch), (begin, end) in zip(along.items(), region, strict=True):
        if stretch.size is None and stretch.factor in (None, 1) and (begin, end) == (0, 1):
            continue
        require(
            stretch.size is None or stretch.factor is None,
            "it keeps the aspect ratio while it antialiases or crops",
        )
        extent = node.static_extent(0, axis)
        probe = onnx.helper.make_node(
            "Resize", ["x", "roi", "scales"] if stretch.factor else ["x", "roi", "", "sizes"], ["y"]
        )
        probe.attribute.extend(
            each
            for each in node.proto.attribute
            if each.name not in ("axes", "extrapolation_value", "keep_aspect_ratio_policy")
        )
        target = (
            [np.array([stretch.factor, 1], np.float32)]
            if stretch.factor
            else [None, np.array([stretch.size or extent, extent])]
        )
        (matrix,) = folding.evaluate(
            probe,
            node.opset,
            [np.eye(extent, dtype=np.float32), np.array([begin, 0, end, 1], np.float32), *target],
        )
        require(
            len(matrix) == stretch.extent(extent),
            "its result's extent depends on a rounding, on which runtimes disagree",
        )
        order = list(range(rank))
        order[axis], order[-1] = order[-1], order[axis]
        swap = call("transpose", option("perm", order)) if axis != rank - 1 else ""
        code = pipe(
            code,
            swap,
            call("linear", node.network.add_param(f"{node.proto.output[0]}.axis{axis}", matrix)),
            swap,
        )
        inside = inside & (matrix.sum(1) > 0.5).reshape(
            [-1 if each == axis else 1 for each in range(rank)]
        )
    if inside.all():
        return code
    outside = Value.constant(
        "outside", np.array(node.attribute("extrapolation_value", 0.0), np.float32)
    )
    return call(
        "where",
        node.network.add_param(f"{node.proto.output[0]}.inside", inside),
        code,
        node.number_of(outside),
    )


@translates("Resize")
def resize(node: Node) -> str:
    node.ignore("cubic_coeff_a", "exclude_outside", "extrapolation_value")
    x, mode = node[0], node.attribute("mode", "nearest")
    coordinates = node.attribute("coordinate_transformation_mode", "half_pixel")
    rounding = node.attribute("nearest_mode", ROUNDINGS[0])
    require(
        mode in ("nearest", "linear"),
        f"its mode is {mode!a}, and only nearest and linear are imported",
    )
    require(
        coordinates in (*COORDINATES, CROP) and rounding in ROUNDINGS,
        f"it has the modes {coordinates!a} and {rounding!a}",
    )
    along = stretches(node)
    each_axis = [along.get(axis, Stretch()) for axis in range(x.rank)]
    node.results = [
        Value(node.proto.output[0], x.dtype, tuple(map(Stretch.extent, each_axis, x.shape)))
    ]
    if (node.attribute("antialias", 0) and mode == "linear") or coordinates == CROP:
        return by_matrices(node, along)

    factors = [each.factor or 1.0 for each in each_axis]
    while len(factors) > 2 and factors[0] == 1:
        del factors[0]
    sizes: list[Extent] = ["lt::keep" if each.size is None else each.size for each in each_axis]
    options = [
        option("shape", sizes) if any(each.size for each in each_axis) else "",
        option("scale_by", map(number, factors)) if any(each.factor for each in each_axis) else "",
    ]
    if not any(options):
        return node.code(0)
    options += ["" if coordinates == COORDINATES[0] else f"lt::coordinates::{coordinates}"]
    if mode == "linear":
        return pipe(node.floats(), call("resize", *options, "lt::interpolation::linear"))
    return pipe(
        node.code(0),
        call(
            "resize",
            *options,
            "" if rounding == ROUNDINGS[0] else f"lt::rounding::{rounding.removeprefix('round_')}",
        ),
    )
