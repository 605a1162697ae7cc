"""Virtual environments under .cache, each with what tools/NAME-requirements.txt pins."""

import importlib.util
import sys
from pathlib import Path

from devtools import packages
from devtools.shell import CACHE, ROOT, DevError, installing, run, say


@installing("pip")
def require(name: str, python: str | Path = sys.executable) -> Path:
    """Installs the environment unless it is up to date, and returns the folder of its programs."""
    requirements = ROOT / "tools" / f"{name}-requirements.txt"
    environment = CACHE / f"{name}-venv"
    programs, installed = environment / "bin", environment / requirements.name
    pins = requirements.read_text()
    if installed.exists() and (programs / "python").exists() and installed.read_text() == pins:
        return programs
    if importlib.util.find_spec("ensurepip") is None:
        with installing("apt"):
            if not packages.install("python3-venv"):
                raise DevError("install Python's venv module and try again")
    say(f"Installing {requirements.name} into {environment}")
    run([python, "-m", "venv", "--clear", environment], quiet=True)
    # The peers keep their byte code, since their start-up is timed, and all they need is pinned.
    option = "--no-deps" if name in ("peers", "litert") else "--no-compile"
    run([programs / "pip", "install", option, "--requirement", requirements], quiet=True)
    installed.write_text(pins)
    return programs


def litert() -> Path | None:
    """The folder of programs for LiteRT and its converter, unless they cannot be installed."""
    try:
        if sys.version_info[:2] == (3, 12):
            return require("litert")
        if packages.PYTHON_3_12.provide():
            return require("litert", packages.PYTHON_3_12.path)
    except DevError as error:
        say(f"Going on without LiteRT: {error}")
    return None
