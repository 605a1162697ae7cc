"""Operators as formulas of others, each of which is inferred, folded and checked as usual."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import onnx

from loomtile_onnx.errors import SymbolicError
from loomtile_onnx.extents import Extent, Shape
from loomtile_onnx.network import PARAMETER, Line
from loomtile_onnx.node import TRANSLATORS, Node
from loomtile_onnx.spelling import call
from loomtile_onnx.values import Array, Value

ENDLESS = (1 << 63) - 1


def operator(kind: str, *, is_swapped: bool = False) -> Callable[[Term, Any], Term]:
    def method(own: Term, other: Operand) -> Term:
        return own.like(other).then(kind, own) if is_swapped else own.then(kind, other)

    return method


@dataclass(frozen=True)
class Term:
    """A value in a formula for `node`. A number beside it takes its element type."""

    node: Node
    value: Value

    __add__, __radd__ = operator("Add"), operator("Add")
    __sub__, __rsub__ = operator("Sub"), operator("Sub", is_swapped=True)
    __mul__, __rmul__ = operator("Mul"), operator("Mul")
    __truediv__, __rtruediv__ = operator("Div"), operator("Div", is_swapped=True)
    __lt__, __le__ = operator("Less"), operator("LessOrEqual")
    __gt__, __ge__ = operator("Greater"), operator("GreaterOrEqual")
    __and__, __or__ = operator("And"), operator("Or")
    __pow__, __matmul__ = operator("Pow"), operator("MatMul")
    equals = operator("Equal")

    def __neg__(self) -> Term:
        return self.then("Neg")

    def __abs__(self) -> Term:
        return self.then("Abs")

    def __invert__(self) -> Term:
        return self.then("Not")

    @property
    def rank(self) -> int:
        return self.value.rank

    @property
    def shape(self) -> tuple[Extent, ...]:
        return self.value.shape

    def static_extent(self, axis: int) -> int:
        extent = self.shape[axis]
        if not isinstance(extent, int):
            raise SymbolicError(f"axis {axis} of {self.value.name!a} must be static")
        return extent

    def like(self, operand: Operand) -> Term:
        """The operand as a term. A constant gets this term's element type."""
        if isinstance(operand, Term):
            return operand
        return Term(self.node, self.node.made("constant", operand, self.value.dtype))

    def integers(self, extents: Extent | Sequence[Extent]) -> Term:
        """One or several int64, some of which may be symbolic."""
        return Term(self.node, Value.of_extents(f"{self.node.name}/extents", np.int64, extents))

    def positions(self, axis: int) -> Term:
        """The indices along an axis. They are code, so that no mask gets into the weights file."""
        self.node.network.offer_extents(self.node.code_of(self.value), self.value)
        extent, name = self.shape[axis], f"{self.node.name}/positions"
        code = self.node.line("positions", call("arange", *self.node.formulas([0, extent])))
        return Term(self.node, Value(name, np.dtype(np.int64), (extent,), code=code))

    def coded(self, label: str, code: str, shape: Shape) -> Term:
        """A term of this one's element type, for what no ONNX operator says."""
        name, reference = f"{self.node.name}/{label}", self.node.line(label, code)
        return Term(self.node, Value(name, self.value.dtype, shape, code=reference))

    def then(self, kind: str, *others: Operand | None, **attributes: Any) -> Term:
        """An ONNX operator, with this as its first operand."""
        rest = [None if each is None else self.like(each).value for each in others]
        return Term(self.node, self.node.step(kind, kind, self.value, *rest, **attributes))

    def cast(self, dtype: Any) -> Term:
        return self.then("Cast", to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reduced(self, how: str, axes: Sequence[int], *, keeps: bool = True) -> Term:
        """Over no axes, it is the term itself."""
        return self.then(f"Reduce{how}", self.integers(axes), keepdims=int(keeps)) if axes else self

    def reshaped(self, *extents: Extent) -> Term:
        return self.then("Reshape", self.integers(extents), allowzero=1)

    def transposed(self, *order: int) -> Term:
        return self.then("Transpose", perm=order)

    def with_matrices_transposed(self) -> Term:
        return self.transposed(*range(self.rank - 2), self.rank - 1, self.rank - 2)

    def unsqueezed(self, *axes: int) -> Term:
        return self.then("Unsqueeze", self.integers(axes)) if axes else self

    def squeezed(self, *axes: int) -> Term:
        return self.then("Squeeze", self.integers(axes))

    def sliced(self, axis: int, begin: int, end: int = ENDLESS, step: int = 1) -> Term:
        return self.then("Slice", *(self.integers([each]) for each in (begin, end, axis, step)))

    def padded(self, axis: int, before: int, after: int, value: float = 0) -> Term:
        return self.then("Pad", self.integers([before, after]), value, self.integers([axis]))


Operand: TypeAlias = "Term | float | Array"


def where(condition: Term, a: Operand, b: Operand) -> Term:
    typed = a if isinstance(a, Term) else b
    if not isinstance(typed, Term):
        typed = Term(condition.node, condition.node.made("zero", 0, np.float32))
    return condition.then("Where", typed.like(a), typed.like(b))


def concatenated(parts: list[Term], axis: int) -> Term:
    return parts[0].then("Concat", *parts[1:], axis=axis)


def function_of(
    node: Node, label: str, shapes: dict[str, Shape], body: Callable[..., list[Term]]
) -> str:
    """Makes a lambda with a parameter of floats for each shape, and returns a reference to it."""
    parameters = {name: node.network.add_distinct(Line("", name, PARAMETER)) for name in shapes}
    arguments = [
        Term(node, Value(name, np.dtype(np.float32), shapes[name], code=code))
        for name, code in parameters.items()
    ]
    results = [node.code_of(each.value) for each in body(*arguments)]
    code = results[0] if len(results) == 1 else f"std::tuple({', '.join(results)})"
    line = Line(code, f"{node.name}/{label}", node.kind, parameters=[*parameters.values()])
    return node.network.add_distinct(line)


# Takes the node and a term for each operand, or None for one that is left out.
Formula: TypeAlias = Callable[..., "Term | list[Term]"]
SomeFormula = TypeVar("SomeFormula", bound=Formula)


def composes(*kinds: str) -> Callable[[SomeFormula], SomeFormula]:
    """Makes a formula the translator of these operators."""

    def register(formula: SomeFormula) -> SomeFormula:
        def translator(node: Node) -> list[str]:
            for each in node.operands:
                if each and each.code:
                    node.network.offer_extents(each.code, each)
            given = formula(node, *(each and Term(node, each) for each in node.operands))
            values = [each.value for each in (given if isinstance(given, list) else [given])]
            node.results = [
                Value(name, each.dtype, each.shape)
                for name, each in zip(node.outputs, values, strict=False)
            ]
            return [node.code_of(each) for each in values]

        TRANSLATORS.update(dict.fromkeys(kinds, translator))
        return formula

    return register
