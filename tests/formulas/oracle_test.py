"""Checks the checker: NumPy's side against loops over Python's numbers, and what seeds cover."""

import itertools
import math
import operator
import re

import numpy as np
import pytest
import trees
from cases import random_case
from evaluation import Bounded
from inference import UnfitError, infer
from running import difference
from trees import BYTES, INTEGERS, RUNS, Formula, Leaf, Read, Reduction, Variable, all_of

FUNCTIONS = {
    **vars(math),
    "+": operator.add,
    "-": lambda *a: a[0] - a[1] if a[1:] else -a[0],
    "*": operator.mul,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": min,
    "||": max,
    "!": operator.not_,
    "abs": abs,
    "round": round,
    "maximum": max,
    "minimum": min,
    "/": lambda a, b: a / b if isinstance(a, float) else abs(a) // abs(b) * (-1) ** (a * b < 0),
    "relu": lambda a: max(a, 0),
    "sigmoid": lambda a: 0.5 + math.tanh(a / 2) / 2,
    "where": lambda c, a, b: a if c else b,
}


def as_element(element, number):
    if element == "bool":
        return bool(number)
    if element == "bf16":
        bits = int(np.float32(number).view(np.uint32))
        return float(np.uint32((bits + 0x7FFF + (bits >> 16) % 2) >> 16 << 16).view(np.float32))
    if element not in INTEGERS:
        return float(np.float16(number) if element == "f16" else number)
    count = 2 ** int(element[1:])
    low = -count // 2 if element[0] == "i" else 0
    if isinstance(number, float):
        return max(low, min(low + count - 1, int(number)))
    return (number - low) % count + low


def index_at(index, point):
    """Python's own parser reads the C++."""
    text = trees.spelled(index).replace("_c", "").replace("/", "//")
    return eval(text, {str(variable): place for variable, place in point.items()})


def positions(shape):
    return itertools.product(*map(range, shape))


class Loops:
    """It takes the variables' extents from NumPy's side, and `check_extents` checks those."""

    def __init__(self, evaluation):
        self.data, self.extents, self.known = evaluation.data, evaluation.extents, {}

    def points(self, variables, point):
        for place in positions(self.extents[each] for each in variables):
            yield point | dict(zip(variables, place, strict=True))

    def shape(self, node):
        match node:
            case Leaf():
                return self.data[node].shape
            case Formula():
                return tuple(self.extents[each] for each in node.variables)
            case trees.Padded():
                shape = list(self.shape(node.tensor))
                for axis in range(-len(node.before), 0):
                    shape[axis] += node.before[axis] + node.after[axis]
                return tuple(shape)
        return max(map(self.shape, node.children()), key=len, default=())

    def element(self, node, place):
        if (node, place) not in self.known:
            self.known[node, place] = as_element(node.element, self.compute(node, list(place)))
        return self.known[node, place]

    def compute(self, node, place):
        match node:
            case Leaf():
                return self.data[node][tuple(place)].item()
            case trees.Literal():
                return node.number
            case Formula():
                return self.value(node.body, dict(zip(node.variables, place, strict=True)))
            case trees.Padded():
                for axis in range(-len(node.before), 0):
                    at, last = place[axis] - node.before[axis], self.shape(node.tensor)[axis] - 1
                    while not 0 <= at <= last:
                        if node.border == "constant":
                            return node.constant
                        edge = 0 if at < 0 else last
                        moved = {"reflect": 2 * edge - at, "wrap": at % (last + 1)}
                        at = moved.get(node.border, edge) if last else 0
                    place[axis] = at
                return self.element(node.tensor, tuple(place))
        own = [tuple(place[len(place) - len(self.shape(each)) :]) for each in node.operands]
        return FUNCTIONS.get(node.name, lambda a: a)(*map(self.element, node.operands, own))

    def value(self, node, point, element=None):
        match node:
            case Read():
                place = tuple(
                    self.value(index, point) % length
                    if isinstance(index, Read)
                    else index_at(index, point)
                    for index, length in zip(node.indices, self.shape(node.tensor), strict=True)
                )
                return self.element(node.tensor, place)
            case trees.Coordinate():
                found = index_at(node.index, point)
            case trees.IndexComparison():
                found = FUNCTIONS[node.sign](
                    index_at(node.left, point), index_at(node.right, point)
                )
            case trees.Apply():
                operands = [self.value(each, point) for each in node.operands]
                found = FUNCTIONS.get(node.name, lambda a: a)(*operands)
            case Reduction():
                is_wide = node.kind == "sum" and node.body.element in BYTES
                wide = "i32" if is_wide and trees.is_product(node.body) else None
                terms = [
                    self.value(node.body, at, wide) for at in self.points(node.variables, point)
                ]
                found = {"sum": sum, "max": max, "min": min}[node.kind[-3:]](terms)
                found = terms.index(found) if node.kind.startswith("arg") else found
            case _:
                return self.element(node, ())
        return as_element(element or node.element, found)

    def is_in_bounds(self, formula):
        return all(
            0 <= index_at(index, point) < length
            for read in formula.own(Read)
            for index, length in zip(read.indices, self.shape(read.tensor), strict=True)
            if not isinstance(index, Read)
            for point in self.points(all_of(Variable, index), {})
        )

    def check_extents(self, formula):
        assert self.is_in_bounds(formula)
        for variable in (each for each in formula.own(Variable) if not each.given):
            self.extents[variable] += 1
            assert not self.is_in_bounds(formula), f"{variable} could be longer"
            self.extents[variable] -= 1


