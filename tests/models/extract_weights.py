"""Writes the initializers of a model in the test data to a safetensors file, under their names."""

import os
import sys
from pathlib import Path

import onnx
from safetensors.numpy import save_file

SKIPPED = 77

if "LOOMTILE_TEST_DATA" not in os.environ:
    sys.exit(SKIPPED)
name, destination = sys.argv[1:]
model = onnx.load(Path(os.environ["LOOMTILE_TEST_DATA"]) / "models" / name / "model.onnx")
save_file(
    {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}, destination
)
