"""Brings a model to one opset, and to standard operators where it can be."""

from collections.abc import Collection, Iterator

import onnx
import onnx.inliner
import onnx.version_converter
from onnx import GraphProto, ModelProto, NodeProto
from onnx.helper import make_node

from onnx_import.errors import ImportFailedError, first_line

OLDEST_OPSET = 6
# The first whose shape inference drops a pool's window that starts in the padding.
TARGET_OPSET = 22
# For operators that no opset has, at which the converter would stop.
UNKNOWN_DOMAIN = "loomtile.unknown"
# onnxruntime's, which are a float operator between dequantising and quantising.
QLINEAR = {
    "Add": 2,
    "Mul": 2,
    "Sigmoid": 1,
    "LeakyRelu": 1,
    "GlobalAveragePool": 1,
    "AveragePool": 1,
}


def graphs_in(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def opset_of(model: ModelProto) -> int:
    return max(
        (each.version for each in model.opset_import if each.domain in ("", "ai.onnx")),
        default=TARGET_OPSET,
    )


def take_attribute(node: NodeProto, name: str) -> int | None:
    for attribute in node.attribute:
        if attribute.name == name:
            node.attribute.remove(attribute)
            return int(attribute.i)
    return None


def replace_nodes(graph: GraphProto, nodes: list[NodeProto]) -> None:
    del graph.node[:]
    graph.node.extend(nodes)


def without_qlinear(node: NodeProto, mapped: Collection[str]) -> list[NodeProto]:
    kind = node.op_type.removeprefix("QLinear")
    is_known = node.domain == "com.microsoft" and kind != node.op_type and kind in QLINEAR
    if (
        not is_known
        or f"{node.domain}.{node.op_type}" in mapped
        or len(node.input) != 3 * QLINEAR[kind] + 2
        or not node.input[-1]
        or any(each.name == "channels_last" and each.i for each in node.attribute)
    ):
        return [node]
    take_attribute(node, "channels_last")
    reals = [f"{node.output[0]}/operand {i}" for i in range(QLINEAR[kind])]
    result = f"{node.output[0]}/real"
    middle = make_node(kind, reals, [result], node.name)
    middle.attribute.extend(node.attribute)
    return [
        *(
            make_node("DequantizeLinear", node.input[3 * i : 3 * i + 3], [real], node.name)
            for i, real in enumerate(reals)
        ),
        middle,
        make_node("QuantizeLinear", [result, *node.input[-2:]], node.output, node.name),
    ]


def in_opset_7(node: NodeProto, ranks: dict[str, int]) -> list[NodeProto]:
    """The converter loses the axis along which opset 6 broadcasts, which for PRelu is 1."""
    if node.domain or node.op_type not in (
        "Add",
        "Sub",
        "Mul",
        "Div",
        "Pow",
        "PRelu",
        "Gemm",
        "BatchNormalization",
        "Dropout",
    ):
        return [node]
    if take_attribute(node, "is_test") == 0:
        raise ImportFailedError(f"{node.op_type} {node.name!a} is in training mode")
    broadcasts, axis = take_attribute(node, "broadcast"), take_attribute(node, "axis")
    if node.op_type != "PRelu" and (not broadcasts or axis is None):
        return [node]
    if any(name not in ranks for name in node.input):
        raise ImportFailedError(
            f"{node.op_type} {node.name!a} of opset 6 has an operand of unknown rank"
        )
    whole, part = (ranks[name] for name in node.input)
    missing = range(part, whole - (1 if axis is None else axis % max(whole, 1)))
    if not missing or (axis is None and part != 1):
        return [node]
    widened = make_node(
        "Unsqueeze", [node.input[1]], [f"{node.output[0]}/operand"], axes=list(missing)
    )
    node.input[1] = widened.output[0]
    return [widened, node]


def leave_opset_6(model: ModelProto) -> None:
    ranks: dict[str, int] = {}
    for graph in graphs_in(onnx.shape_inference.infer_shapes(model).graph):
        ranks |= {each.name: len(each.dims) for each in graph.initializer}
        for each in (*graph.input, *graph.value_info, *graph.output):
            if each.type.tensor_type.HasField("shape"):
                ranks[each.name] = len(each.type.tensor_type.shape.dim)
    for graph in reversed(list(graphs_in(model.graph))):
        replace_nodes(graph, [new for node in graph.node for new in in_opset_7(node, ranks)])
    for opset in model.opset_import:
        opset.version = opset.version if opset.domain else 7


def upgraded(model: ModelProto, mapped: Collection[str]) -> ModelProto:
    """Operators of the `mapped` kinds stay as they are, where the converter lets them."""
    opset = opset_of(model)
    newest = onnx.defs.onnx_opset_version()
    if not OLDEST_OPSET <= opset <= newest:
        raise ImportFailedError(
            f"its opset is {opset}, and this version of onnx reads {OLDEST_OPSET} to {newest}"
        )
    try:
        return convert(
            onnx.inliner.inline_local_functions(model) if model.functions else model, opset, mapped
        )
    except ImportFailedError:
        raise
    except Exception as error:
        raise ImportFailedError(
            f"onnx cannot convert it from opset {opset}: {first_line(error)}"
        ) from error


def convert(model: ModelProto, opset: int, mapped: Collection[str]) -> ModelProto:
    others = [each for each in model.opset_import if each.domain not in ("", "ai.onnx")]
    del model.opset_import[:]
    model.opset_import.extend(
        [onnx.helper.make_opsetid("", opset), onnx.helper.make_opsetid(UNKNOWN_DOMAIN, 1), *others]
    )
    for graph in reversed(list(graphs_in(model.graph))):
        replace_nodes(graph, [new for node in graph.node for new in without_qlinear(node, mapped)])
        for node in graph.node:
            if node.domain in ("", "ai.onnx"):
                node.domain = "" if onnx.defs.has(node.op_type, opset) else UNKNOWN_DOMAIN
    if opset == OLDEST_OPSET:
        leave_opset_6(model)
    return (
        model
        if opset >= TARGET_OPSET
        else onnx.version_converter.convert_version(model, TARGET_OPSET)
    )
