"""What is known of a tensor while importing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray

from loomtile_onnx.extents import Extent, Shape, is_symbolic, product

Array: TypeAlias = NDArray[Any]
# The most elements that a constant made during the import may have.
MOST_ELEMENTS = 1 << 28


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    dtype: np.dtype[Any]
    shape: Shape
    # At most one of these three is set, but that an `Opaque` extent may come with code.
    data: Array | None = None
    extents: Array | None = None  # objects: numbers worked out from shapes, some of them symbolic
    code: str | None = None
    inputs: frozenset[str] = frozenset()  # the graph's inputs on whose values it depends

    @staticmethod
    def constant(name: str, data: Array) -> Value:
        return Value(name, data.dtype, data.shape, data=data)

    @staticmethod
    def of_extents(name: str, dtype: Any, extents: Any) -> Value:
        listed = np.array(extents, object)
        if any(map(is_symbolic, listed.flat)):
            return Value(name, np.dtype(dtype), listed.shape, extents=listed)
        return Value.constant(name, listed.astype(dtype))

    @staticmethod
    def typed(
        name: str, declared: onnx.TypeProto | None, symbol: Callable[[str], Extent]
    ) -> Value | None:
        """None unless it is a tensor of known type and rank. `symbol` takes an axis's name."""
        if (
            not declared
            or not declared.tensor_type.elem_type
            or not declared.tensor_type.HasField("shape")
        ):
            return None
        shape = tuple(
            each.dim_value
            if each.HasField("dim_value") and each.dim_value >= 0
            else symbol("" if each.dim_param == "?" else str(each.dim_param))
            for each in declared.tensor_type.shape.dim
        )
        return Value(name, dtype_of(declared.tensor_type.elem_type), shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int | None:
        count = product(self.shape)
        return count if isinstance(count, int) else None

    def extent_texts(self) -> list[str]:
        return [str(each) if isinstance(each, int) else "dyn" for each in self.shape]

    def is_zero(self) -> bool:
        return self.data is not None and not self.data.any()


def dtype_of(element: int) -> np.dtype[Any]:
    """The NumPy type for an ONNX element type, or `void` if the onnx package does not know it.

    Halves are computed as float32.
    """
    if element == onnx.TensorProto.FLOAT16:
        return np.dtype(np.float32)
    is_known = element and element in onnx.TensorProto.DataType.values()
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(element) if is_known else np.void)
