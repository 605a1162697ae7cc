"""Walks a graph in order: infers each node's types, and folds or translates it."""

from collections import ChainMap, Counter
from dataclasses import replace

import onnx

from onnx_import import folding, spelling
from onnx_import.errors import ImportFailedError, UnsupportedError, first_line, require
from onnx_import.loading import inputs_of
from onnx_import.network import Line, Network
from onnx_import.node import Node
from onnx_import.operators import TRANSLATORS
from onnx_import.operators.elementwise import EPILOGUES
from onnx_import.upgrading import UNKNOWN_DOMAIN, graphs_in, opset_of
from onnx_import.values import Value, unknown_extent

# None is for a tensor of which a refused node left nothing known.
Scope = ChainMap[str, Value | None]
# Shape inference reads operands up to this size.
SHAPE_DATA = 64


def full_kind(node: onnx.NodeProto) -> str:
    return (
        str(node.op_type)
        if node.domain in ("", UNKNOWN_DOMAIN)
        else f"{node.domain}.{node.op_type}"
    )


class Translation:
    def __init__(self, model: onnx.ModelProto, functions: dict[str, str]) -> None:
        """`functions` has the user's C++ function for some kinds of operator."""
        self.graph = model.graph
        self.opset = opset_of(model)
        self.functions = functions
        self.network = Network()
        self.refusals: list[str] = []
        self.uses: Counter[str] = Counter()
        self.declared: dict[str, onnx.TypeProto] = {}
        for graph in graphs_in(model.graph):
            self.uses.update(name for node in graph.node for name in node.input)
            self.uses.update(each.name for each in graph.output)
            self.declared |= {each.name: each.type for each in (*graph.value_info, *graph.output)}

    def run(self) -> Network:
        kinds = {full_kind(node) for graph in graphs_in(self.graph) for node in graph.node}
        self.refusals += [
            f"--operator {kind!a}: in opset {self.opset} the model has only {sorted(kinds)!a}"
            for kind in self.functions
            if kind not in kinds
        ]
        scope: Scope = ChainMap()
        for each in inputs_of(self.graph):
            scope[each.name] = self.take_input(each)
        for each, value in zip(self.graph.output, self.walk(self.graph, scope), strict=True):
            try:
                if value:
                    self.network.add_output(
                        each.name,
                        Node(onnx.NodeProto(), self.opset, self.network, []).code_of(value),
                    )
            except UnsupportedError as error:
                self.refusals.append(f"the output {each.name!a}: {error}")
        if self.refusals:
            raise ImportFailedError("\n  ".join(["it cannot be imported:", *self.refusals]))
        self.network.tidy()
        return self.network

    def take_input(self, declared: onnx.ValueInfoProto) -> Value | None:
        try:
            value = Value.typed(declared.name, declared.type)
            if value is None:
                raise UnsupportedError(
                    "it is not a tensor of known rank. Give its extents with --shape"
                )
            value = replace(
                value, code=self.network.add_input(value), inputs=frozenset([value.name])
            )
        except (UnsupportedError, KeyError) as error:
            self.refusals.append(f"the input {declared.name!a}: {error}")
            return None
        self.network.inputs.append(value)
        return value

    def walk(self, graph: onnx.GraphProto, scope: Scope) -> list[Value | None]:
        for each in graph.initializer:
            try:
                scope[each.name] = Value.constant(each.name, onnx.numpy_helper.to_array(each))
            except Exception as error:
                raise ImportFailedError(
                    f"the tensor {each.name!a} is damaged: {first_line(error)}"
                ) from error
        needed = {each.name for each in graph.output}
        live = []
        for proto in reversed(graph.node):
            if needed.intersection(proto.output):
                live.append(proto)
                inner = [each for attribute in proto.attribute for each in graphs_in(attribute.g)]
                needed.update(
                    filter(None, proto.input),
                    (name for each in inner for node in each.node for name in node.input),
                    (value.name for each in inner for value in each.output),
                )
        for proto in reversed(live):
            results = self.visit(proto, scope)
            scope.update(
                {
                    name: results[i] if i < len(results) else None
                    for i, name in enumerate(filter(None, proto.output))
                }
            )
        self.refusals += [
            f"nothing computes the output {each.name!a}"
            for each in graph.output
            if each.name not in scope
        ]
        return [scope.get(each.name) for each in graph.output]

    def visit(self, proto: onnx.NodeProto, scope: Scope) -> list[Value | None]:
        """A refused node leaves its types where it can, so that those after it are checked too."""
        node = Node(proto, self.opset, self.network, [scope.get(name) for name in proto.input])
        node.has_sole_use_of_input = bool(proto.input) and self.uses[proto.input[0]] == 1
        try:
            for name in filter(None, proto.input):
                require(name in scope, f"no earlier node computes its operand {name!a}")
            if any(name and not scope[name] for name in proto.input):
                self.require_known(proto, could_fold=True)
                return []
            return self.results_of(node, scope)
        except (UnsupportedError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            reason = (
                error
                if isinstance(error, UnsupportedError)
                else f"it is malformed: {first_line(error)}"
            )
            self.refusals.append(
                f"{ascii(full_kind(proto))[1:-1]} {proto.name or proto.output[0]!a}: {reason}"
            )
            return [each and replace(each, code="refused") for each in node.results]

    def require_known(self, proto: onnx.NodeProto, *, could_fold: bool = False) -> None:
        kinds = (*TRANSLATORS, *(("If", "Shape", *folding.MOVES) if could_fold else ()))
        require(
            full_kind(proto) in self.functions or (not proto.domain and proto.op_type in kinds),
            "this operator is not supported. You can map it to your own with --operator",
        )

    def results_of(self, node: Node, scope: Scope) -> list[Value | None]:
        proto = node.proto
        if node.kind == "If" and not proto.domain:
            return self.branches(node, scope)
        node.results = self.infer(node)
        if full_kind(proto) in self.functions:
            return [self.mapped(node)]
        if not proto.domain and (folded := folding.fold(node)):
            return list(folded)
        self.require_known(proto)
        translated = TRANSLATORS[node.kind](node)
        codes = [translated] if isinstance(translated, str) else translated
        for name in proto.output[len(codes) :]:
            require(
                not name or not self.uses[name], f"its further output {name!a} is not supported"
            )
        defaults = onnx.defs.get_schema(node.kind, self.opset).attributes
        for each in proto.attribute:
            is_default = each.name in defaults and onnx.helper.get_attribute_value(
                each
            ) == onnx.helper.get_attribute_value(defaults[each.name].default_value)
            require(
                each.name in node.attributes_read or is_default,
                f"its attribute {each.name!a} is not supported",
            )
        return [
            self.define(node, typed, code) for typed, code in zip(node.results, codes, strict=False)
        ]

    def infer(self, node: Node) -> list[Value | None]:
        if node.proto.domain:
            return [Value.typed(name, self.declared.get(name)) for name in node.proto.output]
        operands = {
            name: each for name, each in zip(node.proto.input, node.operands, strict=True) if each
        }
        try:
            types = onnx.shape_inference.infer_node_outputs(
                onnx.defs.get_schema(node.kind, self.opset),
                node.proto,
                {"": onnx.TypeProto()}
                | {name: each.type_proto() for name, each in operands.items()},
                {
                    name: onnx.numpy_helper.from_array(each.data, name)
                    for name, each in operands.items()
                    if each.data is not None and each.data.size <= SHAPE_DATA
                },
                opset_imports=[onnx.helper.make_opsetid("", self.opset)],
            )
        except Exception as error:
            raise UnsupportedError(f"it is not valid: {first_line(error)}") from error
        return [Value.typed(name, types.get(name)) for name in node.proto.output]

    def define(self, node: Node, typed: Value | None, code: str, claim: str = "") -> Value:
        if typed is None:
            raise UnsupportedError("the rank of its result is not known")
        spelling.tensor_type(typed.dtype, typed.shape)
        first = node.optional(0)
        continues = node.kind in EPILOGUES and bool(first and code.startswith(f"{first.code} | "))
        reference = self.network.add_line(Line(code, typed.name, node.kind, continues, claim))
        return replace(
            typed,
            code=reference,
            origin=node,
            inputs=frozenset().union(*(each.inputs for each in node.operands if each)),
        )

    def mapped(self, node: Node) -> Value:
        """The user's function takes the operands, and then the attributes, sorted by name."""
        require(len(node.proto.output) == 1, "an operator of your own has one result")
        arguments = [node.code_of(each) for each in node.operands if each]
        for each in sorted(node.proto.attribute, key=lambda each: str(each.name)):
            value = node.attribute(each.name, None)
            require(
                isinstance(value, int | float), f"its attribute {each.name!a} is not one number"
            )
            arguments.append(spelling.lit(value))
        typed = node.results[0] or Value(node.proto.output[0], node[0].dtype, node[0].shape)
        claims = [
            f"std::is_same_v<lt::element_t<T>, {spelling.element(typed.dtype)}>",
            f"lt::rank_v<T> == {typed.rank}",
        ]
        claims += [
            f"lt::extent_v<{axis}, T> == {extent}"
            for axis, extent in enumerate(typed.shape)
            if isinstance(extent, int)
        ]
        return self.define(
            node,
            typed,
            f"::{self.functions[full_kind(node.proto)]}({', '.join(arguments)})",
            " && ".join(claims),
        )

    def branches(self, node: Node, scope: Scope) -> list[Value | None]:
        condition = node[0]
        require(condition.size == 1 and condition.dtype == bool, "its condition is not one bool")
        graphs = [node.attribute(name, None) for name in ("then_branch", "else_branch")]
        require(
            all(graph and len(graph.output) == len(node.proto.output) for graph in graphs),
            "it lacks a branch",
        )
        if condition.data is not None:
            return self.walk(graphs[0 if condition.data.item() else 1], scope.new_child())
        then, otherwise = (self.walk(graph, scope.new_child()) for graph in graphs)
        return [
            a and b and self.choice(node, name, a, b)
            for name, a, b in zip(node.proto.output, then, otherwise, strict=True)
        ]

    def choice(self, node: Node, name: str, a: Value, b: Value) -> Value:
        pairs = list(zip(a.shape, b.shape, strict=False))
        agree = all(p == q or (isinstance(p, str) and isinstance(q, str)) for p, q in pairs)
        require(
            a.dtype == b.dtype and a.rank == b.rank and agree,
            "its branches differ in type or shape",
        )
        typed = Value(name, a.dtype, tuple(p if p == q else unknown_extent() for p, q in pairs))
        value = self.define(
            node, typed, spelling.call("if_else", node.code(0), node.code_of(a), node.code_of(b))
        )
        return replace(value, inputs=value.inputs | a.inputs | b.inputs)
