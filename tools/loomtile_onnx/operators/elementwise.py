"""Activations, arithmetic and reductions."""

import functools
from typing import Any

import numpy as np

from loomtile_onnx.errors import require
from loomtile_onnx.extents import may_equal
from loomtile_onnx.node import Node, translates
from loomtile_onnx.spelling import axis, call, element, lit, option, pipe
from loomtile_onnx.values import Value, dtype_of

FLOAT_FUNCTIONS = {
    "Sigmoid": "sigmoid",
    "Tanh": "tanh",
    "Exp": "exp",
    "Erf": "erf",
    "Sqrt": "sqrt",
    "HardSwish": "hard_swish",
    "Softplus": "softplus",
    "Mish": "mish",
    "Log": "log",
    "Sin": "sin",
    "Cos": "cos",
    "Floor": "floor",
    "Ceil": "ceil",
    "Round": "round",
    "Reciprocal": "reciprocal",
}
ARITHMETIC = {"Add": " + ", "Sum": " + ", "Sub": " - ", "Mul": " * ", "Div": " / "}
COMPARISONS = {
    "Equal": " == ",
    "Less": " < ",
    "LessOrEqual": " <= ",
    "Greater": " > ",
    "GreaterOrEqual": " >= ",
    "And": " && ",
    "Or": " || ",
    "Xor": " != ",
}
REDUCTIONS = {
    f"Reduce{how}": f"reduce_{how.lower()}" for how in ("Mean", "Sum", "Max", "Min", "Prod")
}
# These go on the line of the layer before them.
EPILOGUES = {
    *FLOAT_FUNCTIONS,
    "Relu",
    "LeakyRelu",
    "PRelu",
    "Elu",
    "HardSigmoid",
    "Gelu",
    "Clip",
    "BatchNormalization",
    "QuantizeLinear",
}


@translates(*FLOAT_FUNCTIONS)
def float_function(node: Node) -> str:
    return pipe(node.floats(), call(FLOAT_FUNCTIONS[node.kind]))


@translates("Relu", "Abs")
def number_function(node: Node) -> str:
    return pipe(node.code(0), call(node.kind.lower()))


@translates("Elu")
def elu(node: Node) -> str:
    return pipe(node.floats(), call("elu", lit(node.attribute("alpha", 1.0))))


@translates("LeakyRelu")
def leaky_relu(node: Node) -> str:
    return pipe(node.floats(), call("leaky_relu", lit(node.attribute("alpha", 0.01))))


@translates("PRelu")
def prelu(node: Node) -> str:
    x, slopes = node[0], node[1]
    pairs = zip(reversed(slopes.shape), reversed(x.shape), strict=False)
    fits = all(own == 1 or may_equal(own, other) for own, other in pairs)
    require(fits and slopes.rank <= x.rank, "its slopes do not broadcast to its input")
    return pipe(node.code(0), call("prelu", node.code(1)))


@translates("HardSigmoid")
def hard_sigmoid(node: Node) -> str:
    return pipe(
        node.floats(),
        call("hard_sigmoid", lit(node.attribute("alpha", 0.2)), lit(node.attribute("beta", 0.5))),
    )


@translates("Gelu")
def gelu(node: Node) -> str:
    form = node.attribute("approximate", "none")
    require(form in ("none", "tanh"), f"it has the approximation {form!a}")
    return pipe(node.floats(), call("gelu", "lt::tanh_approximation" if form == "tanh" else ""))


@translates("Clip")
def clip(node: Node) -> str:
    x = node[0]
    limits = np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)
    bounds = [
        node.optional(place) or Value.constant("limit", np.array(limit, x.dtype))
        for place, limit in ((1, limits.min), (2, limits.max))
    ]
    require(
        all(each.size == 1 and each.rank <= x.rank for each in bounds), "its bounds are not numbers"
    )
    return pipe(node.code(0), call("clip", *map(node.number_of, bounds)))


@translates(*ARITHMETIC)
def arithmetic(node: Node) -> str:
    terms = [each for each in node.operands if each]
    return ARITHMETIC[node.kind].join(
        map(node.number_of if len(terms) == 2 else node.code_of, terms)
    )


