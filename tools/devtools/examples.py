"""`tools/dev demo` and `tools/dev example`."""

import os
import subprocess
from pathlib import Path
from typing import NoReturn

from devtools import cmake, packages
from devtools.shell import ROOT, DevError, output_of, say

DEMO = "classify"
PICTURED = (
    "split_conv",
    "custom_op",
    "partition_branches",
    "offload",
    "eigen_back_end",
    "onednn_back_end",
    "cuda_offload",
)


def build_example(name: str) -> Path:
    sources = {source.parent.name: source for source in sorted(ROOT.glob("examples/*/main.c*"))}
    if name not in sources:
        raise DevError(f"no example is named {name}; there are: {', '.join(sources)}")
    packages.require(
        packages.GCC,
        *packages.BUILD_TOOLS,
        packages.XSIMD,
        packages.CLI11,
        packages.EIGEN,
        packages.GOOGLE_BENCHMARK,
        packages.STB,
    )
    uses_cuda = sources[name].suffix == ".cu"
    if uses_cuda:
        packages.require(packages.DOCTEST)
    definitions = packages.onednn_definitions(download="onednn" in name)
    folder = cmake.configure("cuda" if uses_cuda else "examples", definitions)
    cmake.build(folder, [f"example_{name}"])
    return folder / "examples" / "bin" / name


def run_example(name: str, arguments: list[str]) -> NoReturn:
    """Builds an example and becomes it, in the caller's directory."""
    program = build_example(name)
    say(f"Running {name}")
    os.execv(program, [name, *arguments])


def draw_pictures() -> None:
    packages.require(packages.GRAPHVIZ)
    folder = ROOT / "docs" / "pictures"
    folder.mkdir(exist_ok=True)
    for name in PICTURED:
        text = output_of([build_example(name), "--dot"])
        subprocess.run(
            ["dot", "-Tsvg", "-o", folder / f"{name}.svg"], input=text, text=True, check=True
        )
