"""`tools/dev headers`: the headers under each compiler and standard, and the manual's code."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from devtools import packages
from devtools.shell import ROOT, DevError, check, in_parallel, say

INCLUDE = ROOT / "include"
EVERYTHING = ROOT / "tests" / "headers" / "everything.cpp"
NEED_NVCC = ("loomtile/cuda.hpp", "loomtile/cuda/ptx.hpp", "loomtile/cuda/runtime.hpp")
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror")
COMPILERS = (packages.GCC, packages.CLANG, packages.CLANG_19)
SETTINGS = [(each.command, f"-std=c++{year}") for each in COMPILERS for year in ("20", "2b")]
USUAL = (packages.CLANG.command, "-std=c++20")
EIGEN = ("-isystem", "/usr/include/eigen3")
LIBRARIES = ("-lz", "-lbenchmark", "-ltbb")
OPENCV = ("-isystem", "/usr/include/opencv4")
NVCC = ("nvcc", "-std=c++20", "-arch=sm_80", "-x", "cu")
# What Qt, windows.h, X11, C's headers, curses, Unreal, Arduino or a program itself may define.
APP_MACROS = """
    slots signals emit foreach(...) forever
    min(...) max(...) near far small interface IN OUT ERROR
    None Status Bool Success Always True False Above Below Complex index(...)
    I complex B0 border(...) columns lines
    check(...) verify(...) require(...) ensure(...)
    abs(...) round(...) bit(...) word(...) A B E F(...) N T V W X
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Job:
    """A source that must compile and, if it `runs`, end with status 0."""

    title: str
    source: str
    command: tuple[str, ...]
    runs: bool = False

    def passes(self) -> bool:
        title = f"{self.title}: {' '.join(self.command[:2])}"
        with tempfile.TemporaryDirectory() as folder:
            source, program = Path(folder) / "source.cpp", Path(folder) / "program"
            source.write_text(self.source)
            command = [*self.command, f"-I{INCLUDE}", str(source)]
            if command[0] == "nvcc":
                return check(title, [*command, "-c", "-o", program], quiet=True)
            command.append("-march=native")
            if not self.runs:
                return check(title, [*command, "-fsyntax-only"], quiet=True)
            built = check(title, [*command, *LIBRARIES, "-o", program], quiet=True)
            (Path(folder) / "examples").symlink_to(ROOT / "examples")
            return built and check(title, ["env", "-C", folder, program], quiet=True)


def among_macros(source: str) -> str:
    """The source after macros that break any code that uses them, and a check that they survive."""
    before = "".join(f"#define {macro} ]\n" for macro in APP_MACROS)
    names = [macro.removesuffix("(...)") for macro in APP_MACROS]
    after = "".join(f"#ifndef {name}\n#error {name} is lost\n#endif\n" for name in names)
    return f"{before}#line 1\n{source}{after}"


def including(name: str) -> str:
    is_public = name.count("/") == 1
    return among_macros(f"#include <{name}>\n") if is_public else f"#include <{name}>\n"


def headers_alone(setting: tuple[str, str], pattern: str) -> list[Job]:
    names = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.glob(pattern))
    command = (*setting, *WARNINGS, *EIGEN)
    return [Job(name, including(name), command) for name in names if name not in NEED_NVCC]


def cuda_header_alone() -> list[Job]:
    if not shutil.which("nvcc"):
        say("loomtile/cuda.hpp is SKIPPED: it needs nvcc on PATH")
        return []
    return [Job("loomtile/cuda.hpp", including("loomtile/cuda.hpp"), NVCC)]


def everything_at_once(*, everywhere: bool) -> list[Job]:
    commands: list[tuple[str, ...]] = [(*setting, *EIGEN) for setting in SETTINGS]
    if everywhere:
        packages.require(packages.LIBCXX_19)
        commands.append((packages.CLANG_19.command, "-stdlib=libc++", "-std=c++2b", *EIGEN))
    source = among_macros(EVERYTHING.read_text())
    return [Job(EVERYTHING.name, source, (*each, *WARNINGS), runs=True) for each in commands]


def with_newer(library: packages.CondaLibrary, test: str, *flags: str) -> list[Job]:
    """A test file, against a newer release of a library than Debian's."""
    if not library.provide():
        say(f"{library.specification} is SKIPPED")
        return []
    source = f'#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include "{test}"\n'
    command = (*USUAL, f"-I{ROOT / 'tests'}", f"-isystem{library.path}", *WARNINGS, *flags)
    return [Job(library.specification, source, command, runs=True)]


def blocks_of(page: Path, language: str) -> str:
    text, name = page.read_text(), page.relative_to(ROOT)
    return "".join(
        f'#line {len(text[: block.start(1)].splitlines()) + 1} "{name}"\n{block[1]}'
        for block in re.finditer(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    )


def manual() -> list[Job]:
    """A page's blocks, in order, are one file. It is run if it has a `main`."""
    model = (ROOT / "tests/importer/stored/model.hpp.txt").read_text().replace("#pragma once", "")
    jobs = []
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        if source := blocks_of(page, "cpp").replace('#include "net/model.hpp"', model):
            jobs.append(Job(page.name, source, (*USUAL, *EIGEN, *OPENCV), "int main(" in source))
        if (source := blocks_of(page, "cuda")) and shutil.which("nvcc"):
            jobs.append(Job(page.name, source, NVCC))
        elif source:
            say(f"The CUDA code of {page.name} is SKIPPED: it needs nvcc on PATH")
    return jobs


def check_headers(*, everywhere: bool) -> None:
    packages.require(*COMPILERS, packages.XSIMD, packages.EIGEN, packages.DLPACK, packages.OPENCV)
    packages.require(packages.ONETBB, packages.GOOGLE_BENCHMARK, packages.ZLIB, packages.DOCTEST)
    jobs = [*everything_at_once(everywhere=everywhere), *manual(), *cuda_header_alone()]
    jobs += with_newer(packages.EIGEN_5, "interop/eigen_test.cpp")
    jobs += with_newer(packages.DLPACK_1, "interop/dlpack_test.cpp", "-DLOOMTILE_TEST_DLPACK_1")
    for setting in SETTINGS if everywhere else [USUAL]:
        jobs += headers_alone(setting, "**/*.hpp" if everywhere else "loomtile/*.hpp")
    say(f"Compiling {len(jobs)} sources")
    if failures := in_parallel(Job.passes, jobs).count(False):
        raise DevError(f"{failures} of {len(jobs)} sources failed")
    say("Passed")
