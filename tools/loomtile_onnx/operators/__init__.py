"""A translator for each supported operator of the current opset, or a lowering into those."""

from loomtile_onnx.node import LOWERINGS, TRANSLATORS
from loomtile_onnx.operators import (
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
