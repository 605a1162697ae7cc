"""Operators that are made of others, on symbolic extents and awkward values, beside onnxruntime."""

import itertools

import numpy as np
import pytest
from harness import check_all
from idioms_test import RANDOM, case, floats, model_of


def named(nodes):
    """The names of their results, and their text."""
    results = [f"y{k}" for k in range(len(nodes))]
    return " ".join(results), " ".join(map("{} = {}".format, results, nodes))


def test_attention():
    """Grouped heads, a past, and a query that sees no key."""
    inputs = (
        "float[B,T,32] q, float[B,T,16] k, float[B,T,16] v, bool[B,1,T,S] mask, "
        "float[B,2,P,8] past_k, float[B,2,P,8] past_v, int64[B,T] ids"
    )
    nodes = """
        turned = RotaryEmbedding<num_heads = 4, interleaved = 1, rotary_embedding_dim = 6>(
            q, cos, sin, ids)
        y, keys, values = Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(
            turned, k, v, mask, past_k, past_v)"""
    angles = {"cos": floats(9, 3), "sin": floats(9, 3)}
    model = model_of(inputs, "y keys values", nodes, opset=23, **angles)
    mask = RANDOM.random((2, 1, 5, 8)) < 0.7
    mask[1, 0, 2] = False
    tokens = [floats(2, 5, width) for width in (32, 16, 16)]
    past = [floats(2, 2, 3, 8) for _ in "kv"]
    ids = RANDOM.integers(9, size=(2, 5))
    check_all("attention", [case("attention", model, *tokens, mask, *past, ids)])


@pytest.mark.long
def test_sampling():
    modes = itertools.product(
        ("nearest", "linear", "cubic"), ("zeros", "border", "reflection"), "01"
    )
    nodes = [
        'GridSample<mode = "{}", padding_mode = "{}", align_corners = {}>(x, grid)'.format(*each)
        for each in modes
    ]
    nodes += [
        'Resize<mode = "cubic">(x, , scales)',
        'Resize<mode = "cubic", cubic_coeff_a = -0.5, '
        'coordinate_transformation_mode = "align_corners">(x, , , size)',
    ]
    outputs, text = named(nodes)
    size = "a = Shape<end = 2>(x) b = Shape<start = 1, end = 3>(grid) size = Concat<axis = 0>(a, b)"
    model = model_of(
        "float[N,3,H,W] x, float[N,A,B,2] grid",
        outputs,
        f"{size} {text}",
        "float[4] scales = {1, 1, 0.75, 2.5}",
    )
    check_all("sampling", [case("sampling", model, floats(2, 3, 6, 7), floats(2, 5, 70, 2))])


@pytest.mark.long
def test_statistics():
    nodes = [
        "CumSum<exclusive = 1, reverse = 1>(x, k1)",
        "CumSum(x, last)",
        "ArgMin<axis = 2, select_last_index = 1>(rounded)",
        "GatherElements<axis = 3>(x, places)",
        "SpaceToDepth<blocksize = 2>(x)",
        "LRN<size = 3, alpha = 0.5>(x)",
        "LpPool<kernel_shape = [3, 2], strides = [2, 3], ceil_mode = 1, p = 3>(x)",
        "Hardmax<axis = 2>(rounded)",
        *(f"Reduce{how}<keepdims = 0>(x, k2)" for how in ("L1", "L2", "Prod", "LogSumExp")),
    ]
    outputs, text = named(nodes)
    ranking = "rounded = Round(x) best, places = TopK(rounded, k4)"
    model = model_of("float[N,5,H,W] x", f"best places {outputs}", f"{ranking} {text}")
    check_all("statistics", [case("statistics", model, floats(2, 5, 6, 38) * 2)])


@pytest.mark.long
def test_functions_keep_their_digits_over_all_sizes():
    kinds = ("Sinh", "Cosh", "Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh", "Sign")
    sizes = np.r_[0, np.geomspace(1e-30, 1e38, 400), 1 + np.linspace(-1e-3, 1e-3, 41), 89, np.inf]
    x = np.float32(np.r_[sizes, -sizes, np.nan])
    with np.errstate(all="ignore"):
        names = (kind.lower().replace("a", "arc", kind[0] == "A") for kind in kinds)
        expected = [np.float32(getattr(np, name)(np.float64(x))) for name in names]
    model = model_of("float[N] x", *named([f"{kind}(x)" for kind in kinds]))
    check_all(
        "functions", [case("functions", model, x, expected=expected, relative=2e-6, absolute=0)]
    )


def test_what_onnxruntime_fuses():
    nodes = """
        a, counts = com.microsoft.EmbedLayerNormalization(
            ids, mask, table, table, table, u, v, mask)
        b = com.microsoft.Attention<num_heads = 2>(a, w, bias, counts)
        c, , , total = com.microsoft.SkipLayerNormalization(b, a, u, v, u)
        d = com.microsoft.BiasGelu(c, v)
        e = com.microsoft.MultiHeadAttention<num_heads = 4, unidirectional = 1>(d, a, c, bias, mask)
        f = com.microsoft.SkipSimplifiedLayerNormalization(e, total, u)
        g = SimplifiedLayerNormalization(f, v)
        h = com.microsoft.FastGelu(g)
        i = com.microsoft.QuickGelu(h)
        y = com.microsoft.FusedMatMul<transB = 1, alpha = 0.5>(i, d)"""
    arrays = {"table": floats(9, 8), "w": floats(8, 24) / 3, "bias": floats(24)}
    arrays |= {"u": floats(8), "v": floats(8)}
    model = model_of("int32[B,T] ids, int32[B,T] mask", "y", nodes, opset=17, **arrays)
    ids = RANDOM.integers(9, size=(2, 5), dtype=np.int32)
    mask = np.int32([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]])
    check_all("fused", [case("fused", model, ids, mask)])
