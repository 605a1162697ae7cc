"""Checks each side of a network, and times them in turns."""

import json
import os
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from children import Child, ChildFailedError
from devtools.network_results import OURS, Network, Side, is_quantized
from devtools.pipeline_results import Pipeline
from images import IMAGES
from pretrained import PRETRAINED

PROGRAMS = {OURS: "side", "loops": "loops"}
WEIGHTS = {OURS: "model.safetensors", "ncnn": "ncnn.bin"}
TURN_SECONDS = 0.02
LEAST_ROUNDS = 7
STARTS = 3


def start(side: str, folder: Path, cores: list[int]) -> Child:
    peer = [sys.executable, str(Path(__file__).with_name("peer.py")), side]
    program = [str(folder / PROGRAMS[side])] if side in PROGRAMS else peer
    return Child([*program, str(folder), str(len(cores))], cores)


def tolerance(name: str, expected: np.ndarray) -> float:
    """One level of a pixel, or a share of the largest expected value."""
    if name in IMAGES:
        return IMAGES[name].level
    share = 1e-6 if is_quantized(name) else 1e-3 if name in PRETRAINED else 1e-4
    return float(abs(expected).max()) * share


def check(child: Child, folder: Path) -> None:
    for stale in folder.glob("result_*.npy"):
        stale.unlink()
    child.ask("save")
    for file in {folder / "output_0.npy", *folder.glob("output_*.npy")}:
        expected = np.load(file).ravel().astype(float)
        found = np.load(folder / file.name.replace("output", "result")).ravel()
        if found.size != expected.size:
            raise ChildFailedError(f"its {file.stem} has {found.size} values, not {expected.size}")
        error, allowed = abs(found - expected).max(), tolerance(folder.name, expected)
        if not error <= allowed:
            raise ChildFailedError(f"its {file.stem} is off by {error:.2g}, over {allowed:.2g}")


def start_checked(ends: ExitStack, side: str, folder: Path, cores: list[int]) -> Child:
    child = start(side, folder, cores)
    ends.callback(child.end)
    check(child, folder)
    return child


def start_sides(
    ends: ExitStack, folder: Path, sides: list[str], starts: int
) -> tuple[dict[str, list[Child]], dict[str, str]]:
    """Each side's children, all on one core, and the reason for each peer that failed."""
    core = [max(os.sched_getaffinity(0))]
    children, absent = {}, {}
    for side in sides:
        try:
            children[side] = [start_checked(ends, side, folder, core) for _ in range(starts)]
        except ChildFailedError as error:
            if side == OURS:
                raise ChildFailedError(f"{OURS} failed on {folder.name}: {error}") from error
            absent[side] = str(error)
    return children, absent


def seconds_together(children: list[Child], runs: int) -> float:
    with ExitStack() as turns:
        for child in children:
            turns.enter_context(child.asked(runs))
        return max(float(child.answer()) for child in children)


def in_turns(teams: list[list[Child]], seconds: float) -> list[float]:
    """The median seconds of a run, for each team of children that run at once."""
    runs = [max(1, round(TURN_SECONDS / seconds_together(team, 3))) for team in teams]
    rounds: list[list[float]] = []
    end = time.monotonic() + seconds
    while len(rounds) < LEAST_ROUNDS or time.monotonic() < end:
        rounds.append(list(map(seconds_together, teams, runs)))
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def measure(folder: Path, sides: list[str], seconds: float, *, is_chain: bool) -> Network:
    """A chain is timed on one thread alone, and started once."""
    cores = sorted(os.sched_getaffinity(0))[-1 if is_chain else -2 :]
    network = Network(folder.name)
    with ExitStack() as ends:
        singles, network.absent = start_sides(ends, folder, sides, 1 if is_chain else STARTS)
        teams = {(side, 1): children[:1] for side, children in singles.items()}
        if len(cores) == 2:
            teams |= {(side, 2): [start_checked(ends, side, folder, cores)] for side in singles}
            teams[OURS, 0] = [singles[OURS][1], start_checked(ends, OURS, folder, cores[:1])]
        times = dict(zip(teams, in_turns(list(teams.values()), seconds), strict=True))

        network.copies_seconds = times.get((OURS, 0))
        for side, children in singles.items():
            ours = (folder / "stripped").stat().st_size
            network.sides[side] = Side(
                times[side, 1],
                times.get((side, 2)),
                statistics.median(child.first_result_seconds for child in children),
                children[0].peak_bytes(),
                ours if side == OURS else children[0].library_bytes(side),
                (folder / WEIGHTS.get(side, "model.onnx")).stat().st_size,
            )
    return network


def measure_pipeline(
    folder: Path, sides: list[str], seconds: float, *, moves_data: bool
) -> Pipeline:
    """On one thread. Its limit is a memcpy of its result, or else the core's peak."""
    with ExitStack() as ends:
        teams, absent = start_sides(ends, folder, sides, 1)
        times = dict(zip(teams, in_turns(list(teams.values()), seconds), strict=True))
        facts = json.loads(teams[OURS][0].ask("facts"))
    limit, limits = "memcpy" if moves_data else "peak", facts.pop("limits")
    return Pipeline(folder.name, times, absent, limit=limit, limit_seconds=limits[limit], **facts)
