"""Runs the parts of `tools/dev gpu`, each in a process of its own and within its time."""

import contextlib
import math
import os
import pty
import select
import signal
import subprocess
import time
import tty
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from devtools.shell import ROOT, Command, say

SAVING_INTERVAL = 0.5  # seconds
MOST_OUTPUT = 1 << 18  # bytes that are kept of each end of a part's output


@dataclass
class Part:
    title: str
    command: Command
    environment: Mapping[str, str] = field(default_factory=dict)  # beside that of this process
    folder: Path = ROOT
    needs_kernels: bool = False  # to pass, so it cannot pass on the mock runtime
    verdict: str = "NOT STARTED"
    output: bytearray = field(default_factory=bytearray)
    seconds: float = 0

    def lines(self) -> list[str]:
        return self.output.decode(errors="replace").splitlines()


@dataclass
class Phase:
    title: str
    share: float  # of the time, against those of the phases after it
    parts: list[Part]
    at_once: int = 1


class Running:
    """A part's process. It writes to a terminal, so that it holds no line back in a buffer."""

    def __init__(self, part: Part, seconds: float) -> None:
        self.part = part
        self.start = time.monotonic()
        self.deadline = self.start + seconds
        self.terminal, theirs = pty.openpty()
        tty.setraw(theirs)
        try:
            self.process = subprocess.Popen(
                part.command,
                cwd=part.folder,
                env={**os.environ, "TERM": "dumb", **part.environment},
                stdin=subprocess.DEVNULL,
                stdout=theirs,
                stderr=theirs,
                start_new_session=True,
            )
        except OSError:
            os.close(self.terminal)
            raise
        finally:
            os.close(theirs)
        part.verdict = "UNFINISHED"

    def read(self) -> bool:
        """Takes what it has printed, without waiting. Returns whether there was any."""
        text = b""
        with contextlib.suppress(OSError):  # on Linux, that is how a terminal ends
            if select.select([self.terminal], [], [], 0)[0]:
                text = os.read(self.terminal, 1 << 16)
        self.part.output += text
        del self.part.output[MOST_OUTPUT:-MOST_OUTPUT]
        self.part.seconds = time.monotonic() - self.start
        return bool(text)

    def is_over(self) -> bool:
        return self.process.poll() is not None or time.monotonic() >= self.deadline

    def end(self) -> None:
        """Ends it and all that it started, and gives the verdict."""
        status = self.process.poll()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):  # a driver may never let it go
            self.process.wait(1)
        last = time.monotonic() + 1
        while self.read() and time.monotonic() < last:
            pass
        os.close(self.terminal)
        if status is not None:
            self.part.verdict = verdict_of(status, self.part.output)
        elif time.monotonic() >= self.deadline:
            self.part.verdict = "OUT OF TIME"


def verdict_of(status: int, output: bytearray) -> str:
    if status < 0:
        return f"CRASHED ({signal.strsignal(-status)})"
    # compute-sanitizer says the first, and doctest the second where a file was not built.
    if b"Device not supported" in output or b"test cases: 0 |" in output:
        return "NOT RUN"
    return {0: "passed", 77: "SKIPPED"}.get(status, "FAILED")


def run_phase(phase: Phase, seconds: float, save: Callable[[], None]) -> None:
    """A part gets up to twice its even share of the time left, and always leaves the rest some."""
    say(f"{phase.title}: {seconds:.0f} s at most")
    deadline = time.monotonic() + seconds
    waiting = [part for part in phase.parts if part.command]
    running: list[Running] = []
    saved = time.monotonic()
    try:
        while waiting or running:
            while waiting and len(running) < phase.at_once:
                turns = math.ceil(len(waiting) / phase.at_once)
                part = waiting.pop(0)
                if (left := deadline - time.monotonic()) <= 0:
                    continue
                try:
                    running.append(Running(part, left * 2 / (turns + 1)))
                except OSError as error:
                    part.verdict, part.output = "NOT RUN", bytearray(str(error).encode())
            printed = [each.read() for each in running]
            over = [each for each in running if each.is_over()]
            for each in over:
                running.remove(each)
                each.end()
            if over or time.monotonic() > saved + SAVING_INTERVAL:
                save()
                saved = time.monotonic()
            if not over and not any(printed):
                time.sleep(0.02)
    finally:
        for each in running:
            each.end()
        save()


def run_phases(phases: Sequence[Phase], deadline: float, save: Callable[[], None]) -> None:
    """What a phase leaves of its time goes to those after it. It can take none of theirs."""
    for place, phase in enumerate(phases):
        share = phase.share / sum(each.share for each in phases[place:])
        run_phase(phase, max(0, deadline - time.monotonic()) * share, save)
