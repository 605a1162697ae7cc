"""Transformers beside onnxruntime: one small layer, exporters' idioms, and pretrained models."""

import re

import numpy as np
import onnx
import pytest
from harness import BUILD, ROOT, build, build_as_a_user, check_all, refusal_of, run, save_case
from idioms_test import case, floats, model_of
from random_networks import outputs_of

from devtools import models

RANDOM = np.random.default_rng(0)
# A causal layer with two heads of 8, in the spellings of PyTorch's exporters.
LAYER = """
    shape = Shape(ids)  batch = Gather(shape, k0)  length = Gather(shape, k1)
    words = Gather(table, ids)  places = Slice(positions, k0, length, k0)  x = Add(words, places)

    count = Squeeze(length)  numbers = Range(zero, count, one)  queries = Unsqueeze(numbers, k1)
    causal = LessOrEqual(numbers, queries)
    given = Cast<to = 9>(mask)  keys = Unsqueeze(given, middle)
    wanted = Concat<axis = 0>(batch, last, length, length)  open = Equal(wanted, last)
    full = Where(open, k1, wanted)  spread = Expand(keys, full)  seen = And(spread, causal)
    bias = Where(seen, nothing, lowest)

    normal = LayerNormalization(x, scale, shift)
    rows = Reshape(normal, flat)  product = Gemm(rows, w, b)
    parted = Concat<axis = 0>(batch, length, heads)  all = Reshape(product, parted)
    by_head = Transpose<perm = [2, 0, 3, 1, 4]>(all)
    q = Gather(by_head, zero)  k = Gather(by_head, one)  v = Gather(by_head, two)
    kt = Transpose<perm = [0, 1, 3, 2]>(k)  dots = MatMul(q, kt)  scores = Add(dots, bias)
    shares = Softmax(scores)  lost = IsNaN(shares)  kept = Where(lost, nothing, shares)
    mixed = MatMul(kept, v)  by_token = Transpose<perm = [0, 2, 1, 3]>(mixed)
    whole = Concat<axis = 0>(batch, length, width)  joined = Reshape(by_token, whole)
    y = Add(x, joined)"""
NUMBERS = "int64 zero = {0}, int64 one = {1}, int64 two = {2}, float nothing = {0}"


def layer(lowest):
    return model_of(
        "int64[batch,length] ids, int64[batch,length] mask",
        "y",
        LAYER,
        f"{NUMBERS}, int64[2] middle = {{1, 2}}, int64[2] flat = {{-1, 16}}, "
        "int64[3] heads = {3, 2, 8}, int64[1] width = {16}",
        table=floats(50, 16),
        positions=floats(40, 16),
        scale=floats(16),
        shift=floats(16),
        w=floats(16, 48) / 4,
        b=floats(48),
        lowest=np.float32(lowest),
    )


def import_layer(model, out):
    out.mkdir(parents=True, exist_ok=True)
    onnx.save(model, out / "model.onnx")
    assert not refusal_of(out / "model.onnx", out)


@pytest.fixture(scope="module")
def program():
    out = BUILD / "layer"
    import_layer(layer(0), out)
    assert not re.search("lt::expand|lt::reshape_to", (out / "model.hpp").read_text())
    return build(out / "main.cpp", "-O0")


@pytest.mark.parametrize("lowest", [np.finfo(np.float32).min, -np.inf])
def test_one_program_runs_a_layer_on_any_batch_and_length(program, lowest, tmp_path):
    model = layer(lowest)
    import_layer(model, tmp_path)

    def check(ids, mask, expected=None, **settings):
        if expected is None and not settings:
            expected = outputs_of(model, {"ids": ids, "mask": mask})
        saved = save_case(tmp_path / "case", model, [ids, mask], expected or [], **settings)
        command = [program, tmp_path / "model.safetensors", tmp_path, *saved.files("input")]
        saved.run_and_check(command, tmp_path)

    for lengths in ([1], [7, 3], [37, 0, 20]):  # a row of length 0 is all masked
        mask = np.int64(np.arange(max(lengths)) < np.c_[lengths])
        check(RANDOM.integers(0, 50, mask.shape), mask)
    for shape in ((2, 0), (0, 3)):
        empty = np.zeros(shape, np.int64)
        check(empty, empty, [np.zeros((*shape, 16), np.float32)])
    check(np.int64([[3, 50]]), np.int64([[1, 1]]), throws="outside its axis")
    check(*np.ones((2, 1, 41), np.int64), throws="do not broadcast")


