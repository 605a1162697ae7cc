"""One step of a GRU, an LSTM or an RNN, and their activations."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from loomtile_onnx.composing import Term
from loomtile_onnx.errors import require
from loomtile_onnx.node import Node
from loomtile_onnx.spelling import as_text, call, pipe

# The numbers that each activation takes. All but Affine and ScaledTanh are operators too.
ACTIVATIONS = {
    **dict.fromkeys(("Relu", "Tanh", "Sigmoid", "Softsign", "Softplus"), ()),
    **dict.fromkeys(("LeakyRelu", "ThresholdedRelu", "Elu"), ("alpha",)),
    **dict.fromkeys(("HardSigmoid", "Affine", "ScaledTanh"), ("alpha", "beta")),
}


@dataclass(frozen=True)
class Activation:
    name: str
    numbers: dict[str, float]

    def __call__(self, x: Term) -> Term:
        alpha, beta = self.numbers.get("alpha", 1.0), self.numbers.get("beta", 0.0)
        if self.name == "Affine":
            return x * alpha + beta
        if self.name == "ScaledTanh":
            return (x * beta).then("Tanh") * alpha
        return x.then(self.name, **self.numbers)


def linear(x: Term, weights: Term) -> Term:
    code = pipe(x.node.code_of(x.value), call("linear", x.node.code_of(weights.value)))
    return x.coded("linear", code, (*x.shape[:-1], weights.shape[0]))


@dataclass(frozen=True)
class Cell(ABC):
    """One direction of a node."""

    gates: ClassVar[int]
    states: ClassVar[tuple[str, ...]] = ("h",)
    usual_activations: ClassVar[tuple[str, ...]]

    activations: list[Activation]
    w: Term
    r: Term
    b: Term | None
    peepholes: Term | None

    @abstractmethod
    def step(self, x: Term, *states: Term) -> list[Term]:
        """The next states."""

    def built_in(self) -> list[str]:
        """The name and weights of loomtile's own operator for it, if there is one."""
        return []

    def options(self) -> list[str]:
        """Of that operator."""
        return []

    @property
    def node(self) -> Node:
        return self.r.node

    @property
    def units(self) -> int:
        return self.r.static_extent(1)

    def zeros(self, count: int) -> Term:
        """So many for each unit."""
        return Term(self.node, self.node.made("zeros", np.zeros(count * self.units), np.float32))

    def if_usual(self, name: str) -> list[str]:
        names = tuple(each.name for each in self.activations)
        if names != self.usual_activations or "clip" in self.node.attributes or self.peepholes:
            return []
        weights = (self.w, self.r, self.b or self.zeros(2 * self.gates))
        return [name, *(self.node.code_of(each.value) for each in weights)]

    def part(self, whole: Term, gate: int, count: int = 1, along: int = -1) -> Term:
        return whole.sliced(along, gate * self.units, (gate + count) * self.units)

    def clipped(self, x: Term) -> Term:
        bound: float | None = self.node.attribute("clip", None)
        require(bound is None or bound > 0, "its clip is not positive")
        return x if bound is None else x.then("Clip", -bound, bound)

    def sums(self, x: Term, h: Term) -> Term:
        """Of all gates, with both biases."""
        given = linear(x, self.w)
        if self.b:
            given += self.part(self.b, 0, self.gates) + self.part(self.b, self.gates, self.gates)
        return given + linear(h, self.r)


class Rnn(Cell):
    gates = 1
    usual_activations = ("Tanh",)

    def step(self, x: Term, *states: Term) -> list[Term]:
        return [self.activations[0](self.clipped(self.sums(x, states[0])))]


class Gru(Cell):
    gates = 3
    usual_activations = ("Sigmoid", "Tanh")

    def built_in(self) -> list[str]:
        return self.if_usual("gru")

    def options(self) -> list[str]:
        return ["lt::linear_before_reset" * self.resets_product()]

    def resets_product(self) -> bool:
        return bool(self.node.attribute("linear_before_reset", 0))

    def step(self, x: Term, *states: Term) -> list[Term]:
        (h,), (f, g) = states, self.activations

        def recurrent(state: Term, gate: int, count: int) -> Term:
            product = linear(state, self.part(self.r, gate, count, 0))
            return product + self.part(self.b, 3 + gate, count) if self.b else product

        given = linear(x, self.w)
        if self.b:
            given += self.part(self.b, 0, 3)
        gates = f(self.clipped(self.part(given, 0, 2) + recurrent(h, 0, 2)))
        update, reset = self.part(gates, 0), self.part(gates, 1)
        kept = reset * recurrent(h, 2, 1) if self.resets_product() else recurrent(reset * h, 2, 1)
        return [(1 - update) * g(self.clipped(self.part(given, 2) + kept)) + update * h]


class Lstm(Cell):
    gates = 4
    states = ("h", "c")
    usual_activations = ("Sigmoid", "Tanh", "Tanh")

    def built_in(self) -> list[str]:
        return [] if self.couples_gates() else self.if_usual("lstm")

    def couples_gates(self) -> bool:
        return bool(self.node.attribute("input_forget", 0))

    def step(self, x: Term, *states: Term) -> list[Term]:
        """As in onnxruntime, `clip` bounds the gates' sums, and not the cell state."""
        (h, c), (f, g, squash) = states, self.activations
        sums = self.sums(x, h)

        def gate(place: int, seen: Term) -> Term:
            own = self.part(sums, place)
            if self.peepholes:
                own += self.part(self.peepholes, place) * seen
            return f(self.clipped(own))

        admitted = gate(0, c)
        kept = 1 - admitted if self.couples_gates() else gate(2, c)
        memory = kept * c + admitted * g(self.clipped(self.part(sums, 3)))
        return [gate(1, memory) * squash(memory), memory]


CELLS: dict[str, type[Cell]] = {"GRU": Gru, "LSTM": Lstm, "RNN": Rnn}


def activations_of(node: Node, kind: type[Cell], directions: int) -> list[list[Activation]]:
    """For each direction. Those that take numbers take them in turn from the node's lists."""
    count, known = len(kind.usual_activations), {name.lower(): name for name in ACTIVATIONS}
    names = list(map(as_text, node.attribute("activations", kind.usual_activations * directions)))
    if kind is Rnn and len(names) == 2:  # as its default has, whatever the direction
        names = names[:directions]
    wanted = count * directions
    require(len(names) == wanted, f"it has {len(names)} activations, and needs {wanted}")
    for name in names:
        require(name.lower() in known, f"its activation {name!a} is not supported")
    found = [Activation(known[name.lower()], {}) for name in names]

    for letter in ("alpha", "beta"):
        numbers = node.attribute(f"activation_{letter}", [])
        takers = [each for each in found if letter in ACTIVATIONS[each.name]]
        require(
            not 0 < len(takers) < len(numbers),
            f"its activation_{letter} has more numbers than its activations take",
        )
        for each, number in zip(takers, numbers, strict=False):
            each.numbers[letter] = number
        for each in takers[len(numbers) :]:
            require(each.name != "ScaledTanh", f"its ScaledTanh lacks an activation_{letter}")
    return [found[start : start + count] for start in range(0, wanted, count)]
