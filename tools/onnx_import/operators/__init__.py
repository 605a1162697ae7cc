"""A translator for each supported operator, as it is from opset 22 on."""

from onnx_import.node import TRANSLATORS
from onnx_import.operators import elementwise, products, quantized, resize, shapes, windows

__all__ = ["TRANSLATORS", "elementwise", "products", "quantized", "resize", "shapes", "windows"]
