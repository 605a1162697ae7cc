"""The gallery in Halide: `halide_gallery.py FOLDER` compiles an entry with each autoscheduler.

What an autoscheduler finds depends on how the algorithm is put, so each function here gives the
natural ways to put it. It takes the entry's inputs.
"""

import os
import sys
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import halide as hl
import numpy as np

import halide_libraries
from halide_compiling import fix_buffer, fix_result, to_library
from halide_images import define

X, Y, Z = (hl.Var(name) for name in "xyz")
AUTOSCHEDULERS = ("Adams2019", "Mullapudi2016", "Li2018")

Ways = dict[str, Any]


def over(*extents: Any) -> Any:
    return hl.RDom([hl.Range(0, extent) for extent in extents])


def summed(index: Sequence[Any], term: Any) -> Any:
    """Unlike `hl.sum`, an update is a stage that can be scheduled."""
    total = define(index, hl.f32(0))
    total[tuple(index)] += term
    return total


def cost_volume(left: Any, right: Any) -> Ways:
    wide = hl.BoundaryConditions.constant_exterior(left, hl.f32(0))
    c = over(left.dim(2).extent()).x
    product = wide[X + Z, Y, c] * right[X, Y, c]
    return {
        "update": summed((X, Y, Z), product),
        "staged": define((X, Y, Z), summed((X, Y, Z), product)[X, Y, Z]),
        "inline": define((X, Y, Z), hl.sum(product)),
    }


def bilateral(image: Any, guide: Any, sigma_space: Any, sigma_range: Any) -> Ways:
    radius = 2
    pixels, guides = map(hl.BoundaryConditions.repeat_edge, (image, guide))
    space, tone = (hl.f32(-0.5) / (each[()] * each[()]) for each in (sigma_space, sigma_range))

    def terms(dx: Any, dy: Any) -> tuple[Any, Any]:
        step = guides[X + dx, Y + dy] - guide[X, Y]
        weight = hl.exp(hl.f32(dx * dx + dy * dy) * space + step * step * tone)
        return weight * pixels[X + dx, Y + dy], weight

    window = hl.RDom([hl.Range(-radius, 2 * radius + 1)] * 2)
    value, weight = terms(window.x, window.y)
    sums = define((X, Y), (hl.f32(0), hl.f32(0)))
    sums[X, Y] = (sums[X, Y][0] + value, sums[X, Y][1] + weight)
    reach = range(-radius, radius + 1)
    values, weights = zip(*(terms(dx, dy) for dy in reach for dx in reach), strict=True)
    return {
        "update": define((X, Y), sums[X, Y][0] / sums[X, Y][1]),
        "unrolled": define((X, Y), sum(values) / sum(weights)),
    }


