"""Exporters' idioms and the specification's corners, kind by kind, beside onnxruntime.

CI imports all of them, and builds a few.
"""

import itertools

import numpy as np
import onnx
import pytest
import safetensors.numpy
from harness import BUILD, check_all, parsed, save_case
from random_networks import outputs_of

RANDOM = np.random.default_rng(0)
KINDS = {}
COORDINATES = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
)
ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
INDICES = ", ".join(f"int64[1] k{k} = {{{k}}}" for k in range(5)) + ", int64[1] last = {-1}"


def kind(function):
    KINDS[function.__name__] = function
    return function


def floats(*shape):
    return np.float32(RANDOM.normal(size=shape))


def bytes_(dtype, *shape):
    return RANDOM.integers(0, 256, shape).astype(dtype)


def model_of(inputs, outputs, nodes, constants="", *, opset=22, functions="", **arrays):
    """The outputs are only names. `arrays` are further constants."""
    declared = ", ".join(f"float {name}" for name in outputs.split())
    constants = ", ".join(filter(None, [INDICES, constants]))
    model = parsed(f"({inputs}) => ({declared}) <{constants}> {{ {nodes} }}", opset, functions)
    for each in model.graph.output:
        each.ClearField("type")
    model.graph.initializer.extend(
        itertools.starmap(
            lambda name, data: onnx.numpy_helper.from_array(data, name), arrays.items()
        )
    )
    return model


def case(name, model, *inputs, expected=None, **settings):
    feeds = {each.name: data for each, data in zip(model.graph.input, inputs, strict=True)}
    outputs = [] if "throws" in settings else expected or outputs_of(model, feeds)
    return save_case(BUILD / "idiom_cases" / name, model, inputs, outputs, **settings)


@kind
def nearest_resizing():
    """Each mode, on axes whose extents and factors put many coordinates within a rounding of a tie."""
    x = np.arange(15 * 20 * 14, dtype=np.float32).reshape(15, 20, 14)
    long = np.arange(49 * 26 * 6, dtype=np.float32).reshape(49, 26, 6)
    for mode in COORDINATES:
        nodes = [
            f'{name}{k} = Resize<coordinate_transformation_mode = "{mode}", nearest_mode = "{rounding}">({operands})'
            for k, rounding in enumerate(ROUNDINGS)
            for name, operands in (
                ("a", "x, , factors"),
                ("b", "x, , others"),
                ("c", "long, , , sizes"),
            )
        ]
        outputs = " ".join(node.split()[0] for node in nodes)
        arrays = {
            "factors": np.float32([1 / 3, 0.6, 7 / 3]),
            "others": np.float32([1.05, 0.2, 1.1]),
            "sizes": np.int64([21, 22, 6]),
        }
        model = model_of("float[A,B,C] x, float[D,E,F] long", outputs, " ".join(nodes), **arrays)
        yield case(mode, model, x, long, relative=0, absolute=0)


@kind
def other_resizing():
    x = floats(1, 2, 9, 7)
    nodes = """a = Resize<mode = "linear", antialias = 1, coordinate_transformation_mode = "asymmetric">(x, , s)
        b = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, , s)
        c = Resize<coordinate_transformation_mode = "tf_crop_and_resize", extrapolation_value = 3.0>(x, roi, , sizes)
        d = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(w, , thirds)
        e = Resize<mode = "linear", coordinate_transformation_mode = "tf_half_pixel_for_nn">(x, , s)
        f = Resize<mode = "linear", antialias = 1>(x, , slight)"""
    constants = "float[4] s = {1, 1, 0.4, 1.7}, float[4] slight = {1, 1, 1.1, 1.1}, float[8] roi = {0, 0, 0.11, -0.23, 1, 1, 0.87, 1.31}, int64[4] sizes = {1, 2, 4, 6}"
    yield case(
        "resizes",
        model_of(
            "float[1,2,9,7] x",
            "a b c d e f",
            nodes,
            constants,
            w=floats(15),
            thirds=np.float32([1 / 3]),
        ),
        x,
    )
    model = model_of(
        "uint8[1,2,4,5] x, int8[1,2,4,5] y",
        "a b",
        'a = Resize<mode = "linear">(x, , s)  b = Resize<mode = "linear">(y, , s)',
        "float[4] s = {1, 1, 2, 4}",
    )
    yield case("resized_bytes", model, bytes_(np.uint8, 1, 2, 4, 5), bytes_(np.int8, 1, 2, 4, 5))
    thin = 'a = Resize<axes = [2, 3], keep_aspect_ratio_policy = "not_larger">(x, , , sizes)'
    yield case(
        "resized_to_nothing",
        model_of("float[1,1,12,3] x", "a", thin, "int64[2] sizes = {1, 12}"),
        floats(1, 1, 12, 3),
    )