@pytest.mark.parametrize("seed", range(104))
def test_numpy_agrees_with_loops(seed):
    case = random_case(seed, longest=3)
    for run in RUNS:
        loops = Loops(case.runs[run])
        for formula in all_of(Formula, case.result):
            loops.check_extents(formula)
        shape, expected = loops.shape(case.result), case.expected(run).values
        found = [loops.element(case.result, place) for place in positions(shape)]
        found = np.array(found, expected.dtype).reshape(shape)
        assert not difference(found, Bounded(expected)), trees.declarations(case.result)


def extents_for(*reads):
    """Each read is the length of a vector and an index."""
    terms = [Read(Leaf("t", "f32", [length]), [index]) for length, index in reads]
    found = infer(Formula("f", [], trees.apply("+", *terms)), lambda leaf: leaf.shapes)
    return {str(variable): extent for variable, extent in found.items()}


def test_inference_follows_the_manual():
    i, k, r = Variable("i"), Variable("k"), Variable("r", 3)
    assert extents_for((10, 2 * i + r)) == {"i": 4, "r_3": 3}
    assert extents_for((10, i // 2)) == {"i": 20}
    assert extents_for((10, i + 2), (10, i)) == {"i": 8}
    assert extents_for((10, i + k), (4, k)) == {"i": 7, "k": 4}
    assert extents_for((10, 6 - i)) == {"i": 7}
    for wrong in ([(9, i), (8, i)], [(9, i + k)], [(9, i % 3)], [(9, i - 1)], [(2, r)]):
        with pytest.raises(UnfitError):
            extents_for(*wrong)


def test_seeds_cover_the_language():
    text = "".join(trees.declarations(random_case(seed).result) for seed in range(130))
    patterns = [rf"\b{kind}_over<" for kind in ("sum", "max", "min", "argmax", "argmin")]
    patterns += [f'<"t\\d+", {name}\\b' for name in (*trees.NUMBERS, *trees.HALVES, "bool")]
    patterns += [f"border::{name}" for name in ("edge", "reflect", "wrap", "constant")]
    patterns += ["dyn", "param<", "tile_by", "vectorize_along", "parallel_over", "t15", "formula2"]
    patterns += [r"t\d+\(t\d+\(", r"where\(\(?\w ", r"cast<f32>\(\w\)", r"0_c - \w", r"_c\) % \d"]
    assert not [each for each in patterns if not re.search(each, text)]
