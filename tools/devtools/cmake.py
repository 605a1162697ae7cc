"""Configuring and building by preset."""

from collections.abc import Sequence
from pathlib import Path

from devtools.shell import BUILD, ROOT, job_count, run, say


def configure(preset: str, definitions: Sequence[str] = (), *, suffix: str = "") -> Path:
    """Returns the build folder. A suffix keeps a variation apart from the plain preset."""
    folder = BUILD / f"{preset}{suffix}"
    say(f"Configuring {folder.relative_to(ROOT)}")
    run(["cmake", "--preset", preset, "-B", folder, *definitions], quiet=True)
    return folder


def build(folder: Path, targets: Sequence[str] = ("all",)) -> None:
    say(f"Building {' '.join(targets)} in {folder.relative_to(ROOT)}")
    run(["cmake", "--build", folder, "--parallel", str(job_count()), "--target", *targets])
