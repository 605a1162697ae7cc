"""What a formula means, in NumPy. Floats are computed in double, with a bound on f32's error."""

import functools
import math
import operator
from dataclasses import dataclass

import numpy as np
import trees
from inference import UnfitError, index_values, infer
from trees import BYTES, COMPARISONS, HALVES, INTEGERS, Read, cast, is_product

DEEPEST = 12  # inside a formula, each array has an axis for each variable that may be in scope
MOST_TERMS = 1_000_000
ROUNDING = 2.0**-22  # of one operation, and a little more
HELD_AS = {
    **dict.fromkeys(("f32", *HALVES), np.float64),
    **{name: np.dtype(f"{name[0]}{int(name[1:]) // 8}") for name in INTEGERS},
    "bool": np.bool_,
}


def quotient(a, b):
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


# On numbers of few bits, f32 does these without rounding.
EXACT = {
    "+": operator.add,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": operator.mul,
    "abs": np.abs,
    "relu": lambda a: np.maximum(a, 0),
    "maximum": np.maximum,
    "minimum": np.minimum,
    "where": np.where,
    "&&": np.logical_and,
    "||": np.logical_or,
    "!": np.logical_not,
}
# These would turn the least error into a large one.
JUMPING = {
    **dict(
        zip(
            COMPARISONS,
            (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal),
            strict=True,
        )
    ),
    "floor": np.floor,
    "ceil": np.ceil,
    "round": np.rint,
}
ROUNDED = {
    "/": quotient,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "sin": np.sin,
    "sigmoid": lambda a: 1 / (1 + np.exp(-a)),
}


@dataclass
class Bounded:
    """A right result is within `error` of `values`."""

    values: np.ndarray
    error: np.ndarray | float = 0.0

    def moved(self, move):
        return Bounded(move(self.values), move(self.error) if np.ndim(self.error) else self.error)

    def exactly(self):
        if np.any(self.error):
            raise UnfitError("rounding could decide a comparison")
        return self.values


def has_few_bits(values):
    return bool(np.all((np.abs(values) < 2**12) & (values * 2**12 % 1 == 0)))


def converted(operand, element):
    values = operand.values
    if element == "f32":
        rounding = 0 if has_few_bits(wide := values.astype(np.float64)) else ROUNDING * abs(wide)
        return Bounded(wide, rounding)
    if element == "f16":
        return Bounded(operand.exactly().astype(np.float16).astype(np.float64))
    if element == "bf16":
        mantissas, exponents = np.frexp(operand.exactly())
        return Bounded(np.ldexp(np.rint(mantissas * 256), exponents - 8))
    if values.dtype.kind == "f":
        limits = np.iinfo(HELD_AS[element])
        values = np.clip(np.trunc(operand.exactly()), limits.min, limits.max)
    return Bounded(values.astype(HELD_AS[element]))


def applied(name, operands):
    if name in JUMPING:
        return Bounded(JUMPING[name](*(each.exactly() for each in operands)))
    function, arguments = (EXACT | ROUNDED)[name], [each.values for each in operands]
    values = function(*arguments)
    if values.dtype.kind != "f":
        return Bounded(values)
    error = np.zeros(values.shape)
    for place, each in enumerate(operands):
        if np.any(each.error):
            below, above = (
                function(*arguments[:place], each.values + off, *arguments[place + 1 :])
                for off in (-each.error, each.error)
            )
            error += np.maximum(abs(below - values), abs(above - values))
    if name in ROUNDED:
        error += 4 * ROUNDING * abs(values) + ROUNDING * (name in ("log", "sin", "tanh"))
    elif error.any() or not has_few_bits(values):
        error += ROUNDING * abs(values)
    return Bounded(values, error)


def reduced(kind, terms, axes):
    values, over = terms.values, {"axis": axes, "keepdims": True}
    if kind.startswith("arg"):
        return Bounded(getattr(np, kind)(terms.exactly(), axis=axes[0], keepdims=True))
    error = np.broadcast_to(terms.error, values.shape)
    if kind != "sum":
        return Bounded(getattr(np, kind)(values, **over), error.max(**over))
    sums = values.sum(dtype=values.dtype, **over)
    if values.dtype.kind != "f":
        return Bounded(sums)
    sizes = abs(values).sum(**over)
    if not error.any() and has_few_bits(values) and has_few_bits(sizes):
        return Bounded(sums)
    return Bounded(sums, error.sum(**over) + ROUNDING * math.sqrt(values.size / sums.size) * sizes)


