"""`tools/dev lint` and `tools/dev format`."""

import argparse
import functools
import json
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from devtools import bench_sides, cmake, environments, layers, packages, stand_ins
from devtools.shell import ROOT, DevError, check, in_parallel, output_of, run, say

CPP_PATTERNS = ("*.hpp", "*.cpp", "*.cu")
PYTHON_PATTERNS = ("*.py", "tools/dev")
# For the sources that CMake does not build.
PLAIN_FLAGS = ("-std=c++20", f"-I{ROOT / 'include'}", "-isystem/usr/include/eigen3")
# Not for tests, where what they find is style, or a hang that running them shows.
STYLE_CHECKS = (
    "bugprone-infinite-loop",
    "misc-unused-using-decls",
    "modernize-use-nullptr",
    "modernize-use-using",
    "readability-container-size-empty",
    "readability-redundant-control-flow",
)
LOOPS_DEFINITIONS = ('-DENTRY_HEADER="examples/gallery/lookup.hpp"', "-DENTRY=lookup")
CELL_DEFINITIONS = ("-DCELL=gru", "-DSTEPS=4", "-DINPUTS=3", "-DUNITS=8")
# The library is checked through these units. Without --all, it is a system folder for the
# others, and clang-tidy passes over it.
WITH_EVERY_HEADER = "tests/headers/everything.cpp"
LIBRARY_UNITS = (
    WITH_EVERY_HEADER,
    "tests/cuda/bytes_test.cpp",
    "tests/formula/kernel_test.cpp",
    "tests/instructions/convolutions.cpp",
    "tests/streams/lean_test.cpp",
)
AS_SYSTEM = f"-isystem{ROOT / 'include'}"
# doctest uses __COUNTER__, and Debian has room for the omp.h of only one clang.
FOR_CLANG_22 = ("-Wno-c2y-extensions", f"-idirafter{Path(packages.CLANG_OPENMP.header).parent}")
NEED_NVCC = ("cuda.hpp", "cuda/ptx.hpp", "cuda/runtime.hpp")
OUTLINED_HEADERS = ("loomtile.hpp", "io.hpp", "thread_pool.hpp", "cuda/target.hpp")
# The units that read that outline. Those that are left out need flags of their own.
WITH_OUTLINE = r"(tests/(?!executors)\w+|examples|bench/row|bench/build_cost)/\*"
# A folder's files instantiate much the same code, so those that match one of these patterns make
# one unit for each value of its group. Where their names could clash, each is put in a namespace
# under this one. The files that are left out need flags of their own, or clash even so.
TOGETHER = {
    r"(tests/\w+)/\w+_test.cpp": None,
    r"(precompiled)/\w+_kernels.cpp": None,
    r"(tests/snapshots|tests/compile_errors|bench/build_cost|bench/cliffs)/.*": "programs",
    r"(examples)/(?!camera|detect_faces|embed|mpi_batch|onednn|resnet18)\w+/main.cpp": "programs",
    r"(bench/row)/(?!rebuilt).*": "bench",
}


def format_sources(paths: list[str]) -> None:
    packages.require(packages.GIT, packages.CLANG_FORMAT)
    say("Formatting")
    if cpp := sources(CPP_PATTERNS, paths):
        run([packages.CLANG_FORMAT.command, "-i", *cpp])
    if python := sources(PYTHON_PATTERNS, paths):
        ruff = environments.require("lint") / "ruff"
        run([ruff, "check", "--quiet", "--select", "I", "--fix", *python])
        run([ruff, "format", "--quiet", *python])


def lint(options: argparse.Namespace) -> None:
    """Runs every check, even after one has failed."""
    packages.require(packages.GIT)
    cpp, python = sources(CPP_PATTERNS, options.names), sources(PYTHON_PATTERNS, options.names)
    if not cpp and not python:
        raise DevError("there is no C++ or Python source in these paths")
    passed: dict[str, bool] = {}
    if python:
        ruff = environments.require("lint") / "ruff"
        passed["ruff format"] = check("ruff format", [ruff, "format", "--check", *python])
        passed["ruff"] = check("ruff", [ruff, "check", *python])
    if typed := [path for path in python if not path.startswith("tests/")]:
        passed["mypy"] = check("mypy", [environments.require("lint") / "mypy", *typed])
    if cpp:
        findings = layers.includes_against_the_order()
        print(*findings, sep="\n", end="\n" if findings else "")
        passed["includes"] = not findings
        pytest = [str(environments.require("pytest") / "python"), "-m", "pytest"]
        passed["faults"] = check("faults", [*pytest, "tests/faults", "-qk", "still_applies"])
        packages.require(packages.CLANG_FORMAT)
        command = [packages.CLANG_FORMAT.command, "--dry-run", "--Werror", *cpp]
        passed["clang-format"] = check("clang-format", command)
    if units := [path for path in cpp if path.endswith(".cpp")]:
        passed["clang-tidy"] = tidy(units, thorough=options.all)
    if failed := [name for name, success in passed.items() if not success]:
        raise DevError(f"lint failed: {', '.join(failed)}")
    say(f"Passed: {', '.join(passed)}")