@kind
def old_opsets():
    x, image = floats(2, 3, 5, 6), "float[N,3,H,W] x"
    nodes = 'a = Resize(x, s)  b = Resize<mode = "linear">(x, s)  c = Resize(w, s)  d = Resize(x, slight)  e = Resize(w, slight)'
    factors = "float[4] s = {1, 1, 0.6, 1.5}, float[4] slight = {1, 1, 0.6, 1.1}"
    yield case("resize_10", model_of(image, "a b c d e", nodes, factors, opset=10, w=x), x)
    nodes = """a = Upsample<scales = [1.0, 1.0, 1.5, 2.0]>(x)  t = Pad<pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 1.5>(x)  u = Clip<min = -0.5>(t)
        v, b = Split<axis = 1, split = [1, 2]>(u)  m = ReduceMean<axes = [1]>(x)  n = Squeeze<axes = [1]>(m)  c = Dropout<ratio = 0.2>(n)
        d = LogSoftmax<axis = 2>(x)  e = Softmax(w)  f = ReduceMin<axes = [0, 2], keepdims = 0>(w)  g = Slice<starts = [-9], ends = [2], axes = [3]>(w)"""
    yield case("opset_7", model_of(image, "a b c d e f g", nodes, opset=7, w=x), x)


@kind
def symbols():
    """Axes of one name differ."""
    pair = "float[N,4,H,W] x, float[N,4,H,W] y"
    nodes = """s = Shape(x)  t = Shape(y)  own = Slice(s, k0, k2)  size = Slice(t, k2, k4)  sizes = Concat<axis = 0>(own, size)
        a = Resize(x, , , sizes)
        h = Gather(t, k2)  rows = Concat<axis = 0>(last, h)  b = Reshape(x, rows)
        w = Gather(s, k3)  wider = Mul(w, k3)  odd = Sub(wider, k1)  stretched = Concat<axis = 0>(own, h, odd)  c = Resize<mode = "linear">(x, , , stretched)"""
    x, y = floats(2, 4, 3, 5), floats(1, 4, 6, 2)
    yield case("two_sizes", model_of(pair, "a b c", nodes), x, y)
    yield case(
        "two_shapes",
        model_of(pair, "a b c", nodes),
        x,
        y,
        flags=["--shape=x=2,4,3,5", "--shape=y=1,4,6,2"],
    )
    yield case("unequal_sum", model_of(pair, "a", "a = Add(x, y)"), x, y, throws="add")
    yield case(
        "wrong_count",
        model_of(pair, "a", "t = Shape(y)  a = Reshape(x, t)"),
        x,
        y,
        throws="reshape_to",
    )

    # Only the names say how many channels the convolution gets.
    nodes = "t = Shape(y)  n = Slice(t, k0, k1)  size = Slice(t, k2, k4)  to = Concat<axis = 0>(n, last, size)  r = Reshape(x, to)  a = Conv(r, w)"
    model = model_of(pair, "a", nodes, w=floats(2, 4, 1, 1))
    yield case("hint_holds", model, x, x)
    yield case("hint_fails", model, x, floats(1, 4, 3, 5), throws="reshape_to")
    nodes = 't = Shape(y)  n = Slice(t, k0, k2)  sizes = Concat<axis = 0>(n, k2, k2)  a = Resize<mode = "linear", antialias = 1>(x, , , sizes)'
    model = model_of("float[N,4,3,5] x, float[N,4,H,W] y", "a", nodes)
    yield case("batch_holds", model, x, x)
    yield case("batch_fails", model, x, y, throws="reshape_to")


