"""Formulas that are drawn from the whole grammar."""

import math

from formula_builder import MOST_TENSORS, Builder
from trees import (
    BYTES,
    COMPARISONS,
    HALVES,
    INTEGERS,
    NUMBERS,
    RUNS,
    Coordinate,
    IndexComparison,
    Literal,
    Read,
    Reduction,
    Variable,
    all_of,
    apply,
    cast,
    is_product,
)

MOST_TERMS = 40_000  # of all the variables in scope together
REDUCED_LETTERS = "klmpqrstxzfg"


class FreeForms(Builder):
    """`scope` is a list of variables. An `exact` value has no operator that rounds."""

    def __init__(self, random, longest):
        super().__init__(random, longest)
        self.named = {}  # by letter, the reduced variables of the formula at hand
        self.enclosing = []  # the reduced variables around here, even those left out of `scope`
        self.tables = []  # the leaves that are read at indices from data, and so must not grow

    def element(self):
        return self.pick(*NUMBERS, *["f32"] * 6)

    def room_in(self, scope):
        return MOST_TERMS // math.prod(max(self.intended[each]) for each in scope)

    def term(self, variable):
        small, divisor = self.pick(2, 2, 3), self.pick(2, 3, 4, 5)
        shifted = variable + self.pick(-5, -2, -1, 1, 3)
        return self.pick(
            *[variable] * 4,
            small * variable,
            variable * small,
            variable // divisor,
            shifted // divisor,
            (small * variable + 1) // divisor,
            (self.pick(0, 3) - variable) // small,
            shifted % divisor,
            (self.pick(0, 3) - small * variable) % 7,
            variable // small % divisor,
            variable % 7 // small,
            (shifted // small + 1) // 2,
            variable // small * (small + 1) + variable % small,
        )

    def index(self, variable, scope):
        """One that has this variable, and perhaps others."""
        if self.chance(0.5):
            return variable
        index = self.term(variable) if self.chance(0.85) else 0 - self.term(variable)
        others = [each for each in self.shuffled(scope) if each is not variable]
        for other in others[: self.pick(0, 0, 1, 1, 2)]:
            index = index + self.term(other) if self.chance(0.75) else index - self.term(other)
        if self.chance(0.15):
            index = index // self.pick(2, 3) if self.chance(0.5) else index % self.pick(3, 8, 11)
        return self.from_zero(index) + self.pick(0, 0, 1, 2)

    def indices(self, scope, rank=None):
        """The innermost variables are the likeliest, and the order of the scope."""
        rank = rank or min(4, self.pick(1, 2, len(scope), len(scope)))
        chosen = self.shuffled(scope)[:rank]
        if scope[-1] not in chosen and self.chance(0.7):
            chosen[0] = scope[-1]
        if self.chance(0.5):
            chosen.sort(key=scope.index)
        indices = [self.index(each, scope) for each in chosen]
        while len(indices) < rank:
            indices.insert(self.random.randint(0, len(indices)), self.pick(0, 2, *chosen))
        return indices

    def any_read(self, element, scope):
        known = [
            leaf
            for leaf in self.leaves
            if leaf.element == element and leaf.shapes[0] and leaf not in self.tables
        ]
        if known and self.chance(0.3):
            leaf = self.pick(*known)
            return self.read(leaf, self.indices(scope, len(leaf.shapes[0])))
        indices = self.indices(scope)
        if self.chance(0.15):  # a constant, or a diagonal
            extra = self.pick(0, 1, 4, self.pick(*indices))
            indices.insert(self.random.randint(0, len(indices)), extra)
        if self.chance(0.1):
            return self.look_up(element, indices, scope)
        tensor = self.leaf(element, len(indices))
        if self.chance(0.18):
            count = self.random.randint(1, len(indices))
            amounts = ([self.pick(0, 1, 1, 2, 3) for _ in range(count)] for _ in "ab")
            tensor = self.padded(tensor, *amounts)
        return self.read(tensor, indices, slack=0.15)

    def look_up(self, element, indices, scope):
        indices = indices[:2]
        for axis in self.shuffled(range(len(indices)))[: self.pick(1, 1, 2)]:
            holder = self.pick(*INTEGERS)
            length = 256 if holder == "u8" and self.chance(0.5) else self.extent()
            indices[axis] = self.new_read(holder, self.indices(scope), indexes=length)
        read = self.new_read(element, indices)
        self.tables.append(read.tensor)
        return read

    def condition(self, scope, depth):
        form = self.pick("indices", "indices", "indices", "values", "values", "mask", "logic")
        sign = self.pick(*COMPARISONS)
        if form == "indices":
            left, right = (self.index(self.pick(*scope), scope) for _ in "ab")
            return IndexComparison(sign, left, self.pick(right, right, 0, 1, 3))
        if form == "values":
            left = self.value(self.element(), scope, depth - 1, exact=True)
            return apply(sign, left, self.second(left.element, scope, depth - 1, exact=True))
        if form == "mask":
            return self.any_read("bool", scope)
        name = self.pick("&&", "||", "!")
        return apply(name, *(self.condition(scope, 0) for _ in name))

    def second(self, element, scope, depth, *, exact):
        """An operand beside one that reads a tensor."""
        match self.pick("literal", "number", "coordinate", *["value"] * 6):
            case "literal":
                return self.literal(element)
            case "number":
                return self.leaf(element, 0)
            case "coordinate":
                return Coordinate(element, self.index(self.pick(*scope), scope))
        return self.value(element, scope, depth, exact=exact)

    def value(self, element, scope, depth, *, exact=False):
        def operand(of=element, exact=exact):
            return self.value(of, scope, depth - 1, exact=exact)

        def second():
            return self.second(element, scope, depth - 1, exact=exact)

        forms = ["read", "unary", "where", "cast", *["binary"] * 4]
        forms += ["reduction"] * 4 * (len(scope) < 7 and self.room_in(scope) > 1)
        forms += ["function", "step"] * (element == "f32") + ["quotient"] * (element != "f32")
        match self.pick(*forms) if depth > 0 else "read":
            case "unary":
                return apply(self.pick("-", "abs", "relu"), operand())
            case "binary":
                name = self.pick("+", "+", "-", "*", "*", "maximum", "minimum")
                return apply(name, *self.shuffled([operand(), second()]))
            case "where":
                return apply("where", self.condition(scope, depth), operand(), second())
            case "cast":
                source = self.pick(*NUMBERS, "bool", *HALVES * 2 * (element == "f32"))
                if source == "bool":
                    return cast(element, self.condition(scope, depth))
                is_stored = source in HALVES
                return cast(
                    element, self.any_read(source, scope) if is_stored else operand(source, True)
                )
            case "quotient":
                return apply("/", operand(), self.literal(element))
            case "step":
                return apply(self.pick("floor", "ceil", "round"), operand(exact=True))
            case "function" if not exact:
                return self.function_of(operand(), second)
            case "reduction":
                return self.reductions(element, scope, depth, exact)
        return self.any_read(element, scope)

    def function_of(self, operand, second):
        def positive(value):
            return apply("+", apply("abs", value), Literal("f32", 0.5))

        match name := self.pick("/", "exp", "log", "sqrt", "tanh", "sin", "sigmoid"):
            case "/":
                divisor = second()
                return apply(
                    name, operand, divisor if isinstance(divisor, Literal) else positive(divisor)
                )
            case "exp":
                return apply(name, apply("-", apply("abs", operand)))
            case "log" | "sqrt":
                return apply(name, positive(operand))
        return apply(name, operand)

    def reductions(self, element, scope, depth, exact):
        """One, or two siblings."""
        variables = []
        for _ in range(self.pick(1, 1, 1, 2, 2, 3)):
            taken = [each.letter for each in self.enclosing + scope + variables]
            letter = next(each for each in REDUCED_LETTERS if each not in taken)
            most = min(self.pick(5, 9, 70), self.room_in(scope + variables))
            variables.append(self.variable_named(letter, most))
        first = self.reduction(element, variables, scope, depth, exact)
        if self.chance(0.75):
            return first
        second = self.reduction(element, list(map(self.again, variables)), scope, depth, exact)
        return apply(self.pick("+", "-", "maximum"), first, second)

    def variable_named(self, letter, most):
        """In one formula, a variable that is inferred always has the same extents."""
        if letter in self.named and max(self.intended[self.named[letter]]) <= most:
            return self.again(self.named[letter])
        if letter in self.named:
            return self.fixed(letter, self.extent(most), given=1)
        self.named[letter] = self.variable(letter, most, given=0.35)
        return self.named[letter]

    def reduction(self, element, variables, scope, depth, exact):
        kind, terms = self.pick("sum", "sum", "sum", "max", "min"), element
        if len(variables) == 1 and self.chance(0.7 if element == "i64" else 0.3):
            kind, terms, exact = self.pick("argmax", "argmin"), self.element(), True
        elif kind == "sum" and element == "i32" and self.chance(0.6):
            terms = self.pick(*BYTES)
        # It may use only some of the variables around it.
        seen = [each for each in scope if self.chance(0.85)] + variables
        self.enclosing += variables
        body = self.value(terms, seen, depth - 1, exact=exact)
        del self.enclosing[-len(variables) :]
        if kind == "sum" and terms in BYTES:
            # Whether a product of three bytes, or one with a literal, is all in i32 is left open.
            body = self.covering(variables, apply("abs", body) if is_product(body) else body, "+")
            if self.chance(0.7):
                body = apply("*", body, self.any_read(self.pick(*BYTES), seen))
        else:
            body = self.covering(variables, body, self.pick("+", "*"))
        return cast(element, Reduction(kind, variables, body))

    def covering(self, variables, body, sign):
        """Adds a read of the variables that are unused, or that nothing decides."""
        used = all_of(Variable, body)
        missing = [each for each in variables if each not in self.decided or each not in used]
        if not missing:
            return body
        indices = [self.pick(*[each] * 5, 2 * each, each + 1, each // 2) for each in missing]
        return apply(sign, body, self.new_read(body.element, indices))

    def result_variables(self):
        variables = []
        for letter in "ijhwcn"[: self.pick(1, 1, 2, 2, 2, 2, 3, 3, 4, 5)]:
            most = self.room_in(variables) // self.pick(8, 64) if variables else 70
            variables.append(self.variable(letter, most))
        return self.shuffled(variables)

    def free_form(self):
        variables, element = self.result_variables(), self.element()
        body = self.value(element, variables, self.pick(1, 2, 2, 3, 3, 4), exact=self.chance(0.3))
        body = self.covering([each for each in variables if not each.given], body, "+")
        match self.pick("bool", "half", *["number"] * 10):
            case "bool":
                body = apply(self.pick(*COMPARISONS), body, self.literal(element))
            case "half" if element == "f32":
                body = cast(self.pick(*HALVES), body)
        return self.formula(variables, body)

    def many_tensors(self):
        variables, element = self.result_variables(), self.element()
        reduced = [self.variable("k", self.room_in(variables))] * self.pick(0, 1)
        scope = variables + reduced
        body = self.new_read(element, scope[-5:])
        for _ in range(self.pick(MOST_TENSORS, MOST_TENSORS, 7, 11) - 1):
            chosen = self.shuffled(scope)[: self.pick(1, 2, 3)]
            indices = [self.pick(each, each, each + 1, 2 * each) for each in chosen]
            body = apply(self.pick("+", "-", "maximum"), body, self.new_read(element, indices))
        return self.formula(variables, Reduction("sum", reduced, body) if reduced else body)

    def reading(self, tensor, shapes):
        """A formula that reads one whose shapes in the runs are these."""
        self.named = {}
        kept, reduced, indices = [], [], []
        for letter, inner, lengths in zip(
            "ijhwcn", "uvabde", zip(*shapes, strict=True), strict=False
        ):
            match self.pick("same", "same", "same", "halved", "doubled", "window", "all", "first"):
                case "halved":
                    kept.append(self.variable(letter, extents=[(n + 1) // 2 for n in lengths]))
                    indices.append(2 * kept[-1])
                case "doubled" if max(lengths) < 36:
                    kept.append(self.variable(letter, extents=[2 * n for n in lengths]))
                    indices.append(kept[-1] // 2)
                case "window" if min(lengths) > 2:
                    kept.append(self.variable(letter, extents=[n - 2 for n in lengths]))
                    reduced.append(self.fixed(inner, 3, given=1))
                    indices.append(kept[-1] + reduced[-1])
                case "all" if kept:
                    reduced.append(self.variable(inner, extents=lengths))
                    indices.append(reduced[-1])
                case "first" if kept:
                    indices.append(0)
                case _:
                    kept.append(self.variable(letter, extents=lengths))
                    indices.append(kept[-1])
        body = self.noted(Read(tensor, indices))
        body = cast(body.element if body.element in NUMBERS else "f32", body)
        if self.chance(0.6):
            other = self.second(body.element, kept + reduced, 1, exact=False)
            body = apply(self.pick("+", "-", "maximum"), body, other)
        if reduced:
            body = Reduction(self.pick("sum", "max", "min"), reduced, body)
        return self.formula(self.shuffled(kept) if self.chance(0.3) else kept, body)

    def after(self, tensor, shapes):
        """Element-wise operators on a whole tensor."""
        tensor = cast(tensor.element if tensor.element in NUMBERS else "f32", tensor)
        for _ in range(self.pick(1, 2)):
            element = tensor.element
            match self.pick("relu", "literal", "itself", "tensor", "function"):
                case "literal":
                    tensor = apply(self.pick("+", "*", "minimum"), tensor, self.literal(element))
                case "itself":
                    tensor = apply("+", tensor, apply("abs", tensor))
                case "tensor":
                    other = self.leaf(element, 0)
                    start = self.random.randint(0, len(shapes[0]))
                    other.shapes = [list(shapes[run][start:]) for run in RUNS]
                    tensor = apply(self.pick("+", "*"), tensor, other)
                case "function":
                    tensor = apply("tanh", cast("f32", tensor))
                case _:
                    tensor = apply("relu", tensor)
        return tensor
