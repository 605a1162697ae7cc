"""Walks a graph in order: infers each node's types, and folds or translates it."""

import contextlib
from collections import ChainMap, Counter
from dataclasses import replace

import numpy as np
import onnx

from loomtile_onnx import folding, inference, spelling, work
from loomtile_onnx.errors import (
    ImportFailedError,
    SymbolicError,
    UnsupportedError,
    first_line,
    require,
)
from loomtile_onnx.extents import Symbol, is_symbolic
from loomtile_onnx.graphs import Graph, GraphReader, Operation
from loomtile_onnx.loading import inputs_of
from loomtile_onnx.network import Line, Network
from loomtile_onnx.node import Node, Translated
from loomtile_onnx.operators import LOWERINGS, TRANSLATORS
from loomtile_onnx.operators.elementwise import EPILOGUES, converted
from loomtile_onnx.operators.masks import simpler_comparison
from loomtile_onnx.operators.spreading import before_spreading
from loomtile_onnx.refusals import Refusals
from loomtile_onnx.upgrading import upgraded
from loomtile_onnx.values import Value

# Tensors by name. None means that the node that makes it was refused, and its type is unknown.
Scope = ChainMap[str, Value | None]
UNSUPPORTED = "this operator is not supported. You can map it to your own with --operator"
# The extents of these operators' results depend on their operands' values.
SIZED_BY_DATA = ("Compress", "NonMaxSuppression", "NonZero", "Unique")
HALF = np.dtype(np.float16)
# These are translated even when their operands are constant, because onnx's evaluator places their
# windows and samples differently from version to version, and ignores some of a recurrence's
# operands and attributes.
RATHER_TRANSLATED = ("Resize", "MaxPool", "AveragePool", "ConvTranspose", "GRU", "LSTM", "RNN")


def translate(
    model: onnx.ModelProto, functions: dict[str, str], *, was_given_shapes: bool
) -> Network:
    """Translates a model. If that fails, tries again with axes of one name taken as equal."""
    reader = GraphReader(model)
    for takes_hints in (False, True):
        refusals = Refusals(was_given_shapes)
        network = Translation(reader, functions, refusals, takes_hints).run(inputs_of(model.graph))
        if not refusals:
            network.tidy()
            return network
        if not refusals.wants_extents:
            break
    raise ImportFailedError(str(refusals))


def advice_to_cut(operation: Operation, scope: Scope) -> str:
    computed = [name for name in operation.inputs if (each := scope.get(name)) and each.inputs]
    before = " ".join(f"--output {name!a}" for name in computed) or "--output NAME"
    after = " ".join(f"--input {name!a}" for name in operation.outputs if name)
    return (
        "the extents of its result depend on data. "
        f"Cut the model before it, as with {before}, or after it, as with {after}"
    )


def is_half(declared: onnx.TypeProto | None) -> bool:
    return bool(declared and declared.tensor_type.elem_type == onnx.TensorProto.FLOAT16)


