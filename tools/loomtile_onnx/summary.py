"""What an import tells the user of the model."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import fill

import onnx

from loomtile_onnx import spelling, work
from loomtile_onnx.extents import is_symbolic, value_of
from loomtile_onnx.network import Network
from loomtile_onnx.values import Value

WIDTH = 100
INDENT = " " * 12


def rounded(count: int) -> str:
    for power, word in ((12, "trillion"), (9, "billion"), (6, "million")):
        if count >= 10**power:
            return f"{count / 10**power:.1f} {word}"
    return f"{count:,}"


def described(identifier: str, tensor: Value) -> str:
    return f"{identifier}  {tensor.dtype}[{', '.join(tensor.extent_texts())}]" + (
        "" if tensor.name == identifier else f"  is the model's {tensor.name!a}"
    )


def operations(network: Network, kinds: Iterable[str]) -> str:
    """A multiply-add is two. Most often, an input's only dyn extent is its first, the batch."""
    batches = {each.shape[0]: 1 for each in network.inputs if each.shape}
    counts = [value_of(line.multiply_adds, batches) for line in network.lines.values()]
    if None in counts:
        return "depend on the dyn extents"
    text = f"{rounded(2 * sum(filter(None, counts)))} in convolutions and matrix products"
    if any(is_symbolic(line.multiply_adds) for line in network.lines.values()):
        text += ", if inputs' first extents are 1"
    if left_out := [kind for kind in kinds if kind in work.UNCOUNTED]:
        text += f", without those of {' and '.join(left_out)}"
    return text


def of_model(
    graph: onnx.GraphProto, network: Network, inputs: dict[int, str], outputs: Sequence[str]
) -> str:
    """`inputs` and `outputs` have the names in C++, but none for an input that nothing reads."""
    kinds = Counter(ascii(spelling.as_text(node.op_type))[1:-1] for node in graph.node)
    del kinds["Constant"]
    operators = ", ".join(f"{count}\0{kind}" for kind, count in kinds.most_common()) or "none"
    params = [data for _, data in network.params.values()]
    rows = {
        "inputs": [
            described(inputs[place], value) if place in inputs else f"{value.name!a} is not used"
            for place, value in enumerate(network.inputs)
        ],
        "outputs": list(map(described, outputs, network.results)),
        "operators": fill(operators, WIDTH - len(INDENT)).replace("\0", " ").splitlines(),
        "operations": [operations(network, kinds)],
        "weights": [
            f"{rounded(sum(each.size for each in params))} numbers, "
            f"in {rounded(sum(each.nbytes for each in params))} bytes"
        ],
    }
    return "\n".join(
        title.ljust(len(INDENT)) + f"\n{INDENT}".join(lines or ["none"])
        for title, lines in rows.items()
    )


def include_flags() -> list[str]:
    """The headers are beside this package in a wheel, and above it in a checkout or a prefix."""
    folders = (parent / "include" for parent in Path(__file__).resolve().parents)
    return [f"-I{each}" for each in folders if (each / "loomtile/version.hpp").is_file()][:1]


def commands(folder: Path, inputs: Sequence[str], target: str) -> str:
    """How to build and run the programs in `folder`, which take the files `inputs`."""
    compilers = {"main.cpp": ("c++", "-march=native", "main")}
    if target == "cuda":
        compilers["main.cu"] = ("nvcc", "-arch=sm_80", "main_cuda")
    lines = []
    for source, (compiler, processor, program) in compilers.items():
        flags = ["-std=c++20", "-O2", processor, *include_flags()]
        lines += [
            [compiler, *flags, f"{folder}/{source}", "-o", f"{folder}/{program}"],
            [f"{folder}/{program}", f"{folder}/model.safetensors", "results", *inputs],
        ]
    return "\n  ".join(["Build and run it with:", *map(shlex.join, lines)])
