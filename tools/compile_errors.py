#!/usr/bin/env python3
"""Checks that wrong programs fail to compile with one short error that says the right thing.

docs/development.md describes the files that hold the cases.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAX_LINES = 30

CASE_START = re.compile(r"\s*#\s*(?:el)?if\s+defined\(CASE_(\w+)\)\s*$")
EXPECTATION = re.compile(r"\s*// expect:\s*(\S.*?)\s*$")
ERROR_LINE = re.compile(r"^\S.*?: (?:fatal )?error: ", re.MULTILINE)
# clang elides long string arguments of templates, so a message comes as several short ones.
CLANG_SEAM = re.compile(r'"\}+, [\w:]*text<\w+>\{+"')
# nvcc follows its error on a call to a host function with this one.
NVCC_ECHO = re.compile(r"^.*is undefined in device code$", re.MULTILINE)
ESCAPE = re.compile(r"""\\(['"\\])""")


@dataclass
class Case:
    """One compilation of a file. With no name it is that of all the twins, and must succeed."""

    path: Path
    name: str | None = None
    expected: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.path.name}: {self.name or 'the twins'}"


@dataclass(frozen=True)
class Outcome:
    """What the compiler did."""

    compiled: bool
    output: str


def read_cases(path: Path) -> list[Case]:
    """The file's twins and its cases. Raises ValueError where a case would check nothing."""
    cases: dict[str, Case] = {}
    current: Case | None = None
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        if start := CASE_START.match(line):
            if start[1] in cases:
                raise ValueError(f"{path}:{number}: a second case named {start[1]}")
            current = cases[start[1]] = Case(path, start[1])
        elif expectation := EXPECTATION.match(line):
            if current is None:
                raise ValueError(f"{path}:{number}: `// expect:` outside `#if defined(CASE_...)`")
            current.expected.append(expectation[1])
        elif re.match(r"\s*#\s*(else|elif|endif)", line):
            current = None
    if not cases:
        raise ValueError(f"{path}: no `#if defined(CASE_...)` in this file")
    for case in cases.values():
        if not case.expected:
            raise ValueError(f"{path}: the case {case.name} has no `// expect:` line")
    return [Case(path), *cases.values()]


def unquote(output: str) -> str:
    """The output with messages as their author wrote them."""
    return ESCAPE.sub(r"\1", CLANG_SEAM.sub("", output))


def faults_of(case: Case, outcome: Outcome) -> list[str]:
    """The ways in which the outcome is not what the case asks for."""
    if case.name is None:
        return [] if outcome.compiled else ["must compile, and did not"]
    if outcome.compiled:
        return ["must not compile, and did"]
    faults = []
    if (errors := len(ERROR_LINE.findall(NVCC_ECHO.sub("", outcome.output)))) != 1:
        faults.append(f"{errors} errors instead of one")
    if (lines := len(outcome.output.splitlines())) > MAX_LINES:
        faults.append(f"{lines} lines of output, over the limit of {MAX_LINES}")
    text = unquote(outcome.output)
    return faults + [f"does not say: {words}" for words in case.expected if words not in text]


def run_compiler(command: list[str]) -> Outcome:
    """Runs in the C locale, where quotes are ASCII and messages are English."""
    result = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "LC_ALL": "C"},
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    return Outcome(result.returncode == 0, result.stdout)


def precompile(command: list[str], header: str, folder: Path) -> list[str]:
    """Precompiles `header` into `folder`, and returns the flags that use it."""
    wrapper = folder / "precompiled.hpp"
    wrapper.write_text(f"#include <{header}>\n", encoding="utf-8")
    # Given -include, both g++ and clang look for a .gch file beside the header.
    outcome = run_compiler([*command, "-x", "c++-header", str(wrapper), "-o", f"{wrapper}.gch"])
    if not outcome.compiled:
        sys.exit(f"<{header}> does not compile:\n{outcome.output}")
    return ["-Winvalid-pch", "-include", str(wrapper)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--compiler", default="g++")
    parser.add_argument("--flag", action="append", default=[], help="as in --flag=-march=native")
    parser.add_argument("--header", default="loomtile/loomtile.hpp", help="what to precompile")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--case", help="check this case alone, and show the compiler's output")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    try:
        cases = [case for path in options.files for case in read_cases(path)]
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    if options.case:
        cases = [case for case in cases if case.name == options.case]
        if not cases:
            sys.exit(f"no case is named {options.case}")

    command = [options.compiler, "-std=c++20", f"-I{ROOT / 'tests'}", *options.flag]
    failures = 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        if Path(options.compiler).name == "nvcc":
            # nvcc is at its quietest about system headers, so errors must get through there.
            command += ["-isystem", str(ROOT / "include"), "-arch=sm_80", "--ptx", "-o", os.devnull]
        else:
            command.append(f"-I{ROOT / 'include'}")
            command += [*precompile(command, options.header, Path(folder)), "-fsyntax-only"]

        def attempt(case: Case) -> Outcome:
            definition = [f"-DCASE_{case.name}"] if case.name else []
            return run_compiler([*command, *definition, str(case.path)])

        for case, outcome in zip(cases, pool.map(attempt, cases), strict=True):
            faults = faults_of(case, outcome)
            failures += bool(faults)
            print(f"{'FAILED' if faults else 'ok':6} {case}", *faults, sep="\n       ", flush=True)
            if faults or options.case:
                print(outcome.output, flush=True)
    print(f"{len(cases) - failures} of {len(cases)} passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