def sources(patterns: tuple[str, ...], within: list[str]) -> list[str]:
    """The matching files that git does not ignore, under `within` unless that is empty."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    folders = [Path(path).resolve() for path in within] or [ROOT]
    return sorted(
        name
        for name in output_of([*listing, *patterns]).split("\0")
        if (ROOT / name).is_file() and any((ROOT / name).is_relative_to(path) for path in folders)
    )


@functools.cache
def cuda_host_flags() -> list[str]:
    """For host code that includes the CUDA toolkit's headers. Empty where there are none."""
    nvcc = shutil.which("nvcc")
    if not nvcc or not packages.CUTLASS.provide():
        return []
    toolkit = Path(nvcc).resolve().parents[1] / "include"
    theirs = [f"-isystem{folder}" for folder in (toolkit, toolkit / "cccl", packages.CUTLASS.path)]
    return [*PLAIN_FLAGS, *theirs]


def flags_beside_a_model(folder: Path) -> list[str]:
    """For a program that includes an imported model."""
    shutil.copyfile(ROOT / "tests/importer/stored/model.hpp.txt", folder / "model.hpp")
    return [
        *PLAIN_FLAGS,
        "-fopenmp",
        "-DINPUT=x",
        "-DEXPLAINS",
        "-DPREALLOCATES",
        f"-isystem{folder}",
    ]


def group_of(unit: str) -> tuple[str, str | None]:
    """The name of the unit that a file is part of, and its namespace there."""
    for pattern, namespace in TOGETHER.items():
        if found := re.fullmatch(pattern, unit):
            return f"{found[1]}/*", namespace
    return unit, None


def joined(files: list[str], namespace: str | None) -> str:
    """One source that includes the files. Their own headers come first, outside any namespace."""
    if not namespace:
        return "".join(f'#include "{ROOT / file}"\n' for file in files)
    headers, bodies = "", ""
    for number, path in enumerate(ROOT / file for file in files):
        for name in re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE):
            beside = path.parent / name
            headers += f"#include <{beside if beside.is_file() else name}>\n"
        bodies += f'namespace {namespace}::file_{number} {{\n#include "{path}"\n}}\n'
    return headers + bodies


def umbrella(path: Path, headers: Iterable[str]) -> Path:
    """Writes a header that includes these of the library."""
    path.write_text("".join(f"#include <loomtile/{name}>\n" for name in headers))
    return path


def headers_without_nvcc() -> list[str]:
    library = ROOT / "include/loomtile"
    names = {str(path.relative_to(library)) for path in library.rglob("*.hpp")}
    return sorted(names.difference(NEED_NVCC))


def outline_flags(folder: Path) -> list[str]:
    """Precompiles the library less the function bodies that no type or constant depends on.

    Returns the flags that read it. A unit then instantiates no kernels.
    """
    packages.require(packages.CLANG_22)
    header, precompiled = umbrella(folder / "outline.hpp", OUTLINED_HEADERS), folder / "outline.pch"
    flags = [*PLAIN_FLAGS, AS_SYSTEM, "-march=native", "-fpch-instantiate-templates"]
    flags += ["-Xclang", "-skip-function-bodies"]
    run([packages.CLANG_22.command, *flags, header, "-o", precompiled], quiet=True)
    # The units differ in their definitions, and may use a constant only in such a body.
    lenient = ["-Xclang", "-fno-validate-pch", "-Wno-unused-const-variable"]
    return ["-include-pch", str(precompiled), *lenient]


