"""Works out at import what depends on constants and shapes alone, with onnx's evaluator."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from onnx_import.errors import UnsupportedError, first_line, require
from onnx_import.node import Node
from onnx_import.values import Array, Extent, Value, unknown_extent

MOST_ELEMENTS = 1 << 28
RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")
# These only move the elements of their first operand, or for Concat of all.
MOVES = ("Gather", "Slice", "Concat", "Unsqueeze", "Squeeze", "Reshape", "Identity", "Split")
ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Cast", "Floor", "Ceil", "Neg", "Mod")


def evaluate(node: onnx.NodeProto, opset: int, operands: Sequence[Array | None]) -> list[Array]:
    feeds = {
        name: data for name, data in zip(node.input, operands, strict=True) if data is not None
    }
    graph = onnx.helper.make_graph(
        [node],
        "node",
        [onnx.helper.make_empty_tensor_value_info(name) for name in feeds],
        [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name],
    )
    try:
        with np.errstate(all="ignore"):
            results = ReferenceEvaluator(graph, opsets={"": opset}).run(None, feeds)
    except Exception as error:
        raise UnsupportedError(f"onnx cannot evaluate it: {first_line(error)}") from error
    return [np.asarray(result) for result in results]


def of_extents(name: str, dtype: np.dtype[np.generic], extents: Array) -> Value:
    if any(isinstance(each, str) for each in extents.flat):
        return Value(name, dtype, extents.shape, extents=extents)
    return Value.constant(name, extents.astype(dtype))


def entries(value: Value) -> Array:
    return np.asarray(value.data if value.extents is None else value.extents).astype(object)


def fold_moves(node: Node, operands: list[Value]) -> list[Value] | None:
    """The evaluator moves the places of the entries, which stand in for them."""
    moved = len(operands) if node.kind == "Concat" else 1
    if any(each.data is None for each in operands[moved:]):
        return None
    table: list[Extent] = []
    places = {}
    for each in operands[:moved]:
        places[each] = len(table) + np.arange(entries(each).size).reshape(entries(each).shape)
        table += list(entries(each).flat)
    results = evaluate(
        node.proto,
        node.opset,
        [places.get(each, each.data) if each else None for each in node.operands],
    )
    return [
        of_extents(name, operands[0].dtype, np.asarray(np.array(table, object)[result], object))
        for name, result in zip(node.proto.output, results, strict=True)
    ]


def fold_arithmetic(node: Node, operands: list[Value]) -> list[Value]:
    """What comes of an unknown extent is another, but for a cast that can hold it."""
    is_unknown = np.vectorize(lambda entry: isinstance(entry, str), otypes=[bool])
    stand_ins = [
        np.where(is_unknown(entries(each)), 1, entries(each)).astype(each.dtype)
        for each in operands
    ]
    (known,) = evaluate(node.proto, node.opset, stand_ins)
    result = known.astype(object)
    keeps = node.kind == "Cast" and known.dtype.kind == "i" and known.itemsize >= 4
    for each in operands:
        for place, entry in np.ndenumerate(np.broadcast_to(entries(each), result.shape)):
            if isinstance(entry, str):
                result[place] = entry if keeps else unknown_extent()
    return [of_extents(node.proto.output[0], known.dtype, result)]


def fold(node: Node) -> list[Value] | None:
    """The node's results, or None if it must run."""
    operands = [each for each in node.operands if each]
    if node.kind == "Shape":
        shape = operands[0].shape[node.attribute("start", 0) : node.attribute("end", None)]
        return [of_extents(node.proto.output[0], np.dtype(np.int64), np.array(shape, object))]
    if any(each.data is None and each.extents is None for each in operands):
        return None
    if any(each.extents is not None for each in operands):
        return (
            fold_moves(node, operands)
            if node.kind in MOVES
            else fold_arithmetic(node, operands)
            if node.kind in ARITHMETIC
            else None
        )
    # Weights stay in 8 bits, so that products with them run in integers.
    if node.kind.startswith(RANDOM) or (
        node.kind == "DequantizeLinear"
        and operands[0].dtype.itemsize == 1
        and operands[0].dtype.kind in "iu"
    ):
        return None
    require(
        all(not each or (each.size or 0) <= MOST_ELEMENTS for each in node.results),
        "it makes a constant of over 2^28 elements",
    )
    results = evaluate(
        node.proto, node.opset, [each.data if each else None for each in node.operands]
    )
    names = [name for name in node.proto.output if name]
    # A constant that is only re-indexed keeps its name in the weights file.
    return [
        replace(
            Value.constant(name, data),
            name=operands[0].name if node.kind in MOVES and operands else name,
        )
        for name, data in zip(names, results, strict=True)
    ]
