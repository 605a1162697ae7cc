"""The operators into which onnxruntime's optimiser fuses a transformer, taken apart again."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from loomtile_onnx.composing import Formula, Term, composes, where
from loomtile_onnx.errors import UnsupportedError, require
from loomtile_onnx.extents import may_equal
from loomtile_onnx.node import Node, lowers
from loomtile_onnx.operators.attention import OPSET
from loomtile_onnx.operators.microsoft import DOMAIN


def fuses(*kinds: str) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        @composes(*(DOMAIN + kind for kind in kinds))
        def padded(node: Node, *operands: Term | None) -> Term | list[Term]:
            """Each operand that is left out is None, and any further one is refused."""
            node.opset = max(node.opset, OPSET)
            count = formula.__code__.co_argcount - 1
            require(not any(operands[count:]), f"it is imported with at most {count} operands")
            return formula(node, *(*operands, *[None] * count)[:count])

        return formula

    return register


def plus(x: Term, *others: Term | None) -> Term:
    return functools.reduce(Term.__add__, filter(None, others), x)


@fuses("Gelu", "BiasGelu", "FastGelu")
def gelu(node: Node, x: Term, bias: Term | None) -> Term:
    return plus(x, bias).then("Gelu", approximate="tanh" if "Fast" in node.kind else "none")


@fuses("QuickGelu")
def quick_gelu(node: Node, x: Term) -> Term:
    return x * (x * float(node.attribute("alpha", 1.702))).then("Sigmoid")


@fuses("FusedMatMul")
def fused_matmul(node: Node, a: Term, b: Term) -> Term:
    def oriented(x: Term, name: str) -> Term:
        require(not node.attribute(f"transBatch{name}", 0), "it transposes its batch")
        return (
            x.with_matrices_transposed() if node.attribute(f"trans{name}", 0) and x.rank > 1 else x
        )

    product, alpha = oriented(a, "A") @ oriented(b, "B"), node.attribute("alpha", 1.0)
    return product if alpha == 1 else product * alpha


@lowers("SimplifiedLayerNormalization")
def simplified_layer_norm(node: Node) -> Node:
    return replace(node.becomes("RMSNormalization", *node.operands), opset=max(node.opset, OPSET))


def normalized_sum(node: Node, total: Term, kind: str, *factors: Term | None) -> list[Term]:
    """The two results between these are statistics for training."""
    require(not any(node.outputs[1:3]), "its statistics are not supported")
    return [total.then(kind, *factors, epsilon=node.attribute("epsilon", 1e-12)), *[total] * 3]


@fuses("SkipLayerNormalization")
def skip_layer_norm(
    node: Node, x: Term, skip: Term, scale: Term, shift: Term | None, bias: Term | None
) -> list[Term]:
    return normalized_sum(node, plus(x, bias, skip), "LayerNormalization", scale, shift)


@fuses("SkipSimplifiedLayerNormalization")
def skip_rms_norm(node: Node, x: Term, skip: Term, scale: Term, bias: Term | None) -> list[Term]:
    return normalized_sum(node, plus(x, bias, skip), "RMSNormalization", scale)


@fuses("EmbedLayerNormalization")
def embed_layer_norm(
    node: Node,
    ids: Term,
    segment_ids: Term | None,
    words: Term,
    places: Term,
    segments: Term | None,
    scale: Term,
    shift: Term,
    mask: Term | None,
    place_ids: Term | None,
) -> list[Term]:
    """Its second result counts each item's tokens."""
    node.ignore("mask_index_type")
    total = plus(
        words.then("Gather", ids),
        places.then("Gather", place_ids or ids.positions(1)),
        segments and segments.then("Gather", segment_ids),
    )
    epsilon = node.attribute("epsilon", 1e-12)
    counts = (mask or ids * 0).equals(1).cast(np.int32).reduced("Sum", [1], keeps=False)
    return [total.then("LayerNormalization", scale, shift, epsilon=epsilon), counts, total]


def attend(node: Node, q: Term, k: Term, v: Term, mask: Term | None, bias: Term | None) -> Term:
    """The mask has each item's count of keys, or a 0 or a 1 for each key."""
    require(q.rank == k.rank == v.rank == 3, "its operands must have three axes")
    require(not node.attribute("do_rotary", 0), "it rotates its embeddings")
    penalty, heads = node.attribute("mask_filter_value", -1e4), node.attribute("num_heads", 0)
    if mask:
        is_known = mask.rank == 2 or (mask.rank == 1 and may_equal(mask.shape[0], q.shape[0]))
        require(is_known, "its mask has neither a count for each item nor a flag for each key")
        seen = mask > 0 if mask.rank == 2 else k.positions(1).cast(np.int32) < mask.unsqueezed(1)
        bias = plus(where(seen, 0, penalty).unsqueezed(1, 2), bias)
    return q.then(
        "Attention",
        k,
        v,
        bias,
        q_num_heads=heads,
        kv_num_heads=heads,
        is_causal=node.attribute("unidirectional", 0),
        scale=node.attribute("scale", 0.0),
    )


def parts(x: Term, sizes: list[int]) -> list[Term]:
    """Consecutive slices of the last axis."""
    ends = itertools.accumulate(sizes)
    return [x.sliced(-1, end - size, end) for size, end in zip(sizes, ends, strict=True)]


@fuses("Attention")
def packed_attention(
    node: Node,
    x: Term,
    weights: Term,
    bias: Term | None,
    mask: Term | None,
    past: Term | None,
    score_bias: Term | None,
) -> Term:
    require(not past, "its past is not supported")
    sizes = node.attribute("qkv_hidden_sizes", [weights.static_extent(1) // 3] * 3)
    pairs = zip(parts(weights, sizes), parts(bias, sizes) if bias else [None] * 3, strict=True)
    q, k, v = (plus(x @ own, shift) for own, shift in pairs)
    return attend(node, q, k, v, mask, score_bias)


@fuses("MultiHeadAttention")
def multi_head_attention(
    node: Node,
    q: Term,
    k: Term | None,
    v: Term | None,
    bias: Term | None,
    mask: Term | None,
    score_bias: Term | None,
) -> Term:
    if not k or not v:
        raise UnsupportedError("its queries, keys and values are packed")
    if bias:
        shifts = parts(bias, [each.static_extent(-1) for each in (q, k, v)])
        q, k, v = map(plus, (q, k, v), shifts)
    return attend(node, q, k, v, mask, score_bias)
