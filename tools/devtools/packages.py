"""What the commands need from the system, and its installation where it is missing."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from devtools.shell import CACHE, DevError, installing, run, say

INCLUDE_FOLDERS = (Path("/usr/include"), Path("/usr/local/include"), Path("/opt/homebrew/include"))


@dataclass(frozen=True)
class Program:
    """A program that must be on PATH, and its Debian package."""

    command: str
    package: str

    def is_installed(self) -> bool:
        return shutil.which(self.command) is not None


@dataclass(frozen=True)
class Library:
    """A library, known by one of its headers. CMake can download most of them."""

    header: str
    package: str

    def is_installed(self) -> bool:
        return any((folder / self.header).exists() for folder in INCLUDE_FOLDERS)


@dataclass(frozen=True)
class CondaLibrary:
    """An optional package from conda-forge, which Debian 12 lacks or has too old."""

    specification: str
    prefix: Path
    part: str  # that shows it is there: for a library, the folder of its CMake files
    options: tuple[str, ...] = ()

    @property
    def path(self) -> Path:
        return self.prefix / self.part

    def is_installed(self) -> bool:
        return self.path.exists()

    def definition(self) -> str:
        """Points CMake's find_package at it."""
        return f"-D{self.path.name}_DIR={self.path}"

    @installing("conda")
    def provide(self) -> bool:
        """Installs it if that is needed and possible. Returns whether it is there."""
        if self.is_installed():
            return True
        if not shutil.which("micromamba"):
            say(f"micromamba is not on PATH, so {self.specification} cannot be installed")
            return False
        say(f"Installing {self.specification} from conda-forge into {self.prefix}")
        create = ["micromamba", "create", "-y", "-p", str(self.prefix), "-c", "conda-forge"]
        try:
            run([*create, *self.options, self.specification], quiet=True)
        except DevError as error:
            shutil.rmtree(self.prefix, ignore_errors=True)
            say(f"Going on without it: {error}")
        return self.is_installed()


