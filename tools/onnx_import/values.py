"""What is known of a tensor while importing."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray

if TYPE_CHECKING:
    from onnx_import.node import Node

Array: TypeAlias = NDArray[Any]
# A string is an extent that only a run knows. Equal strings are equal extents.
Extent = int | str
Shape = tuple[Extent, ...]

_unknown_extents = itertools.count()


def unknown_extent() -> str:
    return f"?{next(_unknown_extents)}"


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    dtype: np.dtype[Any]
    shape: Shape
    # At most one of these three is set.
    data: Array | None = None
    extents: Array | None = None  # objects: integers worked out from shapes, some of them strings
    code: str | None = None
    origin: Node | None = None
    inputs: frozenset[str] = frozenset()  # of the graph, on whose values it depends

    @staticmethod
    def constant(name: str, data: Array) -> Value:
        return Value(name, data.dtype, data.shape, data=data)

    @staticmethod
    def typed(name: str, declared: onnx.TypeProto | None) -> Value | None:
        """None unless it is a tensor of known type and rank."""
        if (
            not declared
            or not declared.tensor_type.elem_type
            or not declared.tensor_type.HasField("shape")
        ):
            return None
        shape = tuple(
            each.dim_value
            if each.HasField("dim_value") and each.dim_value >= 0
            else unknown_extent()
            if each.dim_param in ("", "?")
            else str(each.dim_param)
            for each in declared.tensor_type.shape.dim
        )
        return Value(
            name, onnx.helper.tensor_dtype_to_np_dtype(declared.tensor_type.elem_type), shape
        )

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int | None:
        static = [extent for extent in self.shape if isinstance(extent, int)]
        return math.prod(static) if len(static) == self.rank else None

    def is_zero(self) -> bool:
        return self.data is not None and not self.data.any()

    def type_proto(self) -> onnx.TypeProto:
        return onnx.helper.make_tensor_type_proto(
            onnx.helper.np_dtype_to_tensor_dtype(self.dtype), self.shape
        )