def demosaic(raw: Any) -> Ways:
    mirrored = hl.BoundaryConditions.mirror_interior(raw)

    def colours(x: Any, y: Any) -> list[list[Any]]:
        """For each colour, its value if the pixel is each of the four in a cell of the pattern."""

        def at(right: int, below: int) -> Any:
            return hl.u16(mirrored[x + right, y + below])

        own, beside, upright = at(0, 0), at(-1, 0) + at(1, 0), at(0, -1) + at(0, 1)
        corners = at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1)
        red = [own, (beside + 1) / 2, (upright + 1) / 2, (corners + 2) / 4]
        cross = (beside + upright + 2) / 4
        return [list(map(hl.u8, each)) for each in (red, [cross, own, own, cross], red[::-1])]

    def by_site(a: Any, b: Any, c: Any, d: Any) -> Any:
        return hl.select(Y % 2 == 0, hl.select(X % 2 == 0, a, b), hl.select(X % 2 == 0, c, d))

    planes = [hl.u8(define((X, Y), by_site(*each))[X, Y]) for each in colours(X, Y)]
    # As in Halide's camera pipeline: planes at half the resolution, which are then interleaved.
    cell = [colours(2 * X + site % 2, 2 * Y + site // 2) for site in range(4)]
    halves = [
        [hl.u8(define((X, Y), cell[site][colour][site])[X / 2, Y / 2]) for site in range(4)]
        for colour in range(3)
    ]
    return {
        "selected": define((X, Y, Z), hl.mux(Z, planes)),
        "interleaved": define((X, Y, Z), hl.mux(Z, [by_site(*each) for each in halves])),
    }


def lookup(image: Any, table: Any) -> Ways:
    return {"direct": define((X, Y), table[hl.i32(image[X, Y])])}


def k_means(points: Any, centres: Any) -> Ways:
    k, j = over(centres.dim(0).extent()).x, over(centres.dim(1).extent()).x

    def nearest(distances: Callable[[Any], Any]) -> Any:
        best = define((X,), (0, hl.Float(32).max()))
        index, least = best[X][0], best[X][1]
        best[X] = (hl.select(distances(j) < least, j, index), hl.min(distances(j), least))
        return define((X,), hl.i64(best[X][0]))

    def squares(gap: Any) -> Any:
        return summed((X, Y), gap * gap)

    def transposed(matrix: Any) -> Any:
        return define((X, Y), matrix[Y, X])

    # The first index of a stage is the one that the autoschedulers prefer to vectorise.
    plain = squares(points[k, X] - centres[k, Y])
    by_point = squares(transposed(points)[X, k] - centres[k, Y])
    by_centre = squares(points[k, Y] - transposed(centres)[X, k])
    return {
        "inline": define((X,), hl.i64(hl.argmin(plain[X, j])[0])),
        "update": nearest(lambda centre: plain[X, centre]),
        "by_point": nearest(lambda centre: by_point[X, centre]),
        "by_centre": nearest(lambda centre: by_centre[centre, X]),
    }


def heat(now: Any, rate: Any) -> Ways:
    u = hl.BoundaryConditions.repeat_edge(now)
    around = sum(u[X, Y, Z + d] + u[X, Y + d, Z] + u[X + d, Y, Z] for d in (-1, 1))
    return {"direct": define((X, Y, Z), now[X, Y, Z] + rate[()] * (around - 6 * now[X, Y, Z]))}


def rotary(queries: Any, cosines: Any, sines: Any) -> Ways:
    a, b = queries[2 * X, Y, Z], queries[2 * X + 1, Y, Z]
    pair = (a * cosines[X, Y] - b * sines[X, Y], a * sines[X, Y] + b * cosines[X, Y])
    first, second = (hl.f32(define((X, Y, Z), each)[X / 2, Y, Z]) for each in pair)
    both = define((X, Y, Z), pair)[X / 2, Y, Z]
    return {
        "selected": define((X, Y, Z), hl.select(X % 2 == 0, first, second)),
        "tuple": define((X, Y, Z), hl.select(X % 2 == 0, both[0], both[1])),
    }


ENTRIES: list[Callable[..., Ways]] = [
    cost_volume,
    bilateral,
    demosaic,
    lookup,
    k_means,
    heat,
    rotary,
]


def inputs_in(folder: Path) -> list[np.ndarray]:
    return list(map(np.load, sorted(folder.glob("input_*.npy"))))


def compile_all(folder: Path) -> None:
    """Writes halide/WAY-AUTOSCHEDULER.so for each pair that works."""
    entry = {each.__name__: each for each in ENTRIES}[folder.name]
    arrays = inputs_in(folder)
    shape = np.load(folder / "output_0.npy").shape

    def fresh() -> tuple[list[Any], Ways]:
        inputs = [hl.ImageParam(hl.Buffer(each).type(), each.ndim) for each in arrays]
        for image, array in zip(inputs, arrays, strict=True):
            fix_buffer(image, array.shape)
        return inputs, entry(*inputs)

    for way in fresh()[1]:
        for autoscheduler in AUTOSCHEDULERS:
            inputs, ways = fresh()
            fix_result(ways[way], shape)
            library = folder / "halide" / f"{way}-{autoscheduler}.so"
            try:
                to_library(inputs, ways[way], autoscheduler, library)
            except hl.HalideError as error:
                print(f"{library.stem} is left out: {error}", file=sys.stderr)


def drop_slow_ones(folder: Path) -> None:
    """They would only prolong the choice before each measurement. Every time is written down."""
    ways = halide_libraries.ways(folder, inputs_in(folder))
    times = {library: min(timeit.repeat(way, number=1, repeat=5)) for library, way in ways.items()}
    lines = [
        f"{times[each] * 1e6:10,.0f} us  {each.stem}\n"
        for each in sorted(ways, key=times.__getitem__)
    ]
    (folder / "halide" / "times.txt").write_text("".join(lines))
    for library, time in times.items():
        if time > 3 * min(times.values()):
            library.unlink()


if __name__ == "__main__":
    os.environ["HL_NUM_THREADS"] = "1"
    compile_all(Path(sys.argv[1]))
    drop_slow_ones(Path(sys.argv[1]))
