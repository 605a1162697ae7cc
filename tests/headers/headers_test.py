"""The headers compile alone and together, among hostile macros, and with newer libraries."""

import pytest
from support.programs import CLANG, EIGEN, NVCC, WARNINGS, check_source, needs_nvcc

from devtools import packages
from devtools.shell import ROOT

HEADERS = sorted(str(path.relative_to(ROOT / "include")) for path in ROOT.glob("include/**/*.hpp"))
NEED_NVCC = ("loomtile/cuda.hpp", "loomtile/cuda/ptx.hpp", "loomtile/cuda/runtime.hpp")
COMPILERS = ("g++", "clang++-16", "clang++-19")
SETTINGS = [(compiler, f"-std=c++{year}") for compiler in COMPILERS for year in ("20", "2b")]
WITH_LIBCXX = ("clang++-19", "-std=c++2b", "-stdlib=libc++")
# Each compiler once, and each standard.
QUICK_SETTINGS = [("g++", "-std=c++2b"), CLANG, ("clang++-19", "-std=c++2b")]
FLAGS = ("-march=native", *WARNINGS)
# What Qt, windows.h, X11, C's headers, curses, Unreal, Arduino or a program itself may define.
APP_MACROS = """
    slots signals emit foreach(...) forever
    min(...) max(...) near far small interface IN OUT ERROR
    None Status Bool Success Always True False Above Below Complex index(...)
    I complex B0 border(...) columns lines
    check(...) verify(...) require(...) ensure(...)
    abs(...) round(...) bit(...) word(...) A B E F(...) N T V W X MR NR
""".split()  # noqa: SIM905


def among_macros(source):
    """The source after macros that break any code that uses them, and a check that they survive."""
    before = "".join(f"#define {macro} ]\n" for macro in APP_MACROS)
    names = [macro.removesuffix("(...)") for macro in APP_MACROS]
    after = "".join(f"#ifndef {name}\n#error {name} is lost\n#endif\n" for name in names)
    return f"{before}#line 1\n{source}{after}"


def is_public(header):
    return header.count("/") == 1


@pytest.mark.parametrize(
    "setting",
    [
        pytest.param(setting, marks=() if setting in QUICK_SETTINGS else pytest.mark.full)
        for setting in [*SETTINGS, WITH_LIBCXX]
    ],
    ids=" ".join,
)
def test_all_together(setting, tmp_path):
    source = among_macros((ROOT / "tests/headers/everything.cpp").read_text())
    check_source(source, [*setting, *FLAGS, EIGEN], tmp_path, runs=True)


@pytest.mark.parametrize(
    ("header", "setting"),
    [
        pytest.param(
            header,
            setting,
            id=" ".join([header, *setting]),
            marks=() if is_public(header) and setting == CLANG else pytest.mark.full,
        )
        for header in HEADERS
        for setting in SETTINGS
        if header not in NEED_NVCC
    ],
)
def test_alone(header, setting, tmp_path):
    line = f"#include <{header}>\n"
    source = among_macros(line) if is_public(header) else line
    check_source(source, [*setting, *FLAGS, EIGEN], tmp_path)


@needs_nvcc
def test_cuda_alone(tmp_path):
    check_source(among_macros("#include <loomtile/cuda.hpp>\n"), NVCC, tmp_path)


@pytest.mark.full
@pytest.mark.parametrize(
    ("test", "library"), [("eigen", packages.EIGEN_5), ("dlpack", packages.DLPACK_1)]
)
def test_with_a_newer_library_than_debians(test, library, tmp_path):
    if not library.provide():
        pytest.skip(f"{library.specification} cannot be installed")
    source = f'#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include "interop/{test}_test.cpp"\n'
    paths = (f"-I{ROOT / 'tests'}", f"-isystem{library.path}")
    check_source(source, [*CLANG, *FLAGS, *paths, "-DLOOMTILE_TEST_DLPACK_1"], tmp_path, runs=True)
