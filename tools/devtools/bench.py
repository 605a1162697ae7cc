"""`tools/dev bench`: builds the sides of each row, and times the rows in turn."""

import argparse
import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from devtools import (
    bench_report,
    bench_results,
    bench_sides,
    cmake,
    environments,
    network_report,
    network_results,
    processor,
)
from devtools.bench_results import Row
from devtools.bench_sides import Build
from devtools.shell import BUILD, ROOT, DevError, output_of, require_known, run, say

# What a row's expected output depends on. The kernels and the planner are not among these.
REFERENCE_SOURCES = (
    "bench/*.hpp",
    "bench/harness/operands.*",
    "bench/row/expression.hpp",
    "bench/row/reference.cpp",
    "include/loomtile/ops/**/*.hpp",
    "include/loomtile/reference/**/*.hpp",
)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError("must be above 0, and at most 3600")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--between", action="store_true", help="run the shapes between the rows")
    add("--json", type=Path, metavar="FILE", help="write the results to this file too")
    sides = f"all, or some of {','.join(bench_sides.ALL)} (default: %(default)s)"
    add("--sides", default=",".join(bench_sides.DEFAULT), help=sides)
    add("--seconds", type=seconds, default=2.0, help="time for each row (default: %(default)s)")
    add("--avx2", action="store_true", help="build for AVX2, and hold oneDNN to it")
    add("--explain", action="store_true", help="show every variant's time, and the winners' plans")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--build-only", action="store_true", help="build, and time nothing")


def run_benchmarks(options: argparse.Namespace) -> None:
    names = select_rows(options.names, between=options.between)
    sides = bench_sides.select(options.sides)
    if options.avx2:
        processor.hold_to_avx2()
    if options.json and not options.json.parent.is_dir():
        raise DevError(f"--json: {options.json.parent} is not a folder")
    builds = [bench_sides.configure_main(sides), *bench_sides.configure_rebuilt(sides)]
    build_rows(names, builds)
    if options.build_only:
        cmake.build(builds[0].folder, ["build_cost_sources"])
        return
    if rows := list(time_rows(names, sides, builds, options.seconds)):
        context = bench_results.describe_run(rows[0], sides)
        if options.json:
            bench_results.write_json(options.json, context, rows)
        if options.explain:
            bench_report.print_explanations(rows)
        bench_report.print_results(context, rows, markdown=options.markdown)
    if failed := [name for name in names if all(row.name != name for row in rows)]:
        raise DevError(f"these rows failed: {' '.join(failed)}")


def print_saved(options: argparse.Namespace) -> None:
    path, markdown = options.results, options.markdown
    if network_results.are_in(path):
        network_report.print_results(*network_results.read_json(path), markdown=markdown)
    else:
        bench_report.print_results(*bench_results.read_json(path), markdown=markdown)


def draw_chart(options: argparse.Namespace) -> None:
    python = environments.require("chart") / "python"
    run([python, "tools/draw_chart.py", options.results.resolve(), options.picture.resolve()])


def rows_in(header: str) -> list[str]:
    """bench/rows.cmake finds the rows by the same pattern."""
    text = (ROOT / "bench" / header).read_text()
    return re.findall(r"^inline constexpr workload (\w+)", text, re.MULTILINE)


def select_rows(names: list[str], *, between: bool) -> list[str]:
    main_rows, between_rows = rows_in("workloads.hpp"), rows_in("between.hpp")
    require_known("row", names, main_rows + between_rows)
    return list(dict.fromkeys(names + (between_rows if between else []))) or main_rows


def expected_outputs(names: list[str]) -> dict[str, Path]:
    """Where each row's reference output is kept: plain loops take far longer than the timing."""
    digest = hashlib.sha256()
    for path in sorted(path for pattern in REFERENCE_SOURCES for path in ROOT.glob(pattern)):
        digest.update(path.read_bytes())
    cache = BUILD / "bench-expected"
    current = cache / digest.hexdigest()[:16]
    if not current.is_dir():
        shutil.rmtree(cache, ignore_errors=True)
        current.mkdir(parents=True)
    return {name: current / f"{name}.f32" for name in names}


def build_rows(names: list[str], builds: list[Build]) -> None:
    """The first folder also makes the program, and the references that have not run yet."""
    unknown = [name for name, path in expected_outputs(names).items() if not path.exists()]
    shared = ["bench_program", *(f"reference_{name}" for name in unknown)]
    for build in builds:
        cmake.build(build.folder, build.targets(names) + shared * (build is builds[0]))


def time_rows(
    names: list[str], sides: list[str], builds: list[Build], time: float
) -> Iterator[Row]:
    """Reports a row that fails, and leaves it out."""
    programs = builds[0].folder / "bench"
    paths = expected_outputs(names)
    for name in names:
        expected = paths[name]
        modules = [module for build in builds for module in build.modules(name)]
        say(f"Timing {name}")
        try:
            if not expected.exists():
                run([programs / f"reference_{name}", expected.with_suffix(".partial")])
                expected.with_suffix(".partial").rename(expected)
            record = output_of(
                [programs / "bench_program", name, expected, str(time), *sides, *modules]
            )
        except DevError as error:
            expected.unlink(missing_ok=True)  # the fault may have been the reference's
            say(str(error))
            continue
        is_between = name in rows_in("between.hpp")
        yield Row.from_record(json.loads(record) | {"name": name, "is_between": is_between})
