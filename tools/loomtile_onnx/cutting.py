"""Cuts a model at tensors that the user names, which become its inputs or its outputs."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any

import onnx

from loomtile_onnx.errors import ImportFailedError
from loomtile_onnx.spelling import DistinctNames, as_text


def names_read_by(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        yield from (each.name for each in attribute.g.output)
        for inner in attribute.g.node:
            yield from names_read_by(inner)


def require_tensor(flag: str, name: str, graph: onnx.GraphProto) -> None:
    known = [each.name for each in (*graph.input, *graph.initializer)]
    known += [each for node in graph.node for each in node.output if each]
    if name in known:
        return
    # Viewers show the names of nodes more readily than those of tensors.
    near = [each for node in graph.node if node.name == name for each in node.output]
    near = near or difflib.get_close_matches(name, list(map(as_text, known)))
    hint = f". Did you mean {' or '.join(map(ascii, near))}?" if near else ""
    raise ImportFailedError(f"{flag}: the model has no tensor {name!a}{hint}")


def types_in(model: onnx.ModelProto) -> dict[str, onnx.TypeProto]:
    """As far as the model declares them, or onnx can infer them."""
    try:
        graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    except Exception:
        graph = model.graph
    stored = {
        each.name: onnx.helper.make_tensor_type_proto(each.data_type, each.dims)
        for each in graph.initializer
    }
    return stored | {
        each.name: each.type for each in (*graph.value_info, *graph.output, *graph.input)
    }


def keep_only(entries: Any, are_kept: Sequence[bool]) -> None:
    """For one of protobuf's lists. Deleting copies no weights, as building a new list would."""
    for place in reversed(range(len(entries))):
        if not are_kept[place]:
            del entries[place]


def drop_unneeded(graph: onnx.GraphProto) -> None:
    makers = {name: node for node in graph.node for name in node.output}
    needed, pending = {""}, [each.name for each in graph.output]
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += names_read_by(makers[name]) if name in makers else []
    needed.remove("")
    keep_only(graph.node, [not needed.isdisjoint(node.output) for node in graph.node])
    for entries in (graph.input, graph.initializer, graph.value_info):
        keep_only(entries, [each.name in needed for each in entries])


def cut(model: onnx.ModelProto, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """New inputs follow those of the old ones that are still needed. Outputs replace the old ones.

    An input whose element type is not known is taken for float32.
    """
    graph = model.graph
    for flag, names in (("--input", inputs), ("--output", outputs)):
        for name in names:
            require_tensor(flag, name, graph)
    types = types_in(model)
    floats = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
    spare = DistinctNames(name for node in graph.node for name in node.output)
    for node in graph.node:
        node.output[:] = [spare.take(name) if name in inputs else name for name in node.output]
    for entries in (graph.input, graph.initializer, graph.value_info):
        keep_only(entries, [each.name not in inputs for each in entries])
    for name in dict.fromkeys(inputs):
        is_typed = name in types and types[name].WhichOneof("value")
        graph.input.append(onnx.helper.make_value_info(name, types[name] if is_typed else floats))
    if outputs:
        del graph.output[:]
        graph.output.extend(
            onnx.ValueInfoProto(name=name, type=types.get(name)) for name in outputs
        )
    drop_unneeded(graph)
    for name in set(inputs) - {each.name for each in graph.input}:
        raise ImportFailedError(f"--input: no output depends on {name!a}")
