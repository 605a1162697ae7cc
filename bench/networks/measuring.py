"""Checks each side of a network, and times them in turns."""

import functools
import json
import os
import statistics
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import checking
import converting
from children import Child, ChildFailedError
from devtools.network_results import OURS, TWIN, Network, Side
from devtools.pipeline_results import Pipeline

PROGRAMS = {OURS: "side", "loops": "loops", "eigen": "eigen"}
WEIGHTS = {OURS: "model.safetensors"} | converting.FILES
LIBRARIES = {"xnnpack": "ai_edge_litert"}
TURN_SECONDS = 0.02
LEAST_ROUNDS = 5
SLOW_SECONDS = 0.5
FAR_BEHIND = 5


@dataclass
class Contest:
    """A model, and the sides that run it."""

    folder: Path
    peers: list[str]
    twin: Path | None = None  # the same network in f32
    absent: dict[str, str] = field(default_factory=dict)  # peers, with the reason
    inexact: list[str] = field(default_factory=list)  # sides whose 8-bit sums saturate


def start(ends: ExitStack, side: str, folder: Path, cores: list[int]) -> Child:
    python = f"{converting.litert_programs()}/python" if side == "xnnpack" else sys.executable
    peer = [python, str(Path(__file__).with_name("peer.py")), side]
    program = [str(folder / PROGRAMS[side])] if side in PROGRAMS else peer
    child = Child([*program, str(folder), str(len(cores))], cores)
    ends.callback(child.end)
    return child


def start_checked(ends: ExitStack, side: str, folder: Path, cores: list[int]) -> Child:
    child = start(ends, side, folder, cores)
    checking.check(child, folder)
    return child


@functools.cache
def is_exact(side: str, extremes: Path) -> bool:
    """Whole networks cannot tell, since saturation may do no more harm there than rounding."""
    with ExitStack() as ends:
        child = start(ends, side, extremes, [max(os.sched_getaffinity(0))])
        return checking.error_of(child, extremes) < checking.EXTREMES_ERROR


def start_sides(
    ends: ExitStack, contest: Contest, starts: int = 1
) -> tuple[dict[str, list[Child]], dict[str, float]]:
    """Each side's children, all on one core, and its error. A peer that fails becomes absent."""
    folder, core = contest.folder, [max(os.sched_getaffinity(0))]
    children, errors = {}, {}
    for side in (OURS, *(peer for peer in contest.peers if peer not in contest.absent)):
        try:
            own = [start(ends, side, folder, core) for _ in range(starts)]
            errors[side] = checking.check(own[0], folder, is_exact=side not in contest.inexact)
            children[side] = own
        except ChildFailedError as error:
            if side == OURS:
                raise ChildFailedError(f"{OURS} failed on {folder.name}: {error}") from error
            contest.absent[side] = str(error)
    return children, errors


def seconds_together(children: list[Child], runs: int) -> float:
    with ExitStack() as turns:
        for child in children:
            turns.enter_context(child.asked(runs))
        return max(float(child.answer()) for child in children)


def in_turns(teams: list[list[Child]], seconds: float) -> list[float]:
    """The median seconds of a run, for each team of children that run at once.

    A slow team that is far behind the first is timed only once, or it would take most of the time.
    """
    trials = [seconds_together(team, 1) for team in teams]
    times: list[list[float]] = [[] for _ in teams]
    end = time.monotonic() + seconds
    while len(times[0]) < LEAST_ROUNDS or time.monotonic() < end:
        for team, trial, own in zip(teams, trials, times, strict=True):
            if not own or own[0] < max(SLOW_SECONDS, FAR_BEHIND * times[0][0]):
                own.append(seconds_together(team, max(1, round(TURN_SECONDS / trial))))
    return list(map(statistics.median, times))


def measure(contest: Contest, seconds: float, *, threads: int, starts: int) -> Network:
    folder, cores = contest.folder, sorted(os.sched_getaffinity(0))[-threads:]
    network = Network(folder.name, absent=contest.absent)
    with ExitStack() as ends:
        singles, errors = start_sides(ends, contest, starts)
        teams = {(side, 1): children[:1] for side, children in singles.items()}
        if contest.twin:
            teams[TWIN, 1] = [start_checked(ends, OURS, contest.twin, cores[-1:])]
        if len(cores) == 2:
            for side in singles:
                teams[side, 2] = [child := start(ends, side, folder, cores)]
                checking.check(child, folder, is_exact=side not in contest.inexact)
            teams[OURS, 0] = [singles[OURS][-1], start(ends, OURS, folder, cores[:1])]
        times = dict(zip(teams, in_turns(list(teams.values()), seconds), strict=True))

        network.copies_seconds = times.get((OURS, 0))
        for side, children in singles.items():
            ours = (folder / "stripped").stat().st_size
            network.sides[side] = Side(
                times[side, 1],
                times.get((side, 2)),
                statistics.median(child.first_result_seconds for child in children),
                children[0].peak_bytes(),
                ours if side == OURS else children[0].library_bytes(LIBRARIES.get(side, side)),
                (folder / WEIGHTS.get(side, "model.onnx")).stat().st_size,
                errors[side],
                side not in contest.inexact,
            )
        if contest.twin:
            network.sides[TWIN] = Side(times[TWIN, 1], None, 0, 0, 0, 0)
    return network


def measure_pipeline(
    folder: Path, peers: list[str], seconds: float, *, moves_data: bool
) -> Pipeline:
    """On one thread. Its limit is a memcpy of its result, or else the core's peak."""
    contest = Contest(folder, peers)
    with ExitStack() as ends:
        teams, _ = start_sides(ends, contest)
        times = dict(zip(teams, in_turns(list(teams.values()), seconds), strict=True))
        facts = json.loads(teams[OURS][0].ask("facts"))
    limit, limits = "memcpy" if moves_data else "peak", facts.pop("limits")
    return Pipeline(
        folder.name, times, contest.absent, limit=limit, limit_seconds=limits[limit], **facts
    )
