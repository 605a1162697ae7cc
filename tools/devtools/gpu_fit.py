"""`tools/dev gpu --fit FILE`: fits the cost model's rates to a sweep. This file needs SciPy."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from devtools.gpu_model import CostModel
from devtools.gpu_results import Result, results_in, time_of
from devtools.shell import DevError

STARTS = 20  # the model takes maxima, so its error has many local minima
WIDEST_CHANGE = 30  # a factor, in either direction
PULL = 0.02  # towards today's rates, which keeps those that the sweep says nothing of
OUTLIER = 0.1  # errors of the logarithm beyond this count less than their squares
SHARED = 0.7  # so much of a layer's mean error is forgiven, since it changes no choice of tile
NOT_OF_TILE = ("side", "microseconds")
CEILINGS = {"overlap": 1.0}


def timed_lines(file: Path, least: int) -> list[Result]:
    text = file.read_text(encoding="utf-8", errors="replace")
    timed = [each for each in results_in(text.splitlines()) if time_of(each) > 0]
    # Where the search has few tiles, the sweep times some more than once.
    tiles = {
        tuple(value for key, value in each.items() if key not in NOT_OF_TILE): each
        for each in timed
    }
    lines = list(tiles.values())
    if len(lines) < least:
        raise DevError(f"{file} has {len(lines)} timed tiles, and a fit needs {least}")
    return lines


def layer_of(line: Result) -> str:
    return f"{line['name']} {line['group']}"


def loss_by_choice(lines: Sequence[Result], predicted: Any) -> float:
    """How much slower than a layer's fastest tile is the one predicted to be, in the mean."""
    layers: dict[str, list[tuple[float, float]]] = {}
    for line, cycles in zip(lines, predicted, strict=True):
        layers.setdefault(layer_of(line), []).append((cycles, time_of(line)))
    losses = [min(tiles)[1] / min(time for _, time in tiles) for tiles in layers.values()]
    return float(np.expm1(np.mean(np.log(losses))))


def fit(file: Path) -> None:
    model = CostModel()
    lines = timed_lines(file, 2 * len(model.rates))
    launches = [model.launch_of(line) for line in lines]
    measured = np.array([time_of(line) * int(line["kilohertz"]) / 1000 for line in lines])
    today = np.array(list(model.rates.values()))
    _, layers = np.unique([layer_of(line) for line in lines], return_inverse=True)

    def errors(rates: Any) -> Any:
        return np.log(model.cycles(launches, rates) / measured)

    # The unknowns are the logarithms of each rate's change, so that rates stay positive.
    def residuals(changes: Any) -> Any:
        off = errors(today * np.exp(changes))
        means = np.bincount(layers, off) / np.bincount(layers)
        return np.concatenate([off - SHARED * means[layers], PULL * changes])

    ceilings = np.array([CEILINGS.get(name, np.inf) for name in model.rates])
    bounds = (-np.log(WIDEST_CHANGE), np.log(np.minimum(WIDEST_CHANGE, ceilings / today)))
    starts = np.random.default_rng(0).normal(0, 0.7, (STARTS, len(today)))
    starts[0] = 0
    fits = [
        least_squares(residuals, start, bounds=bounds, loss="soft_l1", f_scale=OUTLIER)
        for start in np.clip(starts, *bounds)
    ]
    best = min(fits, key=lambda each: each.cost)
    fitted = [float(f"{rate:.4g}") for rate in today * np.exp(best.x)]

    print(f"{len(lines)} tiles   typical error   worst error   lost by the model's choice")
    for title, rates in (("before", today), ("after", fitted)):
        off = errors(rates)
        typical, worst = np.expm1([np.sqrt(np.mean(off**2)), np.max(np.abs(off))])
        lost = loss_by_choice(lines, model.cycles(launches, rates))
        print(f"{title:8} {typical:15.1%} {worst:13.1%} {lost:28.1%}")
    print("\nFor include/loomtile/cuda/convolution/rates.hpp:")
    for place, (name, rate) in enumerate(zip(model.rates, fitted, strict=True)):
        matters = np.any(best.jac[: len(lines), place])
        print(
            f"  double {name} = {rate:g};" + "  // no tile of the sweep shows this" * (not matters)
        )


if __name__ == "__main__":
    try:
        fit(Path(sys.argv[1]))
    except (DevError, OSError, ValueError) as error:
        sys.exit(f"tools/dev: {error}")
