"""`tools/dev demo` and `tools/dev example`."""

import os
from typing import NoReturn

from devtools import cmake, packages
from devtools.shell import ROOT, DevError, say

DEMO = "classify"


def run_example(name: str, arguments: list[str]) -> NoReturn:
    """Builds an example and becomes it, in the caller's directory."""
    names = sorted(source.parent.name for source in ROOT.glob("examples/*/main.cpp"))
    if name not in names:
        raise DevError(f"no example is named {name}; there are: {', '.join(names)}")
    packages.require(packages.GCC, *packages.BUILD_TOOLS, packages.XSIMD, packages.CLI11)
    folder = cmake.configure("examples")
    cmake.build(folder, [f"example_{name}"])
    say(f"Running {name}")
    program = folder / "examples" / "bin" / name
    os.execv(program, [name, *arguments])
