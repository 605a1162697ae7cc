"""A translator for each supported operator of the current opset, or a lowering into those."""

from onnx_import.node import LOWERINGS, TRANSLATORS
from onnx_import.operators import (
    attention,
    einsum,
    elementwise,
    formulas,
    fused,
    lookups,
    microsoft,
    norms,
    picking,
    products,
    quantized,
    recurrent,
    resize,
    shapes,
    spreading,
    statistics,
    windows,
)

__all__ = [
    "LOWERINGS",
    "TRANSLATORS",
    "attention",
    "einsum",
    "elementwise",
    "formulas",
    "fused",
    "lookups",
    "microsoft",
    "norms",
    "picking",
    "products",
    "quantized",
    "recurrent",
    "resize",
    "shapes",
    "spreading",
    "statistics",
    "windows",
]
