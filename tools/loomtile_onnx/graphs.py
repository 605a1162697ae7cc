"""A model's graph in plain terms: local functions inlined, and each node with its own opset."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import onnx

from loomtile_onnx.errors import ImportFailedError
from loomtile_onnx.spelling import DistinctNames, as_text
from loomtile_onnx.tensors import array_of
from loomtile_onnx.values import Array

# Translators take operators as they are from this opset on.
CURRENT_OPSET = 22
OWN_DOMAINS = ("", "ai.onnx")
DEEPEST_CALL = 64
MOST_NODES = 1 << 18
# A function's domain, name and overload.
Callee = tuple[str, str, str]


@dataclass
class Operation:
    """A node of the model. An input or output that is left out has an empty name."""

    kind: str  # prefixed with its domain, unless that is ONNX's own
    name: str
    opset: int
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, onnx.AttributeProto]
    graphs: dict[str, Graph]

    def reads(self) -> Iterator[str]:
        yield from filter(None, self.inputs)
        for graph in self.graphs.values():
            yield from graph.reads()

    def needs(self) -> Iterator[str]:
        """The tensors that it needs from outside, including those that its inner graphs need."""
        yield from filter(None, self.inputs)
        for graph in self.graphs.values():
            own = {*graph.constants, *(name for each in graph.operations for name in each.outputs)}
            inner = (name for each in graph.operations for name in each.needs())
            yield from (name for name in (*inner, *graph.outputs) if name not in own)


@dataclass
class Graph:
    constants: dict[str, Array]
    operations: list[Operation]  # only those that an output needs
    outputs: list[str]

    def reads(self) -> Iterator[str]:
        """Each use of a tensor, by the inner graphs too."""
        yield from self.outputs
        for operation in self.operations:
            yield from operation.reads()


@dataclass
class Frame:
    """The model's own graph, or the body of one call."""

    opset: int
    rename: Callable[[str], str] = as_text
    prefix: str = ""
    arguments: dict[str, onnx.AttributeProto] = field(default_factory=dict)


def callee_of(node: onnx.NodeProto) -> Callee:
    return node.domain, node.op_type, node.overload


def opset_in(imports: Iterable[onnx.OperatorSetIdProto], default: int) -> int:
    opset = max((each.version for each in imports if each.domain in OWN_DOMAINS), default=default)
    if opset > onnx.defs.onnx_opset_version():
        raise ImportFailedError(
            f"its opset is {opset}, and onnx {onnx.__version__} knows those up to "
            f"{onnx.defs.onnx_opset_version()}: python3 -m pip install --upgrade onnx"
        )
    return int(opset)


