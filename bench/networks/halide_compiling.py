"""Compiles a Halide pipeline for one thread, and for one shape."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import halide as hl

TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)


def fix_shapes(image: Any, shape: Sequence[int], result: Any, result_shape: Sequence[int]) -> None:
    """Tells the compiler every extent and stride, as loomtile's is told."""
    for buffer, extents in ((image, shape), (result.output_buffer(), result_shape)):
        stride = 1
        for axis, extent in enumerate(reversed(extents)):
            buffer.dim(axis).set_bounds(0, extent).set_stride(stride).set_estimate(0, extent)
            stride *= extent
    for axis, extent in zip(result.args(), reversed(result_shape), strict=True):
        result.bound(axis, 0, extent).set_estimate(axis, 0, extent)


def to_callable(image: Any, result: Any, autoscheduler: str | None) -> Any:
    """A function of the buffers of an input and an output, for one thread."""
    pipeline = hl.Pipeline(result)
    if autoscheduler:
        plugin = next(Path(hl.__file__).parent.rglob(f"*autoschedule_{autoscheduler.lower()}*"))
        hl.load_plugin(str(plugin))
        settings = hl.AutoschedulerParams(autoscheduler, {"parallelism": "1"})
        pipeline.apply_autoscheduler(TARGET, settings)
    return pipeline.compile_to_callable([image], TARGET)
