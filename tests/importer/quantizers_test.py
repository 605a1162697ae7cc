"""What onnxruntime's quantisers make of small networks gives what onnxruntime gives."""

import itertools

import numpy as np
import onnx
import pytest
from harness import BUILD, check_all, parsed, save_case
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from random_networks import outputs_of

SHAPE = (2, 4, 6, 8)
WEIGHTS = {
    "w": (6, 4, 3, 3),
    "b": (6,),
    "d": (6, 1, 3, 3),
    "t": (4, 3, 2, 2),
    "m": (8, 5),
    "g": (5, 192),
    "c": (5,),
}
# The last bit of a float would decide a tie, so averages are of an odd count.
NETWORKS = {
    "layers": (
        "float[?,?,?,?] a, float[?,?] e, float[?,?,?,?] f, float[?,?,?,?] h",
        """p = Conv<pads = [1, 1, 1, 1]>(x, w, b)  r = Relu(p)  a = Conv<group = 6>(r, d)
        flat = Flatten(x)  e = Gemm<transB = 1>(flat, g, c)
        f = MatMul(x, m)
        h = ConvTranspose<strides = [2, 2]>(x, t)""",
    ),
    "between": (
        "float[?,?,?,?] a, float[?,?,?,?] e, float[?,?,?,?] f, float[?,?,?,?] h, float[?,?,?,?] k",
        """s = Sigmoid(x)  l = LeakyRelu<alpha = 0.3>(x)  a = Concat<axis = 1>(s, x, l)
        e = Softmax<axis = 1>(x)
        mean = GlobalAveragePool(x)  scaled = Mul(x, mean)  f = Add(scaled, s)
        h = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1>(x)
        k = Where(mask, s, l)""",
    ),
    "moves": (
        "float[?,?,?,?] a, float[?,?,?,?] e, float[?,?,?,?] f, float[?,?,?,?] h",
        """s = Sigmoid(x)  a = Resize<mode = "linear">(s, , factors)  e = Resize(s, , factors)
        padded = Pad(s, cells)  f = MaxPool<kernel_shape = [2, 2]>(padded)
        left, right = Split<axis = 1>(s)  turned = Transpose<perm = [0, 1, 3, 2]>(right)
        h = Gather<axis = 2>(turned, picks)""",
    ),
}
CONSTANTS = """int64[8] cells = {0, 0, 1, 0, 0, 0, 2, 1},
    int64[2] picks = {3, 0}, bool[4,1,1] mask = {1, 0, 0, 1}"""


class Samples(quantization.CalibrationDataReader):
    def __init__(self, x):
        self.feeds = iter([{"x": x}])

    def get_next(self):
        return next(self.feeds, None)


def quantized(name, form, signed, folder):
    random = np.random.default_rng(0)
    outputs, nodes = NETWORKS[name]
    model = parsed(f"(float[N,4,6,8] x) => ({outputs}) <{CONSTANTS}> {{ {nodes} }}", 13)
    del model.opset_import[1:]
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.float32(random.normal(size=shape) / 4), key)
        for key, shape in WEIGHTS.items()
    )
    # Halves are exact where bytes are resized, and thirds give no ties where floats are rounded.
    factors = np.float32([1, 1, 3, 3] if form == "QDQ" else [1, 1, 2, 2])
    model.graph.initializer.append(onnx.numpy_helper.from_array(factors, "factors"))
    x = np.float32(random.normal(size=SHAPE))
    source, result = folder / "float.onnx", folder / "quantized.onnx"
    onnx.save(model, source)
    kind = QuantType.QInt8 if signed else QuantType.QUInt8
    if form == "dynamic":
        # With all 8 bits of signed weights, onnxruntime's own sums saturate on AVX2.
        quantization.quantize_dynamic(source, result, weight_type=kind, reduce_range=signed)
    else:
        quantization.quantize_static(
            source,
            result,
            Samples(x),
            QuantFormat[form],
            per_channel=signed,
            activation_type=kind,
            weight_type=kind,
            extra_options={"ForceQuantizeNoInputCheck": True},
        )
    model = onnx.load(result)
    return save_case(
        BUILD / "quantized_cases" / f"{name}_{form}_{signed}",
        model,
        [x],
        outputs_of(model, {"x": x}),
    )


@pytest.mark.long
def test_all_forms(tmp_path):
    static = itertools.product(NETWORKS, ["QOperator", "QDQ"], [False, True])
    dynamic = itertools.product(["layers"], ["dynamic"], [False, True])
    check_all("quantized", [quantized(*each, tmp_path) for each in (*static, *dynamic)], together=7)
