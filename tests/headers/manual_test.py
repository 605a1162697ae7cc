"""The manual's code compiles, runs where it has a `main`, and prints what the manual shows."""

import functools
import platform
import re
import subprocess
import textwrap

import pytest
from support import printouts
from support.programs import (
    CLANG,
    INCLUDE,
    NVCC,
    check_page,
    check_source,
    code_of,
    needs_nvcc,
    pages_with,
    run,
)

import compile_errors
from devtools.shell import ROOT

UMBRELLA = "loomtile/loomtile.hpp"
# Plans and errors depend on the instruction set, so the manual shows those of one.
PRINTED_MARCH = "x86-64-v3"
IS_X86 = platform.machine() == "x86_64"


@pytest.fixture(scope="module")
def compiler_for(tmp_path_factory):
    """Gives the command for a source and an `-march`, with the umbrella header precompiled."""

    @functools.cache
    def precompiled(*command):
        header = tmp_path_factory.mktemp("precompiled") / "loomtile.pch"
        options = [INCLUDE, "-fpch-instantiate-templates", "-xc++-header"]
        run(*command, *options, ROOT / "include" / UMBRELLA, "-o", header)
        return [*command, "-include-pch", header]

    def command_for(source, march):
        command = [*CLANG, f"-march={march}"]
        return precompiled(*command) if f"#include <{UMBRELLA}>" in source else command

    return command_for


@pytest.mark.parametrize("page", pages_with("cpp", ROOT))
def test_cpp(page, compiler_for, tmp_path):
    source, shown = printouts.program_of(ROOT / page, "cpp")
    compares = shown and IS_X86
    command = compiler_for(source, PRINTED_MARCH if compares else "native")
    printed = check_page(ROOT, page, command, tmp_path, source=source)
    if compares:
        printouts.check(ROOT / page, shown, printed.split(printouts.SEPARATOR))


@needs_nvcc
@pytest.mark.parametrize("page", pages_with("cuda", ROOT))
def test_cuda(page, tmp_path):
    """A program runs only if the page shows its output, and must then need no GPU."""
    source, shown = printouts.program_of(ROOT / page, "cuda")
    printed = check_source(source, NVCC, tmp_path, runs=bool(shown))
    if shown:
        printouts.check(ROOT / page, shown, printed.split(printouts.SEPARATOR))


@pytest.mark.skipif(not IS_X86, reason="the errors are for AVX2")
@pytest.mark.parametrize("page", pages_with("error", ROOT))
def test_errors(page, compiler_for):
    shown, reasons = [], []
    for source, place in printouts.mistakes_of(ROOT / page):
        command = [*compiler_for(source, PRINTED_MARCH), INCLUDE, "-fsyntax-only", "-xc++", "-"]
        result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        output = compile_errors.unquote(result.stderr)
        reason = re.search(r'compile_error<[\w:]*text<\w+>\{+"(.*?)"\}', output)
        assert reason, f"{page}: the mistake gave no reason\n{output}"
        shown.append(place)
        reasons.append(textwrap.fill(reason[1], 110))
    printouts.check(ROOT / page, shown, reasons)


def test_listed_errors_are_those_that_compilers_give():
    """tests/compile_errors holds each compiler to its `// expect:` lines."""
    expected = "\n".join(
        line
        for path in ROOT.glob("tests/compile_errors/*.cpp")
        for case in compile_errors.read_cases(path)
        for line in case.expected
    )
    tables = re.findall(
        r"^\| message .*?\n\n", (ROOT / "docs/compile-errors.md").read_text(), re.S | re.M
    )
    cells = [row.split(" | ")[0][2:] for table in tables for row in table.splitlines()[2:-1]]
    phrases = [each.strip() for cell in cells for each in re.split("[;…]", cell.replace("`", ""))]
    assert phrases
    assert [phrase for phrase in phrases if phrase not in expected] == []


def test_the_atom_that_the_manual_shows_is_the_real_one():
    """An excerpt cannot compile by itself, so its block is marked `c++` and compared instead."""
    shown = code_of(ROOT / "docs/extending.md", "c++").splitlines()
    lines = [line.partition("//")[0].strip() for line in shown if not line.startswith("#line")]
    source = (ROOT / "include/loomtile/cpu/atoms/arm_dot.hpp").read_text()
    assert any("multiply_add" in line for line in lines)
    assert [line for line in lines if line not in source] == []
