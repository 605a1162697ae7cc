"""Windows over three axes, beside onnxruntime."""

from harness import check_all
from idioms_test import case, floats, model_of

NODES = """
    a = Conv<pads = [2, 0, 1, 1, 1, 0], strides = [2, 1, 2], dilations = [2, 1, 1]>(x, w, bias)
    b = Conv<group = 2, auto_pad = "SAME_LOWER", strides = [3, 1, 1]>(x, halves)
    c = MaxPool<kernel_shape = [3, 2, 1], strides = [3, 2, 1], ceil_mode = 1>(x)
    d = AveragePool<kernel_shape = [3, 1, 1], pads = [1, 0, 0, 2, 0, 0], count_include_pad = 1>(x)
    e = AveragePool<kernel_shape = [2, 3, 3], pads = [1, 1, 1, 0, 1, 1], strides = [2, 2, 2]>(x)"""


def test_volumes():
    weights = {"w": floats(5, 4, 3, 2, 3), "halves": floats(6, 2, 3, 3, 3), "bias": floats(5)}

    def of(name, declared, batch):
        model = model_of(f"float[{declared}] x", "a b c d e", NODES, **weights)
        return case(f"volumes_{name}", model, floats(batch, 4, 7, 5, 9))

    check_all("volumes", [of("static", "1,4,7,5,9", 1), of("symbolic", "N,4,D,H,W", 3)])
