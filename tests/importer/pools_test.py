"""What onnxruntime divides by, where an average's window overhangs its padding."""

import numpy as np
from harness import BUILD, check_all, parsed, save_case
from random_networks import outputs_of

BYTES = "com.microsoft.QLinearAveragePool<count_include_pad = 1, ceil_mode = 1"
FLOATS = "AveragePool<count_include_pad = 1"
# Windows of an odd size give no ties to round.
GRAPHS = {
    "bytes": f"""(uint8[2,6,H,8] x) => (uint8[?,?,?,?] a, uint8[?,?,?,?] b)
        <float s = {{0.5}}, uint8 z = {{100}}> {{
        a = {BYTES}, kernel_shape = [3, 3], strides = [4, 2], pads = [1, 1, 1, 1]>(x, s, z, s, z)
        b = {BYTES}, kernel_shape = [3, 1], strides = [2, 4], channels_last = 1>(x, s, z, s, z)
        }}""",
    "floats": f"""(float[2,6,7,8] x) => (float[?,?,?,?] a, float[?,?,?,?] b) {{
        a = {FLOATS}, kernel_shape = [8, 3], strides = [2, 2]>(x)
        b = {FLOATS}, kernel_shape = [10, 9], strides = [3, 3], pads = [1, 0, 1, 0]>(x) }}""",
}


def case(name, dtype):
    model = parsed(GRAPHS[name], 13)
    x = np.random.default_rng(0).integers(256, size=(2, 6, 7, 8)).astype(dtype)
    return save_case(BUILD / "pool_cases" / name, model, [x], outputs_of(model, {"x": x}))


def test_an_overhang_is_counted():
    check_all("pools", [case("bytes", np.uint8), case("floats", np.float32)])
