"""Draws each peer's time over loomtile's. `tools/dev chart` runs it, where matplotlib is."""

import sys
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from devtools import bench_results, network_results
from devtools.bench_results import Row
from devtools.network_results import Network
from devtools.shell import DevError

# The background is transparent, and these stand out from white and from near black.
INK = "#7d8590"
PEER_MARKS = {
    "onednn": ("oneDNN", "o", "#2f81f7"),
    "ncnn": ("ncnn", "D", "#d9730d"),
    "eigen": ("Eigen Tensor", "^", "#2da44e"),
    "onnxruntime": ("onnxruntime", "o", "#2f81f7"),
    "openvino": ("OpenVINO", "^", "#2da44e"),
    "xnnpack": ("XNNPACK", "s", "#a371f7"),
    "tvm": ("TVM", "s", "#a371f7"),
    "halide": ("Halide", "v", "#db61a2"),
}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "loomtile",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "xtick.color": INK,
    "ytick.color": INK,
}
TICKS = [digit * 10.0**power for power in range(-2, 4) for digit in (1, 2, 5)]


def plot_ratios(
    axes: Axes, ratios: list[float | None], label: str, marker: str, colour: str
) -> list[float]:
    """One mark for each row that has a ratio. Returns those ratios."""
    known = {line: ratio for line, ratio in enumerate(ratios) if ratio}
    if known:
        axes.plot(list(known.values()), list(known), marker, color=colour, label=label)
    return list(known.values())


def speedup(row: Row | Network, peer: str) -> float | None:
    """None for a peer whose arithmetic is not exact."""
    is_inexact = isinstance(row, Network) and peer in row.sides and not row.sides[peer].is_exact
    return None if is_inexact else row.speedup(peer)


def draw(rows: list[Row] | list[Network], title: str) -> Figure:
    if not any(speedup(row, peer) for row in rows for peer in PEER_MARKS):
        raise DevError("no row has both loomtile's time and a peer's")
    figure = Figure(figsize=(8, 1.4 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.set_xscale("log")
    axes.axvline(1, color=INK, linewidth=1)
    shown = [1.0]
    for peer, mark in PEER_MARKS.items():
        shown += plot_ratios(axes, [speedup(row, peer) for row in rows], *mark)

    low, high = min(shown) / 1.2, max(shown) * 1.2
    ticks = [tick for tick in TICKS if low <= tick <= high]
    axes.set_xticks(ticks, [f"{tick:g}\N{MULTIPLICATION SIGN}" for tick in ticks])
    axes.set_yticks(range(len(rows)), [row.name for row in rows])
    axes.set(xlim=(low, high), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlabel(f"The peer's time over loomtile's: above 1, loomtile is faster\n{title}")
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.grid(color=INK, alpha=0.25, linewidth=0.6)
    axes.spines[:].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def main() -> None:
    results, picture = map(Path, sys.argv[1:])
    if picture.suffix not in (".svg", ".png") or not picture.parent.is_dir():
        raise DevError(f"{picture} must end in .svg or .png, in a folder that exists")
    with matplotlib.rc_context(STYLE):
        if network_results.are_in(results):
            versions, networks = network_results.read_json(results)
            figure = draw(networks, f"{versions.partition(';')[0]}, one thread")
        else:
            context, rows = bench_results.read_json(results)
            figure = draw(rows, f"{context.processor}, {context.instruction_set}, one thread")
        undated = {"Date": None, "Creator": None} if picture.suffix == ".svg" else {}
        figure.savefig(picture, transparent=True, metadata=undated)


if __name__ == "__main__":
    try:
        main()
    except (DevError, OSError) as error:
        sys.exit(str(error))
