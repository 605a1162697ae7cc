"""`pytorch.py DEVICE [FOLDER]`: times a network of small_networks.py as network.cu does.

On the CPU it only checks the result. With no folder it runs one convolution, which brings cuDNN
from the disk before anything is timed.
"""

import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch.nn import functional

RUNS_IN_GRAPH = 20
ROUNDS = 15
TOLERANCES = {"f32": 5e-5, "tf32": 3e-3}
LAYOUTS = {"nchw": torch.contiguous_format, "nhwc": torch.channels_last}

# Each takes a node's attributes, and then its operands. Padding is the same on both sides.
OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": lambda _, a, b: a + b,
    "Conv": lambda of, x, w, b: functional.conv2d(
        x, w, b, of["strides"], of["pads"][:2], groups=of["group"]
    ),
    "Flatten": lambda _, x: x.flatten(1),
    "Gemm": lambda _, x, w, b: functional.linear(x, w, b),
    "GlobalAveragePool": lambda _, x: functional.adaptive_avg_pool2d(x, 1),
    "MaxPool": lambda of, x: functional.max_pool2d(
        x, of["kernel_shape"], of["strides"], of["pads"][:2]
    ),
    "Relu": lambda _, x: functional.relu(x),
}


def load(folder: Path, device: str, layout: str) -> Callable[[], Any]:
    """Gives a function that queues one run, and returns its output."""
    graph = onnx.load(folder / "model.onnx").graph
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    given = {}
    for name, array in (arrays | {"x": np.load(folder / "input.npy")}).items():
        tensor = torch.tensor(array, device=device)
        given[name] = tensor.to(memory_format=LAYOUTS[layout]) if array.ndim == 4 else tensor

    def run() -> Any:
        values = dict(given)
        for node in graph.node:
            of = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            values[node.output[0]] = OPERATORS[node.op_type](of, *map(values.get, node.input))
        return values["y"]

    return run


def time_graph(run: Callable[[], Any]) -> tuple[Any, float]:
    """Gives the output of a replay, and the median microseconds of one run."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):  # cuDNN picks its algorithms, which a capture forbids
            run()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        for _ in range(RUNS_IN_GRAPH):
            output = run()
    output.fill_(float("nan"))
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(ROUNDS):
        graph.replay()  # keeps the GPU busy while the host launches the timed one
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        times.append(1000 * start.elapsed_time(stop) / RUNS_IN_GRAPH)
    return output.clone(), statistics.median(times)


def report(folder: Path, device: str, precision: str, layout: str) -> bool:
    """Prints a line of results as cases.hpp does, and returns whether the output was right."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    run = load(folder, device, layout)
    output, time = (run(), None) if device == "cpu" else time_graph(run)
    expected = np.load(folder / "expected.npy")
    error = np.linalg.norm(output.cpu().numpy() - expected) / np.linalg.norm(expected)
    is_right = bool(error <= TOLERANCES[precision])
    fields = [f"name={folder.name}", f"group=batch 1, {precision}"]
    if is_right:
        fields += ["side=PyTorch", f"method={layout}", *[f"microseconds={time}"] * bool(time)]
    else:
        fields.append(f"fault=PyTorch {layout} is off by {error:.2g}")
    print("result", *fields, "end", sep="\t", flush=True)
    return is_right


def main(device: str, folder: str = "") -> bool:
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    if not folder:
        images = torch.ones(8, 8, 8, 8, device=device)
        functional.conv2d(images, images).cpu()
        print(f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
        return True
    verdicts = [
        report(Path(folder), device, precision, layout)
        for precision in TOLERANCES
        for layout in LAYOUTS
    ]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
