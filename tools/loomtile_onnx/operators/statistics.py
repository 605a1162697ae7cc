"""Reductions that are made of others, running sums and rankings, and the losses."""

import math

import numpy as np

from loomtile_onnx.composing import Term, composes, where
from loomtile_onnx.errors import require
from loomtile_onnx.extents import product
from loomtile_onnx.node import Node, translates
from loomtile_onnx.operators.windows import over_whole_windows
from loomtile_onnx.spelling import axis, call, pipe


def axis_of(node: Node, given: int) -> int:
    """An axis of the node's input, counted from the first."""
    require(-node[0].rank <= given < node[0].rank, f"its input has no axis {given}")
    return given % node[0].rank


@composes("ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp")
def reduction(node: Node, x: Term, _: Term | None = None) -> Term:
    axes, keeps = node.integers(1), node.attribute("keepdims", 1)
    if not node.attribute("noop_with_empty_axes", 0):
        axes = axes or list(range(x.rank))

    def total(terms: Term) -> Term:
        return terms.reduced("Sum", axes, keeps=keeps)

    if node.kind == "ReduceL1":
        return total(abs(x))
    if node.kind in ("ReduceL2", "ReduceSumSquare"):
        return total(x * x).then("Sqrt") if node.kind == "ReduceL2" else total(x * x)
    if node.kind == "ReduceLogSum":
        return total(x).then("Log")
    # The largest is taken off so that nothing overflows, unless it is infinite itself.
    largest = x.reduced("Max", axes)
    shift = where(abs(largest) < np.inf, largest, 0)
    return total((x - shift).then("Exp")).then("Log") + total(shift)


@translates("CumSum")
def cumsum(node: Node) -> str:
    along = 0 if node[0].rank == 1 else axis_of(node, *node.integers(1))
    options = [
        "lt::exclusive" if node.attribute("exclusive", 0) else "",
        "lt::in_reverse" if node.attribute("reverse", 0) else "",
    ]
    return pipe(node.code(0), call("cumsum", axis(along), *options))


@translates("TopK")
def top_k(node: Node) -> list[str]:
    node.ignore("sorted")
    (count,) = node.integers(1)
    require(0 <= count < 1 << 31, "its k is negative or too large")
    along = axis(node.attribute("axis", -1), -1)
    order = "" if node.attribute("largest", 1) else "lt::select_smallest"
    both = call(f"top_k<{count}>", node.code(0), along, order)
    return [f"std::get<{place}>({both})" for place in (0, 1)]


@composes("Hardmax")
def hardmax(node: Node, x: Term) -> Term:
    along = axis_of(node, node.attribute("axis", -1))
    places = x.positions(along).unsqueezed(*range(1, x.rank - along))
    return x.then("ArgMax", axis=along).equals(places).cast(x.value.dtype)


def powers(x: Term, p: int) -> Term:
    require(p >= 1, "its p is not positive")
    return abs(x) if p == 1 else x * x if p == 2 else abs(x) ** p


def roots(x: Term, p: int) -> Term:
    return x if p == 1 else x.then("Sqrt") if p == 2 else x ** (1 / p)


@composes("LpNormalization")
def lp_normalization(node: Node, x: Term) -> Term:
    p, along = node.attribute("p", 2), axis_of(node, node.attribute("axis", -1))
    norm = roots(powers(x, p).reduced("Sum", [along]), p)
    return where(norm.equals(0), 0, x / norm)


@composes("GlobalLpPool")
def global_lp_pool(node: Node, x: Term) -> Term:
    p = node.attribute("p", 2)
    return roots(powers(x, p).reduced("Sum", range(2, x.rank)), p)


@composes("LpPool")
def lp_pool(node: Node, x: Term) -> Term:
    p = node.attribute("p", 2)
    pool = node.becomes("AveragePool", powers(x, p).value, count_include_pad=1)
    node.ignore(*node.attributes)
    (means,) = filter(None, node.translate(over_whole_windows(pool)))
    return roots(Term(node, means) * math.prod(node.attribute("kernel_shape", [])), p)


@composes("MeanVarianceNormalization")
def mean_variance_normalization(node: Node, x: Term) -> Term:
    axes = node.attribute("axes", [0, 2, 3]) or range(x.rank)
    centred = x - x.reduced("Mean", axes)
    return centred / ((centred * centred).reduced("Mean", axes).then("Sqrt") + 1e-9)


@composes("LRN")
def local_response_normalization(node: Node, x: Term) -> Term:
    """The channels are the rows of an image, which one pool averages."""
    size = node.attribute("size", 0)
    require(x.rank >= 2, "its input has no channels")
    batch, channels, *others = x.shape
    image = (x * x).reshaped(batch, 1, channels, product(others))
    pads = [(size - 1) // 2, 0, size // 2, 0]
    means = image.then("AveragePool", kernel_shape=[size, 1], pads=pads, count_include_pad=1)
    base: Term = means * node.attribute("alpha", 1e-4) + node.attribute("bias", 1.0)
    return x * (base ** -float(node.attribute("beta", 0.75))).reshaped(*x.shape)


@composes("NegativeLogLikelihoodLoss")
def likelihood_loss(node: Node, x: Term, target: Term, weights: Term | None = None) -> Term:
    how, ignored = node.attribute("reduction", "mean"), node.attribute("ignore_index", None)
    require(how in ("none", "sum", "mean"), f"its reduction is {how!a}")
    counts = None if ignored is None else ~target.equals(ignored)
    labels = where(counts, target, 0) if counts else target
    losses = -x.then("GatherElements", labels.unsqueezed(1), axis=1).squeezed(1)
    shares = weights and weights.then("Gather", labels)
    if shares:
        losses *= shares
    if counts:
        losses, shares = where(counts, losses, 0), where(counts, shares or 1, 0)

    def over_all(kind: str, terms: Term) -> Term:
        return terms.reduced(kind, range(terms.rank), keeps=False)

    if how == "mean" and shares:
        return over_all("Sum", losses) / over_all("Sum", shares)
    return losses if how == "none" else over_all(how.title(), losses)


@composes("SoftmaxCrossEntropyLoss")
def cross_entropy_loss(
    node: Node, x: Term, target: Term, weights: Term | None = None
) -> list[Term]:
    logarithms = x.then("LogSoftmax", axis=1)
    return [likelihood_loss(node, logarithms, target, weights), logarithms]
