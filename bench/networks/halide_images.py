"""The image pipelines and Harris's corners in Halide, scheduled by hand and automatically.

Each function defines an algorithm. With `by_hand` it also schedules it as a sliding window: a row
at a time, on vectors, with only the rows that are still needed kept between the stages.
"""

from collections.abc import Callable, Sequence
from typing import Any

import halide as hl
import numpy as np

from halide_compiling import TARGET, fix_shapes, to_callable
from images import GAUSSIAN

X, Y, C = (hl.Var(name) for name in "xyc")
BYTES = TARGET.natural_vector_size(hl.UInt(8))
FLOATS = TARGET.natural_vector_size(hl.Float(32))
AUTOSCHEDULERS = ("Adams2019", "Mullapudi2016")


def define(index: Sequence[Any], value: Any) -> Any:
    stage = hl.Func()
    stage[tuple(index)] = value
    return stage


def to_byte(value: Any) -> Any:
    return hl.u8(hl.clamp(hl.round(value), 0, 255))


def slide(result: Any, *stages: Any, lanes: int) -> None:
    result.vectorize(X, lanes)
    for stage in stages:
        stage.store_root().compute_at(result, Y).vectorize(X, lanes)


def resize(frame: Any, by_hand: bool) -> Any:
    def neighbours(at: Any, extent: Any, outputs: int) -> tuple[Any, Any]:
        size = hl.f32(extent)
        source = hl.clamp((hl.f32(at) + 0.5) * size / outputs - 0.5, 0, size - 1)
        first = hl.clamp(hl.i32(source), 0, extent - 2)
        return first, source - first

    left, across = neighbours(X, frame.dim(1).extent(), 320)
    top, down = neighbours(Y, frame.dim(2).extent(), 240)
    rows = define(
        (C, X, Y), hl.lerp(hl.f32(frame[C, left, Y]), hl.f32(frame[C, left + 1, Y]), across)
    )
    result = define((X, Y, C), (hl.lerp(rows[C, X, top], rows[C, X, top + 1], down) - 127) / 128)
    if by_hand:
        slide(result.reorder(C, X, Y).unroll(C), lanes=FLOATS)
    return result


def unsharp(image: Any, by_hand: bool) -> Any:
    colour = [C] * (image.dimensions() - 2)
    index = (*colour, X, Y)
    middle, *outer = (hl.f32(float(tap)) for tap in GAUSSIAN[3:])

    def blur(at: Callable[[int], Any]) -> Any:
        return sum((tap * (at(-d) + at(d)) for d, tap in enumerate(outer, 1)), middle * at(0))

    bounds = [hl.Range(0, image.dim(axis).extent()) for axis in range(image.dimensions())]
    bounds[: len(colour)] = [hl.Range() for _ in colour]
    pixels = define(index, hl.f32(hl.BoundaryConditions.mirror_interior(image, bounds)[index]))
    down = define(index, blur(lambda d: pixels[(*colour, X, Y + d)]))
    blurred = blur(lambda d: down[(*colour, X + d, Y)])
    result = define(index, to_byte(1.5 * pixels[index] - 0.5 * blurred))
    if by_hand:
        slide(result, pixels, down, lanes=FLOATS)
        for stage in (result, pixels, down) * len(colour):
            stage.vectorize(C)
    return result


def gradients(image: Any) -> tuple[Any, Any]:
    """Sobel's, across and down."""

    def smoothed(at: Callable[[int], Any]) -> Any:
        return at(-1) + 2 * at(0) + at(1)

    return (
        smoothed(lambda d: image[X + 1, Y + d] - image[X - 1, Y + d]),
        smoothed(lambda d: image[X + d, Y + 1] - image[X + d, Y - 1]),
    )


def sobel(image: Any, by_hand: bool) -> Any:
    pixels = define((X, Y), hl.i16(hl.BoundaryConditions.repeat_edge(image)[X, Y]))
    dx, dy = map(hl.f32, gradients(pixels))
    result = define((X, Y), to_byte(hl.sqrt(dx * dx + dy * dy)))
    if by_hand:
        slide(result, pixels, lanes=2 * FLOATS)
    return result


def dilate(image: Any, by_hand: bool) -> Any:
    pixels = hl.BoundaryConditions.repeat_edge(image)
    down = define((X, Y), hl.max(pixels[X, Y - 1], pixels[X, Y], pixels[X, Y + 1]))
    result = define((X, Y), hl.max(down[X - 1, Y], down[X, Y], down[X + 1, Y]))
    if by_hand:
        slide(result, down, lanes=BYTES)
    return result


def corners(image: Any, by_hand: bool) -> Any:
    def with_zeros_around(source: Any) -> Any:
        bounds = [hl.Range(0, image.width()), hl.Range(0, image.height())]
        return hl.BoundaryConditions.constant_exterior(source, hl.f32(0), bounds)

    dx, dy = (
        with_zeros_around(define((X, Y), each * hl.f32(1 / 12)))
        for each in gradients(with_zeros_around(image))
    )
    near = [(X + i, Y + j) for i in (-1, 0, 1) for j in (-1, 0, 1)]
    xx, yy, xy = (
        sum(a[at] * b[at] for at in near) * hl.f32(1 / 9) for a, b in ((dx, dx), (dy, dy), (dx, dy))
    )
    result = define((X, Y), xx * yy - xy * xy - (xx + yy) * (xx + yy) * hl.f32(0.04))
    if by_hand:
        slide(result, dx, dy, lanes=FLOATS)
        dx.compute_with(dy, X)
    return result


PIPELINES = {
    "resize": resize,
    "unsharp": unsharp,
    "unsharp_rgb": unsharp,
    "sobel": sobel,
    "dilate": dilate,
    "corners": corners,
}


def ways(name: str, pixels: np.ndarray, out: np.ndarray) -> list[Callable[[], np.ndarray]]:
    """Each writes `out`. The first is scheduled by hand."""
    buffers = hl.Buffer(pixels), hl.Buffer(out)

    def way(autoscheduler: str | None) -> Callable[[], np.ndarray]:
        image = hl.ImageParam(buffers[0].type(), pixels.ndim)
        result = PIPELINES[name](image, autoscheduler is None)
        fix_shapes(image, pixels.shape, result, out.shape)
        function = to_callable(image, result, autoscheduler)
        return lambda: (function(*buffers), out)[1]

    return [way(each) for each in (None, *AUTOSCHEDULERS)]
