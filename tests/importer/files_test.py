"""External weights as they lie on disk, and the onnx package that reads the model."""

import itertools
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from harness import ROOT, parsed, refusal_of
from safetensors.numpy import load_file

WEIGHTS = np.float32([1.5, 2, 3])


def save(folder, location="model.data", **entries):
    """A model whose weights are the 12 bytes from the fourth of a file, which this gives."""
    model = parsed("(float[3] x) => (float[3] y) { y = Mul(x, w) }")
    w = model.graph.initializer.add(
        name="w", dims=[3], data_type=1, data_location=onnx.TensorProto.EXTERNAL
    )
    for key, value in ({"location": location, "offset": "4", "length": "12"} | entries).items():
        w.external_data.add(key=key, value=value)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    (folder / "model.data").write_bytes(b"head" + WEIGHTS.tobytes())
    return folder / "model.data"


def check_imports(model, out):
    assert not refusal_of(model, out)
    np.testing.assert_array_equal(load_file(out / "model.safetensors")["w"], WEIGHTS)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_cache_of_links_to_blobs(tmp_path, link):
    """As Hugging Face keeps a model."""
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    save(blobs)
    snapshot.mkdir(parents=True)
    for name, blob in (("model.onnx", "1f"), ("model.data", "2e")):
        link((blobs / name).rename(blobs / blob), snapshot / name)
    check_imports(snapshot / "model.onnx", tmp_path / "out")


def test_a_link_to_the_model_alone(tmp_path):
    save(tmp_path / "far")
    (tmp_path / "near.onnx").symlink_to("far/model.onnx")
    check_imports(tmp_path / "near.onnx", tmp_path / "out")


def test_a_link_to_a_model_in_a_cache(tmp_path):
    """The weights are beside neither end of the chain of links."""
    snapshot = tmp_path / "snapshots" / "main"
    save(snapshot)
    (snapshot / "model.onnx").rename(tmp_path / "snapshots" / "1f")
    (snapshot / "model.onnx").symlink_to("../1f")
    (tmp_path / "near.onnx").symlink_to("snapshots/main/model.onnx")
    check_imports(tmp_path / "near.onnx", tmp_path / "out")


def test_weights_in_a_linked_folder(tmp_path):
    save(tmp_path / "far")
    save(tmp_path / "near", "weights/model.data", length="0").unlink()
    (tmp_path / "near" / "weights").symlink_to("../far")
    check_imports(tmp_path / "near" / "model.onnx", tmp_path / "out")


@pytest.mark.parametrize(
    "location", ["{}/model.data", "../model.data", "inner/../../model.data", "..\\model.data"]
)
def test_a_location_outside_the_folder_is_refused(tmp_path, location):
    save(tmp_path)
    save(tmp_path / "m", location.format(tmp_path))
    (tmp_path / "m" / "inner").mkdir()
    assert "leaves the model's folder" in refusal_of(
        tmp_path / "m" / "model.onnx", tmp_path / "out"
    )


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "other"}, "no file 'other'"),
        ({"location": "modèle"}, r"no file 'mod\xe8le'"),
        ({"length": "9" * 15}, "only 16 bytes"),
        ({"offset": "-4"}, "only 16 bytes"),
        ({"length": "8"}, "'w' cannot be read"),
    ],
)
def test_missing_weights_are_named(tmp_path, entries, cause):
    save(tmp_path, **entries)
    assert cause in refusal_of(tmp_path / "model.onnx", tmp_path / "out")


def test_a_git_lfs_pointer_is_not_taken_for_weights(tmp_path):
    save(tmp_path).write_text("version https://git-lfs.github.com/spec/v1\nsize 16\n")
    assert "git lfs pull" in refusal_of(tmp_path / "model.onnx", tmp_path / "out")


@pytest.mark.parametrize("name", ["model.onnx", "model.data"])
def test_a_broken_link_is_named(tmp_path, name):
    save(tmp_path)
    (tmp_path / name).unlink()
    (tmp_path / name).symlink_to("blobs/1f")
    assert "a broken link to 'blobs/1f'" in refusal_of(tmp_path / "model.onnx", tmp_path / "out")


def test_nodes_may_be_stored_in_any_order(tmp_path):
    """onnxruntime sorts them, and some of its tools rely on that."""
    nodes = [
        "a = Relu(x)",
        """b = If(c) <then_branch = yes() => (float[3] y) { y = Exp(t)  t = Neg(a) },
                      else_branch = no() => (float[3] u) { u = Tanh(a) }>""",
        "y = Sub(b, a)",
    ]
    headers = set()
    for order in itertools.permutations(nodes):
        model = parsed(f"(float[3] x, bool c) => (float[3] y) {{ {' '.join(order)} }}")
        onnx.save(model, tmp_path / "m.onnx")
        assert not refusal_of(tmp_path / "m.onnx", tmp_path / "out")
        headers.add((tmp_path / "out" / "model.hpp").read_text())
    assert len(headers) == 1


def test_a_cycle_is_refused(tmp_path):
    model = parsed("(float[3] x) => (float[3] y) { a = Add(x, y)  y = Relu(a) }")
    onnx.save(model, tmp_path / "m.onnx")
    assert "no earlier node computes" in refusal_of(tmp_path / "m.onnx", tmp_path / "out")


def test_an_old_onnx_is_refused(tmp_path):
    (tmp_path / "onnx.py").write_text("__version__ = '1.18.0'")
    result = subprocess.run(
        [sys.executable, ROOT / "tools/loomtile_import.py", "--help"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert "needs onnx 1.19 or newer, and this is 1.18.0" in result.stderr


def test_an_older_evaluator_is_trusted_only_with_plain_operators(tmp_path, monkeypatch):
    graph = """(float[4] x) => (float[4] a, float[4] b) <int64 n = {4}, float[4] w = {1, 2, 3, 4}> {
        window = HammingWindow(n)  a = Mul(x, window)  root = Sqrt(w)  b = Mul(x, root) }"""
    onnx.save(parsed(graph), tmp_path / "m.onnx")
    assert not refusal_of(tmp_path / "m.onnx", tmp_path / "out")
    monkeypatch.setattr("loomtile_onnx.versions.INSTALLED", (1, 23))
    _, cause = refusal_of(tmp_path / "m.onnx", tmp_path / "out").splitlines()
    assert "HammingWindow 'window': working it out from constants needs onnx 1.24" in cause
