"""`tools/dev lint` and `tools/dev format`."""

import functools
import json
import shutil
from pathlib import Path

from devtools import bench_sides, cmake, environments, layers, packages
from devtools.shell import ROOT, DevError, check, in_parallel, output_of, run, say

CPP_PATTERNS = ("*.hpp", "*.cpp", "*.cu")
PYTHON_PATTERNS = ("*.py", "tools/dev")
# For the sources that CMake does not build.
PLAIN_FLAGS = ("-std=c++20", f"-I{ROOT / 'include'}", "-isystem/usr/include/eigen3")
# These are among clang-tidy's slowest, and what they find in a test is style, or a hang that
# running it shows. The library gets them through the other sources, and the GPU's kernels
# through one test.
SLOW_CHECKS = (
    "bugprone-infinite-loop",
    "misc-unused-using-decls",
    "modernize-use-nullptr",
    "modernize-use-using",
    "readability-container-size-empty",
    "readability-redundant-control-flow",
)


def format_sources(paths: list[str]) -> None:
    packages.require(packages.GIT, packages.CLANG_FORMAT)
    say("Formatting")
    if cpp := sources(CPP_PATTERNS, paths):
        run([packages.CLANG_FORMAT.command, "-i", *cpp])
    if python := sources(PYTHON_PATTERNS, paths):
        ruff = environments.require("lint") / "ruff"
        run([ruff, "check", "--quiet", "--select", "I", "--fix", *python])
        run([ruff, "format", "--quiet", *python])


def lint(paths: list[str]) -> None:
    """Runs every check, even after one has failed."""
    packages.require(packages.GIT)
    cpp, python = sources(CPP_PATTERNS, paths), sources(PYTHON_PATTERNS, paths)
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
        pytest = environments.require("pytest") / "pytest"
        passed["faults"] = check("faults", [pytest, "tests/faults", "-qk", "still_applies"])
        packages.require(packages.CLANG_FORMAT)
        command = [packages.CLANG_FORMAT.command, "--dry-run", "--Werror", *cpp]
        passed["clang-format"] = check("clang-format", command)
    if units := [path for path in cpp if path.endswith(".cpp")]:
        passed["clang-tidy"] = tidy(units)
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
    if not nvcc or not packages.CUTLASS.is_installed():
        return []
    toolkit = Path(nvcc).resolve().parents[1] / "include"
    theirs = [f"-isystem{folder}" for folder in (toolkit, toolkit / "cccl", packages.CUTLASS.path)]
    return [*PLAIN_FLAGS, *theirs]


def flags_beside_a_model(folder: Path) -> list[str]:
    """For a program that includes an imported model."""
    shutil.copyfile(ROOT / "tests/importer/stored/model.hpp.txt", folder / "model.hpp")
    return [*PLAIN_FLAGS, "-fopenmp", "-DINPUT=x", "-DEXPLAINS", f"-isystem{folder}"]


def tidy(units: list[str]) -> bool:
    """Runs clang-tidy on each translation unit, and through them on our headers.

    clang 16 cannot read CUDA 13's .cu files. It sees the kernels through the emulator's tests.
    """
    packages.require(packages.CLANG, packages.CLANG_TIDY, packages.CLANG_OPENMP)
    packages.require(*packages.FOR_EVERYTHING)
    definitions = packages.onednn_definitions(download=False)
    definitions += bench_sides.ncnn_definitions() if "bench/peers/ncnn.cpp" in units else []
    folder = cmake.configure("lint", definitions)

    # The benchmarks compile one file for every row, and clang-tidy would visit it as often.
    commands = json.loads((folder / "compile_commands.json").read_text())
    first_commands = {entry["file"]: entry for entry in reversed(commands)}
    database = folder / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(first_commands.values())))

    def tidy_unit(unit: str) -> bool:
        command = [packages.CLANG_TIDY.command, "--quiet", "-p", str(database), unit]
        if unit.endswith("_test.cpp") and unit != "tests/cuda/conv_test.cpp":
            command += ["--checks=" + ",".join(f"-{name}" for name in SLOW_CHECKS)]
        if Path(unit).parent.name == "compile_errors":
            command += ["--extra-arg=-Wno-unused"]  # to declare an expression is to test it
        if Path(unit).parent.name in ("importer", "consumer", "fuzz", "headers", "precompiled"):
            command += ["--", *PLAIN_FLAGS, "-DSIDE=20", "-DCHAIN=chain"]
        if unit == "bench/networks/side.cpp":
            command += ["--", *flags_beside_a_model(folder)]
        needs_cuda = Path(unit).parent.name == "gpu"
        if needs_cuda and (flags := cuda_host_flags()):
            command += ["--", *flags, f"-I{ROOT / Path(unit).parts[0]}"]
        elif (
            needs_cuda
            or unit.startswith(("bench/peers/", "examples/onednn", "examples/detect_faces"))
        ) and str(ROOT / unit) not in first_commands:
            say(f"clang-tidy skips {unit}: what it includes is not installed")
            return True
        return check(f"clang-tidy {unit}", command)

    return all(in_parallel(tidy_unit, units))
