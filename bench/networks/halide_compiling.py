"""Compiles a Halide pipeline for one thread, and for one shape."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import halide as hl

from halide_libraries import ALIGNMENT

TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)


def fix_buffer(buffer: Any, shape: Sequence[int]) -> None:
    """Tells the compiler every extent and stride, as loomtile's is told."""
    stride = 1
    for axis, extent in enumerate(reversed(shape)):
        buffer.dim(axis).set_bounds(0, extent).set_stride(stride).set_estimate(0, extent)
        stride *= extent


def fix_result(result: Any, shape: Sequence[int]) -> None:
    fix_buffer(result.output_buffer(), shape)
    for axis, extent in zip(result.args(), reversed(shape), strict=True):
        result.bound(axis, 0, extent).set_estimate(axis, 0, extent)


def fix_shapes(image: Any, shape: Sequence[int], result: Any, result_shape: Sequence[int]) -> None:
    fix_buffer(image, shape)
    fix_result(result, result_shape)


def scheduled(result: Any, autoscheduler: str | None) -> Any:
    pipeline = hl.Pipeline(result)
    if autoscheduler:
        plugin = next(Path(hl.__file__).parent.rglob(f"*autoschedule_{autoscheduler.lower()}*"))
        hl.load_plugin(str(plugin))
        settings = hl.AutoschedulerParams(autoscheduler, {"parallelism": "1"})
        pipeline.apply_autoscheduler(TARGET, settings)
    return pipeline


def to_callable(image: Any, result: Any, autoscheduler: str | None) -> Any:
    """A function of the buffers of an input and an output, for one thread."""
    return scheduled(result, autoscheduler).compile_to_callable([image], TARGET)


def to_library(inputs: Sequence[Any], result: Any, autoscheduler: str, library: Path) -> None:
    """A shared library for halide_libraries.py, whose buffers are aligned."""
    for buffer in (*inputs, result.output_buffer()):
        buffer.set_host_alignment(ALIGNMENT)
    code = library.with_suffix(".o")
    scheduled(result, autoscheduler).compile_to_object(str(code), inputs, "pipeline", TARGET)
    subprocess.run(["g++", "-shared", code, "-o", library], check=True)
    code.unlink()