@kind
def checked_extents():
    """As in `gate.view(x.size(0), -1) * x`, and a Split of a symbolic axis."""
    nodes = """s = Shape(x)  n = Slice(s, k0, k1)  to = Concat<axis = 0>(n, last)  g = Reshape(gate, to)  a = Mul(g, x)
        r = Reshape(rows, to)  b = Gemm(r, w)"""
    model = model_of(
        "float[N,8] x, float[N,1,1] gate, float[N,2,3] rows", "a b", nodes, w=floats(6, 2)
    )
    yield case("gate", model, floats(2, 8), floats(2, 1, 1), floats(2, 2, 3))
    yield case(
        "wide_gate", model, floats(2, 8), floats(16, 1, 1), floats(2, 2, 3), throws="reshape_to"
    )
    nodes = "s = Shape(x)  to = Concat<axis = 0>(s, last)  g = Reshape(y, to)  a = Add(g, g)"
    model = model_of("float[N] x, float[N] y", "a", nodes)
    yield case("nothing_broadcasts", model, floats(2), floats(6))
    model = model_of("float[N,L] x", "a b", "a, b = Split<axis = -1>(x, s)", "int64[2] s = {1, 2}")
    yield case("parts_fit", model, floats(2, 3))
    yield case("parts_fall_short", model, floats(2, 4), throws="reshape")


@kind
def reshapes():
    extents = "s = Shape(x)  n = Gather(s, k0)  h = Gather(s, k2)  w = Gather(s, k3)"
    nodes = f"""{extents}  h2 = Div(h, k2)  w2 = Div(w, k2)
        apart = Concat<axis = 0>(n, last, h2, k2, w2, k2)  blocks = Reshape(x, apart)  moved = Transpose<perm = [0, 1, 3, 5, 2, 4]>(blocks)
        whole = Concat<axis = 0>(n, last, h2, w2)  deep = Reshape(moved, whole)  a = Conv(deep, filters)
        area = Mul(h, w)  listed = Concat<axis = 0>(n, k3, area)  tokens = Reshape(x, listed)  turned = Transpose<perm = [0, 2, 1]>(tokens)
        mixed = MatMul(turned, matrix)  image = Concat<axis = 0>(n, h, w, last)  b = Reshape(mixed, image)
        size = Slice(s, k2, k4)  count = ReduceProd(size)  batch = Mul(n, k3)  rows = Concat<axis = 0>(batch, count)  c = Reshape(x, rows)
        swapped = Concat<axis = 0>(w, k0, n, h)  d = Reshape(x, swapped)"""
    yield case(
        "reshapes",
        model_of(
            "float[N,3,H,W] x", "a b c d", nodes, filters=floats(2, 12, 1, 1), matrix=floats(3, 5)
        ),
        floats(2, 3, 4, 6),
    )


@kind
def functions():
    def function(signature, body, opset=18):
        return f'<domain: "my", opset_import: ["": {opset}, "my": 1]> {signature} {{ {body} }}\n'

    bodies = [
        function("Leaky<slope: float = 0.3>(a) => (b)", "b = LeakyRelu<alpha: float = @slope>(a)"),
        function("Bare<slope>(a) => (b)", "b = LeakyRelu<alpha: float = @slope>(a)"),
        function(
            "Outer<by: float = 0.6, none>(a) => (b)",
            "t = my.Leaky<slope: float = @by>(a)  b = my.Leaky<slope: float = @none>(t)",
        ),
        function("Old(a) => (b)", "t = Softmax<axis = 1>(a)  b = ReduceSum<axes = [2]>(t)", 11),
        function(
            "Two(a, low, high) => (b, c, a)", "t = Neg(a)  b = Clip(t, low, high)  c = Relu(t)"
        ),
        function(
            "Pick<slope: float = 0.5>(c, a) => (b)",
            "b = If(c) <then_branch = yes () => (float[?,?,?] t) { t = my.Leaky<slope: float = @slope>(a) }, else_branch = no () => (float[?,?,?] t) { t = Neg(a) }>",
        ),
    ]
    nodes = """a = my.Leaky(x)  b = my.Bare(x)  c = my.Outer(x)  d = my.Outer<by = 2.0>(x)  e = my.Old(x)
        t = my.Two(x, "", high)  "", f, g = my.Two(t)  h = my.Pick(yes, x)"""
    x = floats(2, 3, 4)
    leaky = [np.where(x < 0, x * np.float32(slope), x) for slope in (0.3, 0.01, 0.18, 0.6, 0.5)]
    shares, clipped = np.exp(x) / np.exp(x).sum((1, 2), keepdims=True), np.minimum(-x, 0.25)
    expected = [
        *leaky[:4],
        shares.sum(2, keepdims=True),
        np.maximum(-clipped, 0),
        clipped,
        leaky[4],
    ]
    model = model_of(
        "float[2,3,4] x, bool yes",
        "a b c d e f g h",
        nodes,
        "float high = {0.25}",
        opset=18,
        functions="".join(bodies),
    )
    yield case("functions", model, x, np.array(True), expected=expected)


