"""A seed gives a case: an expression, data for two runs, and what those must give."""

import random
from dataclasses import dataclass

import numpy as np
from evaluation import Evaluation, made_up
from free_forms import FreeForms
from inference import UnfitError
from look_alikes import LookAlikes
from trees import RUNS, Leaf, Node, all_of


class Generator(FreeForms, LookAlikes):
    pass


# Seeds take these in turn, so that a few in a row have every kind.
KINDS = (
    Generator.free_form,
    Generator.convolution,
    Generator.free_form,
    Generator.matrix_product,
    Generator.free_form,
    Generator.pool,
    Generator.free_form,
    Generator.softmax,
    Generator.free_form,
    Generator.convolution,
    Generator.free_form,
    Generator.many_tensors,
    Generator.free_form,
)
LARGEST_LEAF = 200_000


@dataclass
class Case:
    name: str
    result: Node
    runs: list  # of `Evaluation`s

    def expected(self, run):
        return self.runs[run].tensor(self.result)

    def shapes(self):
        return [self.expected(run).values.shape for run in RUNS]


def with_data(name, result, seed):
    draws, data = np.random.default_rng(seed), [{} for _ in RUNS]
    for leaf in all_of(Leaf, result):
        for run, shape in enumerate(leaf.shapes):
            if np.prod(shape) > LARGEST_LEAF:
                raise UnfitError("a tensor is too large")
            data[run][leaf] = (
                data[0][leaf] if run and leaf.is_param else made_up(leaf, shape, draws)
            )
    return Case(name, result, [Evaluation(each) for each in data])


def require_telling(case):
    """A result whose elements are all alike, or are lost in rounding, would hide a fault."""
    for run in RUNS:
        expected = case.expected(run)
        if np.max(expected.error) > 1e-3 * np.max(abs(expected.values * 1.0)):
            raise UnfitError("rounding could hide a fault")
    if all(np.unique(case.expected(run).values).size == 1 for run in RUNS):
        raise UnfitError("the result is constant")


def random_case(seed, longest=70):
    """`longest` is about the largest extent of a variable."""
    choices = random.Random(seed)
    sequels = [Generator.after] * (choices.random() < 0.25)
    sequels += [Generator.reading] * (choices.random() < 0.25)
    choices.shuffle(sequels)
    while True:
        generator = Generator(choices, longest)
        try:
            result = KINDS[seed % len(KINDS)](generator)
            for sequel in sequels if len(generator.leaves) < 14 else ():
                result = sequel(generator, result, with_data("", result, seed).shapes())
            generator.declare_leaves()
            case = with_data(f"seed_{seed}", result, seed)
            require_telling(case)
        except UnfitError:
            continue
        return case
