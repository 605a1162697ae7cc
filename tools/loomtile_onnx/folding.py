"""Works out at import what depends on constants and shapes alone, with onnx's evaluator."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from loomtile_onnx import versions
from loomtile_onnx.errors import UnsupportedError, first_line, require
from loomtile_onnx.extents import (
    Extent,
    Opaque,
    as_extent,
    combined,
    is_natural,
    is_symbolic,
    product,
)
from loomtile_onnx.node import Node, Translated
from loomtile_onnx.operators.resize import sampled
from loomtile_onnx.operators.shapes import slices
from loomtile_onnx.tensors import array_of
from loomtile_onnx.values import MOST_ELEMENTS, Array, Value

RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")
# These only move the elements of their first operand, or for Concat of all.
MOVES = ("Gather", "Slice", "Concat", "Unsqueeze", "Squeeze", "Reshape", "Identity", "Split")
SIGNS = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Min": "<", "Max": ">"}
ARITHMETIC = (*SIGNS, "Abs", "Cast", "Floor", "Ceil", "Neg", "Mod")
# The most elements of a tensor in which symbolic extents are followed one by one.
MOST_ENTRIES = 64
# What exporters make their constants with, and every version of the evaluator gets right.
PLAIN = """Abs And Cast CastLike Ceil Clip Constant ConstantOfShape Cos CumSum DequantizeLinear
Equal Exp Expand Flatten Floor Greater GreaterOrEqual Less LessOrEqual Log MatMul Max Min Neg
NonZero Not Or Pad Pow QuantizeLinear Range Reciprocal ReduceMean ReduceMin ReduceProd ReduceSum
Round Sigmoid Sin Sqrt Sum Tanh Tile Transpose Trilu Where""".split()  # noqa: SIM905
# These need no constant, only shapes.
ON_SHAPES = ("Shape", "Size")


def own_result(node: Node, operands: Sequence[Array | None]) -> Array | None:
    """Computes the operators that some versions of onnx's evaluator get wrong. None for others."""
    first = np.asarray(operands[0]) if operands else np.zeros(0)
    if node.kind == "Slice":
        for along, part in slices(node):
            first = first.take(part.places(first.shape[along]), along)
        return first
    if node.kind == "Resize":
        return sampled(node, first)
    if node.kind == "Div" and first.dtype.kind == "i":
        divisor = np.asarray(operands[1])
        require(divisor.all(), "it divides by zero")
        return np.asarray((first - np.fmod(first, divisor)) // divisor)
    return None


def within_reach(node: Node, x: Array, scale: Array) -> Array:
    """A QuantizeLinear's input, clipped far past where it saturates.

    onnx's evaluator counts steps in an int32 before it saturates them, and so wraps around.
    """
    axis, block = node.attribute("axis", 1), node.attribute("block_size", 0)
    if scale.size == 1:
        scale = scale.reshape(())
    elif block:
        scale = scale.take(np.arange(x.shape[axis]) // block, axis)
    else:
        scale = scale.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
    reach = np.abs(scale.astype(np.float64)) * 2**20
    return np.asarray(np.clip(x, -reach, reach).astype(x.dtype))


def evaluate(node: Node, operands: Sequence[Array | None]) -> list[Array]:
    if (result := own_result(node, operands)) is not None:
        return [result]
    if node.kind == "QuantizeLinear":
        operands = [within_reach(node, *map(np.asarray, operands[:2])), *operands[1:]]
    is_plain = node.kind in (*MOVES, *SIGNS, *PLAIN) or (
        node.kind == "Mod" and node[0].dtype.kind in "iu"
    )
    lack = versions.lack_of(versions.EVALUATES_ALL)
    require(is_plain or not lack, f"working it out from constants {lack}")
    proto = node.proto()
    feeds = {name: data for name, data in zip(proto.input, operands, strict=False) if name}
    graph = onnx.helper.make_graph(
        [proto],
        "node",
        [onnx.helper.make_empty_tensor_value_info(name) for name in feeds],
        [onnx.helper.make_empty_tensor_value_info(name) for name in proto.output],
    )
    try:
        with np.errstate(all="ignore"):
            results = ReferenceEvaluator(graph, opsets={"": node.opset}).run(None, feeds)
    except Exception as error:
        raise UnsupportedError(f"onnx cannot evaluate it: {first_line(error)}") from error
    require(
        all(isinstance(each, np.ndarray | np.generic) for each in results),
        "its result is not a tensor",
    )
    return [np.asarray(result) for result in results]


def entries(value: Value) -> Array:
    return np.asarray(value.data if value.extents is None else value.extents).astype(object)


def fold_shape(node: Node) -> Value:
    x = node[0]
    if x.code:
        node.network.offer_extents(x.code, x)
    part = x.shape[node.attribute("start", 0) : node.attribute("end", None)]
    return Value.of_extents(node.name, np.int64, part if node.kind == "Shape" else product(x.shape))


def fold_moves(node: Node, operands: list[Value]) -> list[Value] | None:
    """Folds an operator that only moves elements, some of which are symbolic extents.

    The evaluator cannot hold those, so it moves their indices in a table instead.
    """
    moved = len(operands) if node.kind == "Concat" else 1
    if any(each.data is None for each in operands[moved:]):
        return None
    table: list[Extent] = []
    places = {}
    for each in operands[:moved]:
        places[each] = len(table) + np.arange(entries(each).size).reshape(entries(each).shape)
        table += list(entries(each).flat)
    results = evaluate(
        node, [places.get(each, each.data) if each else None for each in node.operands]
    )
    return [
        Value.of_extents(name, operands[0].dtype, np.array(table, object)[result])
        for name, result in zip(node.outputs, results, strict=True)
    ]


def symbolic_entry(kind: str, dtype: np.dtype[Any], operands: list[Any]) -> Extent:
    """One element of arithmetic on symbolic extents.

    It is a formula if the result is a whole number, and otherwise a symbol that no run can compute.
    """
    is_exact = dtype.kind in "if" and dtype.itemsize >= 4 and (kind, dtype.kind) != ("Div", "f")
    whole = [extent for each in operands if (extent := as_extent(each)) is not None]
    if not is_exact or len(whole) < len(operands):
        return Opaque()
    first = whole[0]
    if kind in SIGNS:
        return functools.reduce(functools.partial(combined, SIGNS[kind]), whole)
    if kind == "Mod" and all(map(is_natural, whole)):
        return combined("-", first, combined("*", combined("/", first, whole[1]), whole[1]))
    if kind == "Neg":
        return combined("-", 0, first)
    is_kept = kind in ("Cast", "Floor") or (kind == "Abs" and is_natural(first))
    return first if is_kept else Opaque()


def fold_arithmetic(node: Node, operands: list[Value]) -> Value:
    is_unknown = np.vectorize(is_symbolic, otypes=[bool])
    stand_ins = [
        np.where(is_unknown(entries(each)), 1, entries(each)).astype(each.dtype)
        for each in operands
    ]
    (known,) = evaluate(node, stand_ins)
    result = known.astype(object)
    spread = [np.broadcast_to(entries(each), result.shape) for each in operands]
    for place in np.ndindex(result.shape):
        own = [each[place] for each in spread]
        if any(map(is_symbolic, own)):
            result[place] = symbolic_entry(node.kind, known.dtype, own)
    return Value.of_extents(node.name, known.dtype, result)


def known_equality(a: Any, b: Any) -> bool | None:
    if a == b or not (is_symbolic(a) or is_symbolic(b)):
        return bool(a == b)
    symbol, other = (a, b) if is_symbolic(a) else (b, a)
    return False if is_natural(symbol) and not is_symbolic(other) and other < 0 else None


def fold_equal(node: Node) -> list[Value] | None:
    """Exporters ask whether an extent is -1, to spell PyTorch's `expand`."""
    found = np.vectorize(known_equality, otypes=[object])(entries(node[0]), entries(node[1]))
    return None if None in found.flat else [Value.constant(node.name, found.astype(bool))]


def fold_extents(node: Node, operands: list[Value]) -> list[Value] | None:
    if node.kind in (*MOVES, "Transpose"):
        return fold_moves(node, operands)
    result = node.results[0]
    if any((each.size or 0) > MOST_ENTRIES for each in operands):
        return None
    if node.kind in ARITHMETIC:
        return [fold_arithmetic(node, operands)]
    if node.kind == "Equal":
        return fold_equal(node)
    if node.kind == "Where" and node[0].data is not None:
        chosen = np.where(node[0].data, entries(node[1]), entries(node[2]))
        return [Value.of_extents(node.name, node[1].dtype, chosen)]
    if node.kind == "ReduceProd" and result and result.size == 1 and result.dtype.kind == "i":
        whole = np.full([1] * result.rank, product(entries(operands[0]).flat), object)
        return [Value.of_extents(node.name, result.dtype, whole)]
    return None


def stored_constant(node: Node) -> Value | None:
    """The value of a Constant node that holds a tensor."""
    tensor = node.attribute("value", None) or node.attribute("sparse_value", None)
    return Value.constant(node.name, array_of(tensor)) if tensor else None


def is_known(value: Value | None) -> bool:
    return value is None or value.data is not None or value.extents is not None


def fold(node: Node) -> list[Value] | None:
    """Computes a node's results during the import. None if that must be left to the run."""
    operands = [each for each in node.operands if each]
    if node.kind in ON_SHAPES:
        return [fold_shape(node)]
    if node.kind == "CastLike" and is_known(node[0]):  # which needs only the other's type
        element = onnx.helper.np_dtype_to_tensor_dtype(node[1].dtype)
        return fold(replace(node.becomes("Cast", node[0], to=element), results=node.results))
    if not all(map(is_known, operands)):
        return None
    if any(each.extents is not None for each in operands):
        return fold_extents(node, operands)
    # Weights stay in 8 bits, so that products with them run in integers.
    if node.kind.startswith(RANDOM) or (
        node.kind == "DequantizeLinear" and operands[0].dtype.name in ("int8", "uint8")
    ):
        return None
    require(
        all(not each or (each.size or 0) <= MOST_ELEMENTS for each in node.results),
        "it makes a constant of over 2^28 elements",
    )
    results = evaluate(node, [each.data if each else None for each in node.operands])
    # A constant that is only re-indexed keeps its name in the weights file.
    return [
        replace(
            Value.constant(name, data.astype(typed.dtype, copy=False) if typed else data),
            name=operands[0].name if node.kind in MOVES else name,
        )
        for name, typed, data in zip(node.outputs, node.results, results, strict=False)
    ]


@functools.cache
def worked_out(value: Value) -> Value:
    """Computes a value that was translated though it depends on no input. Others are unchanged."""
    if value.inputs or not isinstance(value, Translated):
        return value
    node = replace(value.origin, operands=[x and worked_out(x) for x in value.origin.operands])
    results = fold(node)
    return results[node.outputs.index(value.name)] if results else value