@translates(*COMPARISONS)
def comparison(node: Node) -> str:
    return COMPARISONS[node.kind].join([node.code(0), node.number_of(node[1])])


@translates("Not")
def logical_not(node: Node) -> str:
    return f"!{node.code(0)}"


@translates("Max", "Min")
def extreme(node: Node) -> str:
    function = "maximum" if node.kind == "Max" else "minimum"
    others = [node.number_of(each) for each in node.operands[1:] if each]
    return functools.reduce(lambda a, b: call(function, a, b), others, node.code(0))


def converted(code: str, given: np.dtype[Any], wanted: np.dtype[Any]) -> str:
    return pipe(code, "" if given == wanted else call(f"cast<{element(wanted)}>"))


@translates("Pow")
def power(node: Node) -> str:
    """Operands of different types meet as floats, or if both are integers as int64."""
    base, exponent = node[0], node[1]
    if base.dtype == exponent.dtype:
        return pipe(node.code(0), call("pow", node.number_of(exponent)))
    common = np.dtype(np.float32 if "f" in (base.dtype.kind, exponent.dtype.kind) else np.int64)
    written = node.number_of(exponent)
    if not written.startswith("lt::lit<"):
        written = converted(written, exponent.dtype, common)
    result = pipe(converted(node.code(0), base.dtype, common), call("pow", written))
    return converted(result, common, base.dtype)


@translates("Neg")
def negate(node: Node) -> str:
    return f"-{node.code(0)}"


@translates("Where")
def where(node: Node) -> str:
    """A number beside a tensor that varies is a literal, which the planner can see."""
    spell = node.number_of if node[1].data is None or node[2].data is None else node.code_of
    return call("where", node.code(0), spell(node[1]), spell(node[2]))


@translates("Identity")
def identity(node: Node) -> str:
    return node.code(0)


@translates("Dropout")
def dropout(node: Node) -> str:
    node.ignore("seed")
    require(not any(node.integers(2)), "it is in training mode")
    return node.code(0)


@translates("Cast")
def cast(node: Node) -> str:
    node.ignore("saturate", "round_mode")
    return converted(node.code(0), node[0].dtype, dtype_of(node.attribute("to", 0)))


@translates("CastLike")
def cast_like(node: Node) -> str:
    node.ignore("saturate", "round_mode")
    return converted(node.code(0), node[0].dtype, node[1].dtype)


@translates("IsNaN")
def is_nan(node: Node) -> str:
    return f"{node.floats()} != {node.code(0)}"


@translates("Softmax", "LogSoftmax")
def softmax(node: Node) -> str:
    return pipe(
        node.floats(),
        call(
            "softmax" if node.kind == "Softmax" else "log_softmax",
            axis(node.attribute("axis", -1), -1),
        ),
    )


def keep_dims(node: Node) -> str:
    return "" if node.attribute("keepdims", 1) else "lt::keep_dims<false>"


@translates("ArgMax", "ArgMin")
def arg_extreme(node: Node) -> str:
    last = "lt::select_last_index" if node.attribute("select_last_index", 0) else ""
    return pipe(
        node.code(0),
        call(node.kind.lower(), axis(node.attribute("axis", 0)), keep_dims(node), last),
    )


@translates(*REDUCTIONS)
def reduction(node: Node) -> str:
    axes, keeps = sorted({each % node[0].rank for each in node.integers(1)}), keep_dims(node)
    if node.attribute("noop_with_empty_axes", 0) and not axes:
        return node.code(0)
    dtype = node[0].dtype
    numeric = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    reduced = call(REDUCTIONS[node.kind], option("axes", axes) if axes else "", keeps)
    return converted(pipe(converted(node.code(0), dtype, numeric), reduced), numeric, dtype)


@translates("GlobalAveragePool", "GlobalMaxPool")
def global_pool(node: Node) -> str:
    require(node[0].rank >= 3, "its input has no axis after the channels")
    return pipe(node.floats(), call("global_max_pool" if "Max" in node.kind else "global_avg_pool"))
