"""`tools/dev lint` and `tools/dev format`."""

import importlib.util
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devtools import cmake, packages
from devtools.shell import CACHE, ROOT, Command, DevError, job_count, output_of, run, say

REQUIREMENTS = ROOT / "tools" / "lint-requirements.txt"
ENVIRONMENT = CACHE / "lint-venv"
RUFF = ENVIRONMENT / "bin" / "ruff"
MYPY = ENVIRONMENT / "bin" / "mypy"

CPP_PATTERNS = ("*.hpp", "*.cpp")
PYTHON_PATTERNS = ("*.py", "tools/dev")


def format_sources(paths: list[Path]) -> None:
    packages.require(packages.GIT, packages.CLANG_FORMAT)
    say("Formatting")
    if cpp := sources(CPP_PATTERNS, paths):
        run([packages.CLANG_FORMAT.command, "-i", *cpp])
    if python := sources(PYTHON_PATTERNS, paths):
        require_python_tools()
        run([RUFF, "check", "--quiet", "--select", "I", "--fix", *python])
        run([RUFF, "format", "--quiet", *python])


def lint(paths: list[Path]) -> None:
    """Runs every check, even after one has failed."""
    packages.require(packages.GIT)
    cpp, python = sources(CPP_PATTERNS, paths), sources(PYTHON_PATTERNS, paths)
    if not cpp and not python:
        raise DevError("there is no C++ or Python source in these paths")
    passed: dict[str, bool] = {}
    if python:
        require_python_tools()
        passed["ruff format"] = check("ruff format", [RUFF, "format", "--check", *python])
        passed["ruff"] = check("ruff", [RUFF, "check", *python])
    if typed := [path for path in python if not path.startswith("tests/")]:
        passed["mypy"] = check("mypy", [MYPY, *typed])
    if cpp:
        packages.require(packages.CLANG_FORMAT)
        command = [packages.CLANG_FORMAT.command, "--dry-run", "--Werror", *cpp]
        passed["clang-format"] = check("clang-format", command)
    if units := [path for path in cpp if path.endswith(".cpp")]:
        passed["clang-tidy"] = tidy(units)
    if failed := [name for name, success in passed.items() if not success]:
        raise DevError(f"lint failed: {', '.join(failed)}")
    say(f"Passed: {', '.join(passed)}")


def sources(patterns: tuple[str, ...], within: list[Path]) -> list[str]:
    """The matching files that git does not ignore, under `within` unless that is empty."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    folders = [path.resolve() for path in within] or [ROOT]
    return sorted(
        name
        for name in output_of([*listing, *patterns]).split("\0")
        if (ROOT / name).is_file() and any((ROOT / name).is_relative_to(path) for path in folders)
    )


def check(title: str, command: Command) -> bool:
    """Shows the command's output, in one piece, only if it fails."""
    say(title)
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def tidy(units: list[str]) -> bool:
    """Runs clang-tidy on each translation unit, and through them on our headers."""
    packages.require(
        *(packages.CLANG, packages.CLANG_TIDY, *packages.BUILD_TOOLS, packages.XSIMD),
        *(packages.DOCTEST, packages.EIGEN, packages.CLI11, packages.GOOGLE_BENCHMARK),
    )
    folder = cmake.configure("lint", packages.onednn_definitions(download=False))

    # The benchmarks compile one file for every row, and clang-tidy would visit it as often.
    commands = json.loads((folder / "compile_commands.json").read_text())
    first_commands = {entry["file"]: entry for entry in reversed(commands)}
    database = folder / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(first_commands.values())))

    def tidy_unit(unit: str) -> bool:
        if unit.startswith("bench/peers/") and str(ROOT / unit) not in first_commands:
            say(f"clang-tidy skips {unit}: this peer is not installed")
            return True
        command = [packages.CLANG_TIDY.command, "--quiet", "-p", str(database), unit]
        return check(f"clang-tidy {unit}", command)

    with ThreadPoolExecutor(job_count()) as pool:
        results = list(pool.map(tidy_unit, units))
    return all(results)


def require_python_tools() -> None:
    """Keeps a virtual environment that holds the pinned ruff and mypy."""
    installed = ENVIRONMENT / REQUIREMENTS.name
    if installed.exists() and RUFF.exists() and installed.read_text() == REQUIREMENTS.read_text():
        return
    if importlib.util.find_spec("ensurepip") is None and not packages.install("python3-venv"):
        raise DevError("install Python's venv module and try again")
    say(f"Installing ruff and mypy into {ENVIRONMENT}")
    run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], quiet=True)
    run([ENVIRONMENT / "bin" / "pip", "install", "--requirement", REQUIREMENTS], quiet=True)
    installed.write_text(REQUIREMENTS.read_text())