GCC = Program("g++", "g++")
ARM_GCC = Program("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
QEMU = Program("qemu-aarch64", "qemu-user")
OBJDUMP = Program("objdump", "binutils")
CLANG = Program("clang++-16", "clang-16")
CLANG_19 = Program("clang++-19", "clang-19")
CLANG_22 = Program("clang++-22", "clang-22")
PKG_CONFIG = Program("pkg-config", "pkgconf")
CLANG_FORMAT = Program("clang-format-16", "clang-format-16")
CLANG_TIDY = Program("clang-tidy-16", "clang-tidy-16")
CLANG_TIDY_22 = Program("clang-tidy-22", "clang-tidy-22")  # which passes over system headers
GRAPHVIZ = Program("dot", "graphviz")
GIT = Program("git", "git")
GNU_TIME = Program("time", "time")
STRIP = Program("strip", "binutils")
BUILD_TOOLS = (Program("cmake", "cmake"), Program("ninja", "ninja-build"))

XSIMD = Library("xsimd/xsimd.hpp", "libxsimd-dev")
DOCTEST = Library("doctest/doctest.h", "doctest-dev")
EIGEN = Library("eigen3/Eigen/Core", "libeigen3-dev")
CLI11 = Library("CLI/CLI.hpp", "libcli11-dev")
GOOGLE_BENCHMARK = Library("benchmark/benchmark.h", "libbenchmark-dev")
BOOST_CONTEXT = Library("/usr/share/doc/libboost-context-dev", "libboost-context-dev")
ZLIB = Library("zlib.h", "zlib1g-dev")
STB = Library("stb/stb_image.h", "libstb-dev")
SNDFILE = Library("sndfile.h", "libsndfile1-dev")
NLOHMANN_JSON = Library("nlohmann/json.hpp", "nlohmann-json3-dev")
ONETBB = Library("oneapi/tbb.h", "libtbb-dev")
DLPACK = Library("dlpack/dlpack.h", "libdlpack-dev")
OPENCV = Library("opencv4/opencv2/core.hpp", "libopencv-core-dev")
LOCALES = Library("/usr/lib/locale/de_DE.utf8", "locales-all")
OPEN_MPI = Library("/usr/share/doc/libopenmpi-dev", "libopenmpi-dev")
LIBCXX_19 = Library("/usr/lib/llvm-19/include/c++/v1/mdspan", "libc++-19-dev")
CLANG_RUNTIME = Library("/usr/share/doc/libclang-rt-16-dev", "libclang-rt-16-dev")
CLANG_OPENMP = Library("/usr/lib/llvm-16/lib/clang/16/include/omp.h", "libomp-16-dev")
# What most examples need, and what all the tests and examples do, but for a compiler.
FOR_EXAMPLES = (*BUILD_TOOLS, XSIMD, CLI11, EIGEN, GOOGLE_BENCHMARK, STB, SNDFILE, NLOHMANN_JSON)
FOR_EVERYTHING = (*FOR_EXAMPLES, DOCTEST, BOOST_CONTEXT, ZLIB, ONETBB, DLPACK, OPENCV, OPEN_MPI)

ONEDNN = CondaLibrary("onednn=3.13.4=omp*", CACHE / "onednn-3.13.4", "lib/cmake/dnnl")
XSIMD_14 = CondaLibrary("xsimd=14.2.0", CACHE / "xsimd-14.2.0", "share/cmake/xsimd")
EIGEN_5 = CondaLibrary("eigen=5.0.1", CACHE / "eigen-5.0.1", "include/eigen3", ("--no-deps",))
DLPACK_1 = CondaLibrary("dlpack=1.3", CACHE / "dlpack-1.3", "include", ("--no-deps",))
CUTLASS = CondaLibrary("cutlass=4.3.5", CACHE / "cutlass-4.3.5", "include", ("--no-deps",))
PYTORCH = CondaLibrary("timm", CACHE / "pytorch", "bin/python", ("pytorch-cpu",))
TRANSFORMERS = CondaLibrary(
    "transformers=5.9", CACHE / "transformers", "bin/python", ("pytorch=2.10=cpu_generic*", "onnx")
)
PYTHON_3_12 = CondaLibrary("python=3.12", CACHE / "python-3.12", "bin/python")
CUOBJDUMP = CondaLibrary("cuda-cuobjdump=13.2", CACHE / "cuobjdump-13.2", "bin/cuobjdump")
NVCC_12 = CondaLibrary(
    "cuda-nvcc-tools=12.6",
    CACHE / "nvcc-12.6",
    "bin/nvcc",
    ("cuda-nvcc-dev_linux-64=12.6", "cuda-nvvm-impl=12.6", "cuda-cudart-dev=12.6"),
)


@installing("apt")
def require(*needs: Program | Library) -> None:
    """Installs what is missing. Without apt, only a missing program is an error."""
    missing = [need for need in dict.fromkeys(needs) if not need.is_installed()]
    if not missing or install(*(need.package for need in missing)):
        return
    if programs := [need.command for need in missing if isinstance(need, Program)]:
        raise DevError(f"install {', '.join(programs)} and try again")
    say("CMake will look for these libraries, and download those that it does not find")


def install(*packages: str) -> bool:
    """Installs Debian packages, or names them and returns False where apt cannot be used."""
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    if not all(map(shutil.which, [*as_root, "apt-get"])):
        say(f"Missing, and apt cannot be used here. Debian's names: {' '.join(packages)}")
        return False
    say(f"Installing {' '.join(packages)} with apt")
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
    run([*apt, "update"], quiet=True)
    run([*apt, "install", "--yes", "--no-install-recommends", *packages], quiet=True)
    return True


def onednn_definitions(*, download: bool) -> list[str]:
    """Points CMake at our copy of oneDNN. Without one, CMake looks for the system's."""
    is_there = ONEDNN.provide() if download else ONEDNN.is_installed()
    return [ONEDNN.definition()] if is_there else []
