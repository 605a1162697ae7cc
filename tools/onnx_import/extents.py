"""Extents that only a run knows, and arithmetic on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeAlias

MOST_TERMS = 32


@dataclass(frozen=True, eq=False)
class Symbol:
    """An extent that only a run knows. It equals no other symbol.

    Its name is only a hint, because exporters give one name to axes that differ.
    """

    hint: str = ""
    is_likely_one: bool = False  # whether it is 1 if axes of one name are equal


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


def combined(sign: str, left: Extent, right: Extent) -> Extent:
    """`sign` is one of + - * /, and one side is symbolic."""
    if right == (0 if sign in "+-" else 1):
        return left
    if sign in "+*" and left == (0 if sign == "+" else 1):
        return right
    if sign == "/" and isinstance(exact := quotient(left, right), int):
        return exact
    terms = sum(each.terms if isinstance(each, Formula) else 1 for each in (left, right))
    return Formula(sign, left, right, terms) if terms <= MOST_TERMS else Symbol()


def times(a: Extent, b: Extent) -> Extent:
    return a * b if isinstance(a, int) and isinstance(b, int) else combined("*", a, b)


def product(extents: Iterable[Extent]) -> Extent:
    result: Extent = 1
    for each in extents:
        result = times(result, each)
    return result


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
