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


def blocks_of(text):
    """A page's fenced blocks, as matches with a `language` and a `body`."""
    return list(re.finditer(r"^```(?P<language>\S+)\n(?P<body>.*?)^```", text, re.S | re.M))


def numbered(block, page):
    """A block's code, such that a compiler's messages name the page's lines."""
    first = block.string.count("\n", 0, block.start("body")) + 1
    return f'#line {first} "{page}"\n{block["body"]}'


def code_of(page, language):
    """A page's blocks, in order, as one file."""
    blocks = blocks_of(page.read_text())
    return "".join(numbered(block, page) for block in blocks if block["language"] == language)


def check_page(tree, page, command, folder, *, runs=True, source=None):
    """Compiles a page's C++, or that `source`, beside the files that it names.

    If it has a `main`, runs it and gives what it printed.
    """
    (folder / "examples").symlink_to(tree / "examples")
    (folder / "net").mkdir()
    shutil.copyfile(tree / "tests/importer/stored/model.hpp.txt", folder / "net/model.hpp")
    source = source or code_of(tree / page, "cpp")
    runs = runs and "int main(" in source
    return check_source(source, [*command, EIGEN, OPENCV], folder, runs=runs)
