"""`tools/dev demo` and `tools/dev example`."""

import os
from typing import NoReturn

from devtools import cmake, packages
from devtools.shell import ROOT, DevError, say

DEMO = "classify"


def run_example(name: str, arguments: list[str]) -> NoReturn:
    """Builds an example and becomes it, in the caller's directory."""
    sources = {source.parent.name: source for source in sorted(ROOT.glob("examples/*/main.c*"))}
    if name not in sources:
        raise DevError(f"no example is named {name}; there are: {', '.join(sources)}")
    packages.require(packages.GCC, *packages.BUILD_TOOLS, packages.XSIMD, packages.CLI11)
    uses_cuda = sources[name].suffix == ".cu"
    if uses_cuda:
        packages.require(packages.DOCTEST)
    folder = cmake.configure("cuda" if uses_cuda else "examples")
    cmake.build(folder, [f"example_{name}"])
    say(f"Running {name}")
    program = folder / "examples" / "bin" / name
    os.execv(program, [name, *arguments])
