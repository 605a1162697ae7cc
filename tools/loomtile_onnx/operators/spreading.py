"""Operators that make a tensor of given extents, and the work that can stay before them."""

from dataclasses import replace

import numpy as np

from loomtile_onnx.errors import require
from loomtile_onnx.extents import (
    Extent,
    Symbol,
    as_extent,
    combined,
    is_natural,
    is_symbolic,
    may_equal,
    times,
)
from loomtile_onnx.node import Node, origin_of, translates
from loomtile_onnx.spelling import axis, call, element, lit, pipe
from loomtile_onnx.tensors import array_of
from loomtile_onnx.values import Value

# Each element of these operators' results depends only on the same element of each operand.
ELEMENTWISE = """Abs Add And Cast Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Neg
Not Or Sub Where Xor""".split()  # noqa: SIM905
# Each element of these operators' results is one of their first operand's.
COPYING = """Expand Gather Identity Reshape Slice Split Squeeze Tile Transpose
Unsqueeze""".split()  # noqa: SIM905


def expanded(node: Node, x: Value, wanted: list[Extent]) -> str:
    """Where both an axis of `x` and its new extent are symbolic, each run compares them."""
    require(all(is_symbolic(each) or is_natural(each) for each in wanted), "its shape is negative")
    rank = max(x.rank, len(wanted))
    pairs = list(zip(([1] * rank + [*x.shape])[-rank:], ([1] * rank + wanted)[-rank:], strict=True))
    require(
        all(1 in pair or may_equal(*pair) for pair in pairs),
        "its input does not broadcast to its shape",
    )
    changes = [1 if new == own else new for own, new in pairs]
    node.gives(
        tuple(
            new if own == 1 or (isinstance(new, int) and new != 1) else own for own, new in pairs
        ),
        x.dtype,
    )
    if rank == x.rank and all(each == 1 for each in changes):
        return node.code_of(x)
    written = ["lt::lit<lt::keep>" if each == 1 else each for each in changes]
    return pipe(node.code_of(x), call("expand", *node.formulas(written)))


@translates("Expand")
def expand(node: Node) -> str:
    return expanded(node, node[0], node.extents(1))


def filling_of(node: Node) -> Value:
    given = node.attribute("value", None)
    data = array_of(given).reshape(()) if given else np.zeros((), np.float32)
    return Value.constant(f"{node.name}/value", data)


@translates("ConstantOfShape")
def constant_of_shape(node: Node) -> str:
    filled = node.step("filled", "Expand", filling_of(node), node[0])
    node.gives(filled.shape, filled.dtype)
    return node.code_of(filled)


@translates("Tile")
def tile(node: Node) -> str:
    counts = node.extents(1)
    require(all(is_symbolic(each) or is_natural(each) for each in counts), "a count is negative")
    node.gives(tuple(times(*pair) for pair in zip(node[0].shape, counts, strict=True)))
    if all(each == 1 for each in counts):
        return node.code(0)
    return pipe(node.code(0), call("repeat", *node.formulas(counts)))


@translates("Range")
def range_(node: Node) -> str:
    node.ignore("stash_type")
    bounds = [as_extent(each) for place in range(3) for each in node.extents(place)]
    require(None not in bounds, "it has a symbolic bound, and one that is no whole number")
    begin, end, step = (each or 0 for each in bounds)
    count = combined("-", end, begin)
    node.gives((count if step == 1 and is_natural(count) else Symbol(),))
    numbers = call("arange", *node.formulas([begin, end, step][: 2 if step == 1 else 3]))
    dtype = node[0].dtype
    return pipe(numbers, "" if dtype == np.int64 else call(f"cast<{element(dtype)}>"))


def positions(node: Node, extent: Extent, first: int = 0) -> str:
    """The code of an axis's indices, counted from `first`."""
    return call("arange", *node.formulas([first, combined("+", extent, first)]))


@translates("Trilu")
def trilu(node: Node) -> str:
    """It compares int32, for which there are vector instructions."""
    *_, height, width = node[0].shape
    given = node.optional(1)
    is_variable = given and given.code
    (diagonal,) = [0] if is_variable else node.integers(1) or [0]
    require(abs(diagonal) < 1 << 30, "its diagonal is too far out")
    narrow = call("cast<lt::i32>")
    rows = pipe(positions(node, height, diagonal), narrow, call("unsqueeze", axis(1)))
    if is_variable:
        shift = pipe(node.code(1), call("clip", lit(-(1 << 30)), lit(1 << 30)), narrow)
        rows = f"({rows}) + ({shift})"
    columns = pipe(positions(node, width), narrow)
    sign = ">=" if node.attribute("upper", 1) else "<="
    kept = node.line("kept", f"{node.line('columns', columns)} {sign} {node.line('rows', rows)}")
    if node[0].dtype == bool:
        return f"{kept} && {node.code(0)}"
    return call("where", kept, node.code(0), lit(0))


def is_filled_with(value: Value, number: Extent) -> bool:
    """Whether each element is known to be that number."""
    if (known := value.data if value.extents is None else value.extents) is not None:
        return all(each == number for each in known.ravel().tolist())
    origin = origin_of(value)
    if origin and origin.kind == "ConstantOfShape":
        return is_filled_with(filling_of(origin), number)
    return bool(origin and origin.kind in COPYING and is_filled_with(origin[0], number))


def spreading_of(value: Value | None) -> Node | None:
    """The Expand that made a value."""
    origin = value and origin_of(value)
    return origin if origin and origin.kind == "Expand" else None


def before_spreading(node: Node) -> Value | None:
    """Does element-wise work on the input of an Expand, and expands the result if it still must.

    So a mask for each key is not computed for each query too. None for any other node.
    """
    spreadings = list(filter(None, map(spreading_of, node.operands)))
    if node.kind not in ELEMENTWISE or not spreadings:
        return None
    operands = [found[0] if (found := spreading_of(each)) else each for each in node.operands]
    (result,) = filter(None, node.translate(replace(node, operands=operands)))
    for each in spreadings:
        result = node.step("expanded", "Expand", result, each[1])
    return result
