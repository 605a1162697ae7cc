"""A translator for each supported operator of the current opset, or a lowering into those."""

from onnx_import.node import LOWERINGS, TRANSLATORS
from onnx_import.operators import (
    einsum,
    elementwise,
    lookups,
    microsoft,
    norms,
    products,
    quantized,
    resize,
    shapes,
    spreading,
    windows,
)

__all__ = [
    "LOWERINGS",
    "TRANSLATORS",
    "einsum",
    "elementwise",
    "lookups",
    "microsoft",
    "norms",
    "products",
    "quantized",
    "resize",
    "shapes",
    "spreading",
    "windows",
]
