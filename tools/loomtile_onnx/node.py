"""A node as its translator sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import onnx

from loomtile_onnx import spelling
from loomtile_onnx.errors import SymbolicError, UnsupportedError, require
from loomtile_onnx.extents import Extent, Shape, is_symbolic
from loomtile_onnx.graphs import CURRENT_OPSET
from loomtile_onnx.network import REFERENCE, Line, Network
from loomtile_onnx.values import Array, Value

# The most operands that one of loomtile's operators can have.
MOST_OPERANDS = 6


@dataclass
class Node:
    kind: str
    opset: int
    attributes: dict[str, onnx.AttributeProto]
    operands: list[Value | None]
    outputs: list[str]
    network: Network
    translate: Callable[[Node], list[Value | None]]
    has_sole_use_of_input: bool = False
    unused_outputs: frozenset[str] = frozenset()
    results: list[Value | None] = field(default_factory=list)  # their types, where they are known
    attributes_read: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return next(filter(None, self.outputs), "")

    def sources(self) -> frozenset[str]:
        """The graph's inputs on whose values its operands depend."""
        return frozenset[str]().union(*(each.inputs for each in self.operands if each))

    def is_used(self, place: int) -> bool:
        """Whether the node has such an output, and the graph reads it."""
        return place < len(self.outputs) and self.outputs[place] not in {"", *self.unused_outputs}

    def is_standard(self) -> bool:
        return bool(onnx.defs.has(self.kind, self.opset))

    def attribute(self, name: str, default: Any) -> Any:
        """An attribute's value, which is then marked as read.

        An attribute that nothing reads makes the node unsupported, unless it has its default value.
        """
        self.attributes_read.add(name)
        if name not in self.attributes:
            return default
        value = onnx.helper.get_attribute_value(self.attributes[name])
        return spelling.as_text(value) if isinstance(value, bytes) else value

    def ignore(self, *names: str) -> None:
        self.attributes_read.update(names)

    def unread(self) -> dict[str, onnx.AttributeProto]:
        return {
            key: each for key, each in self.attributes.items() if key not in self.attributes_read
        }

    def becomes(self, kind: str, *operands: Value | None, **attributes: Any) -> Node:
        """An operator of the current opset in this one's place. It takes over unread attributes."""
        made = {
            name: value
            if isinstance(value, onnx.AttributeProto)
            else onnx.helper.make_attribute(name, value)
            for name, value in attributes.items()
        }
        return replace(
            self,
            kind=kind,
            opset=max(self.opset, CURRENT_OPSET),
            attributes=self.unread() | made,
            operands=list(operands),
            has_sole_use_of_input=self.has_sole_use_of_input and operands[0] is self.operands[0],
            results=[],
            attributes_read=set(),
        )

    def step(self, label: str, kind: str, *operands: Value | None, **attributes: Any) -> Value:
        """Translates an intermediate operator of this node, and names its result after `label`."""
        alone = replace(self, attributes={}, outputs=[f"{self.name}/{label}"])
        (result,) = filter(None, self.translate(alone.becomes(kind, *operands, **attributes)))
        return result

    def line(self, label: str, code: str) -> str:
        """Adds a line for an intermediate value of this node, and returns a reference to it."""
        return self.network.add_line(Line(code, f"{self.name}/{label}", self.kind))

    def made(self, label: str, values: Any, dtype: Any) -> Value:
        """Makes a constant for this node, named after `label`."""
        return Value.constant(f"{self.name}/{label}", np.array(values, dtype))

    def optional(self, place: int) -> Value | None:
        return self.operands[place] if place < len(self.operands) else None

    def __getitem__(self, place: int) -> Value:
        value = self.optional(place)
        if value is None:
            raise UnsupportedError(f"it lacks operand {place}")
        return value

    def gives(self, shape: Shape, dtype: np.dtype[Any] | None = None) -> None:
        """Sets the shape of the first result, where onnx knows less or differs by version."""
        inferred = self.results[0] or self[0]
        self.results[0] = Value(self.outputs[0], dtype or inferred.dtype, shape)

    def code_of(self, value: Value) -> str:
        return self.network.code_of(value)

    def code(self, place: int) -> str:
        return self.code_of(self[place])

    def floats(self, place: int = 0) -> str:
        require(
            self[place].dtype == np.float32, f"it is imported for float32, not {self[place].dtype}"
        )
        return self.code(place)

    def number_of(self, value: Value) -> str:
        """The code of a value: a literal if it is one ordinary number, or else a reference."""
        if value.data is None or value.rank > 0 or value.dtype.kind not in "fiu":
            return self.code_of(value)
        number = value.data[()]
        is_ordinary = (
            np.isfinite(number) and (number != 0 or not np.signbit(number)) and number != -(2**63)
        )
        return spelling.lit(number) if is_ordinary else self.code_of(value)

    def formula(self, extent: Extent) -> str | None:
        """Code that computes an extent in a run, from the node's input if possible, or None."""
        return self.network.formula(extent, self[0])

    def formulas(self, extents: Sequence[Extent | str]) -> list[str]:
        """The code for each extent of the result. A string is code already."""
        codes = [each if isinstance(each, str) else self.formula(each) or "" for each in extents]
        if not all(codes):
            raise SymbolicError("its result's extents need more than + - * / on whole numbers")
        if len({self[0].code, *REFERENCE.findall("".join(codes))}) > MOST_OPERANDS:
            raise SymbolicError(f"its result's extents come from over {MOST_OPERANDS} tensors")
        return codes

    def extents(self, place: int) -> list[Extent]:
        """The elements of an operand that decides a shape. Some may be symbolic."""
        value = self[place]
        known = value.data if value.extents is None else value.extents
        if known is not None:
            return list(known.ravel().tolist())
        flags = " ".join(
            f"--constant {name}=FILE.npy"
            for name in sorted(ascii(name)[1:-1] for name in value.inputs)
        )
        reason = f"its operand {value.name!a} decides a shape, and is not constant"
        raise UnsupportedError(f"{reason}. Fix it with {flags}") if flags else SymbolicError(reason)

    def constant(self, place: int) -> Array:
        if any(map(is_symbolic, self.extents(place))):
            raise SymbolicError(f"its operand {self[place].name!a} depends on a symbolic extent")
        return np.asarray(self[place].data)

    def integers(self, place: int) -> list[int]:
        """The elements of a constant operand, or an empty list if it is absent or empty."""
        given = self.optional(place)
        return list(self.constant(place).ravel().tolist()) if given and given.size != 0 else []

    def static_extent(self, place: int, axis: int) -> int:
        extent = self[place].shape[axis]
        if not isinstance(extent, int):
            raise SymbolicError(f"axis {axis} of {self[place].name!a} must be static")
        return extent

    def proto(self) -> onnx.NodeProto:
        """This node for onnx's functions, with numbered names and no unused optional outputs."""
        schema = onnx.defs.get_schema(self.kind, self.opset)
        named = max(place + 1 for place, name in enumerate(self.outputs) if name)
        is_variadic = schema.max_output > len(schema.outputs)
        count = len(self.outputs) if is_variadic else max(named, schema.min_output)
        given = max((place + 1 for place, each in enumerate(self.operands) if each), default=0)
        proto = onnx.helper.make_node(
            self.kind,
            [f"operand_{place}" if self.operands[place] else "" for place in range(given)],
            [f"result_{place}" for place in range(count)],
        )
        for name, attribute in self.attributes.items():
            proto.attribute.append(attribute)
            proto.attribute[-1].name = name
        return proto


@dataclass(frozen=True, eq=False, kw_only=True)
class Translated(Value):
    """The result of a node that became C++. A later node may look back at that one."""

    origin: Node


def origin_of(value: Value) -> Node | None:
    return value.origin if isinstance(value, Translated) else None


# Gives the code of the node's result, or of each.
Translator = Callable[[Node], str | list[str]]
TRANSLATORS: dict[str, Translator] = {}
# Rewrites a node as other operators, and returns the last of them.
Lowering = Callable[[Node], Node]
LOWERINGS: dict[str, Lowering] = {}

Function = TypeVar("Function")


def registers(table: dict[str, Function], *kinds: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        table.update(dict.fromkeys(kinds, function))
        return function

    return register


def translates(*kinds: str) -> Callable[[Translator], Translator]:
    return registers(TRANSLATORS, *kinds)


def lowers(*kinds: str) -> Callable[[Lowering], Lowering]:
    return registers(LOWERINGS, *kinds)
