"""What the commands need from the system, and its installation where it is missing."""

import functools
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from devtools.shell import CACHE, DevError, run, say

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
    """A library that CMake can also download, known by one of its headers."""

    header: str
    package: str

    def is_installed(self) -> bool:
        return any((folder / self.header).exists() for folder in INCLUDE_FOLDERS)


GCC = Program("g++", "g++")
CLANG = Program("clang++-16", "clang-16")
CLANG_FORMAT = Program("clang-format-16", "clang-format-16")
CLANG_TIDY = Program("clang-tidy-16", "clang-tidy-16")
GIT = Program("git", "git")
STRIP = Program("strip", "binutils")
BUILD_TOOLS = (Program("cmake", "cmake"), Program("ninja", "ninja-build"))

XSIMD = Library("xsimd/xsimd.hpp", "libxsimd-dev")
DOCTEST = Library("doctest/doctest.h", "doctest-dev")
EIGEN = Library("eigen3/Eigen/Core", "libeigen3-dev")
CLI11 = Library("CLI/CLI.hpp", "libcli11-dev")
GOOGLE_BENCHMARK = Library("benchmark/benchmark.h", "libbenchmark-dev")

ONEDNN_SPECIFICATION = "onednn=3.13.4=omp*"
ONEDNN_PREFIX = CACHE / "onednn-3.13.4"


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
    apt = apt_command()
    if apt is None:
        say(f"Missing, and apt cannot be used here. Debian's names: {' '.join(packages)}")
        return False
    say(f"Installing {' '.join(packages)} with apt")
    update_package_lists(apt)
    run([*apt, "install", "--yes", "--no-install-recommends", *packages], quiet=True)
    return True


def apt_command() -> tuple[str, ...] | None:
    if not shutil.which("apt-get"):
        return None
    apt = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get")
    if os.geteuid() == 0:
        return apt
    return ("sudo", *apt) if shutil.which("sudo") else None


@functools.cache
def update_package_lists(apt: tuple[str, ...]) -> None:
    run([*apt, "update"], quiet=True)


def onednn_definitions(*, download: bool) -> list[str]:
    """Points CMake at our copy of oneDNN. Without one, CMake looks for the system's."""
    package = ONEDNN_PREFIX / "lib" / "cmake" / "dnnl"
    if download and not package.is_dir():
        download_onednn()
    return [f"-Ddnnl_DIR={package}"] if package.is_dir() else []


def download_onednn() -> None:
    """oneDNN is optional, and Debian 12 has only version 2."""
    if not shutil.which("micromamba"):
        say("micromamba is not on PATH, so oneDNN 3 is measured only if it is already installed")
        return
    say(f"Installing {ONEDNN_SPECIFICATION} from conda-forge into {ONEDNN_PREFIX}")
    create = ["micromamba", "create", "-y", "-p", str(ONEDNN_PREFIX), "-c", "conda-forge"]
    try:
        run([*create, ONEDNN_SPECIFICATION], quiet=True)
    except DevError as error:
        shutil.rmtree(ONEDNN_PREFIX, ignore_errors=True)
        say(f"Going on without it: {error}")
