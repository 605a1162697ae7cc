"""`tools/dev build-cost`: what loomtile costs the build of a program that uses it."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from devtools import packages
from devtools.shell import ROOT, DevError, failure, print_table, run, say

SOURCES = ROOT / "bench" / "build_cost"
OPTIMISED = ("-O2", "-march=native")


@dataclass(frozen=True)
class Subject:
    """A program to build and run, with the limits that it is held to."""

    title: str
    source: str
    flags: tuple[str, ...] = OPTIMISED
    max_seconds: float | None = None
    max_added_bytes: int | None = None


@dataclass(frozen=True)
class Cost:
    """What one build took, and the size of its stripped binary."""

    seconds: float
    peak_megabytes: float
    stripped_bytes: int


WITHOUT_LOOMTILE = Subject("without loomtile", "without_loomtile.cpp")
SUBJECTS = (
    Subject("flagship", "flagship.cpp", max_seconds=5, max_added_bytes=50_000),
    Subject("flagship with explain", "flagship.cpp", (*OPTIMISED, "-DWITH_EXPLAIN")),
    Subject("16 residual blocks, -g", "residual_blocks.cpp", (*OPTIMISED, "-g")),
    Subject("plan of 1,041 nodes", "large_plan.cpp"),
)


def report_build_cost() -> None:
    """Prints the table, and fails if a program does not build or run, or is over a limit."""
    packages.require(packages.GCC, packages.CLANG, packages.STRIP, packages.XSIMD)
    table = [["compiler", "program", "seconds", "limit", "peak MB", "added bytes", "limit"]]
    faults = []
    for compiler in (packages.GCC.command, packages.CLANG.command):
        plain_bytes = measure(compiler, WITHOUT_LOOMTILE).stripped_bytes
        for subject in SUBJECTS:
            try:
                cost = measure(compiler, subject)
            except DevError as error:
                faults.append(str(error))
                table.append([compiler, subject.title, "failed", "", "", "", ""])
                continue
            added = cost.stripped_bytes - plain_bytes
            table.append([compiler, subject.title, *figures(subject, cost, added)])
            if subject.max_seconds and cost.seconds > subject.max_seconds:
                faults.append(f"{subject.title} is over its time limit with {compiler}")
            if subject.max_added_bytes and added > subject.max_added_bytes:
                faults.append(f"{subject.title} is over its size limit with {compiler}")
    print_table(table, text_columns=2)
    if faults:
        raise DevError("; ".join(faults))


def figures(subject: Subject, cost: Cost, added_bytes: int) -> list[str]:
    return [
        f"{cost.seconds:.2f}",
        f"{subject.max_seconds:g}" if subject.max_seconds else "-",
        f"{cost.peak_megabytes:,.0f}",
        f"{added_bytes:,}",
        f"{subject.max_added_bytes:,}" if subject.max_added_bytes else "-",
    ]


def measure(compiler: str, subject: Subject) -> Cost:
    """Compiles and links as a user would, with no cache, then runs the program."""
    say(f"{compiler}: {subject.title}")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        command = [compiler, "-std=c++20", *subject.flags, f"-I{ROOT / 'include'}"]
        command += [str(SOURCES / subject.source), "-o", str(program)]
        start = time.perf_counter()
        with subprocess.Popen(command, env={**os.environ, "CCACHE_DISABLE": "1"}) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            raise failure(command, process.returncode)
        run([program], quiet=True)
        run([packages.STRIP.command, program])
        return Cost(seconds, usage.ru_maxrss * 1024 / 1e6, program.stat().st_size)