@kind
def unnamed_tensors():
    nodes = """ "", a, "" = Split<axis = 1, num_outputs = 3>(x)  "", "", b = Split<num_outputs = 3>(w)
        s = Shape(x)  "", channels, "" = Split(s, parts)  rows = Concat<axis = 0>(last, channels)  c = Reshape(x, rows)
        d, "" = Dropout(x, "", "")  e, "" = MaxPool<kernel_shape = [1]>(x)  f, "", "" = BatchNormalization(x, one, one, one, one)
        "", g = TopK(w, k1)  "", h, "" = DynamicQuantizeLinear(x)
        "", i = If(yes) <then_branch = p () => (float[?] u, float[?] v) { u = Neg(x)  v = Relu(x) }, else_branch = q () => (float[?] u, float[?] v) { u = Neg(w)  v = Neg(x) }>"""
    x, w = floats(2, 3, 4), floats(3, 2)
    model = model_of(
        "float[N,3,4] x, bool yes",
        "a b c d e f g h i",
        f"t = Neg(x) {nodes}",
        "int64[3] parts = {1, 1, 1}, float[3] one = {1, 1, 1}",
        w=w,
    )
    normalised = (x - 1) / np.sqrt(np.float32(1 + 1e-5)) + 1
    expected = [
        x[:, 1:2],
        w[2:],
        x.reshape(-1, 3),
        x,
        x,
        normalised,
        w.argmax(1)[:, None],
        np.ptp(x) / 255,
        np.maximum(x, 0),
    ]
    yield case("unnamed", model, x, np.array(True), expected=expected)


@kind
def slices():
    """Of an input, of a constant and of a shape."""
    bounds = [
        (-9, -(2**63), -1),
        (-9, -9, -2),
        (9, -9, -3),
        (-9, 9, 2),
        (9, 2, 1),
        (2, 0, -(2**62)),
        (-5, -4, -1),
        (1, 2**63 - 1, 2**40),
    ]
    arrays = {
        f"{part}{k}": np.int64([value])
        for k, each in enumerate(bounds)
        for part, value in zip("bes", each, strict=True)
    }
    nodes = " ".join(
        f"{of}{k} = Slice({of}, b{k}, e{k}, last, s{k})" for k in range(len(bounds)) for of in "xyw"
    )
    joined = " ".join(
        f"{of}s = Concat<axis = 0>({', '.join(f'{of}{k}' for k in range(len(bounds)))})"
        for of in "xyw"
    )
    first = "shape = Shape(y)  n = Slice(shape, b0, e0, k0, s0)  to = Concat<axis = 0>(k1, n)  r = Reshape(y, to)"
    model = model_of(
        "float[4] x, float[N] y", "xs ys ws r", f"{nodes} {joined} {first}", w=floats(4), **arrays
    )
    yield case("slices", model, floats(4), floats(4))


@kind
def constants():
    """What onnx's evaluator gets wrong, or cannot do, in some version."""
    nodes = "a = Div(whole, k2)  b = Pad(w, cells)  c = Add(x, b)"
    model = model_of(
        "float[3] x",
        "a c",
        nodes,
        "int64[3] whole = {-7, 7, 4611686018427387907}, int64[2] cells = {-2, 1}",
        w=floats(4),
    )
    yield case("constants", model, floats(3))
    nodes = """a = QuantizeLinear(w, one, z)  b = QuantizeLinear<axis = -2>(w, rows)
        c = QuantizeLinear<axis = 1, block_size = 2>(w, blocks)"""
    model = model_of(
        "float x",
        "a b c",
        nodes,
        "float one = {1}, int8 z = {-5}, float[2] rows = {1, 1e-8}, float[2,2] blocks = {1, 1e8, 1e-8, 1}",
        w=np.float32([[-np.inf, -3e38, 3e9], [np.inf, 30, 7]]),
    )
    limits = (
        [[-128, -128, 127], [127, 25, 2]],
        [[0, 0, 255], [255] * 3],
        [[0, 0, 30], [255, 255, 7]],
    )
    expected = [np.int8(limits[0]), *np.uint8(limits[1:])]
    yield case("saturated", model, np.zeros((), np.float32), expected=expected)


