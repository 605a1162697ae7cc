"""Quantises a model with onnxruntime: u8 activations, and i8 weights with a scale per channel."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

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
