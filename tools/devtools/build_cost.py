"""`tools/dev build-cost`: what loomtile costs the build of a program that uses it."""

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from devtools import packages
from devtools.shell import BUILD, ROOT, DevError, job_count, run, say
from devtools.tables import print_table

SOURCES = ROOT / "bench" / "build_cost"
# Each program's source and further flags. The limits are for the first.
PROGRAMS = {
    "flagship": ["flagship.cpp"],
    "flagship with explain": ["flagship.cpp", "-DWITH_EXPLAIN"],
    "one formula": ["formula.cpp"],
    "16 residual blocks, -g": ["residual_blocks.cpp", "-g"],
    "plan of 1,041 nodes": ["large_plan.cpp"],
}
MAX_SECONDS = 5
MAX_ADDED_BYTES = 64_000


class Cost(NamedTuple):
    seconds: float  # of processor time, which other work disturbs less than the clock's
    peak_megabytes: float
    stripped_bytes: int


def measure(compiler: str, source: Path, *flags: str, tree: Path = ROOT, runs: bool = True) -> Cost:
    """Compiles and links as a user would, with the headers of `tree` and no cache."""
    say(f"{compiler} {' '.join([*flags, os.path.relpath(source)])}, with {tree.name}/include")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        command = [compiler, "-std=c++20", "-O2", "-march=native", f"-I{tree / 'include'}", *flags]
        command += [str(source), "-o", str(program)]
        return cost_of(command, program, runs)


def measure_rebuild(source: Path, *, runs: bool = True) -> Cost:
    """The same through `loomtile::precompiled`, whose own parts are built beforehand."""
    say(f"{os.path.relpath(source)}, with loomtile::precompiled")
    packages.require(*packages.BUILD_TOOLS)
    folder = BUILD / "build-cost"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "main.cpp").write_text("int main() {}\n")
    flags = "-DCMAKE_CXX_FLAGS=-O2 -march=native"
    run(["cmake", "-S", SOURCES, "-B", folder, "-GNinja", flags], quiet=True)
    run(["cmake", "--build", folder, "--parallel", str(job_count())], quiet=True)
    (folder / "main.cpp").write_text(f'#include "{source}"\n')
    return cost_of(["cmake", "--build", str(folder), "--", "--quiet"], folder / "program", runs)


def cost_of(command: list[str], program: Path, runs: bool) -> Cost:
    # A child of this process would start with our peak memory as its own, so `time` starts it.
    packages.require(packages.GNU_TIME)
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = [packages.GNU_TIME.command, "--format=%U %S %M", f"--output={usage.name}"]
        run([*timed, "env", "CCACHE_DISABLE=1", *command])
        user, system, kibibytes = map(float, usage.read().split())
    if runs:
        run([program], quiet=True)
    run([packages.STRIP.command, program])
    return Cost(user + system, kibibytes * 1024 / 1e6, program.stat().st_size)


def report() -> None:
    """Prints the table, and fails if a program does not build or run, or is over a limit."""
    packages.require(packages.GCC, packages.CLANG, packages.STRIP, packages.XSIMD)
    table, over = [], []
    for compiler in (packages.GCC.command, packages.CLANG.command):
        plain = measure(compiler, SOURCES / "without_loomtile.cpp")
        for title, (source, *flags) in PROGRAMS.items():
            seconds, megabytes, size = measure(compiler, SOURCES / source, *flags)
            added = size - plain.stripped_bytes
            line = {"compiler": compiler, "program": title, "seconds": f"{seconds:.2f}"}
            table.append(line | {"peak MB": f"{megabytes:,.0f}", "added bytes": f"{added:,}"})
            if title == "flagship" and (seconds > MAX_SECONDS or added > MAX_ADDED_BYTES):
                over.append(compiler)
    print_table(table, text_columns=2)
    if over:
        limits = f"{MAX_SECONDS} s or {MAX_ADDED_BYTES:,} added bytes"
        raise DevError(f"flagship is over {limits} with {' and '.join(over)}")
