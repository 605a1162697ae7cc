"""A model as the release imported it, with --embed, gives onnxruntime's outputs.

Users keep what the importer wrote, so the folder `model` must never be written anew.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support.programs import CLANG, INCLUDE, WARNINGS, run

STORED = Path(__file__).with_name("model")


@pytest.mark.parametrize(
    "compiler",
    [CLANG, pytest.param(("g++", "-std=c++20", "-O2"), marks=pytest.mark.full)],
    ids=" ".join,
)
def test_runs_with_either_form_of_its_weights(compiler, tmp_path):
    for file in STORED.glob("*.txt"):
        shutil.copyfile(file, tmp_path / file.stem)
    run(*compiler, "-march=native", *WARNINGS, INCLUDE, "main.cpp", "-o", "main", cwd=tmp_path)
    for weights, out in (("-", "embedded"), (STORED / "model.safetensors", "from_file")):
        run("./main", weights, out, STORED / "input_0.npy", cwd=tmp_path)
        for name in ("output_0.npy", "output_1.npy"):
            found, expected = np.load(tmp_path / out / name), np.load(STORED / name)
            np.testing.assert_allclose(found, expected, 1e-4, 1e-4, strict=True)
