"""Calls pipelines that Halide has compiled ahead of time."""

import ctypes
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

# In bytes, for every buffer, as for a tensor of loomtile's.
ALIGNMENT = 64


class Buffer(ctypes.Structure):
    """A halide_buffer_t."""

    _fields_ = (
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("type", ctypes.c_uint8 * 4),
        ("dimensions", ctypes.c_int32),
        ("dim", ctypes.POINTER(ctypes.c_int32)),
        ("padding", ctypes.c_void_p),
    )


def buffer_of(array: np.ndarray) -> Buffer:
    axes = zip(reversed(array.shape), reversed(array.strides), strict=True)
    fields = [each for extent, step in axes for each in (0, extent, step // array.itemsize, 0)]
    return Buffer(
        host=array.ctypes.data,
        type=("iuf".index(array.dtype.kind), 8 * array.itemsize, 1, 0),
        dimensions=array.ndim,
        dim=(ctypes.c_int32 * len(fields))(*fields),
    )


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy, on the same small pages as the other sides' data: NumPy would ask for huge ones."""
    memory = np.frombuffer(bytearray(array.nbytes + ALIGNMENT), np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def ways(folder: Path, inputs: Sequence[np.ndarray]) -> dict[Path, Callable[[], np.ndarray]]:
    """For each library in the folder's `halide`, a function that runs it and gives its result."""
    arrays = [*map(aligned, inputs), aligned(np.zeros_like(np.load(folder / "output_0.npy")))]
    buffers = [ctypes.pointer(buffer_of(each)) for each in arrays]

    def way(library: Path) -> Callable[[], np.ndarray]:
        function = ctypes.CDLL(str(library)).pipeline
        return lambda: (function(*buffers), arrays[-1])[1]

    return {each: way(each) for each in sorted(folder.glob("halide/*.so"))}