class Evaluation:
    """`data` has an array for each leaf."""

    def __init__(self, data):
        self.data = data
        self.extents = {}
        self.tensor = functools.cache(self.tensor)

    def tensor(self, node):
        with np.errstate(all="ignore"):
            result = self.value(node, None)
        if not (np.all(abs(result.values * 1.0) < 1e30) and np.all(np.isfinite(result.error))):
            raise UnfitError("a value is not finite")
        return result

    def scope_with(self, variables, scope):
        """Gives the variables' coordinates, each along the next free axis."""
        scope = dict(scope)
        for variable in variables:
            shape = [-1 if axis == len(scope) else 1 for axis in range(DEEPEST)]
            scope[variable] = np.arange(self.extents[variable]).reshape(shape)
        if math.prod(each.size for each in scope.values()) > MOST_TERMS:
            raise UnfitError("it would run too long")
        return scope

    def along(self, variables, body, scope):
        """The body, which is repeated along those of the variables that it does not use."""
        found = self.value(body, scope)
        shapes = (scope[each].shape for each in variables)
        shape = np.broadcast_shapes(found.values.shape, *shapes)
        return found.moved(lambda array: np.broadcast_to(array, shape))

    def value(self, node, scope):
        """`scope` is None outside a formula."""
        match node:
            case trees.Leaf():
                return Bounded(self.data[node])
            case trees.Literal():
                return Bounded(np.array(node.number, HELD_AS[node.element]))
            case trees.Padded():
                return self.padded(node)
            case trees.Formula():
                self.extents |= infer(node, lambda tensor: self.tensor(tensor).values.shape)
                found = self.along(node.variables, node.body, self.scope_with(node.variables, {}))
                shape = [self.extents[each] for each in node.variables]
                return found.moved(lambda array: array.reshape(shape))
            case Read():
                places = tuple(
                    self.value(each, scope).values
                    if isinstance(each, Read)
                    else index_values(each, scope)
                    for each in node.indices
                )
                return self.tensor(node.tensor).moved(lambda array: array[places])
            case trees.Coordinate():
                return converted(Bounded(index_values(node.index, scope)), node.element)
            case trees.IndexComparison():
                sides = (Bounded(index_values(each, scope)) for each in (node.left, node.right))
                return applied(node.sign, list(sides))
            case trees.Apply():
                operands = [self.value(each, scope) for each in node.operands]
                return converted(*operands, node.to) if node.to else applied(node.name, operands)
            case trees.Reduction():
                inner = self.scope_with(node.variables, scope)
                terms = self.along(node.variables, terms_of(node), inner)
                return reduced(node.kind, terms, tuple(range(len(scope), len(inner))))
        raise TypeError(node)

    def padded(self, node):
        operand = self.tensor(node.tensor)
        amounts = [(0, 0)] * (operand.values.ndim - len(node.before))
        amounts += zip(node.before, node.after, strict=True)
        options = {"constant_values": node.constant} if node.border == "constant" else {}
        values = np.pad(operand.values, amounts, node.border, **options)
        return Bounded(values, float(np.max(operand.error)))


def terms_of(reduction):
    """A sum of bytes is in i32, and so is a product directly under it."""
    body = reduction.body
    if not reduction.widens:
        return body
    if is_product(body):
        return trees.apply("*", *(cast("i32", each) for each in body.operands))
    return cast("i32", body)


def made_up(leaf, shape, random):
    """Floats are eighths, so sums of their products are exact and `argmin_over` meets ties."""
    held_as = HELD_AS[leaf.element]
    if leaf.element not in INTEGERS:
        eighths = random.integers(-16, 17, shape)
        return np.asarray(eighths > 0 if leaf.element == "bool" else eighths / 8)
    low, high = np.iinfo(held_as).min, np.iinfo(held_as).max
    if leaf.indexes:
        low, high = max(low, -leaf.indexes), min(high, leaf.indexes - 1)
    elif leaf.element not in BYTES and random.random() < 0.5:
        low, high = max(low, -9), 9
    return np.asarray(random.integers(low, high, shape, held_as, endpoint=True))