class Translation:
    def __init__(
        self, reader: GraphReader, functions: dict[str, str], refusals: Refusals, takes_hints: bool
    ) -> None:
        """`functions` has the user's C++ function for some kinds of operator."""
        self.graph, self.declared, self.kinds = reader.graph, reader.declared, set(reader.kinds)
        self.functions = functions
        self.refusals = refusals
        self.network = Network(takes_hints)
        self.uses = Counter(self.graph.reads())
        self.unusable_inputs: dict[str, UnsupportedError] = {}

    def run(self, inputs: list[onnx.ValueInfoProto]) -> Network:
        scope: Scope = ChainMap()
        for each in inputs:
            name = spelling.as_text(each.name)
            scope[name] = self.take_input(name, each.type)
        makers = {name: each for each in self.graph.operations for name in each.outputs}
        for name, value in zip(self.graph.outputs, self.walk(self.graph, scope), strict=True):
            try:
                self.require_usable([name])
                if value:
                    self.give_output(name, value)
            except UnsupportedError as error:
                if name in makers:
                    self.refusals.add_node(makers[name], error)
                else:
                    self.refusals.add("the output", name, str(error))
        for kind in sorted(self.functions.keys() - self.kinds):
            self.refusals.add("--operator", kind, f"the model has only {sorted(self.kinds)!a}")
        return self.network

    def take_input(self, name: str, declared: onnx.TypeProto) -> Value | None:
        """Adds a graph input. If it cannot be imported, the nodes that read it are refused."""
        value = Value.typed(name, declared, Symbol)
        lacks_rank = value is None and declared.tensor_type.elem_type
        if lacks_rank or (value and any(map(is_symbolic, value.shape))):
            self.refusals.symbolic_inputs.append(name)
        try:
            if value is None:
                raise (
                    SymbolicError(f"the input {name!a} has no known rank")
                    if lacks_rank
                    else UnsupportedError(f"the input {name!a} is not a tensor")
                )
            given = replace(value, dtype=HALF) if is_half(declared) else value
            given = replace(given, code=self.network.add_input(given))
        except UnsupportedError as error:
            self.unusable_inputs[name] = error
            self.network.inputs.append(Value(name, np.dtype(np.void), ()))
            return None
        self.network.inputs.append(given)
        widened = Line(converted(str(given.code), given.dtype, value.dtype), f"{name}/f32", "Cast")
        return replace(value, code=self.network.add_line(widened), inputs=frozenset([name]))

    def give_output(self, name: str, value: Value) -> None:
        code = self.network.code_of(value)
        dtype = HALF if is_half(self.declared.get(name)) else value.dtype
        if dtype == HALF:
            code = self.network.add_line(Line(converted(code, value.dtype, HALF), name, "Cast"))
        self.network.add_output(Value(name, dtype, value.shape), code)

    def require_usable(self, names: list[str]) -> None:
        for name in names:
            if name in self.unusable_inputs:
                raise self.unusable_inputs[name]

    def walk(self, graph: Graph, scope: Scope) -> list[Value | None]:
        scope.update({name: Value.constant(name, data) for name, data in graph.constants.items()})
        for operation in graph.operations:
            results = self.visit(operation, scope)
            scope.update(dict.fromkeys(filter(None, operation.outputs)))
            scope.update(pair for pair in zip(operation.outputs, results, strict=False) if pair[0])
        for name in graph.outputs:
            if name not in scope:
                self.refusals.add("the output", name, "nothing computes it")
        return [scope.get(name) for name in graph.outputs]

    def visit(self, operation: Operation, scope: Scope) -> list[Value | None]:
        """Translates one node. A refused one still gives its types, to check later nodes."""
        inputs = list(filter(None, operation.inputs))
        node = Node(
            operation.kind,
            operation.opset,
            operation.attributes,
            [scope.get(name) for name in operation.inputs],
            operation.outputs,
            self.network,
            self.results_of,
            has_sole_use_of_input=bool(inputs) and self.uses[inputs[0]] == 1,
            unused_outputs=frozenset(name for name in operation.outputs if not self.uses[name]),
        )
        try:
            for name in inputs:
                require(name in scope, f"no earlier node computes its operand {name!a}")
            if not all(scope[name] for name in inputs):
                require(self.may_support(node.kind), UNSUPPORTED)
                self.require_usable(inputs)
                return []
            if node.kind == "If":
                return self.branches(node, operation, scope)
            node = self.lowered(node)
            results = self.results_of(node)
            for name in filter(self.uses.get, node.outputs[len(results) :]):
                raise UnsupportedError(f"its further output {name!a} is not supported")
            return results
        except UnsupportedError as error:
            is_sized_by_data = node.kind in SIZED_BY_DATA and str(error) == UNSUPPORTED
            advice = UnsupportedError(advice_to_cut(operation, scope)) if is_sized_by_data else None
            self.refusals.add_node(operation, advice or error)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            self.refusals.add_node(
                operation, UnsupportedError(f"it is malformed: {first_line(error)}")
            )
        sources = node.sources()
        return [each and replace(each, code="refused", inputs=sources) for each in node.results]

    def may_support(self, kind: str) -> bool:
        tables = (self.functions, TRANSLATORS, LOWERINGS, folding.MOVES, folding.ON_SHAPES)
        return kind in ("If", "Upsample") or any(kind in each for each in tables)

    def lowered(self, node: Node) -> Node:
        """Restates a node in the current opset, unless the user's function takes it as it is."""
        is_mapped = node.kind in self.functions
        if node.is_standard():
            return node if is_mapped and node.kind == "Upsample" else upgraded(node)
        return LOWERINGS[node.kind](node) if node.kind in LOWERINGS and not is_mapped else node

    def results_of(self, node: Node) -> list[Value | None]:
        self.kinds.add(node.kind)
        node.operands = [each and self.network.in_simplest_terms(each) for each in node.operands]
        if node.kind == "Constant" and (stored := folding.stored_constant(node)):
            return [stored]
        if node.is_standard():
            try:
                node.results = inference.infer(node)
            except UnsupportedError:
                require(self.may_support(node.kind), UNSUPPORTED)
                raise
        else:
            node.results = [
                Value.typed(name, self.declared.get(name), Symbol) for name in node.outputs
            ]
        if node.kind in self.functions:
            return [self.mapped(node)]
        if "." in node.kind and node.kind in TRANSLATORS:  # of another domain
            return self.translated(node)
        require(
            node.is_standard(),
            f"opset {node.opset} lacks it" if node.kind in TRANSLATORS else UNSUPPORTED,
        )
        if node.kind in TRANSLATORS:
            simpler = before_spreading(node) or simpler_comparison(node)
            return [simpler] if simpler else self.folded_or_translated(node)
        node.operands = [each and folding.worked_out(each) for each in node.operands]
        if folded := folding.fold(node):
            return list(folded)
        if all(map(folding.is_known, node.operands)) and not node.kind.startswith(folding.RANDOM):
            raise SymbolicError("this operator is imported only for constants and static extents")
        raise UnsupportedError(UNSUPPORTED)

    def folded_or_translated(self, node: Node) -> list[Value | None]:
        """Tries both folding and translating, and gives the results of the first that succeeds."""
        ways = [folding.fold, self.translated]
        refusal = UnsupportedError()
        for way in reversed(ways) if node.kind in RATHER_TRANSLATED else ways:
            try:
                if results := way(node):
                    return [each and self.with_code_if_opaque(node, each) for each in results]
            except UnsupportedError as error:
                refusal = error if way == self.translated else refusal
        raise refusal

    def with_code_if_opaque(self, node: Node, value: Value) -> Value:
        """What no formula can work out from extents, such as a quotient of floats, a kernel can."""
        if value.extents is None or len(node.outputs) > 1 or self.network.tensor_of_extents(value):
            return value
        with contextlib.suppress(UnsupportedError):
            (computed,) = filter(None, self.translated(node))
            return replace(value, code=computed.code)
        return value

    def translated(self, node: Node) -> list[Value | None]:
        codes = TRANSLATORS[node.kind](node)
        is_standard = node.is_standard()
        defaults = onnx.defs.get_schema(node.kind, node.opset).attributes if is_standard else {}
        for name, each in node.unread().items():
            value = onnx.helper.get_attribute_value
            require(
                name in defaults and value(each) == value(defaults[name].default_value),
                f"its attribute {name!a} is not supported",
            )
        listed = [codes] if isinstance(codes, str) else codes
        return [
            Translated(**vars(self.define(node, typed, code)), origin=node)
            for typed, code in zip(node.results, listed, strict=False)
        ]

    def define(self, node: Node, typed: Value | None, code: str, claim: str = "") -> Value:
        if typed is None:
            raise UnsupportedError("the rank of its result is not known")
        spelling.tensor_type(typed.dtype, typed.shape)
        first = node.optional(0)
        continues = node.kind in EPILOGUES and bool(first and code.startswith(f"{first.code} | "))
        line = Line(code, typed.name, node.kind, continues, claim)
        if node.kind not in self.functions:
            line.multiply_adds = work.multiply_adds(node, typed, code)
        return replace(typed, code=self.network.add_line(line), inputs=node.sources())

    def mapped(self, node: Node) -> Value:
        """The user's function takes the operands, and then the attributes, sorted by name."""
        require(not any(node.outputs[1:]), "an operator of your own has one result")
        arguments = [node.code_of(each) for each in node.operands if each]
        for name in sorted(node.attributes):
            value = node.attribute(name, None)
            require(isinstance(value, int | float), f"its attribute {name!a} is not one number")
            arguments.append(spelling.lit(value))
        typed = node.results[0] or Value(node.name, node[0].dtype, node[0].shape)
        claims = [
            f"std::is_same_v<lt::element_t<T>, {spelling.element(typed.dtype)}>",
            f"lt::rank_v<T> == {typed.rank}",
        ]
        claims += [
            f"lt::extent_v<{axis}, T> == {extent}"
            for axis, extent in enumerate(typed.shape)
            if isinstance(extent, int)
        ]
        code = f"::{self.functions[node.kind]}({', '.join(arguments)})"
        # The user's function may change a symbolic extent, so the result gets new symbols.
        shape = tuple(
            Symbol(getattr(each, "hint", "")) if is_symbolic(each) else each for each in typed.shape
        )
        return self.define(node, replace(typed, shape=shape), code, " && ".join(claims))

    def branches(self, node: Node, operation: Operation, scope: Scope) -> list[Value | None]:
        condition = node[0]
        require(condition.size == 1 and condition.dtype == bool, "its condition is not one bool")
        graphs = [
            operation.graphs[name]
            for name in ("then_branch", "else_branch")
            if name in operation.graphs
        ]
        require(
            [len(graph.outputs) for graph in graphs] == [len(node.outputs)] * 2, "it lacks a branch"
        )
        if condition.data is not None:
            graphs = [graphs[0 if condition.data.item() else 1]]
        for graph in graphs:
            self.require_usable(graph.outputs)
        results = [self.walk(graph, scope.new_child()) for graph in graphs]
        if condition.data is not None:
            return results[0]
        return [
            self.choice(node, name, a, b) if a and b and self.uses[name] else None
            for name, a, b in zip(node.outputs, *results, strict=True)
        ]

    def choice(self, node: Node, name: str, a: Value, b: Value) -> Value:
        pairs = list(zip(a.shape, b.shape, strict=False))
        agree = all(p == q or (is_symbolic(p) and is_symbolic(q)) for p, q in pairs)
        require(
            a.dtype == b.dtype and a.rank == b.rank and agree,
            "its branches differ in type or shape",
        )
        # A run throws unless the branches agree, so the extents of either will do.
        code = spelling.call("if_else", node.code(0), node.code_of(a), node.code_of(b))
        value = self.define(node, Value(name, a.dtype, a.shape), code)
        return replace(value, inputs=value.inputs | a.inputs | b.inputs)