def idioms():
    nodes = """shape = Shape(x)  rows = Gather(shape, k0)  size = Size(x)
        a = Trilu(x)  b = Trilu<upper = 0>(x, minus)  c = Tile(x, shape)
        d = ConstantOfShape<value = int32[1] {7}>(shape)
        count = CastLike(size, x)  mean = Div(count, eight)  root = Sqrt(mean)  e = Div(x, root)
        back = Neg(rows)  f = Slice(x, back, k4, k1)  g = Slice(x, rows, k0, k1, last)
        h = Range(size, zero, minus)  i = GatherND(x, pairs)  j = GatherND<batch_dims = 1>(x, picks)
        column = ReduceMax(x, k1)  wide = Expand(column, shape)  k = Neg(wide)
        least = Min(shape, k4)  odd = Mod(shape, k2)  l = Concat<axis = 0>(least, odd)
        cells = Concat<axis = 0>(k1, back, odd)  m = Pad(x, cells, eight)"""
    constants = f"{NUMBERS}, int64 minus = {{-1}}, float eight = {{8}}"
    arrays = {"pairs": np.int64([[0, -1], [2, 3]]), "picks": np.int64([[1], [-2], [0]])}
    outputs = "a b c d e f g h i j k l m"
    yield case(
        "extents", model_of("float[M,N] x", outputs, nodes, constants, **arrays), floats(3, 5)
    )

    outside = model_of("float[M,N] x", "y", "y = GatherND(x, pairs)", **arrays)
    yield case("gather_nd_outside", outside, floats(4, 3), throws="outside its axis")

    nodes = "p = MatMul(x, w)  f = Cast<to = 1>(p)  s = Softmax(f)  y = Cast<to = 10>(s)"
    halves = model_of("float16[N,8] x", "y", nodes, w=np.float16(floats(8, 5)))
    halves.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    yield case("halves", halves, np.float16(floats(3, 8)), absolute=2e-3)


def test_idioms_of_extents_and_halves():
    check_all("transformer_idioms", list(idioms()))


def test_a_model_is_cut_around_what_depends_on_data(tmp_path):
    nodes = "r = Relu(x)  n = NonZero(r)  f = Cast<to = 1>(n)  y = Mul(f, w)"
    model = model_of("float[N] x", "y", nodes, "float w = {2}")
    before = save_case(tmp_path / "before", model, [np.float32([-1, 2])], [np.float32([0, 2])])
    assert "--output 'r', or after it, as with --input 'n'" in refusal_of(
        before.folder / "model.onnx", tmp_path / "out"
    )
    after = save_case(tmp_path / "after", model, [np.int64([[1, 4]])], [np.float32([[2, 8]])])
    before.flags, after.flags = ["--output=r"], ["--input=n"]
    check_all("cut", [before, after])


def sentences():
    for lengths in ([1], [128, 40, 0], [512]):
        mask = np.int64(np.arange(max(lengths)) < np.c_[lengths])
        yield RANDOM.integers(1000, 30000, mask.shape), mask, np.zeros_like(mask)


INPUTS = {
    "minilm": sentences,
    "dinov2_small": lambda: [[floats(1, 3, 224, 224)]],
    "whisper_tiny_encoder": lambda: [[floats(1, 80, 3000)]],
    "piper_decoder": lambda: [[floats(1, 192, frames)] for frames in (1, 61)],
}


@pytest.mark.long
@pytest.mark.parametrize("name", INPUTS)
def test_a_pretrained_model(name, tmp_path, capfd):
    file = models.onnx_file(name)
    model = onnx.load(file)
    assert not refusal_of(file, tmp_path)
    cost = build_as_a_user(tmp_path / "main.cpp", tmp_path / "main")
    with capfd.disabled():
        print(f"\n{name}: {cost}")
    for inputs in INPUTS[name]():
        feeds = {each.name: x for each, x in zip(model.graph.input, inputs, strict=True)}
        (expected,) = outputs_of(model, feeds)
        allowed = {"relative": 0, "absolute": 1e-3 * abs(expected).max()}
        saved = save_case(tmp_path / "case", model, inputs, [expected], **allowed)
        command = [tmp_path / "main", tmp_path / "model.safetensors", tmp_path]
        saved.run_and_check([*command, *saved.files("input")], tmp_path)


@pytest.mark.long
def test_the_example_ranks_sentences_by_meaning():
    texts = ["A puppy is playing", "Stocks fell on Monday.", "The little dog chases a ball!"]
    ranking = run([ROOT / "tools/dev", "example", "embed", *texts]).splitlines()[-2:]
    assert [line.split(maxsplit=1)[1] for line in ranking] == [texts[2], texts[1]]
