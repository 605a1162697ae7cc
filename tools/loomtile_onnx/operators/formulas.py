"""Element-wise operators that loomtile has no name for."""

import math

import numpy as np

from loomtile_onnx.composing import Term, composes, where
from loomtile_onnx.errors import require
from loomtile_onnx.node import Node


@composes("Selu")
def selu(node: Node, x: Term) -> Term:
    alpha = node.attribute("alpha", 1.67326319217681884765625)
    return x.then("Elu", alpha=alpha) * float(node.attribute("gamma", 1.05070102214813232421875))


@composes("Celu")
def celu(node: Node, x: Term) -> Term:
    alpha: float = node.attribute("alpha", 1.0)
    require(alpha > 0, "its alpha is not positive")
    return (x / alpha).then("Elu") * alpha


@composes("Softsign")
def softsign(_: Node, x: Term) -> Term:
    return x / (abs(x) + 1)


@composes("ThresholdedRelu")
def thresholded_relu(node: Node, x: Term) -> Term:
    return where(x > node.attribute("alpha", 1.0), x, 0)


@composes("Shrink")
def shrink(node: Node, x: Term) -> Term:
    node.floats()
    bias, bound = node.attribute("bias", 0.0), node.attribute("lambd", 0.5)
    return where(x < -bound, x + bias, where(x > bound, x - bias, 0))


@composes("Swish", "SwiGLU")
def swish(node: Node, x: Term, factor: Term | None = None) -> Term:
    alpha = node.attribute("alpha", 1.0)
    gated = x * (x if alpha == 1 else x * alpha).then("Sigmoid")
    return gated * factor if factor else gated


@composes("GeGLU")
def geglu(node: Node, x: Term, factor: Term) -> Term:
    return x.then("Gelu", approximate=node.attribute("approximate", "none")) * factor


@composes("Mean")
def mean(_: Node, first: Term, *others: Term) -> Term:
    return first.then("Sum", *others) / (1 + len(others))


@composes("Sign")
def sign(_: Node, x: Term) -> Term:
    """A NaN stays one."""
    return where(x > 0, 1, x if x.value.dtype.kind == "u" else where(x < 0, -1, x))


@composes("IsInf")
def is_infinite(node: Node, x: Term) -> Term:
    above, below = node.attribute("detect_positive", 1), node.attribute("detect_negative", 1)
    if above and below:
        return abs(x).equals(np.inf)
    return x.equals(np.inf if above else -np.inf if below else np.nan)


@composes("Mod")
def remainder(node: Node, x: Term, y: Term) -> Term:
    require(x.value.dtype.kind in "iu", "it is imported only for integers")
    rest = x - x / y * y
    if node.attribute("fmod", 0) or x.value.dtype.kind == "u":
        return rest
    return where(((rest < 0) & (y > 0)) | ((rest > 0) & (y < 0)), rest + y, rest)


def complement(x: Term) -> Term:
    return x.like(~np.zeros((), x.value.dtype)) - x


@composes("BitwiseNot")
def bitwise_not(_: Node, x: Term) -> Term:
    return complement(x)


@composes("BitShift")
def bit_shift(node: Node, x: Term, y: Term) -> Term:
    """Products or quotients by powers of two, in two halves so that each power fits the type."""
    bits, direction = 8 * x.value.dtype.itemsize, node.attribute("direction", "")
    require(direction in ("LEFT", "RIGHT"), f"its direction is {direction!a}")
    count = where((y < 0) | (y > bits), bits, y)
    powers = x.like(2 ** np.arange(bits // 2 + 1))
    a, b = (powers.then("Gather", half.cast(np.int32)) for half in (count / 2, count - count / 2))
    if direction == "LEFT":
        return x * a * b
    return where(x < 0, complement(complement(x) / a / b), x / a / b)


def with_sign_of(x: Term, size: Term) -> Term:
    return where(x < 0, -size, size)


def log_1_plus(x: Term) -> Term:
    """The quotient makes up for what the sum rounds away, so a small `x` keeps its digits."""
    total = x + 1
    correction = where(total > 2, 1, x / (total - 1))
    return where(total.equals(1), x, total.then("Log") * correction)


@composes("Log1p")
def log1p(_: Node, x: Term) -> Term:
    return log_1_plus(x)


@composes("Expm1")
def expm1(_: Node, x: Term) -> Term:
    return where(abs(x) < 1e-10, x, (x * 0.5).then("Tanh") * (x.then("Exp") + 1))


@composes("Tan")
def tan(_: Node, x: Term) -> Term:
    return x.then("Sin") / x.then("Cos")


@composes("Cosh", "Sinh")
def hyperbolic(node: Node, x: Term) -> Term:
    """It takes the exponential's root, which overflows only where the result does."""
    root = (abs(x) * 0.5).then("Exp")
    cosh = root * 0.5 * root + 0.5 / (root * root)
    return cosh if node.kind == "Cosh" else cosh * x.then("Tanh")


def beyond_squares(x: Term, ordinary: Term) -> Term:
    """Where the square of `x` might overflow, both asinh and acosh are log(2 x)."""
    return where(x > 1e9, x.then("Log") + math.log(2), ordinary)


@composes("Asinh")
def asinh(_: Node, x: Term) -> Term:
    size, square = abs(x), x * x
    ordinary = log_1_plus(size + square / ((square + 1).then("Sqrt") + 1))
    return with_sign_of(x, beyond_squares(size, ordinary))


@composes("Acosh")
def acosh(_: Node, x: Term) -> Term:
    rest = x - 1
    return beyond_squares(x, log_1_plus(rest + rest.then("Sqrt") * (x + 1).then("Sqrt")))


@composes("Atanh")
def atanh(_: Node, x: Term) -> Term:
    return with_sign_of(x, log_1_plus(abs(x) * 2 / (1 - abs(x))) * 0.5)


def arc_tangent(x: Term) -> Term:
    """It halves the angle twice, to at most pi / 8, where Taylor's series soon converges."""
    tangent = x.then("Clip", -1e18, 1e18)
    for _ in range(2):
        tangent = tangent / ((tangent * tangent + 1).then("Sqrt") + 1)
    square = tangent * tangent
    series = tangent.like(1 / 15)
    for power in range(13, 0, -2):
        series = 1 / power - square * series
    return tangent * series * 4


@composes("Atan")
def atan(_: Node, x: Term) -> Term:
    return arc_tangent(x)


@composes("Asin")
def asin(_: Node, x: Term) -> Term:
    return arc_tangent(x / ((1 - x) * (x + 1)).then("Sqrt"))


@composes("Acos")
def acos(_: Node, x: Term) -> Term:
    return arc_tangent(((1 - x) / (x + 1)).then("Sqrt")) * 2
