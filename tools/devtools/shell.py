"""Where things are, and how commands are run and reported."""

import contextlib
import fcntl
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CACHE = ROOT / ".cache"

Command = Sequence[str | Path]
Item = TypeVar("Item")
Result = TypeVar("Result")


class DevError(Exception):
    """A failure that is reported in one message, with no traceback."""


def say(text: str) -> None:
    """Progress goes to standard error, which leaves standard output to results."""
    print(f"==> {text}", file=sys.stderr, flush=True)


def require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise DevError(f"no {kind} is named '{unknown[0]}'; there are: {', '.join(known)}")


def job_count() -> int:
    """How many compilers run at once: CMAKE_BUILD_PARALLEL_LEVEL, or one for each core."""
    return int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(job_count()) as pool:
        return list(pool.map(work, items))


@contextlib.contextmanager
def installing(installer: str) -> Iterator[None]:
    """Makes commands that run side by side take turns to look for what they need and install it.

    Different installers may run at once.
    """
    CACHE.mkdir(exist_ok=True)
    with (CACHE / f"{installer}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def check(title: str, command: Command) -> bool:
    """Shows the command's output, in one piece, only if it fails."""
    say(title)
    try:
        run(command, quiet=True)
    except DevError:
        say(f"{title} FAILED")
        return False
    return True


def run(command: Command, *, quiet: bool = False) -> None:
    """Runs in the repository's root. A quiet command shows its output only if it fails."""
    out, errors = subprocess.PIPE if quiet else sys.stderr, subprocess.STDOUT
    result = subprocess.run(command, cwd=ROOT, stdout=out, stderr=errors, check=False)
    if result.returncode != 0:
        print((result.stdout or b"").decode(errors="replace"), end="", file=sys.stderr)
        raise failure(command, result.returncode)


def output_of(command: Command) -> str:
    """Runs in the repository's root, and returns the standard output."""
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        raise failure(command, result.returncode)
    return result.stdout


def failure(command: Command, status: int) -> DevError:
    ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    return DevError(f"`{shlex.join(map(str, command))}` {ending}")
