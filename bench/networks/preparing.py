"""Puts a model, its input, its expected outputs and each side's form of it in one folder."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import numpy as np
import onnx

import made_up
import peer
from blocks import BLOCKS
from devtools import processor
from devtools.models import onnx_file
from devtools.network_results import BF16, INT8, is_bf16
from devtools.packages import EIGEN_5
from devtools.shell import BUILD, ROOT, DevError, output_of, require_known, run, say
from images import IMAGES
from loomtile_onnx import loading
from loomtile_onnx.errors import ImportFailedError
from loomtile_onnx.output import safetensors_of
from pretrained import PRETRAINED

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
PACKAGES = {"tvm": "apache-tvm", "opencv": "opencv-python-headless", "xnnpack": "ai-edge-litert"}
MAKERS = (
    *("made_up", "builder", "blocks", "images", "classifiers", "locators"),
    *("levelling", "quantizing", "recurrences", "preparing"),
)
# The same architectures in f32, for the quantised models.
TWINS = {"mnist-12-int8": "mnist-8", "shufflenet-v2-int8": "shufflenet_v2"}
TWINS |= {name: network for name, (network, _) in made_up.QUANTIZED.items()}


def select(names: list[str], also: Sequence[str] = ()) -> list[str]:
    """The names, if they are known or files. With none, every model and those in `also`."""
    has_data = "LOOMTILE_TEST_DATA" in os.environ
    if not has_data:
        say("The published models are SKIPPED: LOOMTILE_TEST_DATA is not set")
    models = [*PUBLISHED * has_data, *made_up.NETWORKS, *made_up.QUANTIZED, *also]
    known = dict.fromkeys([*models, *PRETRAINED, *made_up.CHAINS, *BLOCKS])
    require_known("model", [x for x in names if not Path(x).is_file()], known)
    return names or models


def gather(name: str) -> Path:
    """`name` may be a user's file. A made-up model is kept until what makes it changes."""
    is_file = name not in (*PUBLISHED, *PRETRAINED, *made_up.NAMES)
    folder = BUILD / "networks" / (name_of_users_model(Path(name)) if is_file else name)
    folder.mkdir(parents=True, exist_ok=True)
    scripts, version = [HERE / f"{each}.py" for each in MAKERS], version_of("onnxruntime")
    with unless_made(folder / "model.done", scripts, version) as is_needed:
        if is_needed or name not in made_up.NAMES:
            write_model(name, folder)
    return folder


def write_model(name: str, folder: Path) -> None:
    """With its inputs and outputs. Where no outputs are published, onnxruntime's are expected."""
    for stale in folder.glob("output_*.npy"):
        stale.unlink()
    if name in PUBLISHED:
        for file in Path(os.environ["LOOMTILE_TEST_DATA"], "models", name).iterdir():
            shutil.copyfile(file, folder / file.name)
        model, inputs = onnx.load(folder / "model.onnx"), [np.load(folder / "input_0.npy")]
    elif name in PRETRAINED:
        model, inputs = onnx.load(onnx_file(name)), PRETRAINED[name](np.random.default_rng(0))
    else:
        model, *inputs = made_up.make(name) if name in made_up.NAMES else users_model(Path(name))
    settle_inputs(model, name, inputs)
    onnx.save(model, folder / "model.onnx")
    for place, x in enumerate(inputs):
        np.save(folder / f"input_{place}.npy", x)
    (folder / "outputs.txt").write_text("\n".join(each.name for each in model.graph.output))
    if name not in PUBLISHED:
        for place, y in enumerate(peer.onnxruntime(folder, 1, *inputs)()):
            np.save(folder / f"output_{place}.npy", y)


def settle_inputs(model: onnx.ModelProto, name: str, inputs: Sequence[np.ndarray]) -> None:
    """Tells the peers every extent, and that no caller overrides a weight, so they can fold it."""
    declared = loading.inputs_of(model.graph)
    for each, x in zip(declared, inputs, strict=True):
        loading.fix_shape(model.graph, name, each.name, list(x.shape))
    for weight in [each for each in model.graph.input if each not in declared]:
        model.graph.input.remove(weight)
    model.ir_version = max(model.ir_version, 4)  # before that, weights had to be inputs


def gather_bf16(twin: Path) -> Path:
    """A folder for the same model in bf16, whose expected outputs are those of f32."""
    return copy_model(twin, twin.with_name(twin.name + BF16))


def copy_model(folder: Path, copy: Path) -> Path:
    """With its inputs and expected outputs."""
    copy.mkdir(parents=True, exist_ok=True)
    for file in (folder / "model.onnx", *folder.glob("input_*.npy"), *folder.glob("output_*.npy")):
        shutil.copyfile(file, copy / file.name)
    return copy


