"""Puts a model, its input, its expected outputs and each side's form of it in one folder."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import made_up
from devtools.shell import BUILD, ROOT, run, say

HERE = Path(__file__).parent
PUBLISHED = (
    "mnist-8",
    "espcn-x3",
    "ppocr-cls-mobilenetv3",
    "ultraface-rfb-320",
    "yunet-n-320",
    "mnist-12-int8",
    "shufflenet-v2-int8",
)


def gather(name: str) -> Path:
    folder = BUILD / "networks" / name
    folder.mkdir(parents=True, exist_ok=True)
    if name in PUBLISHED:
        for file in Path(os.environ["LOOMTILE_TEST_DATA"], "models", name).iterdir():
            shutil.copyfile(file, folder / file.name)
        return folder
    model, x = made_up.make(name)
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "input_0.npy", x)
    (y,) = onnxruntime.InferenceSession(folder / "model.onnx").run(None, {"x": x})
    np.save(folder / "output_0.npy", y)
    return folder


def input_of(folder: Path) -> tuple[str, str]:
    """Its name and its extents."""
    graph = onnx.load(folder / "model.onnx").graph
    (name,) = {each.name for each in graph.input} - {each.name for each in graph.initializer}
    return name, ",".join(map(str, np.load(folder / "input_0.npy").shape))


def build_loomtile(folder: Path, *, explains: bool) -> None:
    importer = ROOT / "tools" / "loomtile_import.py"
    shape = "--shape=" + "=".join(input_of(folder))
    run([sys.executable, importer, folder / "model.onnx", "--out", folder, shape])
    (name,) = re.findall(r"auto (\w+) = lt::input<", (folder / "model.hpp").read_text())
    say(f"Building {folder.name}")
    compiler = [*filter(shutil.which, ["ccache"]), "g++", "-fopenmp"]
    flags = ["-std=c++20", "-O2", "-march=native", f"-I{ROOT / 'include'}", f"-I{folder}"]
    run(
        [
            *compiler,
            *flags,
            f"-DINPUT={name}",
            *["-DEXPLAINS"] * explains,
            "-c",
            HERE / "side.cpp",
            "-o",
            folder / "side.o",
        ]
    )
    run([*compiler, folder / "side.o", "-o", folder / "side"])
    run(["strip", folder / "side", "-o", folder / "stripped"])


def convert_for_ncnn(folder: Path) -> None:
    """Where pnnx fails, so will the side, and it is reported then."""
    package = importlib.util.find_spec("pnnx")  # importing it would need PyTorch
    if (folder / "ncnn.bin").exists() or not package or not package.origin:
        return
    say(f"Converting {folder.name} for ncnn")
    options = [f"inputshape=[{input_of(folder)[1]}]", "ncnnparam=ncnn.param", "ncnnbin=ncnn.bin"]
    command = [str(Path(package.origin).with_name("pnnx")), "model.onnx", "fp16=0", *options]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)


def tune_for_tvm(folder: Path, trials: int) -> None:
    """The result is kept until the budget changes."""
    budget = folder / "tvm.trials"
    if budget.exists() and budget.read_text() == str(trials):
        return
    say(f"Tuning {folder.name} in TVM, with {trials} trials")
    run([sys.executable, HERE / "tvm_chain.py", folder, str(trials)], quiet=True)
    budget.write_text(str(trials))
