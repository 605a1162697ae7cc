"""`tools/dev compare`: the working tree beside another commit."""

import argparse
from pathlib import Path

from devtools import bench, bench_sides, commits, networks
from devtools.bench_results import Row
from devtools.shell import DevError
from devtools.tables import geometric_mean, print_table, show

# Other work on the core can spoil one side's time in a whole run, so there are several runs.
STARTS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=bench.seconds, default=2.0, help="for each (default: 2)")
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--between", action="store_true", help="time the shapes between the rows")
    kind("--networks", action="store_true", help="time whole models")
    kind("--build", action="store_true", help="measure compile time and the compiler's memory")
    parser.add_argument(
        "--precompiled",
        action="store_true",
        help="with --build: rebuild with loomtile::precompiled",
    )


def compare(options: argparse.Namespace) -> None:
    if options.precompiled and not options.build:
        raise DevError("--precompiled goes with --build")
    names = options.names
    tree = commits.tree_of(names.pop(0) if names and commits.find(names[0]) else commits.RELEASE)
    if options.networks or options.build:
        build = "rebuild" if options.precompiled else "build"
        what = build if options.build else str(options.seconds)
        networks.become("comparing.py", [str(tree), what, *names], environment="onnx")
    else:
        compare_rows(tree, bench.select_rows(names, between=options.between), options.seconds)


def compare_rows(tree: Path, names: list[str], seconds: float) -> None:
    sides = [tree.name, "loomtile"]

    def times(row: Row, layout: str) -> list[float]:
        return [row.microseconds(side, layout) or 0 for side in sides]

    builds = [bench_sides.configure_main(sides), bench_sides.configure_commit(tree)]
    bench.build_rows(names, builds)
    layouts, best = {}, {}
    for name in names:
        rows = list(bench.time_rows([name] * STARTS, sides, builds, seconds / STARTS))
        if len(rows) < STARTS:
            raise DevError(f"{name} failed")
        for layout in dict.fromkeys(variant.name for variant in rows[0].variants):
            layouts[f"{name}, {layout}"] = median_pair([times(row, layout) for row in rows])
        best[name] = median_pair([times(row, "") for row in rows])
    print_ratios("Median microseconds in each layout", tree, layouts)
    print_ratios("Median microseconds in each side's best layout", tree, best)


def median_pair(pairs: list[list[float]]) -> list[float]:
    """The one with the median ratio."""
    return sorted(pairs, key=lambda pair: pair[1] / pair[0])[len(pairs) // 2]


def print_ratios(title: str, tree: Path, pairs: dict[str, list[float]]) -> None:
    """Each pair has the other commit's figure, and then the working tree's. Less is better."""
    ratios = {name: ours / theirs for name, (theirs, ours) in pairs.items()}
    lines = [
        {"": name, tree.name[:7]: show(old), "this tree": show(new), "ratio": f"{new / old:.3f}"}
        for name, (old, new) in pairs.items()
    ]
    print(f"\n{title}:\n")
    print_table(lines)
    worst, mean = max(ratios, key=ratios.__getitem__), geometric_mean(ratios.values())
    print(f"geometric mean {mean:.3f}; worst {ratios[worst]:.3f}, for {worst}")
