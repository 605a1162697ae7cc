"""The norms beside onnxruntime, on ordinary rows, rows with no variance, and a large mean."""

import numpy as np
from harness import check_all
from idioms_test import case, floats, model_of

NODES = """
    a, mean, inverse = LayerNormalization(x, last_scale, last_bias)
    b = LayerNormalization<axis = 2, epsilon = 0.01>(x, last_scale)
    c = RMSNormalization(x, last_scale)
    d = InstanceNormalization(x, scale, bias)
    e = GroupNormalization<num_groups = 2>(x, scale, bias)"""


def test_norms():
    vectors = {"last_scale": floats(16), "last_bias": floats(16)}
    vectors |= {"scale": floats(4), "bias": floats(4)}
    model = model_of("float[N,4,H,16] x", "a mean inverse b c d e", NODES, opset=23, **vectors)
    x = floats(3, 4, 2, 16)
    x[1] = 3
    # onnxruntime's group norm takes the square of the mean off the mean of the squares.
    steady = model_of("float[N,4,H,16] x", "a b c d", NODES, opset=23, **vectors)
    large = np.round(floats(1, 4, 2, 16) * 8) / 8 + np.float32(1e4)
    check_all("norms", [case("norms", model, x), case("large", steady, large, absolute=5e-3)])
