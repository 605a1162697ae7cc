"""Attention and its companions in sequence models, in terms of products, masks and softmax."""

import functools
import math
from dataclasses import replace

import numpy as np

from loomtile_onnx.composing import Term, composes, concatenated, where
from loomtile_onnx.errors import require
from loomtile_onnx.extents import Extent
from loomtile_onnx.node import Node, lowers

# The first with Attention and RMSNormalization.
OPSET = 23


def in_heads(x: Term, heads: int) -> Term:
    """Gives it the axes batch, heads, tokens and features. Of three, the last holds all heads."""
    if x.rank == 4:
        return x
    require(x.rank == 3 and heads > 0 and x.static_extent(2) % heads == 0, "its heads do not fit")
    return x.reshaped(*x.shape[:2], heads, x.static_extent(2) // heads).transposed(0, 2, 1, 3)


def with_heads_joined(x: Term) -> Term:
    batch, _, tokens, _ = x.shape
    return x.transposed(0, 2, 1, 3).reshaped(batch, tokens, x.static_extent(1) * x.static_extent(3))


def in_groups(x: Term, size: int) -> Term:
    """Splits the heads, which are the third axis from the end, into groups of this size."""
    if x.rank < 3 or x.shape[-3] == 1 or size == 1:
        return x if x.rank < 3 else x.unsqueezed(-3)
    return x.reshaped(*x.shape[:-3], x.static_extent(-3) // size, size, *x.shape[-2:])


def seen_by_place(node: Node, q: Term, k: Term, past: Extent, lengths: Term | None) -> Term | None:
    """Which keys each query may see by their positions alone, or None if it may see all."""
    before = node.attribute("left_window_size", -1)
    after = node.attribute("right_window_size", -1)
    after = 0 if node.attribute("is_causal", 0) else after
    # With all the axes of the scores, their comparison joins the scores' stage, and is not stored.
    keys = k.positions(-2).cast(np.int32).unsqueezed(*range(q.rank - 1))
    queries = q.positions(-2).cast(np.int32).unsqueezed(*range(q.rank - 2), q.rank - 1)
    conditions = []
    if lengths:
        lengths = lengths.cast(np.int32).unsqueezed(*range(1, q.rank))
        conditions.append(keys < lengths)
        queries += lengths - q.integers(q.shape[-2]).cast(np.int32)
    elif past != 0:
        queries += q.integers(past).cast(np.int32)
    if after >= 0:
        conditions.append(keys <= (queries + after if after else queries))
    if before >= 0:
        conditions.append(keys >= queries - before)
    return functools.reduce(Term.__and__, conditions) if conditions else None


def for_all_keys(node: Node, mask: Term, keys: Extent) -> Term:
    """From opset 24, a mask may stop short of the last keys, which are then not seen."""
    own = mask.shape[-1] if mask.rank else keys
    if node.opset < 24 or not isinstance(own, int) or not isinstance(keys, int) or own >= keys:
        return mask
    return mask.padded(-1, 0, keys - own, False if mask.value.dtype == bool else -np.inf)


def masked(scores: Term, *masks: Term | None) -> Term:
    for mask in filter(None, masks):
        scores = where(mask, scores, -np.inf) if mask.value.dtype == bool else scores + mask
    return scores


@composes("Attention")
def attention(node: Node, q: Term, k: Term, v: Term, *others: Term | None) -> list[Term]:
    node.ignore("softmax_precision")
    mask, past_keys, past_values, lengths = (*others, None, None, None, None)[:4]
    has_joined_heads = q.rank == 3
    q = in_heads(q, node.attribute("q_num_heads", 0))
    k, v = (in_heads(each, node.attribute("kv_num_heads", 0)) for each in (k, v))
    require(bool(past_keys) == bool(past_values), "it has only one of past keys and values")
    if past_keys and past_values:
        k, v = concatenated([past_keys, k], 2), concatenated([past_values, v], 2)
    present, shape = [k, v], (*q.shape[:3], k.shape[2])

    mask = mask and for_all_keys(node, mask, k.shape[2])
    scale = node.attribute("scale", None) or 1 / math.sqrt(q.static_extent(3))
    if q.shape[1] != k.shape[1] != 1:
        size, rest = divmod(q.static_extent(1), k.static_extent(1))
        require(size > 0 and rest == 0, "its heads of keys do not divide those of queries")
        q, k, v = in_groups(q, size), in_groups(k, 1), in_groups(v, 1)
        mask = mask and in_groups(mask, size)
    seen = seen_by_place(node, q, k, past_keys.shape[2] if past_keys else 0, lengths)

    scores = capped = q @ k.with_matrices_transposed() * scale
    if (cap := node.attribute("softcap", 0.0)) > 0:
        capped = (scores / cap).then("Tanh") * cap
    biased = masked(capped, mask, seen)
    shares = biased.then("Softmax", axis=-1)
    result = shares @ v
    if mask or lengths or node.attribute("left_window_size", -1) >= 0:
        # A query that sees no key gives zeros. They replace its NaN once the sums are done. The
        # masks alone tell, so the scores need not be stored.
        is_blind = masked(scores.like([0]), mask, seen).reduced("Max", [-1]).equals(-np.inf)
        shares, result = (where(is_blind, 0, each) for each in (shares, result))
    shown = (scores, capped, biased, shares)[node.attribute("qk_matmul_output_mode", 0)]
    result = result.reshaped(*shape[:3], v.shape[-1])
    return [
        with_heads_joined(result) if has_joined_heads else result,
        *present,
        shown.reshaped(*shape),
    ]


@lowers("ai.onnx.preview.FlexAttention")
def flex_attention(node: Node) -> Node:
    """With no function that changes its scores, it is Attention."""
    require(
        not {"score_mod", "prob_mod"} & node.attributes.keys(), "its subgraphs are not supported"
    )
    return replace(node.becomes("Attention", *node.operands), opset=max(node.opset, OPSET))


@composes("TensorScatter")
def write_cache(node: Node, cache: Term, update: Term, starts: Term | None = None) -> Term:
    """Each place of the cache looks for its row of the update."""
    along, mode = node.attribute("axis", -2) % cache.rank, node.attribute("mode", "linear")
    require(along > 0 and mode in ("linear", "circular"), "its axis or its mode is wrong")
    rows = cache.positions(along).unsqueezed(*range(1, cache.rank - along))
    if starts:
        rows -= starts.unsqueezed(*range(1, cache.rank))
    if mode == "circular":
        rows = rows.then("Mod", cache.integers(cache.shape[along]))
    is_new = (rows >= 0) & (rows < cache.integers(update.shape[along]))
    sources = where(is_new, rows, 0).then("Expand", cache.integers(cache.shape))
    return where(is_new, update.then("GatherElements", sources, axis=along), cache)


@composes("RotaryEmbedding")
def rotary_embedding(node: Node, x: Term, cos: Term, sin: Term, ids: Term | None = None) -> Term:
    heads = in_heads(x, node.attribute("num_heads", 0))
    features = heads.static_extent(3)
    turned = node.attribute("rotary_embedding_dim", 0) or features
    half, step = turned // 2, 2 if node.attribute("interleaved", 0) else 1
    require(turned == 2 * half <= features and cos.shape[-1] == half, "its angles do not fit")
    cos, sin = ((each.then("Gather", ids) if ids else each).unsqueezed(1) for each in (cos, sin))

    a = heads.sliced(3, 0, half * step, step)
    b = heads.sliced(3, 1 if step == 2 else half, turned, step)
    parts = [a * cos - b * sin, a * sin + b * cos]
    if step == 2:
        pairs = concatenated([each.unsqueezed(4) for each in parts], 4)
        parts = [pairs.reshaped(*pairs.shape[:3], turned)]
    result = concatenated([*parts, heads.sliced(3, turned)] if turned < features else parts, 3)
    return with_heads_joined(result) if x.rank == 3 else result


@composes("CausalConvWithState")
def causal_conv(
    node: Node, x: Term, weights: Term, bias: Term | None = None, state: Term | None = None
) -> list[Term]:
    activation, dilation = node.attribute("activation", "none"), node.attribute("dilation", 1)
    require(activation in ("none", "silu", "swish"), f"its activation is {activation!a}")
    history = (weights.static_extent(2) - 1) * dilation
    whole = concatenated([state, x], 2) if state else x.padded(2, history, 0)
    sums = whole.then("Conv", weights, bias, group=x.static_extent(1), dilations=[dilation])
    return [
        sums if activation == "none" else sums * sums.then("Sigmoid"),
        whole.sliced(2, -history) if history else whole.sliced(2, 0, 0),
    ]