def names_in(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (each.name for each in (*graph.input, *graph.initializer))
    yield from (each.values.name for each in graph.sparse_initializer)
    for node in graph.node:
        yield from node.output
        for attribute in node.attribute:
            yield from names_in(attribute.g)


def in_order(operations: list[Operation]) -> list[Operation]:
    """Orders operations so that each follows those that it needs, as not every tool does."""
    makers = {name: each for each in reversed(operations) for name in each.outputs}
    ordered, seen = [], set[int]()
    stack = [(each, False) for each in reversed(operations)]
    while stack:
        operation, is_ready = stack.pop()
        if is_ready:
            ordered.append(operation)
        elif id(operation) not in seen:
            seen.add(id(operation))
            stack.append((operation, True))
            stack += [(makers[name], False) for name in operation.needs() if name in makers]
    return ordered


def needed_by(outputs: list[str], operations: list[Operation]) -> list[Operation]:
    needed, live = set(outputs), []
    for operation in reversed(operations):
        if needed.intersection(operation.outputs):
            live.append(operation)
            needed.update(operation.reads())
    return live[::-1]


def check_calls(graph: onnx.GraphProto, functions: dict[Callee, onnx.FunctionProto]) -> None:
    """Counts the nodes that inlining would add, without adding them."""

    @functools.cache
    def size_of(callee: Callee, depth: int) -> int:
        if depth > DEEPEST_CALL:
            raise ImportFailedError(
                f"the function {callee[1]!a} calls itself, or lies over {DEEPEST_CALL} calls deep"
            )
        return len(functions[callee].node) + added_to(functions[callee].node, depth)

    def added_to(nodes: Sequence[onnx.NodeProto], depth: int) -> int:
        calls = filter(functions.__contains__, map(callee_of, nodes))
        inner = [each.g.node for node in nodes for each in node.attribute if each.HasField("g")]
        return sum(size_of(each, depth + 1) for each in calls) + sum(
            len(each) * bool(depth) + added_to(each, depth) for each in inner
        )

    if added_to(graph.node, 0) > MOST_NODES:
        raise ImportFailedError(f"its functions would add over {MOST_NODES} nodes")


class GraphReader:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.functions = {(each.domain, each.name, each.overload): each for each in model.functions}
        self.names = DistinctNames(map(as_text, names_in(model.graph)))
        self.declared: dict[str, onnx.TypeProto] = {}
        self.kinds: set[str] = set()
        check_calls(model.graph, self.functions)
        self.graph = self.read(model.graph, Frame(opset_in(model.opset_import, CURRENT_OPSET)))

    def read(self, graph: onnx.GraphProto, frame: Frame) -> Graph:
        self.declare((*graph.value_info, *graph.output), frame)
        stored = {each.name: each for each in graph.initializer}
        stored |= {each.values.name: each for each in graph.sparse_initializer}
        outputs = [frame.rename(each.name) for each in graph.output]
        operations = [each for node in graph.node for each in self.operations_of(node, frame)]
        return Graph(
            {frame.rename(name): array_of(tensor) for name, tensor in stored.items()},
            needed_by(outputs, in_order(operations)),
            outputs,
        )

    def declare(self, values: Iterable[onnx.ValueInfoProto], frame: Frame) -> None:
        self.declared |= {frame.rename(each.name): each.type for each in values}

    def operations_of(self, node: onnx.NodeProto, frame: Frame) -> list[Operation]:
        outputs = [frame.rename(name) for name in node.output]
        attributes = {
            each.name: frame.arguments[each.ref_attr_name] if each.ref_attr_name else each
            for each in node.attribute
            if not each.ref_attr_name or each.ref_attr_name in frame.arguments
        }
        domain = "" if node.domain in OWN_DOMAINS else f"{as_text(node.domain)}."
        operation = Operation(
            domain + as_text(node.op_type),
            frame.prefix + as_text(node.name) if node.name else next(filter(None, outputs), ""),
            frame.opset,
            [frame.rename(name) for name in node.input],
            outputs,
            attributes,
            {each.name: self.read(each.g, frame) for each in node.attribute if each.HasField("g")},
        )
        if function := self.functions.get(callee_of(node)):
            return self.inlined(operation, function, frame)
        self.kinds.add(operation.kind)
        return [operation]

    def inlined(self, call: Operation, body: onnx.FunctionProto, caller: Frame) -> list[Operation]:
        if len(call.inputs) > len(body.input) or len(call.outputs) > len(body.output):
            raise ImportFailedError(
                f"{ascii(call.kind)[1:-1]} {call.name!a}: "
                "it has more inputs or outputs than its function"
            )
        names = dict.fromkeys(["", *body.input], "") | dict(
            zip(body.input, call.inputs, strict=False)
        )
        results = [pair for pair in zip(body.output, call.outputs, strict=False) if pair[1]]
        for inner, outer in results:
            names.setdefault(inner, outer)

        def rename(name: str) -> str:
            if name not in names:
                names[name] = self.names.take(f"{call.name}/{as_text(name)}")
            return names[name]

        frame = Frame(
            opset_in(body.opset_import, caller.opset),
            rename,
            f"{call.name}/",
            {each.name: each for each in body.attribute_proto} | call.attributes,
        )
        self.declare(body.value_info, frame)
        operations = [each for node in body.node for each in self.operations_of(node, frame)]
        # A function may give back an input, or one tensor twice.
        return operations + [
            Operation("Identity", call.name, CURRENT_OPSET, [names[inner]], [outer], {}, {})
            for inner, outer in results
            if names[inner] != outer
        ]
