"""`tools/dev bench`: builds the sides of each row, and times the rows in turn."""

import argparse
import hashlib
import json
import re
import shutil
from pathlib import Path

from devtools import bench_report, bench_results, bench_sides, cmake, packages
from devtools.bench_results import Row
from devtools.shell import CACHE, ROOT, Command, DevError, output_of, run, say

# What a row's expected output depends on. The kernels and the planner are not among these.
REFERENCE_SOURCES = (
    "bench/*.hpp",
    "bench/harness/operands.*",
    "bench/row/expression.hpp",
    "bench/row/reference.cpp",
    "include/loomtile/ops/**/*.hpp",
    "include/loomtile/reference/**/*.hpp",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="rows to run (default: all of the main list)")
    add("--between", action="store_true", help="run the shapes between the rows")
    add("--json", type=Path, metavar="FILE", help="write the results to this file too")
    add(
        "--sides",
        default=",".join(bench_sides.DEFAULT),
        help=f"what to build and time: all, or some of {','.join(bench_sides.ALL)} "
        "(default: %(default)s)",
    )
    add("--seconds", type=float, default=2.0, help="time for each row (default: %(default)s)")
    add("--explain", action="store_true", help="show every variant's time, and the winners' plans")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--build-only", action="store_true", help="build, and time nothing")


def run_benchmarks(options: argparse.Namespace) -> None:
    names = select_rows(options.names, between=options.between)
    sides = bench_sides.select(options.sides)
    if not 0 < options.seconds <= 3600:
        raise DevError("--seconds must be above 0, and at most 3600")
    if options.json and not options.json.parent.is_dir():
        raise DevError(f"--json: {options.json.parent} is not a folder")

    main_build = bench_sides.configure_main(sides)
    other_builds = bench_sides.configure_rebuilt(sides)
    expected = expected_outputs(names)
    targets = ["bench_program", *main_build.targets(names)]
    targets += [f"reference_{name}" for name in names if not expected[name].exists()]
    cmake.build(main_build.folder, targets + (["build_cost_sources"] if options.build_only else []))
    for build in other_builds:
        cmake.build(build.folder, build.targets(names))
    if options.build_only:
        return

    rows = []
    for name in names:
        modules = [path for build in (main_build, *other_builds) for path in build.modules(name)]
        arguments = [str(options.seconds), *sides, *map(str, modules)]
        try:
            rows.append(measure(main_build.folder / "bench", name, expected[name], arguments))
        except DevError as error:
            expected[name].unlink(missing_ok=True)  # the fault may have been the reference's
            say(str(error))
    if rows:
        context = bench_results.describe_run(rows[0], packages.GCC.command, sides)
        if options.json:
            bench_results.write_json(options.json, context, rows)
        if options.explain:
            bench_report.print_explanations(rows)
        bench_report.print_results(context, rows, markdown=options.markdown)
    if failed := [name for name in names if all(row.name != name for row in rows)]:
        raise DevError(f"these rows failed: {' '.join(failed)}")


def rows_in(header: str) -> list[str]:
    """bench/CMakeLists.txt finds the rows by the same pattern."""
    text = (ROOT / "bench" / header).read_text()
    return re.findall(r"^inline constexpr workload (\w+)", text, re.MULTILINE)


def select_rows(names: list[str], *, between: bool) -> list[str]:
    main_rows, between_rows = rows_in("workloads.hpp"), rows_in("between.hpp")
    known = main_rows + between_rows
    if unknown := [name for name in names if name not in known]:
        raise DevError(f"no row is named {unknown[0]}; there are: {' '.join(known)}")
    return list(dict.fromkeys(names + (between_rows if between else []))) or main_rows


def expected_outputs(names: list[str]) -> dict[str, Path]:
    """Where each row's reference output is kept: plain loops take far longer than the timing."""
    digest = hashlib.sha256()
    for path in sorted(path for pattern in REFERENCE_SOURCES for path in ROOT.glob(pattern)):
        digest.update(path.read_bytes())
    cache = CACHE / "bench-expected"
    current = cache / digest.hexdigest()[:16]
    if not current.is_dir():
        shutil.rmtree(cache, ignore_errors=True)
        current.mkdir(parents=True)
    return {name: current / f"{name}.f32" for name in names}


def measure(programs: Path, name: str, expected: Path, arguments: Command) -> Row:
    if not expected.exists():
        say(f"Running {name} on the reference target, once")
        partial = expected.with_suffix(".partial")
        run([programs / f"reference_{name}", partial])
        partial.rename(expected)
    say(f"Timing {name}")
    record = json.loads(output_of([programs / "bench_program", name, expected, *arguments]))
    return Row.from_record(record | {"name": name, "is_between": name in rows_in("between.hpp")})
