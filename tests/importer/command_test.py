"""The importer's options, old and odd models, and its refusals."""

import itertools
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import BUILD, COMPILER, build, check_all, import_model, parsed, run, save_case
from onnx.reference import ReferenceEvaluator
from random_networks import outputs_of

X = np.random.default_rng(0).normal(size=(2, 3, 3, 3)).astype(np.float32)
SCALED = "(float[N,3,H,W] x) => (float[N,3,H,W] y) <float[3] w = {1, 2, 3}> { y = Mul(x, w) }"


def refusal(tmp_path, capsys, model, *flags):
    (tmp_path / "m.onnx").write_bytes(
        model if isinstance(model, bytes) else model.SerializeToString()
    )
    assert (
        import_model([str(tmp_path / "m.onnx"), "--out", str(tmp_path / "out" / "deep"), *flags])
        == 1
    )
    assert not (tmp_path / "out").exists()
    return capsys.readouterr().err


def test_every_unsupported_node_is_named_at_once(tmp_path, capsys):
    text = refusal(
        tmp_path,
        capsys,
        parsed("""(float[1,3,4,4] x, int64[2] target) => (float[?] a, float[?] b, float[?] c, int64[?] i) <float[4] s = {1, 1, 2, 2}> {
        [first] p = my.Strange(x)
        [second] a = Det(p)
        [third] q = Resize<mode = "area">(x, , s)
        [fourth] b = Reshape(q, target)
        [fifth] c, i = MaxPool<kernel_shape = [2, 2]>(x) }"""),
    )
    assert re.findall(r"\n  \S+ '(\w+)'", text) == ["first", "second", "third", "fourth", "fifth"]
    assert "--constant target=FILE.npy" in text


def test_refusals_are_grouped_by_cause(tmp_path, capsys):
    chain = " ".join(f"[draw{k}] t{k + 1} = Bernoulli(t{k})" for k in range(39))
    pools = "a, i = MaxPool<kernel_shape = [1]>(t39)  b, j = MaxPool<kernel_shape = [2]>(t39)"
    text = refusal(
        tmp_path,
        capsys,
        parsed(f"(float[1,1,4] t0) => (int64[?] i, int64[?] j) {{ {chain} {pools} }}"),
    )
    assert re.findall(r"\n  (.*?):", text) == [
        "Bernoulli (39 nodes, first 'draw0')",
        "MaxPool (2 nodes, first 'a')",
    ]


@pytest.mark.parametrize(
    ("flags", "ending"),
    [
        ([], "Fix the extents of 'x' with --shape."),
        (["--shape=x=1,dyn,4,4"], "Some extents of 'x' are still symbolic."),
        (["--shape=x=1,4,4,4"], "as with --output 'x', or after it, as with --input 'n'"),
    ],
)
def test_shapes_are_advised_only_where_they_lack(tmp_path, capsys, flags, ending):
    graph = "(float[N,C,4,4] x) => (float[?] a, float[?] b) { a = DepthToSpace<blocksize = 2>(x)  n = NonZero(x)  b = Squeeze(n) }"
    text = refusal(tmp_path, capsys, parsed(graph), *flags)
    assert text.strip().endswith(ending)
    assert text.count("--shape") == (not flags)


CALLS_ITSELF = '<domain: "my", opset_import: ["my": 1]> F(a) => (b) { b = my.F(a) }'
DOUBLES_OFTEN = "".join(
    f'<domain: "my", opset_import: ["my": 1]> F{k}(a) => (b) {{ t = my.F{k + 1}(a)  b = my.F{k + 1}(t) }}\n'
    for k in range(40)
)


