"""A translator for each supported operator of the current opset, or a lowering into those."""

from onnx_import.node import LOWERINGS, TRANSLATORS
from onnx_import.operators import (
    einsum,
    elementwise,
    microsoft,
    norms,
    products,
    quantized,
    resize,
    shapes,
    windows,
)

__all__ = [
    "LOWERINGS",
    "TRANSLATORS",
    "einsum",
    "elementwise",
    "microsoft",
    "norms",
    "products",
    "quantized",
    "resize",
    "shapes",
    "windows",
]
