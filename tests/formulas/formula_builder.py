"""What all kinds of random formula share: variables, tensors to fit reads, and schedules."""

from inference import UnfitError, all_values, grows_with
from trees import NUMBERS, RUNS, Formula, Leaf, Literal, Padded, Read, Variable, all_of

# 1, primes, and some vectors of 4, 8 and 16 lanes, plus and minus 1.
AWKWARD = (1, 2, 3, 4, 5, 7, 8, 9, 13, 15, 16, 17, 23, 24, 31, 32, 33, 47, 53, 63, 64, 65, 70)
BORDERS = ("constant", "edge", "reflect", "wrap")
MOST_TENSORS = 16


class Builder:
    """Picks the variables' extents first, and then gives tensors the shapes that imply them.

    That is only an intention. `evaluation` says what a formula means, and may find it unfit.
    """

    def __init__(self, random, longest):
        self.random = random
        self.longest = longest
        self.has_dyn = self.chance(0.45)
        self.intended = {}  # each variable's extents in the runs
        self.decided = set()  # the variables whose extents are given, or follow from reads so far
        self.leaves = []
        self.formulas = 0

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *choices):
        return self.random.choice(choices)

    def shuffled(self, items):
        return self.random.sample(items, len(items))

    def extent(self, most=70):
        return self.pick(*(n for n in AWKWARD if n <= max(1, min(most, self.longest))))

    def variable(self, letter, most=70, *, extents=None, given=0.15):
        """`given` is the chance of that, if its extent is the same in both runs."""
        if not extents:
            first = self.extent(most)
            extents = (first, self.extent(most) if self.has_dyn and self.chance(0.6) else first)
        is_given = extents[0] == extents[1] and self.chance(given)
        variable = Variable(letter, extents[0] if is_given else None)
        self.intended[variable] = extents
        if is_given:
            self.decided.add(variable)
        return variable

    def fixed(self, letter, extent, given=0.15):
        return self.variable(letter, extents=(extent, extent), given=given)

    def again(self, variable):
        """The same variable, for a sibling."""
        given = bool(variable.given)
        return self.variable(variable.letter, extents=self.intended[variable], given=given)

    def values_of(self, index, run):
        return all_values(index, {each: extents[run] for each, extents in self.intended.items()})

    def from_zero(self, index):
        return index + max(0, *(-int(self.values_of(index, run).min()) for run in RUNS))

    def leaf(self, element, rank, **options):
        if len(self.leaves) == MOST_TENSORS:
            raise UnfitError("it has too many tensors")
        self.leaves.append(Leaf(f"t{len(self.leaves)}", element, [[1] * rank for _ in RUNS]))
        vars(self.leaves[-1]).update(options)
        return self.leaves[-1]

    def padded(self, leaf, before, after):
        border = self.pick("constant", *BORDERS)
        has_value = border == "constant" and leaf.element in NUMBERS and self.chance(0.4)
        return Padded(leaf, before, after, border, self.pick(1, 3, 100) if has_value else 0)

    def read(self, tensor, indices, slack=0.0):
        """Grows the leaf to hold the read. `slack` is the chance of a spare element on an axis."""
        leaf, added = tensor, [0] * len(indices)
        if isinstance(tensor, Padded):
            leaf = tensor.tensor
            added[-len(tensor.before) :] = map(sum, zip(tensor.before, tensor.after, strict=True))
        for axis, index in enumerate(indices):
            is_data = isinstance(index, Read)
            spare = not is_data and not isinstance(index, Variable) and self.chance(slack)
            for run, shape in enumerate(leaf.shapes):
                needed = index.tensor.indexes if is_data else self.values_of(index, run).max() + 1
                shape[axis] = max(shape[axis], int(needed) + spare - added[axis])
        return self.noted(Read(tensor, list(indices)))

    def new_read(self, element, indices, slack=0.0, **options):
        return self.read(self.leaf(element, len(indices), **options), indices, slack)

    def noted(self, read):
        for index in (each for each in read.indices if not isinstance(each, Read)):
            match [each for each in all_of(Variable, index) if each not in self.decided]:
                case [only] if grows_with(index, only):
                    self.decided.add(only)
        return read

    def literal(self, element):
        """Never zero."""
        if element == "f32":
            return Literal(element, self.pick(0.5, -0.25, 2, 3, -1.5, 1))
        return Literal(element, self.pick(1, 2, 3, 7, 100, -3 if element[0] == "i" else 5))

    def formula(self, variables, body):
        self.formulas += 1
        directives = self.directives(variables) if self.chance(0.4) else []
        return Formula(f"formula{self.formulas}", list(variables), body, directives)

    def directives(self, variables):
        """Along what may be the vectors' axis, a tile is a multiple of four."""
        across = self.pick(*variables) if self.chance(0.6) else None
        chosen = [f"vectorize_along<{across}>"] if across else []
        for each in self.shuffled(variables)[: self.pick(0, 1, 1, 2)]:
            size = self.pick(4, 8, 16) if across is each else self.pick(4, 8)
            if across not in (None, each):
                size = self.pick(1, 2, 3, 4, 5, 8)
            chosen.append(f"tile_by<{each}, {size}>")
        if self.chance(0.5):
            chosen.append(f"parallel_over<{self.pick(*variables)}>")
        return self.shuffled(chosen)

    def declare_leaves(self):
        """Decides which extents are `dyn`, and which of the other tensors are params."""
        for leaf in self.leaves:
            pairs = enumerate(zip(*leaf.shapes, strict=True))
            needlessly = 0.15 * (self.has_dyn and not leaf.is_param)
            leaf.dyn_axes = frozenset(k for k, (a, b) in pairs if a != b or self.chance(needlessly))
            leaf.is_param = not leaf.dyn_axes and (leaf.is_param or self.chance(0.25))
        self.leaves[0].is_param = False