@pytest.mark.parametrize(
    ("model", "flags", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1", [], "Git LFS"),
        (b"PK\3\4", [], "PyTorch .pt"),
        (b"\x80\2}", [], "pickle"),
        (parsed(SCALED).SerializeToString()[:40], [], "truncated"),
        (parsed(SCALED, 5), [], "Mul 'y': its opset is 5"),
        (
            parsed("(float[2] x) => (float[2] y) { y = my.F0(x) }", 18, DOUBLES_OFTEN),
            [],
            "would add over",
        ),
        (parsed(SCALED, 999), [], "opset is 999"),
        (
            parsed("(float[2] x) => (float[2] y) { y = my.F(x) }", 18, CALLS_ITSELF),
            [],
            "calls itself",
        ),
        (parsed("(float[2] x) => (float[2] y) { y = Gelu(x) }", 13), [], "opset 13 lacks it"),
        (
            parsed("(float[N,3] x) => (float[?,?] y) <int64[2] s = {0, 4}> { y = Reshape(x, s) }"),
            [],
            "does not fit",
        ),
        (
            parsed(
                "(float[1,1,2] x) => (float[?] y) <float[1,1,3] w = {1, 2, 3}> { y = Conv<strides = [2]>(x, w) }"
            ),
            [],
            "does not fit",
        ),
        (parsed(SCALED), ["--shape=z=1"], "There are ['x']"),
        (parsed(SCALED), ["--shape=x=1,4,3,3"], "is [any, 3, any, any], not [1, 4, 3, 3]"),
        (parsed(SCALED), ["--shape=x=1,3,3,4"], "Mul 'y': it is not valid"),
        (parsed(SCALED), ["--operator=Mull=mine"], "has only ['Mul']"),
        (parsed("(float[2] x) => (float[2] y) { y = Dropout<is_test = 0>(x) }", 6), [], "training"),
        (
            parsed(
                "(float[4] x) => (float[?] y) <int64[1] a = {-1}, int64[1] b = {9223372036854775807}> { y = Slice(x, a, b, , a) }"
            ),
            [],
            "runtimes disagree",
        ),
        (
            parsed("(double[2] x) => (double[2] y) { y = Relu(x) }"),
            [],
            "Relu 'y': it has a tensor of float64",
        ),
        (
            parsed("(float[N] x) => (float[?] a, float[?] b) { a, b = Split<num_outputs = 2>(x) }"),
            [],
            "--shape",
        ),
        (
            parsed(SCALED),
            ["--output=yy"],
            "--output: the model has no tensor 'yy'. Did you mean 'y'?",
        ),
        (parsed(SCALED), ["--input=w", "--output=x"], "--input: no output depends on 'w'"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input_is_named(tmp_path, capsys, model, flags, cause):
    assert cause in refusal(tmp_path, capsys, model, *flags)


def test_an_operator_that_is_newer_than_the_importer_is_refused(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("loomtile_onnx.upgrading.NEWEST_OPSET", 28)
    model = parsed("(float[2,2] x) => (float[2,2] y) { t = Relu(x)  y = Gemm(t, t) }", 29)
    assert refusal(tmp_path, capsys, model).endswith(
        ":\n  Gemm 'y': it has changed in opset 29, and is imported up to opset 28\n"
    )


def test_only_an_earlier_import_is_replaced(tmp_path):
    onnx.save(parsed(SCALED), tmp_path / "m.onnx")
    command = [str(tmp_path / "m.onnx"), "--out", str(tmp_path)]
    assert import_model(command) == 0
    assert import_model([*command, "--shape=x=dyn,3,5,3"]) == 0
    assert "float, lt::dyn, 3, 5, 3>" in (tmp_path / "model.hpp").read_text()
    assert import_model([*command, "--shape=x=1,3,5,3"]) == 0
    assert "float, 1, 3, 5, 3>" in (tmp_path / "model.hpp").read_text()
    (tmp_path / "main.cpp").write_text("mine")
    assert import_model(command) == 1
    assert (tmp_path / "main.cpp").read_text() == "mine"
    assert "float, 1, 3, 5, 3>" in (tmp_path / "model.hpp").read_text()


def test_a_changed_tensor_gets_another_name(tmp_path):
    graph = """(float[1,1,1,1] x) => (float[1,1] y) <float[1,1,1,1] w = {2}, float[1] v = {3}, float[1,1] m = {4}> {
        a = Conv(x, w)  b = BatchNormalization(a, v, v, v, v)  c = Flatten(b)  y = MatMul(c, m) }"""
    onnx.save(parsed(graph), tmp_path / "m.onnx")
    assert import_model([str(tmp_path / "m.onnx"), "--out", str(tmp_path)]) == 0
    names = re.findall(r'param<"(.*?)"', (tmp_path / "model.hpp").read_text())
    assert names == ["w.folded", "v.folded", "m.transposed"]


def test_tensors_may_have_the_names_of_a_programs_macros(tmp_path):
    graph = (
        "(float[2] signals) => (float[2] slots) { small = Neg(signals)  slots = Add(small, small) }"
    )
    onnx.save(parsed(graph), tmp_path / "m.onnx")
    assert import_model([str(tmp_path / "m.onnx"), "--out", str(tmp_path)]) == 0
    (tmp_path / "app.cpp").write_text("""#define signals public
        #define slots
        #define small char
        #include "model.hpp"
        struct widget { signals: small changed(); public slots: void change(); };""")
    run([*COMPILER, "-fsyntax-only", tmp_path / "app.cpp"])


def test_own_operators_have_no_part_in_dynamic_quantization(tmp_path):
    graph = "(float[2] x) => (uint8[2] q, float s, uint8 z) { a = Relu(x)  b = Neg(a)  q, s, z = DynamicQuantizeLinear(b) }"
    onnx.save(parsed(graph), tmp_path / "m.onnx")
    flags = ["--operator=Relu=mine::relu6", "--operator=Neg=mine::flip"]
    assert import_model([str(tmp_path / "m.onnx"), "--out", str(tmp_path), *flags]) == 0
    assert re.findall(r"mine::(\w+)", (tmp_path / "model.hpp").read_text()) == ["relu6", "flip"]


def with_awkward_names():
    names = [
        '"; #error\n',
        "class",
        "Class",
        "errno",
        "lt",
        "9",
        "??/",
        "%0% | $0$ (",
        "é\0",
        "a" * 999,
        "network",
        "*/ \\",
    ]
    nodes = [onnx.helper.make_node("Add", [a, f"{a}."], [b]) for a, b in itertools.pairwise(names)]
    weights = [
        onnx.numpy_helper.from_array(np.float32([k]), f"{name}.")
        for k, name in enumerate(names[:-1])
    ]
    ends = [
        [onnx.helper.make_tensor_value_info(name, 1, X.shape)] for name in (names[0], names[-1])
    ]
    return onnx.helper.make_model(onnx.helper.make_graph(nodes, "g", *ends, weights))


def test_old_and_odd_models():
    def case(name, model, expected=None):
        return save_case(
            BUILD / "odd_cases" / name, model, [X], expected or outputs_of(model, {"x": X})
        )

    def by_onnx(name, graph):
        return case(name, parsed(graph), ReferenceEvaluator(parsed(graph)).run(None, {"x": X}))

    image = "(float[2,3,3,3] x) => (float[?,?,?,?] y)"
    free = "(float[N,3,H,W] x) => (float[?,?,?,?] y)"
    along = np.float32([1, 2, 3]).reshape(3, 1, 1)
    steps = "float s = {0.03125}, uint8 z = {128}"
    external = case("external", parsed(SCALED))
    model = parsed(SCALED)
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(along.ravel(), "w"))
    onnx.save(model, external.folder / "model.onnx", save_as_external_data=True, size_threshold=0)
    cases = [
        external,
        case("names", with_awkward_names(), [X + 55]),
        case(
            "opset6",
            parsed(
                f"{free} <float[3] w = {{1, 2, 3}}> {{ t = Add<broadcast = 1, axis = 1>(x, w)  y = PRelu(t, w) }}",
                6,
            ),
            [
                np.minimum(X + along, (X + along) * along) * (X + along < 0)
                + np.maximum(X + along, 0)
            ],
        ),
        case(
            "upsample",
            parsed(
                f'{free} <float[4] s = {{1, 1, 2, 3}}> {{ y = Upsample<mode = "linear">(x, s) }}', 9
            ),
        ),
        case(
            "rounded_extent",
            parsed(
                f"{image} <float[4] s = {{1, 1, 1, 2.3333333}}> {{ t = Resize(x, , s)  y = Flatten(t) }}"
            ),
        ),
        case(
            "same_transposed",
            parsed(
                f'{image} <float[3,1,3,1] w = {{1, 2, 3, 4, 5, 6, 7, 8, 9}}, int64[2] flat = {{-1, 1}}> {{ t = ConvTranspose<auto_pad = "SAME_UPPER", strides = [2, 1], output_padding = [1, 0]>(x, w)  u = Reshape(t, flat)  y = Relu(u) }}'
            ),
        ),
        case("softmax", parsed(f"{free} {{ y = Softmax<axis = 3>(x) }}", 11)),
        case(
            "ends",
            parsed(
                "(float[2,3,3,3] x) => (float[?,?,?,?] a, float[?,?,?,?] b, float[?,?,?,?] c, float[1] k) { a = Identity(x)  b = Relu(x)  c = Relu(x)  k = Constant<value_floats = [2.0]>() }"
            ),
        ),
        case(
            "qlinear",
            parsed(
                f"{image} <{steps}> {{ q = QuantizeLinear(x, s, z)  r = com.microsoft.QLinearAdd(q, s, z, q, s, z, s, z)  y = DequantizeLinear(r, s, z) }}",
                12,
            ),
        ),
        case(
            "integers",
            parsed(
                f"(float[2,3,3,3] x) => (int32[?,?,?,?] y) <{steps}> {{ q = QuantizeLinear(x, s, z)  y = MatMulInteger(q, q, z, z) }}"
            ),
        ),
        case(
            "matrix",
            parsed(
                f"{image} <{steps}, int8[3,2] w = {{1, -2, 3, 4, 5, 6}}, float[2] each = {{0.5, 2}}> {{ q = QuantizeLinear(x, s, z)  a = DequantizeLinear(q, s, z)  b = DequantizeLinear(w, each)  y = MatMul(a, b) }}"
            ),
        ),
        by_onnx(
            "crop",
            f'{image} <float[4] roi = {{0.2, 0.4, 1.3, 0.9}}, int64[2] sizes = {{4, 5}}> {{ y = Resize<mode = "linear", axes = [2, 3], coordinate_transformation_mode = "tf_crop_and_resize", extrapolation_value = 7.0>(x, roi, , sizes) }}',
        ),
        by_onnx(
            "antialias",
            f'{image} <float[4] s = {{1, 1, 0.7, 0.4}}> {{ y = Resize<mode = "linear", antialias = 1>(x, , s) }}',
        ),
    ]
    check_all("odd", cases, together=6)


def test_the_program_can_round_its_factors_to_bf16():
    model = parsed(
        "(float[1,2] x) => (float[1,2] y) <float[2,2] w = {1, 0, 0, 259}> { y = MatMul(x, w) }"
    )
    x, y = np.float32([[257, 1]]), np.float32([[256, 260]])
    check_all("bf16", [save_case(BUILD / "bf16_case", model, [x], [y], flags=["--precision=bf16"])])


def test_an_own_operator_and_embedded_weights():
    model = parsed(
        "(float[2,3,3,3] x) => (float[2,3,3,3] y) <float[3] w = {1, 2, 3}> { t = my.Shift<by = 0.5>(x)  y = Mul(t, w) }"
    )
    flags = ["--embed", "--operator=my.Shift=mine::shift", "--include=mine.hpp"]
    case = save_case(BUILD / "own", model, [X], [(X + 0.5) * np.float32([1, 2, 3])], flags=flags)
    # The header also gives the program a locale with a decimal comma, which must not show.
    (case.folder / "mine.hpp").write_text("""#include <iostream>
        namespace mine {
        constexpr auto shift(auto x, auto by) { return x + by; }
        struct comma : std::numpunct<char> { char do_decimal_point() const override { return ','; } };
        inline const std::locale before = std::cout.imbue(std::locale(std::locale(), new comma));
        }""")
    inputs = case.import_into(case.folder)
    (case.folder / "model.safetensors").unlink()
    assert (
        float(
            run(
                [build(case.folder / "main.cpp"), "--bench", "-", case.folder / "out", *inputs]
            ).split()[-1]
        )
        > 0
    )
    case.check(case.folder / "out")


def test_a_stored_import_still_runs(tmp_path):
    """Users keep what the importer wrote, so tests/importer/stored must never be written anew."""
    stored = shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "stored")
    for file in stored.glob("*.txt"):
        file.rename(file.with_suffix(""))
    run(
        [build(stored / "main.cpp"), stored / "model.safetensors", tmp_path, stored / "input_0.npy"]
    )
    np.testing.assert_allclose(
        np.load(tmp_path / "output_0.npy"), np.load(stored / "output_0.npy"), 1e-4, 1e-4
    )
