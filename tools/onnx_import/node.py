"""A node as its translator sees it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

from onnx_import import spelling
from onnx_import.errors import FIX_EXTENTS, UnsupportedError, require
from onnx_import.network import Network
from onnx_import.values import Array, Extent, Value


@dataclass
class Node:
    proto: onnx.NodeProto
    opset: int
    network: Network
    operands: list[Value | None]
    results: list[Value | None] = field(default_factory=list)  # their types, where they are known
    has_sole_use_of_input: bool = False
    attributes_read: set[str] = field(default_factory=set)

    @property
    def kind(self) -> str:
        return str(self.proto.op_type)

    def attribute(self, name: str, default: Any) -> Any:
        """One that is never asked for makes the node unsupported, unless it has its default."""
        self.attributes_read.add(name)
        for each in self.proto.attribute:
            if each.name == name:
                value = onnx.helper.get_attribute_value(each)
                return spelling.as_text(value) if isinstance(value, bytes) else value
        return default

    def ignore(self, *names: str) -> None:
        self.attributes_read.update(names)

    def optional(self, place: int) -> Value | None:
        return self.operands[place] if place < len(self.operands) else None

    def __getitem__(self, place: int) -> Value:
        value = self.optional(place)
        if value is None:
            raise UnsupportedError(f"it lacks operand {place}")
        return value

    def code_of(self, value: Value) -> str:
        if value.data is not None:
            return self.network.add_param(value.name, value.data)
        if value.code is None:
            raise UnsupportedError(f"it computes with a symbolic extent. {FIX_EXTENTS}")
        return value.code

    def code(self, place: int) -> str:
        return self.code_of(self[place])

    def floats(self, place: int = 0) -> str:
        require(
            self[place].dtype == np.float32, f"it is imported for float32, not {self[place].dtype}"
        )
        return self.code(place)

    def number_of(self, value: Value) -> str:
        """As a literal, if it is one ordinary number."""
        if value.data is None or value.rank > 0 or value.dtype.kind not in "fiu":
            return self.code_of(value)
        number = value.data[()]
        is_ordinary = (
            np.isfinite(number) and (number != 0 or not np.signbit(number)) and number != -(2**63)
        )
        return spelling.lit(number) if is_ordinary else self.code_of(value)

    def extents(self, place: int) -> list[Extent]:
        """Of an operand that decides a shape. Some may be unknown."""
        value = self[place]
        known = value.data if value.extents is None else value.extents
        if known is not None:
            return list(known.ravel().tolist())
        flags = " ".join(
            f"--constant {name}=FILE.npy"
            for name in sorted(ascii(name)[1:-1] for name in value.inputs)
        )
        raise UnsupportedError(
            f"its operand {value.name!a} decides a shape, and is not constant"
            + (f". Fix it with {flags}" if flags else "")
        )

    def constant(self, place: int) -> Array:
        require(
            not any(isinstance(each, str) for each in self.extents(place)),
            f"its operand {self[place].name!a} depends on a symbolic extent. {FIX_EXTENTS}",
        )
        return np.asarray(self[place].data)

    def integers(self, place: int) -> list[int]:
        """Empty for an absent operand."""
        return list(self.constant(place).ravel().tolist()) if self.optional(place) else []

    def static_extent(self, place: int, axis: int) -> int:
        extent = self[place].shape[axis]
        if isinstance(extent, str):
            raise UnsupportedError(
                f"axis {axis} of {self[place].name!a} must be static. {FIX_EXTENTS}"
            )
        return extent


# Gives the code of the node's result, or of each.
Translator = Callable[[Node], str | list[str]]
TRANSLATORS: dict[str, Translator] = {}


def translates(*kinds: str) -> Callable[[Translator], Translator]:
    def register(translator: Translator) -> Translator:
        TRANSLATORS.update(dict.fromkeys(kinds, translator))
        return translator

    return register