def gather_image(name: str) -> Path:
    """The folder looks like an imported model's. OpenCV's pixels are the expected ones."""
    import opencv_images  # here, since `tools/dev compare` runs without OpenCV

    folder = BUILD / "images" / name
    folder.mkdir(parents=True, exist_ok=True)
    x = np.random.default_rng(0).integers(0, 256, IMAGES[name].shape, np.uint8)
    np.save(folder / "input_0.npy", x)
    np.save(folder / "output_0.npy", opencv_images.ways(name, x.squeeze())[0]())
    (folder / "model.safetensors").write_bytes(safetensors_of(IMAGES[name].weights))
    model = f"namespace model {{ using namespace images::{name}; }}"
    (folder / "model.hpp").write_text(f'#include "{HERE / "images.hpp"}"\n{model}\n')
    return folder


def read_users_model(path: Path) -> onnx.ModelProto:
    try:
        return loading.read(path)
    except ImportFailedError as error:
        raise DevError(f"{path}: {error}") from error


def name_of_users_model(path: Path) -> str:
    """One that rounds its activations is named, and so checked, like the other models in 8 bits."""
    rounds = any(node.op_type == "QuantizeLinear" for node in read_users_model(path).graph.node)
    return f"{path.stem}.onnx{INT8 * rounds}"


def users_model(path: Path) -> tuple[onnx.ModelProto, np.ndarray]:
    """With a random input, of one item where the batch is symbolic."""
    model = read_users_model(path)
    types = [each.type.tensor_type for each in loading.inputs_of(model.graph)]
    shape = [each.dim_value for kind in types for each in kind.shape.dim]
    if [each.elem_type for each in types] != [onnx.TensorProto.FLOAT] or min(shape[1:] or [0]) < 1:
        raise DevError(f"{path} must have one float input, of a batch and static extents")
    return model, np.random.default_rng(0).random([max(shape[0], 1), *shape[1:]], np.float32)


@contextmanager
def unless_made(stamp: Path, sources: Sequence[Path], setting: str) -> Iterator[bool]:
    """Says whether work is needed that depends on these files and a setting."""
    key = f"{hashlib.sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()} {setting}"
    if is_needed := not stamp.exists() or stamp.read_text() != key:
        stamp.unlink(missing_ok=True)
    yield is_needed
    stamp.write_text(key)


def import_model(folder: Path, tree: Path) -> None:
    """A pretrained model keeps its symbolic extents, though the peers' copy does not."""
    name = folder.name.removesuffix(BF16)
    model = onnx_file(name) if name in PRETRAINED else folder / "model.onnx"
    run([sys.executable, tree / "tools/loomtile_import.py", model, "--out", folder], quiet=True)


def build_program(
    source: Path, program: Path, *flags: str, tree: Path = ROOT, libraries: Sequence[str] = ()
) -> None:
    say(f"Building {program.relative_to(BUILD)}")
    compiler = [*filter(shutil.which, ["ccache"]), "g++", "-fopenmp"]
    common = ["-std=c++20", "-O2", *processor.compiler_flags().split(), f"-I{tree / 'include'}"]
    run([*compiler, *common, *flags, "-c", source, "-o", program.with_suffix(".o")])
    run([*compiler, program.with_suffix(".o"), *libraries, "-o", program])


def build_side(folder: Path, input_names: str, *flags: str, tree: Path = ROOT) -> None:
    """`flags` may define the macros of side.cpp."""
    source, own = tree / "bench/networks/side.cpp", [f"-I{folder}", f"-DINPUT={input_names}"]
    build_program(source, folder / "side", *own, *flags, tree=tree)
    run(["strip", folder / "side", "-o", folder / "stripped"])


def build_loomtile(folder: Path, *flags: str, tree: Path = ROOT) -> None:
    """Unless that was done from the same model, library, importer and flags."""
    flags = (*flags, *["-DIN_BF16"] * is_bf16(folder.name))
    patterns = ("include/**/*.*", "tools/*onnx*/**/*.py", "bench/networks/side.cpp")
    sources = sorted(file for pattern in patterns for file in tree.glob(pattern))
    stamp, setting = folder / "side.done", f"{describe([])} {flags}"
    with unless_made(stamp, [folder / "model.onnx", *sources], setting) as is_needed:
        if is_needed:
            import_model(folder, tree)
            names = re.findall(r"auto (\w+) = lt::input<", (folder / "model.hpp").read_text())
            build_side(folder, ",".join(names), *flags, tree=tree)


def version_of(name: str) -> str:
    """Of a peer or a converter. Those in LiteRT's environment are known by their pins."""
    if name == "eigen":
        return EIGEN_5.specification.partition("=")[2]
    package = PACKAGES.get(name, name)
    pins = (ROOT / "tools" / "litert-requirements.txt").read_text()
    if name in ("xnnpack", "onnx2tf"):
        return str(re.findall(rf"^{package}==(.*)", pins, re.MULTILINE)[0])
    return metadata.version(package)


def describe(peers: Sequence[str]) -> str:
    """The processor, the compiler and the peers' versions."""
    compiler = f"g++ {output_of(['g++', '-dumpfullversion']).strip()}"
    titles = {"xnnpack": "xnnpack through LiteRT"}
    versions = (f"{titles.get(each, each)} {version_of(each)}" for each in peers)
    return "; ".join([processor.name(), f"{compiler} -O2 {processor.compiler_flags()}", *versions])
