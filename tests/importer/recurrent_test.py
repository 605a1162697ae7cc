"""GRU, LSTM and RNN beside onnxruntime, and PyTorch's exports beside PyTorch."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import BUILD, Case, build, check_all, refusal_of, run
from idioms_test import case, model_of
from random_networks import outputs_of

from devtools import packages

GATES = {"GRU": 3, "LSTM": 4, "RNN": 1}
BOTH, BACK = 'direction = "bidirectional"', 'direction = "reverse"'


def layer(kind, attributes="", given="b", outputs="", *, units=5, shape=(6, 3, 7), declared="T,N"):
    """Gives a model and its inputs. `given` names the optional operands."""
    random = np.random.default_rng(units)
    count, rows = 1 + (BOTH in attributes), GATES[kind] * units

    def floats(*extents, scale=1.0):
        return np.float32(random.normal(0, scale, extents))

    steps, batch, features = shape
    weights = {
        "w": floats(count, rows, features, scale=features**-0.5),
        "r": floats(count, rows, units, scale=units**-0.5),
        "b": floats(count, 2 * rows, scale=0.3),
        "p": floats(count, 3 * units, scale=0.5),
    }
    state = f"float[{count},{declared.split(',')[1]},{units}]"
    inputs = {
        "x": (f"float[{declared},{features}]", floats(*shape)),
        "lengths": ("int32[N]", np.int32([steps // 2, steps, 0, 1][:batch])),
        "h0": (state, floats(count, batch, units)),
        "c0": (state, floats(count, batch, units)),
    }
    names = ["x", "w", "r", *given.split()]
    order = ("x", "w", "r", "b", "lengths", "h0", "c0", "p")
    operands = ", ".join(name * (name in names) for name in order).rstrip(", ")
    results = "y h c" if kind == "LSTM" else "y h"
    options = ", ".join(filter(None, [f"hidden_size = {units}", attributes]))
    model = model_of(
        ", ".join(f"{typed} {name}" for name, (typed, _) in inputs.items() if name in names),
        outputs or results,
        f"{results.replace(' ', ', ')} = {kind}<{options}>({operands})",
        **{name: data for name, data in weights.items() if name in names},
    )
    return model, *(data for name, (_, data) in inputs.items() if name in names)


def batch_first(name, kind, attributes, given, **settings):
    """onnxruntime has only the other layout, so it gets that."""
    model, *inputs = layer(kind, attributes, given, **settings)
    feeds = {each.name: x for each, x in zip(model.graph.input, inputs, strict=True)}
    y, *finals = outputs_of(model, feeds)
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("layout", 1))
    for each in model.graph.input:
        each.type.tensor_type.shape.dim.sort(key=lambda axis: axis.dim_param != "N")
    expected = [y.transpose(2, 0, 1, 3), *(each.swapaxes(0, 1) for each in finals)]
    inputs = [x.swapaxes(0, 1) if x.ndim == 3 else x for x in inputs]
    contiguous = np.ascontiguousarray
    return case(name, model, *map(contiguous, inputs), expected=list(map(contiguous, expected)))


def activations(names, alphas="", betas=""):
    listed = ", ".join(f'"{name}"' for name in names.split())
    numbers = {"activations": listed, "activation_alpha": alphas, "activation_beta": betas}
    return ", ".join(f"{name} = [{values}]" for name, values in numbers.items() if values)


def header_of(model, out):
    onnx.save(model, out / "model.onnx")
    assert not refusal_of(out / "model.onnx", out)
    return (out / "model.hpp").read_text()


def test_recurrences():
    gates = activations("HardSigmoid Softsign Sigmoid ScaledTanh", "0.3, 0.9", "0.4, 1.2")
    layers = {
        "gru": layer("GRU", f"{BOTH}, linear_before_reset = 1", "b h0", units=17),
        "gru_of_lengths": layer("GRU", f"{BOTH}, clip = 0.8, {gates}", "b lengths h0"),
        "lstm": layer("LSTM", BACK, "c0", units=19, shape=(9, 1, 1), declared="9,1"),
        "peepholes": layer("LSTM", "clip = 0.7", "b lengths h0 c0 p", shape=(5, 4, 2)),
        "rnn": layer("RNN", activations("Relu"), "", units=33),
    }
    cases = [case(name, *each) for name, each in layers.items()]
    cases.append(batch_first("coupled", "LSTM", f"{BOTH}, input_forget = 1", "b lengths h0"))
    check_all("recurrent", cases)


@pytest.mark.long
@pytest.mark.parametrize("emulated", [False, True], ids=["cpu", "emulated_gpu"])
def test_corners_of_recurrences(emulated):
    squashing = activations("Sigmoid Elu Affine HardSigmoid Softplus LeakyRelu", "0.7, 0.5", "0.1")
    rectifying = activations("ThresholdedRelu LeakyRelu", "0.2, 0.3")
    layers = {
        "activations": layer("LSTM", f"{BOTH}, {squashing}", "b h0 c0", units=3),
        "rectifying": layer("RNN", f"{BOTH}, {rectifying}, clip = 1.5", "b lengths h0"),
        "reset_late": layer("GRU", f"{BACK}, linear_before_reset = 1", "b lengths", units=18),
        "reset_early": layer("GRU", "", "", "h", units=1, shape=(1, 2, 3)),
        "only_cells": layer("LSTM", BOTH, "b", "c", units=40, shape=(70, 4, 9)),
    }
    cases = [case(name, *each) for name, each in layers.items()]
    cases.append(batch_first("gru_batch_first", "GRU", BOTH, "b h0"))

    # With no steps, onnxruntime leaves an LSTM's Y_c unwritten.
    for name, (steps, batch) in {"no_steps": (0, 2), "no_items": (3, 0)}.items():
        shapes = [(steps, 2, batch, 5), (2, batch, 5), (2, batch, 5)]
        zeros = [np.zeros(each, np.float32) for each in shapes]
        model, *inputs = layer("LSTM", BOTH, "b h0", shape=(steps, batch, 3))
        cases.append(case(name, model, *inputs, expected=zeros))

    model, x = layer("GRU")
    expected = outputs_of(model, {"x": x})
    model.opset_import[0].version = 6
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("output_sequence", 1))
    cases.append(case("opset_6", model, x, expected=expected))

    model, x = layer("GRU", "clip = 0.3", declared="6,3")
    model.graph.initializer.append(onnx.numpy_helper.from_array(x, "x"))
    del model.graph.input[:]
    cases.append(case("constant", model))
    check_all("recurrent_corners", cases, emulated=emulated)


@pytest.mark.parametrize("kind", ["GRU", "LSTM"])
def test_operands_that_exporters_spell_out_are_dropped(kind, tmp_path):
    rows = GATES[kind] * 5
    nodes = f"""
        shape = Shape(x)  steps = Gather(shape, k0)  batch = Gather(shape, k1)
        narrow = Cast<to = 6>(steps)  lengths = Expand(narrow, batch)
        both = Concat<axis = 0>(k2, batch, units)  zeros = ConstantOfShape(both)
        h0 = Slice(zeros, k1, k2)  y, h = {kind}<hidden_size = 5>(x, w, r, b, lengths, h0)"""
    shapes = {"w": (1, rows, 3), "r": (1, rows, 5), "b": (1, 2 * rows)}
    weights = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    model = model_of("float[T,N,3] x", "y", nodes, "int64[1] units = {5}", **weights)
    calls = re.findall(r"lt::(\w+)\(", header_of(model, tmp_path))
    assert calls == [kind.lower(), "unsqueeze", "outputs"]


def test_forward_layers_can_be_streamed():
    """In the spelling of PyTorch's `batch_first`."""
    nodes = """
        steps = Transpose<perm = [1, 0, 2]>(x)  shape = Shape(steps)  batch = Gather(shape, k1)
        state = Concat<axis = 0>(k1, batch, k3)  zeros = Expand(zero, state)
        a, h, c = LSTM<hidden_size = 3>(steps, w, r, , , zeros, zeros)  first = Squeeze(a, k1)
        b, g = GRU<hidden_size = 4, clip = 0.9>(first, u, v)  second = Squeeze(b, k1)
        y = Transpose<perm = [1, 0, 2]>(second)"""
    random = np.random.default_rng(0)
    shapes = {"x": (1, 15, 2), "w": (1, 12, 2), "r": (1, 12, 3), "u": (1, 12, 3), "v": (1, 12, 4)}
    arrays = {name: np.float32(random.normal(size=shape)) for name, shape in shapes.items()}
    x = arrays.pop("x")
    model = model_of("float[N,T,2] x", "y", nodes, "float zero = {0}", **arrays)
    folder = case("streamed", model, x).folder
    header_of(model, folder)
    source = shutil.copyfile(Path(__file__).with_name("streamed.cpp.txt"), folder / "streamed.cpp")
    run([build(source, "-O0"), folder])
    expected = np.load(folder / "output_0.npy").ravel()
    np.testing.assert_allclose(np.load(folder / "streamed.npy"), expected, 1e-4, 1e-4)


