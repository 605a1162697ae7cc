"""The programs of `tools/dev gpu`, built beforehand for a machine whose time is short."""

import hashlib
import json
import re
import shutil
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from devtools import packages
from devtools.gpu_build import EXAMPLES, LIBRARIES, MOCK, SUBJECTS, TRAVEL
from devtools.shell import ROOT, DevError, output_of, run, say

ARCHIVE = "programs.tar.xz"
MANIFEST = "programs.json"
MOST_BYTES = 48 << 20  # with the checkout, that stays under 64 MiB

# All that the programs are built from.
SOURCE_FOLDERS = (
    *("include", "cmake", "tools/loomtile_onnx", "bench/gpu", "bench/harness", "bench/row"),
    *("tests/gpu", "tests/cuda", "tests/emulator", "tests/support"),
    *(f"examples/{name}" for name in (*EXAMPLES, "camera/model", "custom_op")),
)
SOURCES = (
    *(f"{folder}/**/*" for folder in SOURCE_FOLDERS),
    *("CMake*s.*", "bench/*.*", "examples/*.*"),
    *("bench/networks/builder.py", "bench/networks/classifiers.py"),
)


def fingerprint(root: Path = ROOT) -> str:
    """It needs no git, which a copy of the checkout may lack."""
    digest = hashlib.sha256()
    for path in sorted({path for pattern in SOURCES for path in root.glob(pattern)}):
        if path.is_file() and path.suffix != ".pyc" and path.name != "CMakeUserPresets.json":
            digest.update(f"{path.relative_to(root)}\0".encode() + path.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Contents:
    """What a pack holds, or what a run wants of one."""

    sources: str  # their fingerprint
    architecture: str | None  # a run with no GPU takes any
    rows: list[str]  # if empty, a pack has all, and a run takes those that the pack has
    subjects: list[str]  # a run that names none takes those that the pack has

    def lack_for(self, wanted: "Contents") -> str | None:
        if wanted.sources != self.sources:
            return "it was made from other sources"
        if wanted.architecture not in (None, self.architecture):
            return f"it is for sm_{self.architecture}, and this GPU is sm_{wanted.architecture}"
        missing = [name for name in wanted.subjects if name not in self.subjects]
        missing += [name for name in wanted.rows if self.rows and name not in self.rows]
        return f"it lacks {', '.join(missing)}" if missing else None


def contents_of_pack(travel: Path = TRAVEL) -> Contents | None:
    try:
        contents = Contents(**json.loads((travel / MANIFEST).read_text()))
    except (OSError, ValueError, TypeError):
        return None
    return contents if (travel / ARCHIVE).is_file() else None


def copy_doctest() -> None:
    """For a build on that machine, should the sources have changed."""
    header = packages.DOCTEST.header
    for folder in packages.INCLUDE_FOLDERS:
        if (folder / header).exists():
            (TRAVEL / header).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / header, TRAVEL / header)
            return
    raise DevError(f"there is no {header} to copy")


def gather(build: Path, subjects: Sequence[str], staged: Path) -> None:
    """Copies the programs without their symbols, and the CUDA runtime that they were linked to."""
    patterns = [MOCK, *(pattern for name in subjects for pattern in SUBJECTS[name].files)]
    (staged / LIBRARIES).mkdir()
    for path in (path for pattern in patterns for path in build.glob(pattern)):
        copy = staged / path.relative_to(build)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
        if path.suffix in ("", ".so"):
            run([packages.STRIP.command, "--strip-unneeded", copy], quiet=True)
            for name, found in re.findall(r"(libcudart\S*) => (/\S+)", output_of(["ldd", path])):
                shutil.copy(found, staged / LIBRARIES / name)


def pack(build: Path, contents: Contents) -> None:
    packages.require(packages.STRIP)
    copy_doctest()
    (TRAVEL / MANIFEST).unlink(missing_ok=True)
    say("Compressing the programs")
    with tempfile.TemporaryDirectory() as staged:
        gather(build, contents.subjects, Path(staged))
        with tarfile.open(TRAVEL / ARCHIVE, "w:xz") as archive:
            archive.add(staged, ".")
    (TRAVEL / MANIFEST).write_text(json.dumps(asdict(contents)))
    size = sum(path.stat().st_size for path in TRAVEL.rglob("*") if path.is_file())
    summary = f"{TRAVEL.relative_to(ROOT)} takes {size / 2**20:.1f} MiB"
    if size > MOST_BYTES:
        raise DevError(f"{summary}, over its limit of {MOST_BYTES >> 20}: name fewer rows")
    say(f"{summary}, of {MOST_BYTES >> 20} at most. Take it along with the checkout")


def unpack(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with tarfile.open(TRAVEL / ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.10.12
        archive.extractall(folder)
