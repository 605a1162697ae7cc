"""Formulas that a built-in kernel could run, and near misses that it must not be given."""

from formula_builder import Builder
from trees import BYTES, Coordinate, IndexComparison, Literal, Read, Reduction, apply, cast

# The ways in which a contraction may be no sum of products.
ARITHMETIC = ("sums", "distance", "third", "relu", "masked", "max")


class LookAlikes(Builder):
    def miss(self, *kinds):
        """One way to depart from the built-in operator, or more often None."""
        return self.pick(*kinds) if self.chance(0.35) else None

    def layout(self):
        """Gives a function that orders N, C and the rest: so, with C last, or in any way."""
        return self.pick(list, list, list, lambda a: [*a[:-3], *a[-2:], *a[-3:-2]], self.shuffled)

    def factors(self):
        if self.chance(0.2):
            return self.pick(*BYTES), self.pick(*BYTES)
        return self.pick(*[("f32", "f32")] * 9, ("i32", "i32"), ("i16", "i16"))

    def windows(self, most, given):
        """The variables of the result and of the taps, the input's indices, and its reach."""
        places, taps, indices, reaches = [], [], [], []
        is_square, choice = self.chance(0.6), None
        for place, tap in self.pick(["wr"], ["hr", "ws"], ["hr", "ws"]):
            if not (is_square and choice):
                choice = (
                    self.pick(1, 2, 3, 3, 3, 5),
                    self.pick(1, 1, 1, 2, 3),
                    self.pick(1, 1, 1, 2),
                )
            size, stride, dilation = choice
            places.append(self.variable(place, most if place == "w" else 9, given=0.05))
            taps.append(self.fixed(tap, size, given))
            terms = self.shuffled([stride * places[-1], dilation * taps[-1]])
            indices.append(terms[0] + terms[1])
            reaches.append(dilation * (size - 1))
        return places, taps, indices, reaches

    def image_read(self, element, leading, indices, reaches):
        """In any layout, and perhaps padded."""
        is_padded, is_even = self.chance(0.5), self.chance(0.7)
        axes = [(index, 0, 0) for index in leading]
        for index, reach in zip(indices, reaches, strict=True):
            before = reach // 2 if is_even else self.random.randint(0, reach)
            after = reach // 2 if is_even else self.random.randint(0, reach - before)
            axes.append((index, before * is_padded, after * is_padded))
        axes = self.layout()(axes)
        tensor = self.leaf(element, len(axes))
        if padded := [place for place, (_, *amounts) in enumerate(axes) if any(amounts)]:
            last = axes[self.pick(0, padded[0], padded[0]) :]
            tensor = self.padded(tensor, [each[1] for each in last], [each[2] for each in last])
        return self.read(tensor, [each[0] for each in axes], slack=0.2)

    def contraction(self, reduced, a, b, miss):
        """A sum of products, but for a miss among `ARITHMETIC`."""
        if miss in ARITHMETIC:
            a, b = (cast("i32" if each.element in BYTES else each.element, each) for each in (a, b))
        terms = apply("*", *self.shuffled([a, b]))
        match miss:
            case "sums":
                terms = apply("+", a, b)
            case "distance":
                terms = apply("*", apply("-", a, b), apply("-", a, b))
            case "third":
                terms = apply("*", terms, self.new_read(a.element, [self.pick(*reduced)]))
            case "relu":
                terms = apply("relu", terms)
            case "masked":
                is_seen = IndexComparison("!=", self.pick(*reduced), 1)
                terms = apply("where", is_seen, terms, Literal(a.element, 0))
        kind, reduced = "max" if miss == "max" else "sum", self.shuffled(reduced)
        if len(reduced) > 1 and self.chance(0.15):
            return Reduction(kind, reduced[:1], Reduction(kind, reduced[1:], terms))
        return Reduction(kind, reduced, terms)

    def with_epilogue(self, value, channel, variables):
        if self.chance(0.4):
            bias = self.new_read(value.element, [channel], is_param=True)
            value = apply("+", *self.shuffled([value, bias]))
        if self.chance(0.15):
            value = apply("+", value, self.new_read(value.element, variables))
        return apply("relu", value) if self.chance(0.3) else value

    def convolution(self):
        miss = self.miss(*ARITHMETIC, "flipped", "local", "upsampled", "offset", "dealt", "sheared")
        data, weights = self.factors()
        places, taps, indices, reaches = self.windows(self.pick(17, 33, 70), given=0.3)
        items = [self.variable("n", 3)] * self.pick(0, 1, 1)
        kind = self.pick("dense", "dense", "dense", "grouped", "depthwise", "depthwise", "grey")
        groups, share, depth = self.pick(2, 3, 4), self.pick(1, 2, 4, 8), self.pick(2, 3, 4)
        o = self.fixed("o", groups * share if kind == "grouped" else self.extent(33))
        c = self.fixed("c", depth if kind == "grouped" else self.extent(17))
        group = o % groups if miss == "dealt" else o // share
        channels, summed = {
            "dense": ([c + (miss == "offset")], [c]),
            "grouped": ([group * depth + c], [c]),
            "depthwise": ([self.pick(o, o, o, o // 2) + (miss == "offset")], []),
            "grey": ([], []),
        }[kind]
        cells = list(taps)
        match miss:
            case "flipped":
                cells[-1] = self.from_zero(0 - taps[-1])
            case "local":
                cells.append(places[0])
            case "upsampled":
                indices[-1] //= 2
            case "sheared":
                indices[-1] += places[0]
        image = self.image_read(data, items + channels, indices, reaches)
        order = self.pick(list, list, self.shuffled)
        filters = self.new_read(weights, order([o, *summed, *cells]), is_param=self.chance(0.7))
        variables = self.layout()([*items, o, *places])
        sums = self.contraction(summed + taps, image, filters, miss)
        return self.formula(variables, self.with_epilogue(sums, o, variables))

    def pool(self):
        miss = self.miss("abs", "channels", "diagonal", "weighted", "mixed")
        element = self.pick("f32", "f32", "f32", "u8", "i8", "i16")
        places, taps, indices, reaches = self.windows(70, given=1)
        leading = [self.variable("n", 3)] * self.pick(0, 1, 1) + [self.variable("c", 33)]
        variables = self.layout()(leading + places)
        if miss == "channels":
            leading[-1] += taps[0]
        if miss == "diagonal":
            indices[-1] += taps[0]
        terms = self.image_read(element, leading, indices, reaches)
        if miss == "abs":
            terms = apply("abs", terms)
        if miss == "weighted":
            terms = apply("+", terms, Coordinate(element, taps[0]))
        kind = self.pick("max", "max", "min", "sum", "sum")
        if miss == "mixed" and len(taps) == 2:
            terms, taps = Reduction("min", taps[1:], terms), taps[:1]
        value = Reduction(kind, self.shuffled(taps), terms)
        if kind == "sum" and element == "f32":
            cells = taps[0].given * (taps[-1].given if len(taps) == 2 else 1)
            value = apply("/", value, Literal(element, self.pick(cells, cells, cells + 1)))
        return self.formula(variables, value)

    def matrix_product(self):
        miss = self.miss(*ARITHMETIC, "offset", "strided", "reversed", "triangle", "diagonal")
        first, second = self.factors()
        stack = [self.variable(letter, 3) for letter in "nb"[: self.pick(0, 0, 1, 2)]]
        i, j, k = (self.variable(letter, 33 if stack else 70) for letter in "ijk")
        rows, reduced = (
            [i] * self.pick(0, 1, 1, 1, 1),
            [k] + [self.variable("l", 3)] * self.chance(0.15),
        )
        along = {"offset": k + 1, "strided": 2 * k, "reversed": self.from_zero(0 - k)}.get(miss, k)
        order = self.pick(list, list, self.shuffled)
        left = order([*stack, *rows, along, *reduced[1:], *[k] * (miss == "diagonal")])
        a = self.new_read(first, left)
        if rows and not miss and self.chance(0.15):  # by its own transpose
            j = self.variable("j", extents=self.intended[i])
            b = self.read(a.tensor, [j if each is i else each for each in left])
        else:
            shared = [each for each in stack if self.chance(0.7)]
            right = shared + self.pick([*reduced, j], [j, *reduced])
            b = self.new_read(second, order(right), is_param=self.chance(0.5))
        if miss == "triangle":
            a = apply("where", IndexComparison("<=", k, j), a, Literal(first, 0))
        variables = self.pick(list, list, self.shuffled)([*stack, *rows, j])
        value = self.with_epilogue(self.contraction(reduced, a, b, miss), j, variables)
        if rows and self.chance(0.12) and not j.given:
            kept = [each for each in variables if each is not j]
            return self.formula(kept, Reduction(self.pick("argmin", "argmax", "min"), [j], value))
        return self.formula(variables, value)

    def softmax(self):
        miss = self.miss("min", "other", "half", "no exp", "no shift", "shifted sum")
        others = [
            self.variable(letter, most) for letter, most in zip("ihn", (23, 5, 2), strict=True)
        ]
        j = self.variable("j", given=0)
        variables = others[: self.pick(0, 1, 1, 2, 3)]
        place = self.pick(len(variables), self.random.randint(0, len(variables)))
        rest = list(variables)
        variables.insert(place, j)
        x = self.leaf("f32", len(variables))
        scale = self.literal("f32") if self.chance(0.25) else None

        def score(index, tensor=x):
            read = self.read(tensor, [index if each is j else each for each in variables])
            return apply("*", read, scale) if scale else read

        def along(letter):
            return self.variable(letter, extents=self.intended[j], given=0)

        def peak():
            if peaks:
                return Read(peaks, rest)
            m = along("m")
            return Reduction("min" if miss == "min" else "max", [m], score(m, source))

        def shifted(index):
            return score(index) if miss == "no shift" else apply("-", score(index), peak())

        source = self.leaf("f32", len(variables)) if miss == "other" else x
        peaks = None
        if rest and self.chance(0.4):  # the maxima are a formula of their own
            peaks = self.formula(rest, peak())
        k = along(self.pick("k", "l"))
        terms = score(k) if miss == "shifted sum" else shifted(k // 2 if miss == "half" else k)
        if miss == "half":
            terms = apply("+", terms, score(k))
        total = Reduction("sum", [k], apply("sigmoid" if miss == "no exp" else "exp", terms))
        if self.chance(0.2):
            return self.formula(variables, apply("-", shifted(j), apply("log", total)))
        return self.formula(variables, apply("/", apply("exp", shifted(j)), total))
