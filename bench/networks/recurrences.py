"""Recurrent layers on one sequence, as ONNX graphs with made-up weights."""

from functools import partial

from builder import Builder, Recipe

STEPS = 64


def layer(net: Builder, kind: str, units: int) -> str:
    """Its weights are drawn as PyTorch's are, and a GRU is of PyTorch's form."""
    rows, bound = {"GRU": 3, "LSTM": 4}[kind] * units, units**-0.5
    shapes = ((1, rows, net.shape[-1]), (1, rows, units), (1, 2 * rows))
    weights = [net.constant(net.random.uniform(-bound, bound, each)) for each in shapes]
    form = {"linear_before_reset": 1} if kind == "GRU" else {}
    return net.add(kind, "x", *weights, hidden_size=units, **form)


RECURRENCES: dict[str, Recipe] = {
    f"{kind.lower()}_{inputs}_{units}": ((STEPS, 1, inputs), partial(layer, kind=kind, units=units))
    for kind, inputs, units in (("LSTM", 1, 24), ("LSTM", 24, 24), ("GRU", 128, 128))
}
