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
