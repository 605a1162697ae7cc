"""Puts a model, its input, its expected outputs and each side's form of it in one folder."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import numpy as np
import onnx

import made_up
import peer
from devtools.shell import BUILD, ROOT, DevError, require_known, run, say
from onnx_import import loading
from onnx_import.errors import ImportFailedError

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


def select(names: list[str], also: Sequence[str] = ()) -> list[str]:
    """The names, if they are known or files. With none, every model and those in `also`."""
    has_data = "LOOMTILE_TEST_DATA" in os.environ
    if not has_data:
        say("The published models are SKIPPED: LOOMTILE_TEST_DATA is not set")
    models = [*PUBLISHED * has_data, *made_up.NETWORKS, *also]
    require_known("model", [x for x in names if not Path(x).is_file()], [*models, *made_up.CHAINS])
    return names or models


def gather(name: str) -> Path:
    """`name` may be a user's file. Where no outputs are published, onnxruntime's are expected."""
    is_file = name not in (*PUBLISHED, *made_up.RECIPES)
    folder = BUILD / "networks" / (Path(name).stem + ".onnx" if is_file else name)
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("output_*.npy"):
        stale.unlink()
    if name in PUBLISHED:
        for file in Path(os.environ["LOOMTILE_TEST_DATA"], "models", name).iterdir():
            shutil.copyfile(file, folder / file.name)
        model, x = onnx.load(folder / "model.onnx"), np.load(folder / "input_0.npy")
    else:
        model, x = users_model(Path(name)) if is_file else made_up.make(name)
    # Every side knows the extents before it runs.
    (declared,) = loading.inputs_of(model.graph)
    loading.fix_shape(model.graph, name, declared.name, list(x.shape))
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "input_0.npy", x)
    if name not in PUBLISHED:
        for place, y in enumerate(peer.onnxruntime(folder, 1, x)()):
            np.save(folder / f"output_{place}.npy", y)
    return folder


def users_model(path: Path) -> tuple[onnx.ModelProto, np.ndarray]:
    """With a random input, of one item where the batch is symbolic."""
    try:
        model = loading.read(path)
    except ImportFailedError as error:
        raise DevError(f"{path}: {error}") from error
    types = [each.type.tensor_type for each in loading.inputs_of(model.graph)]
    shape = [each.dim_value for kind in types for each in kind.shape.dim]
    if [each.elem_type for each in types] != [onnx.TensorProto.FLOAT] or min(shape[1:] or [0]) < 1:
        raise DevError(f"{path} must have one float input, of a batch and static extents")
    return model, np.random.default_rng(0).random([max(shape[0], 1), *shape[1:]], np.float32)


@contextmanager
def unless_done(folder: Path, package: str, setting: object = "") -> Iterator[bool]:
    """Says whether work is needed that depends on the model, a package's version and a setting."""
    model = hashlib.sha256((folder / "model.onnx").read_bytes()).hexdigest()
    stamp, key = folder / f"{package}.done", f"{model} {metadata.version(package)} {setting}"
    yield not stamp.exists() or stamp.read_text() != key
    stamp.write_text(key)


def import_model(folder: Path, tree: Path) -> None:
    importer = tree / "tools" / "loomtile_import.py"
    run([sys.executable, importer, folder / "model.onnx", "--out", folder])


def build_loomtile(folder: Path, *, explains: bool = False, tree: Path = ROOT) -> None:
    import_model(folder, tree)
    (name,) = re.findall(r"auto (\w+) = lt::input<", (folder / "model.hpp").read_text())
    say(f"Building {folder.relative_to(BUILD)}")
    compiler = [*filter(shutil.which, ["ccache"]), "g++", "-fopenmp"]
    flags = ["-std=c++20", "-O2", "-march=native", f"-I{tree / 'include'}", f"-I{folder}"]
    flags += [f"-DINPUT={name}", *["-DEXPLAINS"] * explains]
    run([*compiler, *flags, "-c", tree / "bench/networks/side.cpp", "-o", folder / "side.o"])
    run([*compiler, folder / "side.o", "-o", folder / "side"])
    run(["strip", folder / "side", "-o", folder / "stripped"])


def convert_for_ncnn(folder: Path) -> None:
    """Where pnnx fails, so will the side, and it is reported then."""
    with unless_done(folder, "pnnx") as is_needed:
        if is_needed:
            say(f"Converting {folder.name} for ncnn")
            (folder / "ncnn.bin").unlink(missing_ok=True)
            program = str(metadata.distribution("pnnx").locate_file("pnnx/pnnx"))
            shape = ",".join(map(str, np.load(folder / "input_0.npy").shape))
            options = [
                f"inputshape=[{shape}]",
                "fp16=0",
                "ncnnparam=ncnn.param",
                "ncnnbin=ncnn.bin",
            ]
            command = [program, "model.onnx", *options]
            subprocess.run(command, cwd=folder, capture_output=True, check=False)


def tune_for_tvm(folder: Path, trials: int) -> None:
    with unless_done(folder, "apache-tvm", trials) as is_needed:
        if is_needed:
            say(f"Tuning {folder.name} in TVM, with {trials} trials for each kernel")
            run([sys.executable, HERE / "tvm_chain.py", folder, str(trials)], quiet=True)
