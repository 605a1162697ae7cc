"""`tools/dev demo` and `tools/dev example`."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from devtools import cmake, environments, packages
from devtools.shell import CACHE, ROOT, DevError, output_of, run, say

DEMO = "classify"
RESNET_VARIABLE = "LOOMTILE_RESNET18"
PICTURED = (
    "split_conv",
    "custom_op",
    "partition_branches",
    "offload",
    "eigen_back_end",
    "onednn_back_end",
    "cuda_offload",
)


def pretrained(name: str) -> Path:
    """The folder of one of timm's models, fetched if need be."""
    folder = CACHE / "models" / name
    if not (folder / "labels.txt").exists():
        say(f"Fetching timm/{name} from Hugging Face")
        run(
            [
                environments.require("onnx") / "python",
                ROOT / "tools/fetch_model.py",
                f"timm/{name}",
                folder,
            ]
        )
    return folder


def face_model_definitions(arguments: list[str]) -> list[str]:
    """Takes the model out of the arguments: it is the build's, not the program's."""
    if not arguments or not Path(arguments[0]).is_file():
        raise DevError(
            "detect_faces takes MODEL.onnx PHOTO OUT.png, with an UltraFace or YuNet model"
        )
    return [
        f"-DLOOMTILE_FACE_MODEL={Path(arguments.pop(0)).resolve()}",
        f"-DLOOMTILE_ONNX_PYTHON={environments.require('onnx') / 'python'}",
    ]


def build_example(name: str, definitions: Sequence[str] = ()) -> Path:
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
    if name == "mpi_batch":
        packages.require(packages.OPEN_MPI)
    uses_cuda = sources[name].suffix == ".cu"
    if uses_cuda:
        packages.require(packages.DOCTEST)
    definitions = [*definitions, *packages.onednn_definitions(download="onednn" in name)]
    folder = cmake.configure("cuda" if uses_cuda else "examples", definitions)
    cmake.build(folder, [f"example_{name}"])
    return folder / "examples" / "bin" / name


def run_example(name: str, arguments: list[str]) -> NoReturn:
    """Builds an example and becomes it, in the caller's directory."""
    names_weights = any(each.startswith(("--weights", "--help")) for each in arguments)
    if name == "resnet18" and arguments and not names_weights and RESNET_VARIABLE not in os.environ:
        os.environ[RESNET_VARIABLE] = str(pretrained("resnet18.a1_in1k"))
    program = build_example(
        name, face_model_definitions(arguments) if name == "detect_faces" else []
    )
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
