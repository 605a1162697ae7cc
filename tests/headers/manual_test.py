"""The manual's code compiles, and runs where it has a `main`."""

import pytest
from support.programs import CLANG, NVCC, check_page, check_source, code_of, needs_nvcc, pages_with

from devtools.shell import ROOT


@pytest.mark.parametrize("page", pages_with("cpp", ROOT))
def test_cpp(page, tmp_path):
    check_page(ROOT, page, [*CLANG, "-march=native"], tmp_path)


@needs_nvcc
@pytest.mark.parametrize("page", pages_with("cuda", ROOT))
def test_cuda(page, tmp_path):
    check_source(code_of(ROOT / page, "cuda"), NVCC, tmp_path)


def test_the_atom_that_the_manual_shows_is_the_real_one():
    """An excerpt cannot compile by itself, so its block is marked `c++` and compared instead."""
    shown = code_of(ROOT / "docs/extending.md", "c++").splitlines()
    lines = [line.partition("//")[0].strip() for line in shown if not line.startswith("#line")]
    source = (ROOT / "include/loomtile/cpu/atoms/arm_dot.hpp").read_text()
    assert any("multiply_add" in line for line in lines)
    assert [line for line in lines if line not in source] == []
