"""`tools/dev demo` and `tools/dev example`."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from devtools import cmake, environments, models, packages
from devtools.shell import ROOT, DevError, output_of, require_known, say

RESNET_VARIABLE = "LOOMTILE_RESNET18"


def model_definitions(name: str, arguments: list[str]) -> list[str]:
    """For an example whose build imports a model. If that is an argument, it is taken out."""
    if name == "embed":
        files = {"MINILM": models.onnx_file("minilm"), "VOCABULARY": models.minilm_vocabulary()}
    elif name != "detect_faces":
        return []
    elif arguments and Path(arguments[0]).is_file():
        files = {"FACE_MODEL": Path(arguments.pop(0)).resolve()}
    else:
        raise DevError("detect_faces takes MODEL.onnx PHOTO OUT.png, of UltraFace or YuNet")
    files["ONNX_PYTHON"] = environments.require("onnx") / "python"
    return [f"-DLOOMTILE_{key}={file}" for key, file in files.items()]


def build_example(name: str, definitions: Sequence[str] = ()) -> Path:
    sources = {source.parent.name: source for source in sorted(ROOT.glob("examples/*/main.c*"))}
    require_known("example", [name], sources)
    packages.require(packages.GCC, *packages.FOR_EXAMPLES)
    if name == "mpi_batch":
        packages.require(packages.OPEN_MPI)
    uses_cuda = sources[name].suffix == ".cu"
    if uses_cuda:
        packages.require(packages.DOCTEST)
    definitions = [*definitions, *packages.onednn_definitions(download="onednn" in name)]
    folder = cmake.configure("cuda" if uses_cuda else "examples", definitions)
    cmake.build(folder, [f"example_{name}"])
    return folder / "examples" / "bin" / name


def run(words: list[str]) -> NoReturn:
    """Builds an example and becomes it, in the caller's directory."""
    name, *arguments = words or [""]
    names_weights = any(each.startswith(("--weights", "--help")) for each in arguments)
    if name == "resnet18" and arguments and not names_weights and RESNET_VARIABLE not in os.environ:
        os.environ[RESNET_VARIABLE] = str(models.timm("resnet18.a1_in1k"))
    program = build_example(name, model_definitions(name, arguments))
    say(f"Running {name}")
    os.execv(program, [name, *arguments])


def draw_pictures() -> None:
    """Each picture and printout is named after the example that prints it."""
    packages.require(packages.GRAPHVIZ)
    for picture in sorted(ROOT.glob("docs/pictures/*.svg")):
        if (ROOT / "examples" / picture.stem).is_dir():
            text = output_of([build_example(picture.stem), "--dot"])
            subprocess.run(["dot", "-Tsvg", "-o", picture], input=text, text=True, check=True)
    for printout in sorted(ROOT.glob("docs/pictures/*.txt")):
        printout.write_text(output_of([build_example(printout.stem)]))
