"""Exports recurrent layers with PyTorch. Writes each as a case under a folder, and prints where."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn


class Flat(nn.Module):
    """Takes and gives an LSTM's states one by one."""

    def __init__(self, layers):
        super().__init__()
        self.layers = layers

    def forward(self, x, *states):
        is_lstm = isinstance(self.layers, nn.LSTM)
        y, final = self.layers(x, states if is_lstm else states[0]) if states else self.layers(x)
        return (y, *final) if is_lstm else (y, final)


def export(folder, layers, states=0, *, is_dynamic=True):
    def inputs_of(steps, batch):
        leading = (batch, steps) if layers.batch_first else (steps, batch)
        state = (layers.num_layers * (1 + layers.bidirectional), batch, layers.hidden_size)
        return torch.randn(*leading, layers.input_size), *torch.randn(states, *state)

    model, traced = Flat(layers).eval(), inputs_of(4, 2)
    axes = {"x": dict(enumerate("NT" if layers.batch_first else "TN"))}
    axes |= {name: {1: "N"} for name in ("h0", "c0")[:states]}
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"input_names": list(axes), "dynamic_axes": axes if is_dynamic else None}
    torch.onnx.export(model, traced, folder / "model.onnx", dynamo=False, **settings)
    inputs = inputs_of(7, 3) if is_dynamic else traced
    for kind, tensors in (("input", inputs), ("output", model(*inputs))):
        for k, tensor in enumerate(tensors):
            np.save(folder / f"{kind}_{k}.npy", tensor.detach().contiguous().numpy())
    print(folder)


torch.manual_seed(0)
out = Path(sys.argv[1])
export(out / "gru", nn.GRU(3, 9, 2))
export(out / "gru_both_ways", nn.GRU(3, 5, 2, batch_first=True, bidirectional=True), 1)
export(out / "lstm", nn.LSTM(1, 24, 2, batch_first=True))
export(out / "lstm_both_ways", nn.LSTM(3, 7, 2, bidirectional=True))
export(out / "lstm_with_states", nn.LSTM(5, 6, bias=False), 2, is_dynamic=False)
export(out / "rnn", nn.RNN(3, 11, 2, nonlinearity="relu", batch_first=True), is_dynamic=False)
