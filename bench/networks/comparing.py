"""`tools/dev compare` for models and builds: `comparing.py TREE SECONDS|build|rebuild [NAME...]`.

Each tree imports a model with its own importer, and builds it with its own headers.
"""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

import made_up
import measuring
import preparing
from children import ChildFailedError
from devtools import build_cost
from devtools.compare import STARTS, median_pair, print_ratios
from devtools.network_results import OURS
from devtools.shell import BUILD, ROOT, DevError, say

FLAGSHIP = "flagship"


def copy_for(tree: Path, folder: Path) -> Path:
    """A folder of the other tree's own, with the same model, input and expected outputs."""
    return preparing.copy_model(folder, BUILD / f"networks-{tree.name}" / folder.name)


def microseconds(name: str, tree: Path, seconds: float) -> list[float]:
    ours = preparing.gather(name)
    theirs = copy_for(tree, ours)
    preparing.build_loomtile(theirs, tree=tree)
    preparing.build_loomtile(ours)
    say(f"Timing {name}")
    return median_pair([time_once([theirs, ours], seconds / STARTS) for _ in range(STARTS)])


def time_once(folders: list[Path], seconds: float) -> list[float]:
    with ExitStack() as ends:
        core = [max(os.sched_getaffinity(0))]
        teams = [[measuring.start_checked(ends, OURS, folder, core)] for folder in folders]
        return [1e6 * each for each in measuring.in_turns(teams, seconds)]


def costs(name: str, tree: Path, precompiled: bool) -> list[build_cost.Cost]:
    runs = name == FLAGSHIP
    if runs:
        theirs = ours = build_cost.SOURCES / "flagship.cpp"
    else:
        folder = preparing.gather(name)
        copy = copy_for(tree, folder)
        preparing.import_model(copy, tree)
        preparing.import_model(folder, ROOT)
        theirs, ours = copy / "main.cpp", folder / "main.cpp"
    before = build_cost.measure("c++", theirs, tree=tree, runs=runs)
    if precompiled:
        return [before, build_cost.measure_rebuild(ours, runs=runs)]
    return [before, build_cost.measure("c++", ours, runs=runs)]


def compare_builds(names: list[str], tree: Path, precompiled: bool) -> None:
    found = {name: costs(name, tree, precompiled) for name in names}
    for title, field in (
        ("Kilobytes of the stripped program", lambda cost: cost.stripped_bytes / 1e3),
        ("The compiler's peak megabytes", lambda cost: cost.peak_megabytes),
        ("Seconds of processor time to build", lambda cost: cost.seconds),
    ):
        print_ratios(title, tree, {name: list(map(field, pair)) for name, pair in found.items()})


if __name__ == "__main__":
    other, what, *given = sys.argv[1:]
    try:
        if what in ("build", "rebuild"):
            chosen = preparing.select(given, also=[FLAGSHIP, *made_up.GRAPHS])
            compare_builds(chosen, Path(other), precompiled=what == "rebuild")
        else:
            chosen = preparing.select(given)
            times = {name: microseconds(name, Path(other), float(what)) for name in chosen}
            print_ratios("Median microseconds on one thread", Path(other), times)
    except (DevError, ChildFailedError) as error:
        sys.exit(f"tools/dev: {error}")
