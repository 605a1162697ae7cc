"""Extents that only a run knows, and arithmetic on them."""

from __future__ import annotations

import itertools
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

MOST_TERMS = 32
# Beside + - * /, a formula's sign may be < for the minimum and > for the maximum.
ON_NUMBERS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<": min,
    ">": max,
}


@dataclass(frozen=True, eq=False)
class Symbol:
    """An extent that only a run knows. It equals no other symbol.

    Its name is only a hint, because exporters give one name to axes that differ.
    """

    hint: str = ""
    is_likely_one: bool = False  # whether it is 1 if axes of one name are equal
    age: int = field(default_factory=itertools.count(step=-1).__next__)


class Opaque(Symbol):
    """A number that was worked out from extents in a way that no formula spells. It may be any."""


@dataclass(frozen=True)
class Formula:
    sign: str
    left: Extent
    right: Extent
    terms: int = field(compare=False)


Extent: TypeAlias = int | Symbol | Formula
Shape: TypeAlias = tuple[Extent, ...]


def is_symbolic(extent: object) -> bool:
    return isinstance(extent, Symbol | Formula)


def may_equal(a: Extent, b: Extent) -> bool:
    return a == b or is_symbolic(a) or is_symbolic(b)


def as_extent(number: Any) -> Extent | None:
    """An element of any type as an extent, or None if it is no whole number."""
    if isinstance(number, Symbol | Formula):
        return number
    return int(number) if float(number).is_integer() else None


def is_natural(extent: Extent) -> bool:
    """Whether it is sure not to be negative."""
    if isinstance(extent, Formula):
        sides = is_natural(extent.left), is_natural(extent.right)
        return any(sides) if extent.sign == ">" else extent.sign != "-" and all(sides)
    return extent >= 0 if isinstance(extent, int) else not isinstance(extent, Opaque)


def combined(sign: str, left: Extent, right: Extent) -> Extent:
    """For `/`, one side must be symbolic."""
    if isinstance(left, int) and isinstance(right, int) and sign in ON_NUMBERS:
        return ON_NUMBERS[sign](left, right)
    if sign in "<>":
        return left if left == right else formula(sign, left, right)
    if sign == "-" and left == right:
        return 0
    if right == (0 if sign in "+-" else 1):
        return left
    if sign in "+*" and left == (0 if sign == "+" else 1):
        return right
    if sign == "/" and isinstance(exact := quotient(left, right), int):
        return exact
    return formula(sign, left, right)


def formula(sign: str, left: Extent, right: Extent) -> Extent:
    terms = sum(each.terms if isinstance(each, Formula) else 1 for each in (left, right))
    return Formula(sign, left, right, terms) if terms <= MOST_TERMS else Opaque()


def times(a: Extent, b: Extent) -> Extent:
    return combined("*", a, b)


def product(extents: Iterable[Extent]) -> Extent:
    result: Extent = 1
    for each in extents:
        result = times(result, each)
    return result


def value_of(extent: Extent, symbols: Mapping[Extent, int]) -> int | None:
    """None if it needs a symbol that has no value here, or divides by zero."""
    if isinstance(extent, int):
        return extent
    if isinstance(extent, Symbol):
        return symbols.get(extent)
    left, right = value_of(extent.left, symbols), value_of(extent.right, symbols)
    if left is None or right is None or (extent.sign == "/" and right == 0):
        return None
    return ON_NUMBERS.get(extent.sign, operator.floordiv)(left, right)


def factors(extent: Extent) -> tuple[int, Counter[Extent]]:
    """Splits an extent into a whole number and the symbolic factors that multiply it."""
    if isinstance(extent, int):
        return extent, Counter()
    if isinstance(extent, Formula) and extent.sign in "*/":
        (a, above), (b, beside) = factors(extent.left), factors(extent.right)
        if extent.sign == "*":
            return a * b, above + beside
        if b and a % b == 0 and beside <= above:
            return a // b, above - beside
    return 1, Counter([extent])


def quotient(whole: Extent, part: Extent) -> Extent | None:
    """`whole / part`, or None unless the division is exact whatever the symbols' values."""
    (a, above), (b, below) = factors(whole), factors(part)
    return (
        product([a // b, *(above - below).elements()])
        if b and a % b == 0 and below <= above
        else None
    )


def likely_quotient(whole: Extent, part: Extent, *, by_name: bool = True) -> int | None:
    """`whole / part` as a number, or None. The caller must have the run check the result.

    It assumes that every division in the formulas is exact and, with `by_name`, that symbols of one
    name are equal.
    """
    number, powers = Fraction(1), Counter[object]()
    pending = [(whole, 1), (part, -1)]
    while pending:
        extent, power = pending.pop()
        if extent == 0:
            return None
        if isinstance(extent, int):
            number *= Fraction(extent) ** power
        elif isinstance(extent, Formula) and extent.sign in "*/":
            pending += [
                (extent.left, power),
                (extent.right, power if extent.sign == "*" else -power),
            ]
        else:
            name = extent.hint if by_name and isinstance(extent, Symbol) else ""
            powers[name or extent] += power
    return int(number) if number.denominator == 1 and not any(powers.values()) else None


class Equalities:
    """The extents that a run is sure to find equal, since it throws otherwise."""

    def __init__(self) -> None:
        self._older: dict[Extent, Symbol] = {}

    def add(self, extents: Iterable[Extent]) -> None:
        met = {self.simplest(each) for each in extents if is_symbolic(each)}
        symbols = [each for each in met if isinstance(each, Symbol)]
        if oldest := max(symbols, key=lambda each: each.age, default=None):
            self._older |= {each: oldest for each in met if each is not oldest}

    def simplest(self, extent: Any) -> Any:
        """In the oldest symbols, which are the inputs' own if any will do. Numbers stay."""
        if isinstance(extent, Formula):
            extent = combined(extent.sign, *map(self.simplest, (extent.left, extent.right)))
        while is_symbolic(extent) and extent in self._older:
            extent = self._older[extent]
        return extent
