"""Configures the build of `tools/dev gpu`, and says where its programs and libraries are."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from devtools import cmake, environments, packages
from devtools.shell import CACHE, ROOT, DevError

TRAVEL = CACHE / "travel"
EXAMPLES = sorted(source.parent.name for source in ROOT.glob("examples/*/main.cu"))

# These paths are within a build folder, or an unpacked copy of one.
TESTS = "tests/gpu/gpu_test"
MOCK = "tests/gpu/libgpu_mock.so"
NETWORKS = "bench/gpu/networks"
LIBRARIES = "lib"


@dataclass(frozen=True)
class Subject:
    targets: tuple[str, ...]
    files: tuple[str, ...]  # patterns for all that it needs to run


SUBJECTS = {
    "tests": Subject(
        ("gpu_test", *(f"example_{name}" for name in EXAMPLES)), (TESTS, "examples/bin/*")
    ),
    "rows": Subject(("gpu_bench",), ("bench/gpu/gpu_bench",)),
    "bandwidth": Subject(("gpu_bandwidth",), ("bench/gpu/gpu_bandwidth",)),
    "networks": Subject(
        ("gpu_networks",),
        tuple(f"{NETWORKS}/*/{name}" for name in ("network", "*.onnx", "*.safetensors", "*.npy")),
    ),
    "sweep": Subject(("gpu_sweep",), ("bench/gpu/gpu_sweep",)),
}


def targets_of(subjects: Sequence[str]) -> list[str]:
    return ["gpu_mock", *(target for name in subjects for target in SUBJECTS[name].targets)]


def architecture() -> str | None:
    """Of the first GPU, as in 90. Building for it alone takes half as long."""
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    try:
        result = subprocess.run(query, capture_output=True, text=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return None
    return next((word.replace(".", "") for word in result.stdout.split()), None)


def wheels() -> list[Path]:
    """The folders of NVIDIA's libraries that came with PyTorch."""
    return [each.parent for folder in sys.path for each in Path(folder).glob("nvidia/*/lib")]


def cudnn_roots() -> list[Path]:
    given = [Path(os.environ["CUDNN_ROOT"])] if "CUDNN_ROOT" in os.environ else []
    return given or [each for each in wheels() if each.name == "cudnn"]


def library_path(programs: Path) -> str:
    """For LD_LIBRARY_PATH. cuDNN loads cuBLAS and NVRTC, which are in other wheels."""
    folders = [programs / LIBRARIES, *(each / "lib" for each in [*cudnn_roots(), *wheels()])]
    return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get("LD_LIBRARY_PATH")]))


def onnx_python(*, may_install: bool) -> str:
    """Empty if there is none. The networks are then left out."""
    if importlib.util.find_spec("onnx"):
        return sys.executable
    return str(environments.require("onnx") / "python") if may_install else ""


def configure(
    rows: Sequence[str], tiles: int, built_for: str | None, *, is_beforehand: bool
) -> Path:
    """Only a build beforehand installs what it lacks, and fails at a warning."""
    if missing := [name for name in ("nvcc", "cmake") if not shutil.which(name)]:
        raise DevError(f"{' and '.join(missing)} must be on PATH")
    if is_beforehand:
        packages.require(packages.DOCTEST)
    definitions = [
        f"-DLOOMTILE_GPU_ROWS={';'.join(rows)}",
        f"-DLOOMTILE_GPU_TILES={tiles}",
        f"-DLOOMTILE_LENIENT={'OFF' if is_beforehand else 'ON'}",
        f"-DLOOMTILE_ONNX_PYTHON={onnx_python(may_install=is_beforehand)}",
        "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared",  # so that the examples can be rehearsed too
        *[f"-DCUDNN_ROOT={root}" for root in cudnn_roots()][:1],
    ]
    if built_for:
        definitions.append(f"-DCMAKE_CUDA_ARCHITECTURES={built_for}-real")
    if shutil.which("ninja"):
        definitions.append("-GNinja")
    if not packages.DOCTEST.is_installed():
        if not (TRAVEL / packages.DOCTEST.header).exists():
            raise DevError(
                "doctest is missing: run `tools/dev gpu --pack` where there is a network, "
                "and bring .cache/travel along"
            )
        definitions.append(f"-DFETCHCONTENT_SOURCE_DIR_DOCTEST={TRAVEL}")
    return cmake.configure("gpu", definitions)
