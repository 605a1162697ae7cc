"""The extents of a formula's variables, found by trying every value of every index."""

import functools
import operator

import numpy as np
from trees import Arithmetic, Read, Variable, all_of

FARTHEST = 256  # no extent is looked for beyond this
SIGNS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
}


class UnfitError(Exception):
    """The formula is wrong, or has no single right answer to test against."""


def index_values(index, coordinates):
    if isinstance(index, Arithmetic):
        left, right = (index_values(each, coordinates) for each in (index.left, index.right))
        return SIGNS[index.sign](left, right)
    return coordinates[index] if isinstance(index, Variable) else np.int64(index)


def all_values(index, extents):
    """With an axis for each of the index's variables, in the order of `extents`."""
    used = [each for each in extents if each in all_of(Variable, index)]
    grids = np.ix_(*(np.arange(extents[each]) for each in used))
    return index_values(index, dict(zip(used, grids, strict=True)))


def grows_with(index, variable):
    if isinstance(index, Arithmetic) and index.sign != "%":
        return grows_with(index.left, variable) or grows_with(index.right, variable)
    return index is variable


def limit_on(variable, index, length, extents):
    """The largest extent that keeps the index on an axis of that length; None if any does."""
    values = all_values(index, {variable: FARTHEST} | extents).reshape(FARTHEST, -1)
    outside = ((values < 0) | (values >= length)).any(axis=1)
    if outside.any():
        return int(outside.argmax())
    return FARTHEST if grows_with(index, variable) else None


def infer(formula, shape_of):
    """Gives each variable's extent.

    An index limits a variable once all its others are decided. The order of those decisions is no
    part of the language, so a formula is unfit unless every order gives the same.
    """
    axes = [
        (index, length, set(all_of(Variable, index)))
        for read in formula.own(Read)
        for index, length in zip(read.indices, shape_of(read.tensor), strict=True)
        if not isinstance(index, Read)
    ]
    variables = formula.own(Variable)
    extents = {each: each.given for each in variables if each.given}

    @functools.cache
    def limit(variable, place):
        index, length, used = axes[place]
        return limit_on(
            variable, index, length, {each: extents[each] for each in used - {variable}}
        )

    @functools.cache
    def decide_after(decided):
        for variable in (each for each in variables if each not in decided):
            places = [k for k, (_, _, used) in enumerate(axes) if used - decided == {variable}]
            if limits := {limit(variable, place) for place in places} - {None}:
                extent = min(limits)
                if not 0 < extent < FARTHEST or extents.setdefault(variable, extent) != extent:
                    raise UnfitError("an extent is empty, huge, or depends on the order")
                decide_after(decided | {variable})

    decide_after(frozenset(extents))
    if len(extents) < len(variables):
        raise UnfitError("an extent is undecided")
    for index, length, _ in axes:
        values = all_values(index, extents)
        if values.min() < 0 or values.max() >= length:
            raise UnfitError("a read is out of bounds")
    for name in {str(each) for each in variables if not each.given}:
        if len({length for index, length, _ in axes if str(index) == name}) > 1:
            raise UnfitError("a variable stands alone on unequal axes")
        if len({extents[each] for each in variables if str(each) == name}) > 1:
            raise UnfitError("siblings give a variable different extents")
    return extents
