"""Compiling and running C++ from pytest, and the code in the manual."""

import re
import shutil
import subprocess

import pytest

from devtools.shell import ROOT

INCLUDE = f"-I{ROOT / 'include'}"
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror")
EIGEN = "-isystem/usr/include/eigen3"
OPENCV = "-isystem/usr/include/opencv4"
CLANG = ("clang++-16", "-std=c++20")
NVCC = ("nvcc", "-std=c++20", "-arch=sm_80", "-x", "cu")

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")


def run(*command, **options):
    """Fails the test, with the command's output, unless it ends with status 0."""
    result = subprocess.run(command, capture_output=True, errors="replace", check=False, **options)
    if result.returncode != 0:
        heading = f"{' '.join(map(str, command))} ended with status {result.returncode}"
        pytest.fail(f"{heading}\n{result.stdout[-6000:]}{result.stderr[:6000]}", pytrace=False)
    return result.stdout


def check_source(source, command, folder, *, runs=False):
    """Compiles the text with this tree's headers. If it `runs`, it does so in `folder`.

    Gives what it printed.
    """
    (folder / "source.cpp").write_text(source)
    if runs:
        ending = ["-lz", "-lbenchmark", "-ltbb", "-o", "program"]
    else:
        ending = ["-c"] if command[0] == "nvcc" else ["-fsyntax-only"]
    run(*command, INCLUDE, "source.cpp", *ending, cwd=folder)
    return run(folder / "program", cwd=folder) if runs else ""


def pages_with(language, tree):
    """The names of the manual's pages that have code in that language."""
    pages = [tree / "README.md", *sorted(tree.glob("docs/**/*.md"))]
    return [str(page.relative_to(tree)) for page in pages if code_of(page, language)]


def code_of(page, language):
    """A page's blocks, in order, as one file."""
    text = page.read_text()
    return "".join(
        f'#line {len(text[: block.start(1)].splitlines()) + 1} "{page}"\n{block[1]}'
        for block in re.finditer(
            rf"^```{re.escape(language)}\n(.*?)^```", text, re.DOTALL | re.MULTILINE
        )
    )


def check_page(tree, page, command, folder, *, runs=True):
    """Compiles a page's C++ beside the files that it names, and runs it if it has a `main`.

    It must then print each line of the page's `output` blocks.
    """
    (folder / "examples").symlink_to(tree / "examples")
    (folder / "net").mkdir()
    shutil.copyfile(tree / "tests/importer/stored/model.hpp.txt", folder / "net/model.hpp")
    source = code_of(tree / page, "cpp")
    runs = runs and "int main(" in source
    printed = check_source(source, [*command, EIGEN, OPENCV], folder, runs=runs)
    lines = [line.rstrip() for line in printed.splitlines()]
    for line in code_of(tree / page, "output").splitlines() if runs else ():
        assert line.startswith("#line") or line in lines, f"{page}: the program printed\n{printed}"
