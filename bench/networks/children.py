"""Each side of a network is a process, which is stopped outside its turns so that none spins.

It prints `ready` after its first result. To `save` it writes result_K.npy. To a number it runs once
and then that many times, and prints the mean seconds of those.
"""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class ChildFailedError(Exception):
    pass


class Child:
    def __init__(self, command: Sequence[str | Path], cores: Sequence[int]) -> None:
        counts = dict.fromkeys(("TVM_NUM_THREADS", "HL_NUM_THREADS"), str(len(cores)))
        start = time.perf_counter()
        self.process = subprocess.Popen(
            ["taskset", "--cpu-list", ",".join(map(str, cores)), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | counts,
        )
        if (greeting := self.answer()) != "ready":
            self.end()
            raise ChildFailedError(f"it said {greeting!r}")
        self.first_result_seconds = time.perf_counter() - start
        self.process.send_signal(signal.SIGSTOP)

    def answer(self) -> str:
        line = self.process.stdout.readline() if self.process.stdout else ""
        if not line:
            raise ChildFailedError(f"it ended with status {self.process.wait()}")
        return str(line).strip()

    @contextmanager
    def asked(self, request: object) -> Iterator[None]:
        self.process.send_signal(signal.SIGCONT)
        print(request, file=self.process.stdin, flush=True)
        yield
        self.process.send_signal(signal.SIGSTOP)

    def ask(self, request: object) -> str:
        with self.asked(request):
            return self.answer()

    def about(self, file: str) -> list[list[str]]:
        text = Path(f"/proc/{self.process.pid}/{file}").read_text()
        return [line.split() for line in text.splitlines()]

    def peak_bytes(self) -> int:
        return next(int(line[1]) << 10 for line in self.about("status") if line[0] == "VmHWM:")

    def library_bytes(self, package: str) -> int:
        """Of the package's shared libraries that it has loaded."""
        files = {line[-1] for line in self.about("maps") if f"site-packages/{package}" in line[-1]}
        return sum(Path(file).stat().st_size for file in files)

    def end(self) -> None:
        self.process.kill()
        self.process.communicate()
