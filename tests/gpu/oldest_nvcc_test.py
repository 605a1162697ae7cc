"""The oldest nvcc that is supported builds the examples. `tools/dev gpu --build-only` runs this."""

import os

import pytest

from devtools.packages import NVCC_12
from devtools.shell import ROOT, output_of

pytestmark = pytest.mark.skipif("LOOMTILE_GPU_BUILD" not in os.environ, reason="it takes minutes")


@pytest.mark.parametrize("name", sorted(each.parent.name for each in ROOT.glob("examples/*/*.cu")))
def test_example(name, tmp_path):
    if not NVCC_12.provide():
        pytest.skip("nvcc 12.6 cannot be installed")
    assert "release 12.6" in output_of([NVCC_12.path, "--version"])
    source, program = ROOT / "examples" / name / "main.cu", tmp_path / name
    flags = ["-std=c++20", "-O1", "-arch=sm_80", "-Werror=all-warnings", f"-I{ROOT / 'include'}"]
    output_of([NVCC_12.path, *flags, source, "-o", program])
    assert program.exists()