def test_a_step_hides_none_of_the_models_names(tmp_path):
    header = header_of(layer("LSTM", "clip = 1.0")[0], tmp_path)
    names = re.findall(r"auto (\w+)", header)
    assert len(set(names)) == len(names)


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        (activations("Sigmoid Swish"), "its activation 'Swish' is not supported"),
        (activations("Sigmoid"), "it has 1 activations, and needs 2"),
        (activations("Sigmoid ScaledTanh", "1.0"), "its ScaledTanh lacks an activation_beta"),
        (activations("Sigmoid Elu", "0.0, 1.0"), "more numbers than its activations take"),
        ('direction = "up"', "direction"),
        ("clip = -1.0", "its clip is not positive"),
        ("layout = 2", "layout"),
    ],
)
def test_a_refusal_names_its_cause(attributes, cause, tmp_path):
    onnx.save(layer("GRU", attributes)[0], tmp_path / "model.onnx")
    assert cause in refusal_of(tmp_path / "model.onnx", tmp_path)


def test_weights_must_fit(tmp_path):
    model, _ = layer("GRU")
    model.graph.node[0].op_type = "LSTM"
    onnx.save(model, tmp_path / "model.onnx")
    assert "its W does not fit" in refusal_of(tmp_path / "model.onnx", tmp_path)


@pytest.mark.long
def test_recurrences_from_pytorch():
    if not packages.TRANSFORMERS.provide():
        pytest.skip("PyTorch with onnx cannot be installed")
    script = Path(__file__).with_name("pytorch_recurrences.py")
    folders = run([packages.TRANSFORMERS.path, script, BUILD / "pytorch_cases"]).splitlines()
    check_all("pytorch_recurrences", [Case(Path(each)) for each in folders])
