"""Gathers what cannot be imported, and tells it once for each cause."""

from dataclasses import dataclass, field

from loomtile_onnx.errors import SymbolicError, UnsupportedError
from loomtile_onnx.graphs import Operation


@dataclass
class Cause:
    subject: str
    name: str
    reason: str
    count: int = 0

    def __str__(self) -> str:
        which = self.name if self.count == 1 else f"({self.count} nodes, first {self.name})"
        return f"{self.subject} {which}: {self.reason}"


@dataclass
class Refusals:
    was_given_shapes: bool
    symbolic_inputs: list[str] = field(default_factory=list)
    causes: dict[tuple[str, str], Cause] = field(default_factory=dict)
    wants_extents: bool = False

    def add(self, subject: str, name: str, reason: str, *, cause: str = "") -> None:
        """Records a refusal. Those with the same `cause` are counted, and reported once."""
        key = (subject, cause or name + reason)
        self.causes.setdefault(key, Cause(subject, ascii(name), reason)).count += 1

    def add_node(self, node: Operation, error: UnsupportedError) -> None:
        if isinstance(error, SymbolicError):
            if self.causes and not self.symbolic_inputs:
                return  # the extent is unknown only because an earlier node was refused
            self.wants_extents = True
        cause = str(error)
        for name in (*node.inputs, *node.outputs):
            cause = cause.replace(ascii(name), "")
        self.add(ascii(node.kind)[1:-1], node.name, str(error), cause=cause)

    def __bool__(self) -> bool:
        return bool(self.causes)

    def __str__(self) -> str:
        text = "\n  ".join(["it cannot be imported:", *map(str, self.causes.values())])
        if not self.wants_extents or not self.symbolic_inputs:
            return text
        names = ", ".join(map(ascii, self.symbolic_inputs))
        if self.was_given_shapes:
            return f"{text}\nSome extents of {names} are still symbolic."
        return f"{text}\nFix the extents of {names} with --shape."
