"""The types of a node's results, by onnx's rules."""

from dataclasses import replace

import onnx

from loomtile_onnx.errors import SymbolicError, UnsupportedError, first_line
from loomtile_onnx.extents import Extent, Symbol, is_symbolic
from loomtile_onnx.node import Node
from loomtile_onnx.values import Value

# onnx's shape rules are given the data of constants with up to SHAPE_DATA elements, and of lists of
# integers with up to LIST_DATA.
SHAPE_DATA, LIST_DATA = 64, 1 << 16
BROADCASTING = """Add And Div Equal Greater GreaterOrEqual Less LessOrEqual MatMul MatMulInteger Max
Min Mul Or Pow Sub Sum Where Xor""".split()  # noqa: SIM905


def decides_shapes(value: Value) -> bool:
    is_list = value.rank == 1 and value.dtype.name == "int64"
    return value.data is not None and value.data.size <= (LIST_DATA if is_list else SHAPE_DATA)


def infer(node: Node) -> list[Value | None]:
    if node.kind == "Resize" and node.optional(3) and not node.optional(2):
        # Older versions of onnx treat omitted scales as given, so pass an empty tensor for them.
        node = replace(
            node, operands=[*node.operands[:2], node.made("scales", [], "float32"), node[3]]
        )
    if node.kind.startswith("Reduce") and (axes := node.optional(1)) and axes.size == 0:
        node = replace(node, operands=node.operands[:1])  # no axes are none, even from an input
    proto = node.proto()
    operands = {name: each for name, each in zip(proto.input, node.operands, strict=False) if each}
    symbolic = {
        extent for each in operands.values() for extent in each.shape if is_symbolic(extent)
    }
    names: dict[Extent, str] = {extent: f"extent_{k}" for k, extent in enumerate(symbolic)}
    try:
        types = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(node.kind, node.opset),
            proto,
            {"": onnx.TypeProto()}
            | {
                name: onnx.helper.make_tensor_type_proto(
                    onnx.helper.np_dtype_to_tensor_dtype(each.dtype),
                    [names.get(extent, extent) for extent in each.shape],
                )
                for name, each in operands.items()
            },
            {
                name: onnx.numpy_helper.from_array(each.data, name)
                for name, each in operands.items()
                if decides_shapes(each)
            },
            opset_imports=[onnx.helper.make_opsetid("", node.opset)],
        )
    except Exception as error:
        raise UnsupportedError(f"it is not valid: {first_line(error)}") from error
    extents = {name: extent for extent, name in names.items()}
    results = [
        Value.typed(name, types.get(place), lambda symbol: extents.get(symbol) or Symbol())
        for name, place in zip(node.outputs, proto.output, strict=False)
    ]
    if node.kind in BROADCASTING and results[0]:
        return [with_met_extents(results[0], node, symbolic)]
    return results


def with_met_extents(result: Value, node: Node, known: set[Extent]) -> Value:
    """Gives each unknown axis of a broadcast's result the symbolic extent of an operand.

    Any operand's will do, because a run throws unless they are equal.
    """
    shape, operands = list(result.shape), list(filter(None, node.operands))
    for axis in range(-result.rank, 0):
        met = [each.shape[axis] for each in operands if each.rank >= -axis]
        may_broadcast = any(isinstance(each, Symbol) and each.is_likely_one for each in met)
        if may_broadcast and len(set(met) - {1}) > 1:
            raise SymbolicError("it broadcasts a symbolic extent")
        if "MatMul" not in node.kind or (axis < -2 and min(each.rank for each in operands) > 1):
            node.network.take_for_equal(met)
        if is_symbolic(shape[axis]) and shape[axis] not in known:
            shape[axis] = next(filter(is_symbolic, met), shape[axis])
    return node.network.in_simplest_terms(replace(result, shape=tuple(shape)))
