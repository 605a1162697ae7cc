"""`tools/dev bench`: builds one program for each row, and runs them in turn."""

import argparse
import hashlib
import json
import re
import shutil
from pathlib import Path

from devtools import bench_report, cmake, packages
from devtools.bench_report import Row
from devtools.shell import CACHE, ROOT, DevError, output_of, run, say

SIDES = ("loomtile", "unfused", "onednn", "eigen")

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
    add("--sides", default=",".join(SIDES), help="what to build and time (default: %(default)s)")
    add("--seconds", type=float, default=2.0, help="time for each row (default: %(default)s)")
    add("--explain", action="store_true", help="show every variant's time, and the winners' plans")
    add("--compiler", default=packages.GCC.command, help="default: %(default)s")
    add("-O", dest="level", default="2", choices=("1", "2", "3", "s"), help="default: -O2")
    add("--xsimd", type=Path, metavar="DIR", help="use the xsimd in DIR/include")
    add("--build-only", action="store_true", help="build, and time nothing")


def run_benchmarks(options: argparse.Namespace) -> None:
    names = select_rows(options.names, between=options.between)
    sides = options.sides.split(",")
    if unknown := [side for side in sides if side not in SIDES]:
        raise DevError(f"no side is named '{unknown[0]}'; there are: {', '.join(SIDES)}")
    if not 0 < options.seconds <= 3600:
        raise DevError("--seconds must be above 0, and at most 3600")
    if options.json and not options.json.parent.is_dir():
        raise DevError(f"--json: {options.json.parent} is not a folder")

    folder = configure(options, sides)
    if options.build_only:
        programs = [f"{kind}_{name}" for name in names for kind in ("bench", "reference")]
        cmake.build(folder, [*programs, "build_cost_sources"])
        return

    expected = expected_outputs(names)
    references = [f"reference_{name}" for name in names if not expected[name].exists()]
    cmake.build(folder, [*(f"bench_{name}" for name in names), *references])

    rows = []
    for name in names:
        try:
            rows.append(measure(folder / "bench", name, expected[name], options.seconds))
        except DevError as error:
            expected[name].unlink(missing_ok=True)  # the fault may have been the reference's
            say(str(error))
    if rows:
        context = bench_report.describe_run(rows[0], options.compiler, f"-O{options.level}", sides)
        if options.explain:
            bench_report.print_explanations(rows)
        bench_report.print_results(context, rows, sides)
        if options.json:
            bench_report.write_json(options.json, context, rows)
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


def configure(options: argparse.Namespace, sides: list[str]) -> Path:
    """Each choice of compiler, level and xsimd has its own folder, so a switch rebuilds nothing."""
    compilers = [
        need for need in (packages.GCC, packages.CLANG) if need.command == options.compiler
    ]
    if not compilers and not shutil.which(options.compiler):
        raise DevError(f"--compiler: {options.compiler} is not a program")
    definitions = [
        f"-DCMAKE_CXX_COMPILER={options.compiler}",
        f"-DCMAKE_CXX_FLAGS_RELEASE=-O{options.level}",
        f"-DLOOMTILE_BENCH_SIDES={';'.join(sides)}",
    ]
    suffix = "" if options.compiler == packages.GCC.command else f"-{Path(options.compiler).name}"
    suffix += "" if options.level == "2" else f"-O{options.level}"
    libraries = [packages.GOOGLE_BENCHMARK, *([packages.EIGEN] if "eigen" in sides else [])]
    if options.xsimd:
        xsimd = options.xsimd.resolve()
        if not (xsimd / "include" / packages.XSIMD.header).exists():
            raise DevError(f"--xsimd: there is no include/{packages.XSIMD.header} in {xsimd}")
        definitions.append("-DCMAKE_DISABLE_FIND_PACKAGE_xsimd=ON")
        definitions.append(f"-DFETCHCONTENT_SOURCE_DIR_XSIMD={xsimd}")
        suffix += f"-{xsimd.name}"
    else:
        libraries.append(packages.XSIMD)

    packages.require(*compilers, *packages.BUILD_TOOLS, *libraries)
    definitions += packages.onednn_definitions(download="onednn" in sides)
    return cmake.configure("bench", definitions, suffix=suffix)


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


def measure(programs: Path, name: str, expected: Path, seconds: float) -> Row:
    if not expected.exists():
        say(f"Running {name} on the reference target, once")
        partial = expected.with_suffix(".partial")
        run([programs / f"reference_{name}", partial])
        partial.rename(expected)
    say(f"Timing {name}")
    record = json.loads(output_of([programs / f"bench_{name}", expected, str(seconds)]))
    return Row.from_record(name, record)
