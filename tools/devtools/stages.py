"""`tools/dev each` and `tools/dev full`: several commands, with a summary."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from devtools.shell import ROOT, DevError, job_count, say

# All that .ci/run leaves out.
FULL = (
    "test optimized seeds avx512",
    "test sanitize clang avx2 baseline arm xsimd14 cuda",
    "consumers -m full",
    "headers --all",
    "faults",
    "networks",
    "formulas --seed 13 --count 200",
    "gpu --build-only",
    "gpu --rehearse",
    "fuzz --minutes 2",
    "lint --all",
)


def run_stage(stage: str) -> tuple[bool, str]:
    """Shows the output in one piece. Returns whether it passed, and its line of the summary."""
    say(f"Starting {stage}")
    start = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        command = [sys.executable, str(ROOT / "tools/dev"), *shlex.split(stage)]
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        print(log.read(), end="", file=sys.stderr, flush=True)
    seconds = f"{time.monotonic() - start:6.0f} {usage.ru_utime + usage.ru_stime:6.0f}"
    return status == 0, f"{'FAILED' if status else 'passed'} {seconds}  {stage}"


def run_stages(stages: Sequence[str], at_once: int) -> None:
    """Runs every stage, even after one has failed. Those that run at once share the cores out."""
    os.environ["CMAKE_BUILD_PARALLEL_LEVEL"] = str(max(job_count() // at_once, 1))
    with ThreadPoolExecutor(at_once) as pool:
        results = list(pool.map(run_stage, stages))
    print("       wall s  CPU s", *(line for _, line in results), sep="\n")
    if not all(passed for passed, _ in results):
        raise DevError("a stage failed")
