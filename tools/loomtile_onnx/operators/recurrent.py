"""GRU, LSTM and RNN: a scan along time for each direction."""

from dataclasses import dataclass

import numpy as np

from loomtile_onnx.composing import Term, composes, concatenated, function_of, where
from loomtile_onnx.errors import require
from loomtile_onnx.extents import Extent, may_equal
from loomtile_onnx.node import Node
from loomtile_onnx.operators.cells import CELLS, Cell, activations_of
from loomtile_onnx.operators.spreading import is_filled_with
from loomtile_onnx.spelling import axis, call, pipe
from loomtile_onnx.values import Value

# Whether each direction runs backwards.
DIRECTIONS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


@dataclass(frozen=True)
class Sequences:
    x: Term
    time: int  # the axis
    lengths: Term | None

    def scanned(self, cell: Cell, initial: list[Term | None], *, backwards: bool) -> list[Term]:
        """Each state after each step. Outside its sequence's length, a state stays as it is."""
        node, shape = self.x.node, (*self.x.shape[:2], cell.units)
        options = [axis(self.time, 0), "lt::in_reverse" * backwards]
        starts = [node.code_of((each or cell.zeros(1)).value) for each in initial]
        x = node.code_of(self.x.value)
        if self.lengths or not (built_in := cell.built_in()):
            step = self.step(cell, shape)
            whole = call("scan", x, step, *starts, *options)
            codes = [whole] if len(starts) == 1 else results_of(node.line("states", whole))
        else:
            name, *arguments = [*built_in, *starts * any(initial), *cell.options(), *options]
            if node.is_used(2):
                codes = results_of(node.line("states", call(f"{name}_states", x, *arguments)))
            else:
                codes = [pipe(x, call(name, *arguments))]
        return [self.x.coded(*pair, shape) for pair in zip(cell.states, codes, strict=False)]

    def step(self, cell: Cell, shape: tuple[Extent, ...]) -> str:
        def body(x: Term, *old: Term) -> list[Term]:
            new = cell.step(x, *old)
            return [self.masked(*pair) for pair in zip(new, old, strict=True)]

        shapes = {"x": self.x.shape} | dict.fromkeys(cell.states, shape)
        return function_of(self.x.node, "step", shapes, body)

    def masked(self, inside: Term, outside: Term | float) -> Term:
        if not self.lengths:
            return inside
        steps = self.x.positions(self.time).cast(np.int32).unsqueezed(1 - self.time, 2)
        return where(steps < self.lengths.unsqueezed(self.time, 2), inside, outside)

    def final(self, states: Term, *, backwards: bool) -> Term:
        """With an extent of 1 for time. An empty sequence gives zeros, as in onnxruntime."""
        last = states.sliced(self.time, 0, 1) if backwards else states.sliced(self.time, -1)
        if last.shape[self.time] != 1:
            last = last.reduced("Sum", [self.time])
        return where(self.lengths.unsqueezed(self.time, 2) > 0, last, 0) if self.lengths else last


def results_of(pair: str) -> list[str]:
    return [f"std::get<{place}>({pair})" for place in (0, 1)]


def require_shapes(node: Node, time: int, directions: int) -> None:
    require(node[0].rank == 3 and node[2].rank == 3, "its X or R does not have three axes")
    units, batch = node.static_extent(2, 2), node[0].shape[1 - time]
    require(node.attribute("hidden_size", units) == units > 0, "its hidden_size does not fit its R")
    rows = CELLS[node.kind].gates * units
    state = (batch, directions, units) if time else (directions, batch, units)
    shapes: dict[str, tuple[Extent, ...]] = {
        "W": (directions, rows, node[0].shape[2]),
        "R": (directions, rows, units),
        "B": (directions, 2 * rows),
        "sequence_lens": (batch,),
        "initial_h": state,
        "initial_c": state,
        "P": (directions, 3 * units),
    }
    for (name, shape), given in zip(shapes.items(), node.operands[1:], strict=False):
        fits = not given or (given.rank == len(shape) and all(map(may_equal, given.shape, shape)))
        require(fits, f"its {name} does not fit its X, its hidden_size and its direction")


def unless_filled(term: Term | None, number: Extent) -> Term | None:
    """Exporters spell out operands that could have been left out."""
    return None if term and is_filled_with(term.value, number) else term


def of_direction(term: Term, place: int, along: int = 0) -> Term:
    return term.then("Gather", term.integers(place), axis=along)


def require_lengths(lengths: Value, steps: Extent) -> None:
    if lengths.data is not None:
        most = steps if isinstance(steps, int) else np.inf
        is_inside = (lengths.data >= 0) & (lengths.data <= most)
        require(is_inside.all(), "its sequence_lens are negative, or longer than its X")


@composes(*CELLS)
def recurrent(node: Node, x: Term, w: Term, r: Term, *others: Term | None) -> list[Term]:
    node.floats()
    time, direction = node.attribute("layout", 0), node.attribute("direction", "forward")
    require(time in (0, 1), f"its layout is {time}")
    require(direction in DIRECTIONS, f"its direction is {direction!a}")
    kind, directions = CELLS[node.kind], DIRECTIONS[direction]
    require_shapes(node, time, len(directions))
    b, lengths, *rest = (*others, *[None] * 5)[:5]
    *starts, peepholes = (unless_filled(each, 0) for each in rest)
    if lengths:
        require_lengths(lengths.value, x.shape[time])
    sequences = Sequences(x, time, unless_filled(lengths, x.shape[time]))

    results = []
    for place, activations in enumerate(activations_of(node, kind, len(directions))):
        optional = [each and of_direction(each, place) for each in (b, peepholes)]
        cell = kind(activations, of_direction(w, place), of_direction(r, place), *optional)
        initial = [each and of_direction(each, place, time) for each in starts[: len(cell.states)]]
        backwards = directions[place]
        states = sequences.scanned(cell, initial, backwards=backwards)
        finals = [sequences.final(each, backwards=backwards) for each in states]
        results.append([sequences.masked(states[0], 0).unsqueezed(time + 1), *finals])
    joined = zip(*results, strict=True)
    return [concatenated(list(parts), time + (k == 0)) for k, parts in enumerate(joined)]