@pytest.mark.parametrize(
    "making",
    [
        'm = Resize<mode = "linear">(w, , factors)',
        'm = Resize<mode = "linear">(w, , slight)',
        "p = MaxPool<kernel_shape = [2, 2]>(w)  m = Add(p, p)",
        *(
            f'm = Resize<coordinate_transformation_mode = "{mode}", nearest_mode = "{rounding}">(w, , {how})'
            for mode in COORDINATES
            for rounding in ROUNDINGS
            for how in ("factors", "others", ", sizes")
        ),
    ],
)
def test_windows_of_constants_fold_for_an_operator_that_cannot_run(making, tmp_path):
    arrays = {
        "w": floats(1, 1, 15, 20),
        "factors": np.float32([1, 1, 1 / 3, 0.6]),
        "others": np.float32([1, 1, 7 / 3, 0.2]),
        "slight": np.float32([1, 1, 1.01, 1.01]),
        "sizes": np.int64([1, 1, 21, 6]),
    }
    arrays |= {"place": np.zeros((1, 1, 1, 1), np.int64), "new": floats(1, 1, 1, 1)}
    nodes = f"{making}  s = ScatterElements(m, place, new)  a = Add(x, s)"
    model = model_of("float x", "a", nodes, **arrays)
    x = np.zeros((), np.float32)
    case("folded", model, x).import_into(tmp_path)
    (folded,) = safetensors.numpy.load_file(tmp_path / "model.safetensors").values()
    np.testing.assert_allclose(folded, outputs_of(model, {"x": x})[0], atol=1e-5)


@kind
def long_lists():
    names = [f"t{k}" for k in range(300)]
    nodes = f"{', '.join(names)} = Split<axis = 1>(x, sizes)  a = Concat<axis = 1>({', '.join(names[::-4])})  b = Concat<axis = 0>({', '.join(['t7'] * 300)})"
    sizes = RANDOM.integers(1, 3, 300)
    yield case(
        "long_lists",
        model_of(f"float[2,{sizes.sum()}] x", "a b", nodes, sizes=sizes),
        floats(2, sizes.sum()),
    )


@kind
def sparse_weights():
    w = floats(3, 4) * np.float32(RANDOM.integers(0, 2, (3, 4)))
    model = model_of(
        "float[2,3] x",
        "a b c",
        "v = Constant<value_float = 0.0>()  a = MatMul(x, w)  b = MatMul(x, v)  c = MatMul(x, none)",
    )

    def sparse(name, values, indices):
        return onnx.helper.make_sparse_tensor(
            onnx.numpy_helper.from_array(values, name),
            onnx.numpy_helper.from_array(indices),
            w.shape,
        )

    model.graph.sparse_initializer.extend(
        [sparse("w", w[w != 0], np.flatnonzero(w)), sparse("none", w[:0, 0], np.int64([]))]
    )
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", 1, w.shape))
    model.graph.node[0].attribute[0].CopyFrom(
        onnx.helper.make_attribute("sparse_value", sparse("v", w[w != 0], np.argwhere(w)))
    )
    x = floats(2, 3)
    yield save_case(BUILD / "idiom_cases" / "sparse", model, [x], [x @ w, x @ w, x @ (w * 0)])


@kind
def large_windows():
    """Windows that overhang the whole image, with extents that what follows relies on."""
    window = "kernel_shape = [3, 4], strides = [2, 3]"
    nodes = f"""p = MaxPool<{window}, ceil_mode = 1>(x)  a = Flatten(p)  b = AveragePool<{window}, ceil_mode = 1, pads = [0, 0, 0, 1]>(x)
        c = MaxPool<{window}, ceil_mode = 1>(y)  d = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(x)
        q = MaxPool<kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1>(x)  e = Reshape(q, last)"""
    x = floats(1, 5, 2, 3)
    yield case(
        "large_windows",
        model_of("float[1,5,2,3] x, float[N,5,H,W] y", "a b c d e", nodes, opset=12),
        x,
        x,
    )


