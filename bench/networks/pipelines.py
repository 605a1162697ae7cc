"""`tools/dev bench --blocks`, `--recurrences`, `--images`, `--gallery` and `--cliffs`."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cliffs
import eigen_cells
import gallery
import measuring
import preparing
from blocks import BLOCKS
from children import ChildFailedError
from devtools.network_results import OURS
from devtools.pipeline_results import Pipeline, print_pipelines
from devtools.shell import DevError, in_parallel, require_known, say
from images import IMAGES
from recurrences import RECURRENCES

GROUPS = {
    "blocks": list(BLOCKS),
    "recurrences": list(RECURRENCES),
    "images": list(IMAGES),
    "gallery": list(gallery.ENTRIES),
    "cliffs": list(cliffs.TITLES),
}
PEERS = ("onnxruntime", "openvino", "opencv", "loops", "halide", "eigen")
SIDE_FLAGS = ("-DEXPLAINS", "-DPREALLOCATES")
# These do so little arithmetic that memory is their limit.
MOVING_DATA = ("resize", "dilate", "demosaic", "lookup", "heat", "rotary")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/dev bench")
    add = parser.add_argument
    for group, names in GROUPS.items():
        add(f"--{group}", nargs="*", metavar="NAME", help=f"all, or some of {', '.join(names)}")
    add("--sides", default=",".join(PEERS), help="only these peers (default: %(default)s)")
    add("--seconds", type=float, default=2, help="time for each row (default: %(default)s)")
    add("--explain", action="store_true", help="print each plan and its kernels' times instead")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--build-only", action="store_true", help="build, and time nothing")
    return parser


def select(options: argparse.Namespace, group: str) -> list[str]:
    names: list[str] | None = getattr(options, group)
    require_known(group.removesuffix("s"), names or [], GROUPS[group])
    return [] if names is None else list(dict.fromkeys(names)) or GROUPS[group]


def peers_for(name: str) -> list[str]:
    if name in gallery.ENTRIES:
        return ["loops", "halide"]
    if name in RECURRENCES:
        return ["onnxruntime", "eigen"]
    if name in IMAGES:
        return ["opencv", "halide"]
    return ["onnxruntime", "openvino", *["halide"] * (name == "corners")]


def build_block(name: str) -> Path:
    folder = preparing.gather(name)
    preparing.build_loomtile(folder, *SIDE_FLAGS)
    return folder


def build_recurrence(name: str, *, with_eigen: bool) -> Path:
    folder = build_block(name)
    if with_eigen:
        eigen_cells.build(folder)
    return folder


def build_image(name: str) -> Path:
    folder = preparing.gather_image(name)
    preparing.build_side(folder, "x", *SIDE_FLAGS)
    return folder


def build_entry(name: str, *, with_halide: bool) -> Path:
    folder = gallery.gather(name)
    preparing.build_side(folder, "entry::inputs", *SIDE_FLAGS)
    if with_halide:
        gallery.schedule_in_halide(folder)
    return folder


def measure(folder: Path, wanted: list[str], seconds: float) -> Pipeline:
    say(f"Timing {folder.name}")
    peers = [peer for peer in peers_for(folder.name) if peer in wanted]
    return measuring.measure_pipeline(folder, peers, seconds, moves_data=folder.name in MOVING_DATA)


def benchmark(options: argparse.Namespace) -> None:
    wanted = options.sides.split(",")
    require_known("side", wanted, (OURS, *PEERS))
    if not 0 < options.seconds <= 3600:
        raise DevError("--seconds must be above 0 and at most 3600")
    if options.explain and options.cliffs is not None:
        raise DevError("--explain is not for --cliffs")
    timed = [] if options.explain else wanted
    builders: dict[str, Callable[[str], Path]] = {
        "cliffs": cliffs.build,
        "blocks": build_block,
        "recurrences": partial(build_recurrence, with_eigen="eigen" in timed),
        "images": build_image,
        "gallery": partial(build_entry, with_halide="halide" in timed),
    }
    chosen = {group: select(options, group) for group in GROUPS}
    jobs: dict[str, Callable[[], Path]] = {
        name: partial(build, name) for group, build in builders.items() for name in chosen[group]
    }
    built = dict(zip(jobs, in_parallel(lambda job: job(), jobs.values()), strict=True))
    if options.explain:
        for name, folder in built.items():
            print(f"--- {name}", flush=True)
            subprocess.run([folder / "side", folder, "1"], input=b"profile", check=True)
    if options.explain or options.build_only:
        return

    groups = [group for group in GROUPS if group != "cliffs"]
    used = {peer for group in groups for name in chosen[group] for peer in peers_for(name)}
    packages = used.intersection(wanted) - {"loops"}
    print(preparing.describe([peer for peer in PEERS if peer in packages]))
    for group in groups:
        if rows := [measure(built[name], wanted, options.seconds) for name in chosen[group]]:
            print_pipelines(group, rows, markdown=options.markdown)
    for name in chosen["cliffs"]:
        cliffs.report(built[name], options.seconds, markdown=options.markdown)


if __name__ == "__main__":
    try:
        benchmark(make_parser().parse_args())
    except (DevError, ChildFailedError) as error:
        sys.exit(f"tools/dev: {error}")
