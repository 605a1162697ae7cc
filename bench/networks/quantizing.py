"""Quantises a model with onnxruntime: u8 activations, and i8 weights with a scale per channel."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from builder import Builder

FORMS = {"qdq": quantization.QuantFormat.QDQ, "qoperator": quantization.QuantFormat.QOperator}


class Samples:
    """What the quantiser calibrates on."""

    def __init__(self, like: np.ndarray) -> None:
        self.left = list(np.random.default_rng(1).standard_normal((4, *like.shape), np.float32))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return {"x": self.left.pop()} if self.left else None


def quantize(model: onnx.ModelProto, x: np.ndarray, form: str) -> onnx.ModelProto:
    logging.getLogger().setLevel(logging.ERROR)  # it advises folding what is folded already
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "model.onnx")
        quantization.quantize_static(
            model,
            file,
            Samples(x),
            quant_format=FORMS[form],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
        return onnx.load(file)


def extremes(net: Builder) -> str:
    """A convolution of the largest bytes, where a sum of two products does not fit in 16 bits."""

    def rounded(x: str, step: float) -> str:
        scale = net.constant(step), net.constant(0, "uint8")
        return net.add("DequantizeLinear", net.add("QuantizeLinear", x, *scale), *scale)

    width = net.channels["x"]
    taps = net.constant(np.full((width, width, 3, 3), 127), "int8")
    net.channels[taps] = width
    step = net.constant(1 / (127 * 9 * width))
    weights = net.add("DequantizeLinear", taps, step, net.constant(0, "int8"))
    return rounded(net.add("Conv", rounded("x", 1 / 255), weights, kernel_shape=[3, 3]), 1 / 200)