def tidy(units: list[str], *, thorough: bool) -> bool:
    """Runs clang-tidy on each translation unit, and through them on our headers.

    It is given no .cu files, and sees the kernels through the emulator's tests.
    """
    linter = packages.CLANG_TIDY if thorough else packages.CLANG_TIDY_22
    packages.require(linter, packages.CLANG, packages.CLANG_OPENMP, *packages.FOR_EVERYTHING)
    definitions = packages.onednn_definitions(download=True)
    definitions += bench_sides.ncnn_definitions() if "bench/peers/ncnn.cpp" in units else []
    folder = cmake.configure("lint", definitions)

    # The benchmarks compile one file for every row, and clang-tidy would visit it as often.
    commands = json.loads((folder / "compile_commands.json").read_text())
    first_commands = {entry["file"]: entry for entry in reversed(commands)}
    database = folder / "tidy"
    database.mkdir(exist_ok=True)
    outline = [] if thorough else outline_flags(database)
    groups: dict[tuple[str, str | None], list[str]] = {}
    for unit in units:
        is_alone = thorough or unit in LIBRARY_UNITS
        groups.setdefault((unit, None) if is_alone else group_of(unit), []).append(unit)

    def joined_source(title: str) -> Path:
        return database / f"{title.removesuffix('/*').replace('/', '_')}.cpp"

    # A joined unit takes the flags of its first file.
    for (title, namespace), files in groups.items():
        if len(files) > 1:
            first, source = str(ROOT / files[0]), joined_source(title)
            source.write_text(joined(files, namespace))
            entry = (
                first_commands.get(first) or first_commands[str(ROOT / "tests/support/main.cpp")]
            )
            command = entry["command"].replace(entry["file"], str(source))
            first_commands[str(source)] = entry | {"file": str(source), "command": command}
    (database / "compile_commands.json").write_text(json.dumps(list(first_commands.values())))

    def tidy_group(group: tuple[str, str | None]) -> bool:
        title, files = group[0], groups[group]
        unit, source = files[0], ROOT / files[0]
        command = [linter.command, "--quiet", "-p", str(database)]
        if not thorough:
            command += [f"--extra-arg={flag}" for flag in FOR_CLANG_22]
        if not thorough and unit not in LIBRARY_UNITS:
            command += [f"--extra-arg={AS_SYSTEM}"]
        if len(files) > 1 and re.fullmatch(WITH_OUTLINE, title):
            command += [f"--extra-arg={flag}" for flag in outline]
        if unit == WITH_EVERY_HEADER:
            every_header = umbrella(database / "every_header.hpp", headers_without_nvcc())
            command += [f"--extra-arg=-include{every_header}"]
        left_out = [*STYLE_CHECKS] if unit.endswith("_test.cpp") else []
        if len(files) > 1:
            source = joined_source(title)
            left_out += ["bugprone-suspicious-include", "readability-duplicate-include"]
            command += ["--extra-arg=-Wno-return-type"]  # for a `main` in a namespace
        command += ["--checks=" + ",".join(f"-{name}" for name in left_out), str(source)]
        if Path(unit).parent.name == "compile_errors":
            command += ["--extra-arg=-Wno-unused"]  # to declare an expression is to test it
        if unit in stand_ins.MODELS:
            command += ["--", *PLAIN_FLAGS, *stand_ins.flags_for(unit, database)]
        elif Path(unit).parent.name in ("importer", "consumer", "fuzz", "headers", "precompiled"):
            command += ["--", *PLAIN_FLAGS, "-DSIDE=20", "-DCHAIN=chain"]
        if Path(unit).parent.name == "formulas":
            command += ["--", *PLAIN_FLAGS, f"-I{ROOT / 'tests'}"]
        if Path(unit).parent.name == "cliffs":
            command += ["--", *PLAIN_FLAGS, "-fopenmp"]
        if unit == "bench/networks/side.cpp":
            command += ["--", *flags_beside_a_model(folder)]
        if unit == "bench/networks/loops.cpp":
            command += ["--", *PLAIN_FLAGS, f"-I{ROOT}", *LOOPS_DEFINITIONS]
        if unit == "bench/networks/eigen_cells.cpp":
            command += ["--", *PLAIN_FLAGS, *CELL_DEFINITIONS]
        needs_cuda = Path(unit).parent.name == "gpu"
        if needs_cuda and (flags := cuda_host_flags()):
            command += ["--", *flags, f"-I{ROOT / Path(unit).parts[0]}"]
        elif (needs_cuda or unit.startswith(("bench/peers/", "examples/onednn"))) and str(
            ROOT / unit
        ) not in first_commands:
            say(f"clang-tidy skips {unit}: what it includes is not installed")
            return True
        return check(f"clang-tidy {title}", command)

    return all(in_parallel(tidy_group, sorted(groups, key=lambda group: -len(groups[group]))))
