"""Whole networks: the tests in tests/importer, and the benchmark in bench/networks."""

import os
from typing import NoReturn

from devtools import environments, models, packages, testing
from devtools.shell import ROOT, DevError


def test(arguments: list[str], *, long: bool) -> None:
    """`arguments` go to pytest."""
    packages.require(packages.GCC, packages.XSIMD, packages.BOOST_CONTEXT)
    has_data = testing.export_test_data()
    if long and has_data:
        if not packages.PYTORCH.provide():
            raise DevError("PyTorch is the oracle for the ResNets, and cannot be installed")
        os.environ["LOOMTILE_TORCH_PYTHON"] = str(packages.PYTORCH.path)
        for name in ("resnet18.a1_in1k", "resnet50.a1_in1k"):
            os.environ["LOOMTILE_MODELS"] = str(models.timm(name).parent)
    testing.pytest("-m", "long" if long else "not long", *arguments, environment="onnx")


def become(script: str, arguments: list[str], environment: str) -> NoReturn:
    """Runs a script of bench/networks in place of this process."""
    packages.require(packages.GCC, packages.XSIMD, packages.STRIP)
    testing.export_test_data()
    python = environments.require(environment) / "python"
    os.environ["PYTHONPATH"] = str(ROOT / "tools")
    os.execv(python, (python, ROOT / "bench" / "networks" / script, *arguments))
