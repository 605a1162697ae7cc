"""Makes each peer's own form of a model, and keeps it until the model or the converter changes."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import numpy as np
import onnx

from devtools import environments
from devtools.network_results import is_quantized
from devtools.shell import run, say
from preparing import HERE, unless_made, version_of
from respelling import as_qdq

# What each peer loads, where that is not model.onnx.
FILES = {"ncnn": "ncnn.bin", "xnnpack": "model.tflite"}
NO_BYTES = {
    "ncnn": "pnnx does not convert quantised operators",
    "xnnpack": "onnx2tf turns quantised operators into float ones",
}
litert_programs = functools.cache(environments.litert)


def convert(folder: Path, side: str, trials: int) -> str | None:
    """Gives the reason if the peer cannot have the model."""
    if side == "openvino" and is_quantized(folder.name):
        onnx.save(as_qdq(onnx.load(folder / "model.onnx")), folder / "qdq.onnx")
    if side == "tvm":
        tune_for_tvm(folder, trials)
    if side not in FILES:
        return None
    if is_quantized(folder.name):
        return NO_BYTES[side]
    if side == "xnnpack" and not litert_programs():
        return "LiteRT cannot be installed"
    converter, work = {"ncnn": ("pnnx", for_ncnn), "xnnpack": ("onnx2tf", for_litert)}[side]
    file, log = folder / FILES[side], folder / f"{converter}.log"
    stamp, model = folder / f"{converter}.done", folder / "model.onnx"
    with unless_made(stamp, [model], version_of(converter)) as is_needed:
        if is_needed:
            say(f"Converting {folder.name} for {side}")
            file.unlink(missing_ok=True)
            log.write_text(work(folder))
    last_line = log.read_text().strip().rpartition("\n")[2]
    return None if file.exists() else f"{converter} fails: {last_line[:200]}"


def log_of(command: list[str], folder: Path, **variables: str) -> str:
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    ).stdout


def for_ncnn(folder: Path) -> str:
    program = str(metadata.distribution("pnnx").locate_file("pnnx/pnnx"))
    shape = ",".join(map(str, np.load(folder / "input_0.npy").shape))
    files = [f"ncnnparam={folder / 'ncnn.param'}", f"ncnnbin={folder / FILES['ncnn']}"]
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(folder / "model.onnx", scratch)
        command = [program, "model.onnx", f"inputshape=[{shape}]", "fp16=0", *files]
        return log_of(command, Path(scratch))


def for_litert(folder: Path) -> str:
    programs = litert_programs()
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(folder / "model.onnx", scratch)  # which the converter overwrites
        command = [f"{programs}/onnx2tf", "-i", "model.onnx", "-o", "out", "-v", "warn"]
        log = log_of(command, Path(scratch), PATH=f"{programs}:{os.environ['PATH']}")
        if (made := Path(scratch, "out", "model_float32.tflite")).exists():
            shutil.move(made, folder / FILES["xnnpack"])
    return log


def tune_for_tvm(folder: Path, trials: int) -> None:
    setting = f"{version_of('tvm')} {trials}"
    with unless_made(folder / "apache-tvm.done", [folder / "model.onnx"], setting) as is_needed:
        if is_needed:
            say(f"Tuning {folder.name} in TVM, with {trials} trials for each kernel")
            run([sys.executable, HERE / "tvm_chain.py", folder, str(trials)], quiet=True)
