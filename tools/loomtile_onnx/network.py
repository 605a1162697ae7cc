"""The translated model: lines of C++, and the params that they use.

Code refers to a line as `%3%` and to a param as `$3$`, so it never holds text from the model.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from loomtile_onnx import spelling
from loomtile_onnx.errors import SymbolicError
from loomtile_onnx.extents import Equalities, Extent, Formula, as_extent, combined, is_symbolic
from loomtile_onnx.values import Array, Value

REFERENCE = re.compile(r"%\d+%|\$\d+\$")
# The kind of a line that stands for a lambda's parameter.
PARAMETER = "parameter"


@dataclass
class Line:
    code: str
    name: str  # the name of its tensor in the model
    kind: str
    continues: bool = False  # whether it reads best as the end of the line before
    claim: str = ""  # a condition on its type, `T`, to assert
    identifier: str = ""
    parameters: list[str] = field(default_factory=list)  # of a lambda, which returns the code
    multiply_adds: Extent = 0

    def references(self) -> list[str]:
        return [*REFERENCE.findall(self.code), *self.parameters]


@dataclass
class Network:
    takes_hints: bool = False  # whether axes of one name are taken for equal
    inputs: list[Value] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)  # the names and types of the outputs
    lines: dict[str, Line] = field(default_factory=dict)
    params: dict[str, tuple[str, Array]] = field(default_factory=dict)
    # For each symbolic extent, a line and an axis from which a run can read it.
    holders: dict[Extent, tuple[str, int]] = field(default_factory=dict)
    _equalities: Equalities = field(default_factory=Equalities)
    _known: dict[object, str] = field(default_factory=dict)

    def add_line(self, line: Line) -> str:
        """Returns a reference to the line. Equal code shares one, as it is one node to loomtile."""
        if line.code.startswith("%") and REFERENCE.fullmatch(line.code):
            return line.code
        reference = self._known.setdefault(line.code, f"%{len(self.lines)}%")
        self.lines.setdefault(reference, line)
        return reference

    def add_distinct(self, line: Line) -> str:
        """Returns a reference to the line, which no other shares."""
        reference = f"%{len(self.lines)}%"
        self.lines[reference] = line
        return reference

    def add_input(self, value: Value) -> str:
        reference = self.add_distinct(
            Line(spelling.tensor_type(value.dtype, value.shape), value.name, "input")
        )
        self.offer_extents(reference, value)
        return reference

    def offer_extents(self, code: str, value: Value) -> None:
        for axis, extent in enumerate(value.shape):
            if is_symbolic(extent):
                self.holders.setdefault(extent, (code, axis))

    def take_for_equal(self, extents: list[Extent]) -> None:
        self._equalities.add(extents)
        for each in filter(self.holders.__contains__, extents):
            self.holders.setdefault(self._equalities.simplest(each), self.holders[each])

    def in_simplest_terms(self, value: Value) -> Value:
        """With one symbol for all extents that are known to be equal."""
        simplest = self._equalities.simplest
        if (shape := tuple(map(simplest, value.shape))) != value.shape:
            value = replace(value, shape=shape)
        if value.extents is None:
            return value
        extents = np.vectorize(simplest, otypes=[object])(value.extents)
        return replace(Value.of_extents(value.name, value.dtype, extents), code=value.code)

    def formula(self, extent: Extent, preferred: Value | None = None) -> str | None:
        """Code that computes an extent in a run, from `preferred` if possible, or None."""
        if isinstance(extent, int):
            return spelling.lit(extent)
        holder = self.holders.get(extent)
        if preferred and extent in preferred.shape:
            holder = self.code_of(preferred), preferred.shape.index(extent)
        elif isinstance(extent, Formula):  # to measure a tensor is to store it, so try the parts
            left, right = (self.formula(each, preferred) for each in (extent.left, extent.right))
            if left and right:
                return spelling.formula(extent.sign, left, right)
        return holder and spelling.call(f"extent_of<{holder[1]}>", holder[0])

    def tensor_of_extents(self, value: Value) -> str | None:
        """Code that makes numbers worked out from extents into a tensor, or None."""
        parts = []
        for entry in np.asarray(value.extents).flat:
            whole = as_extent(entry)
            first = None if whole is None else self.formula(whole)
            if not first:
                return None
            numbers = spelling.call("arange", first, spelling.formula("+", first, spelling.lit(1)))
            parts.append(spelling.pipe(numbers, spelling.call("reshape", "lt::shape<1>")))
        code = spelling.pipe(
            parts[0] if len(parts) == 1 else spelling.call("concat", *parts, spelling.axis(0)),
            spelling.call("reshape", spelling.option("shape", map(str, value.shape)))
            * (value.rank != 1),
            spelling.call(f"cast<{spelling.element(value.dtype)}>") * (value.dtype != np.int64),
        )
        return self.add_line(Line(code, value.name, "extents"))

    def add_param(self, name: str, data: Array) -> str:
        spelling.tensor_type(data.dtype, data.shape)
        reference = self._known.setdefault(
            (name, data.dtype, data.shape, data.tobytes()), f"${len(self.params)}$"
        )
        self.params.setdefault(reference, (name, data))
        return reference

    def code_of(self, value: Value) -> str:
        if value.data is not None:
            return self.add_param(value.name, value.data)
        if code := value.code or (value.extents is not None and self.tensor_of_extents(value)):
            return code
        raise SymbolicError("it computes with a symbolic extent that no run can work out")

    def used_inputs(self) -> dict[int, Value]:
        """Those that an output needs, by their places among all."""
        return {place: each for place, each in enumerate(self.inputs) if each.code in self.lines}

    def add_output(self, result: Value, code: str) -> None:
        """Adds a result. A leaf or a repeated result gets a tag, as `lt::outputs` takes neither."""
        line = self.lines.get(code)
        if (
            not line
            or line.kind == "input"
            or REFERENCE.fullmatch(line.code)
            or code in self.outputs
        ):
            code = self.add_line(
                Line(f'{code} | lt::tag<"output {len(self.outputs)}">', result.name, "output")
            )
        self.lines[code].name = result.name
        self.outputs.append(code)
        self.results.append(result)

    def owners(self) -> dict[str, str]:
        """For each line that depends on a lambda's parameter, that lambda."""
        owners = {each: key for key, line in self.lines.items() for each in line.parameters}
        for key, line in self.lines.items():
            local = next(filter(owners.__contains__, line.references()), None)
            if local and not line.parameters:
                owners[key] = owners[local]
        return owners

    def tidy(self) -> None:
        """Drops what no output needs, joins epilogues to their layers, and names the lines."""
        uses = Counter(self.outputs)
        for reference, line in reversed(self.lines.items()):
            if uses[reference]:
                uses.update(line.references())
        self.lines = {key: line for key, line in self.lines.items() if uses[key]}
        self.params = {key: param for key, param in self.params.items() if uses[key]}

        for reference, line in list(self.lines.items()):
            head, _, stages = line.code.partition(" | ")
            before = self.lines.get(head)
            if (
                line.continues
                and before
                and uses[head] == 1
                and before.kind != "input"
                and not before.claim
            ):
                line.code = spelling.pipe(self.lines.pop(head).code, stages)
                line.multiply_adds = combined("+", before.multiply_adds, line.multiply_adds)
                if reference not in self.outputs:
                    line.name, line.kind = before.name, before.kind

        names = spelling.DistinctNames(spelling.RESERVED)
        for key in sorted(
            self.lines, key=lambda key: self.lines[key].kind != "input" and key not in self.outputs
        ):
            line = self.lines[key]
            line.identifier = names.take(
                spelling.identifier(line.name, spelling.identifier(line.kind, "op"))
            )