@kind
def microsofts_operators():
    constants = "float s = {0.0213}, float t = {0.0371}, float fine = {0.00390625}, float[3] each = {0.0041, 0.0023, 0.0037}, int32[3] bias = {-700, 50, 900}"
    for name, dtype in (("uint8", np.uint8), ("int8", np.int8)):
        steps = f"{constants}, {name} z = {{9}}, {name} none = {{0}}, int8[3] zeros = {{0, 0, 0}}"
        nodes = """a = QLinearAdd(x, s, none, x, t, z, t)  b = QLinearMul(x, s, z, x, t, none, t, none)  c = QLinearSigmoid(x, s, none, fine, none)  d = QLinearLeakyRelu<alpha = 0.3>(x, s, none, t, z)
            e = QLinearAveragePool<kernel_shape = [3, 2], channels_last = 1>(x, s, z, t, z)  f = QLinearGlobalAveragePool<channels_last = 1>(x, s, z, t, z)
            g = QLinearSoftmax<axis = 2, opset = 11>(x, s, z, fine, none)  h = NhwcMaxPool<kernel_shape = [2, 2]>(x)
            i = QLinearConv<channels_last = 1>(x, s, z, filters, each, zeros, t, z, bias)
            j = QGemm<transA = 1, alpha = 0.7>(m, s, z, w, each, zeros, bias, t, z)  k = QGemm<transA = 1>(m, s, z, w, each, zeros)  l = QGemm<transA = 1>(m, s, z, w, each, zeros, bias, t)"""
        for prefix in ("QLinear", "QGemm", "Nhwc"):
            nodes = nodes.replace(prefix, f"com.microsoft.{prefix}")
        arrays = {"w": bytes_(np.int8, 6, 3) // 2, "filters": bytes_(np.int8, 3, 3, 2, 2) // 2}
        model = model_of(
            f"{name}[2,4,5,3] x, {name}[6,2] m",
            "a b c d e f g h i j k l",
            nodes,
            steps,
            opset=13,
            **arrays,
        )
        inputs = {"x": bytes_(dtype, 2, 4, 5, 3), "m": bytes_(dtype, 6, 2)}
        expected = outputs_of(model, inputs)
        # onnxruntime's inference needs the zero points that its schemas call optional.
        for node in model.graph.node:
            node.input[:] = ["" if each == "none" else each for each in node.input]
        yield case(f"microsofts_{name}", model, *inputs.values(), expected=expected)


@kind
def dynamic_quantization():
    model = model_of("float[N] x", "q s z", "q, s, z = DynamicQuantizeLinear(x)")
    for name, x in (
        ("zeros", np.zeros(3)),
        ("positive", floats(99) + 9),
        ("negative", floats(99) - 9),
    ):
        yield case(f"dynamic_{name}", model, np.float32(x), relative=0, absolute=0)


@kind
def moved_bytes():
    steps = "float s = {0.3}, float t = {0.7}, uint8 z = {9}, float minus = {-0.5}"
    nodes = """a = DequantizeLinear(x, s, z)  b = DequantizeLinear(x, t)
        both = Concat<axis = 1>(a, b)  pooled = MaxPool<kernel_shape = [2, 2], pads = [1, 0, 0, 1]>(both)
        left, right = Split<axis = 3>(pooled)  flat = Flatten(right)  y = QuantizeLinear(flat, s, z)
        turned = DequantizeLinear(x, minus, z)  least = MaxPool<kernel_shape = [2, 2]>(turned)
        w = QuantizeLinear(least, s, z)"""
    model = model_of("uint8[N,3,5,6] x", "y w", nodes, steps, opset=13)
    yield case("moved_bytes", model, bytes_(np.uint8, 2, 3, 5, 6), relative=0, absolute=0)


def test_bytes_are_moved_as_bytes(tmp_path):
    next(moved_bytes()).import_into(tmp_path)
    source = (tmp_path / "model.hpp").read_text()
    assert source.index("lt::quantize") < source.index("lt::concat(")


def test_every_kind_is_imported(tmp_path):
    for each in itertools.chain.from_iterable(cases() for cases in KINDS.values()):
        each.import_into(tmp_path)


def test_the_quick_kinds():
    check_all(
        "quick_idioms", [*functions(), *sparse_weights(), *unnamed_tensors(), *checked_extents()]
    )


@pytest.mark.long
@pytest.mark.parametrize("name", KINDS)
def test_a_kind(name):
    check_all(f"idioms_{name}", list(KINDS[name]()))
