"""Builds Eigen's side of a recurrent layer, beside the layer's model."""

from pathlib import Path

import numpy as np
import onnx

import preparing
from devtools.packages import EIGEN_5
from devtools.shell import DevError
from preparing import HERE
from recurrences import STEPS


def build(folder: Path) -> None:
    if not EIGEN_5.provide():
        raise DevError("Eigen 5 cannot be installed. Name the other --sides to run without it")
    graph = onnx.load(folder / "model.onnx").graph
    w, r, b = map(onnx.numpy_helper.to_array, graph.initializer)
    for name, weights in {"w": w, "r": r, "b": b}.items():
        np.save(folder / f"{name}.npy", weights)
    cell = graph.node[0].op_type.lower()
    macros = {"CELL": cell, "STEPS": STEPS, "INPUTS": w.shape[-1], "UNITS": r.shape[-1]}
    flags = ["-O3", "-DNDEBUG", f"-isystem{EIGEN_5.path}"]
    flags += [f"-D{name}={value}" for name, value in macros.items()]
    sources = [HERE / "eigen_cells.cpp", HERE / "serving.hpp"]
    setting = f"{preparing.describe([])} {flags}"
    with preparing.unless_made(folder / "eigen.done", sources, setting) as is_needed:
        if is_needed:
            preparing.build_program(sources[0], folder / "eigen", *flags)
