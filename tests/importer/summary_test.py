"""What an import prints."""

import os
import shlex
import subprocess
import sys

import numpy as np
import onnx
import pytest
from harness import ROOT, import_model, parsed


def summary_of(tmp_path, capsys, graph, weights, *flags):
    model = parsed(graph) if isinstance(graph, str) else graph
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.ones(shape, np.float32), name)
        for name, shape in weights.items()
    )
    onnx.save(model, tmp_path / "m.onnx")
    assert import_model([str(tmp_path / "m.onnx"), "--out", str(tmp_path / "a b"), *flags]) == 0
    return capsys.readouterr().out


NORM = {"w": (4, 3, 3, 3), "s": (4,)}
CASES = [
    ("[1,3,8,8]", "y = Conv(x, w)", {"w": (4, 3, 3, 3)}, 4 * 6 * 6 * 27),
    ("[1,3,8,8]", "y = Conv<group = 3>(x, w)", {"w": (6, 1, 3, 3)}, 6 * 6 * 6 * 9),
    ("[1,3,8,8]", "c = Conv(x, w)  r = Relu(c)  y = Neg(r)  dead = Conv(x, v)",
     {"w": (4, 3, 3, 3), "v": (1, 3, 1, 1)}, 4 * 6 * 6 * 27),
    ("[1,3,8,8]", "c = Conv(x, w)  y = BatchNormalization(c, s, s, s, s)", NORM, 4 * 6 * 6 * 27),
    ("[1,3,8,8]", "c = Conv(x, w)  n = BatchNormalization(c, s, s, s, s)  y = Add(c, n)", NORM,
     4 * 6 * 6 * 27),
    ("[1,3,8,8]", "y = ConvTranspose<strides = [2, 2]>(x, w)", {"w": (3, 5, 2, 2)}, 3 * 64 * 20),
    ("[2,5,7]", "y = MatMul(x, w)", {"w": (7, 3)}, 2 * 5 * 7 * 3),
    ("[7,5]", "y = Gemm<transA = 1>(x, w)", {"w": (7, 3)}, 5 * 7 * 3),
    ("[n,4,7]", "f = Flatten(x)  y = Gemm<transB = 1>(f, w)", {"w": (3, 28)}, 28 * 3),
]  # fmt: skip


@pytest.mark.parametrize(("shape", "body", "weights", "multiply_adds"), CASES)
def test_operations_are_counted(shape, body, weights, multiply_adds, tmp_path, capsys):
    text = summary_of(tmp_path, capsys, f"(float{shape} x) => (float[] y) {{ {body} }}", weights)
    assert f"\noperations  {2 * multiply_adds:,} in convolutions and matrix products" in text
    assert ("first extents are 1" in text) == ("n" in shape)


def test_no_count_is_made_up(tmp_path, capsys):
    graph = "(float[n,3,h,8] x) => (float[] y) { y = Conv(x, w) }"
    assert "depend on the dyn extents" in summary_of(tmp_path, capsys, graph, {"w": (4, 3, 3, 3)})
    graph = '(float[2,3] x) => (float[] y) { y = Einsum<equation = "ij,kj">(x, x) }'
    assert "without those of Einsum" in summary_of(tmp_path, capsys, graph, {})


def test_tensors_are_listed_and_their_names_stay_text(tmp_path, capsys):
    model = parsed("(float16[n,2] x, int64 idle) => (float16[n,2] y) { a = Neg(x)  y = Neg(a) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = "X\n\x1b[2J"
    lines = summary_of(tmp_path, capsys, model, {}, "--target", "cuda").splitlines()
    assert lines[1:5] == [
        "inputs      x_2j  float16[dyn, 2]  is the model's 'X\\n\\x1b[2J'",
        "            'idle' is not used",
        "outputs     y  float16[dyn, 2]",
        "operators   2 Neg",
    ]
    builds, runs = map(shlex.split, lines[-2:])
    assert [builds[0], builds[-3]] == ["nvcc", f"{tmp_path}/a b/main.cu"]
    assert [runs[0], *runs[-2:]] == [builds[-1], "x_2j.npy", "idle.npy"]


def test_a_folder_may_have_any_bytes_in_its_name(tmp_path):
    onnx.save(parsed("(float[2] x) => (float[2] y) { y = Neg(x) }"), tmp_path / "m.onnx")
    command = [sys.executable, ROOT / "tools/loomtile_import.py", "m.onnx", "--out", b"caf\xe9"]
    strict = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    assert b"caf\xe9/main.cpp" in subprocess.check_output(command, cwd=tmp_path, env=strict)
