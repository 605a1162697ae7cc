"""Formulas as trees, which print as C++.

An index is an `int`, a `Variable`, an `Arithmetic`, or a `Read` of integers. A tensor is a `Leaf`,
a `Padded`, a `Formula`, or an `Apply` to tensors. Everything else is a value inside a formula.
"""

import string
from dataclasses import dataclass, field, fields

BYTES = ("u8", "i8")
INTEGERS = (*BYTES, "u16", "i16", "i32", "i64")
NUMBERS = ("f32", *INTEGERS)
HALVES = ("f16", "bf16")
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
RUNS = (0, 1)  # each case runs twice, and its `dyn` extents then change

node = dataclass(eq=False)


class Node:
    def children(self):
        for each in fields(self):
            member = getattr(self, each.name)
            for part in member if isinstance(member, list) else [member]:
                if isinstance(part, Node):
                    yield part


def walk(root, into=lambda _: True):
    """Each node once, after its children, but for the children of those that `into` refuses."""
    found = {}

    def visit(each):
        if isinstance(each, Node) and each not in found:
            for child in each.children() if into(each) else ():
                visit(child)
            found[each] = None

    visit(root)
    return list(found)


def all_of(kind, root, **options):
    return [each for each in walk(root, **options) if isinstance(each, kind)]


class Index(Node):
    """Python's operators build indices, and leave out what changes nothing."""

    def __add__(self, other):
        if isinstance(other, int) and other <= 0:
            return Arithmetic("-", self, -other) if other else self
        return Arithmetic("+", self, other)

    def __radd__(self, other):
        return Arithmetic("+", other, self) if other > 0 else self + other

    def __sub__(self, other):
        return self + -other if isinstance(other, int) else Arithmetic("-", self, other)

    def __rsub__(self, other):
        return Arithmetic("-", other, self)

    def __mul__(self, factor):
        return self if factor == 1 else Arithmetic("*", self, factor)

    def __rmul__(self, factor):
        return self if factor == 1 else Arithmetic("*", factor, self)

    def __floordiv__(self, divisor):
        return self if divisor == 1 else Arithmetic("/", self, divisor)

    def __mod__(self, divisor):
        return Arithmetic("%", self, divisor)


@node
class Variable(Index):
    """One binding. Siblings that use the same variable have one each, with the same letter."""

    letter: str
    given: int | None = None

    def __str__(self):
        return f"{self.letter}_{self.given}" if self.given else self.letter

    def declaration(self):
        return f'index_var<"{self}"{f", {self.given}" if self.given else ""}>'


@node
class Arithmetic(Index):
    sign: str
    left: object
    right: object

    def __str__(self):
        return f"({spelled(self.left)} {self.sign} {spelled(self.right)})"


@node
class Leaf(Node):
    name: str
    element: str
    shapes: list  # for each run
    is_param: bool = False
    dyn_axes: frozenset = frozenset()
    indexes: int | None = None  # the extent of the axis for which it holds indices

    def __str__(self):
        return self.name

    def declaration(self):
        shape = ["dyn" if axis in self.dyn_axes else n for axis, n in enumerate(self.shapes[0])]
        kind = "param" if self.is_param else "input"
        return f'{kind}<"{self}", {listed([self.element, *shape])}>'


@node
class Padded(Node):
    """`before` and `after` are for the last axes."""

    tensor: Node
    before: list
    after: list
    border: str = "constant"
    constant: int = 0

    @property
    def element(self):
        return self.tensor.element

    def __str__(self):
        options = [f"pads<{listed(self.before + self.after)}>"]
        if self.border != "constant" or self.constant:
            options.append(f"border::{self.border}" + f"<{self.constant}>" * bool(self.constant))
        return f"({self.tensor} | pad({listed(options)}))"


@node
class Read(Node):
    tensor: Node
    indices: list

    @property
    def element(self):
        return self.tensor.element

    def __str__(self):
        return f"{self.tensor}({listed(bare(spelled(each)) for each in self.indices)})"


@node
class Literal(Node):
    element: str
    number: float

    def __str__(self):
        return f"lit<{float(self.number)}F>" if self.element == "f32" else f"lit<{self.number}>"


@node
class Coordinate(Node):
    element: str
    index: Index

    def __str__(self):
        return f"cast<{self.element}>({bare(self.index)})"


@node
class IndexComparison(Node):
    sign: str
    left: Index
    right: object
    element = "bool"

    def __str__(self):
        return f"({self.left} {self.sign} {spelled(self.right)})"


@node
class Apply(Node):
    """An element-wise operator. Only `cast` has a `to`."""

    name: str
    operands: list
    to: str | None = None

    @property
    def element(self):
        return "bool" if self.name in COMPARISONS else self.to or self.operands[-1].element

    def __str__(self):
        if self.name[0] in string.ascii_letters:
            function = f"cast<{self.to}>" if self.to else self.name
            return f"{function}({listed(map(bare, self.operands))})"
        if len(self.operands) == 1:
            return f"({self.name}{self.operands[0]})"
        return f"({self.operands[0]} {self.name} {self.operands[1]})"


def apply(name, *operands):
    return Apply(name, list(operands))


def cast(element, operand):
    return operand if operand.element == element else Apply("cast", [operand], element)


def is_product(value):
    return isinstance(value, Apply) and value.name == "*"


@node
class Reduction(Node):
    kind: str  # sum, max, min, argmax or argmin
    variables: list
    body: Node

    @property
    def widens(self):
        return self.kind == "sum" and self.body.element in BYTES

    @property
    def element(self):
        return "i64" if self.kind.startswith("arg") else "i32" if self.widens else self.body.element

    def __str__(self):
        return f"{self.kind}_over<{listed(self.variables)}>({bare(self.body)})"


@node
class Formula(Node):
    name: str
    variables: list
    body: Node
    directives: list = field(default_factory=list)  # as text

    @property
    def element(self):
        return self.body.element

    def __str__(self):
        return self.name

    def declaration(self):
        return f"compute<{listed(self.variables)}>({bare(self.body)})"

    def own(self, kind):
        """Its nodes of that kind, without those of the formulas that it reads."""
        return all_of(kind, self, into=lambda each: each is self or not isinstance(each, Formula))


def listed(parts):
    return ", ".join(map(str, parts))


def spelled(index):
    if isinstance(index, int):
        return f"{index}_c" if index >= 0 else f"(0_c - {-index}_c)"
    return str(index)


def bare(part):
    """Without the parentheses around the whole."""
    text, depth = str(part), 0
    for place, letter in enumerate(text):
        depth += (letter == "(") - (letter == ")")
        if depth == 0:
            return text[1:-1] if 0 < place == len(text) - 1 else text
    raise ValueError(text)


def declarations(result):
    """C++ that defines `y`, and `directives` if any formula has some."""
    named = [each for kind in (Variable, Leaf, Formula) for each in all_of(kind, result)]
    lines = {str(each): each.declaration() for each in named} | {"y": bare(result)}
    if scheduled := [each for each in all_of(Formula, result) if each.directives]:
        lines["directives"] = " + ".join(f"at({listed([f, *f.directives])})" for f in scheduled)
    return "".join(f"constexpr auto {name} = {text};\n" for name, text in lines.items())
