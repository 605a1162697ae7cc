"""`tools/dev chart`."""

from pathlib import Path

from devtools import bench_results, bench_sides, environments, network_results
from devtools.shell import ROOT, DevError, run


def draw_chart(results: Path, picture: Path) -> None:
    if network_results.are_in(results):
        has_ratios = any(len(each.sides) > 1 for each in network_results.read_json(results)[1])
    else:
        _, rows = bench_results.read_json(results)
        has_ratios = any(row.speedup(peer) for row in rows for peer in bench_sides.PEERS)
    if not has_ratios:
        raise DevError(f"{results} has no row with both loomtile's time and a peer's")
    if picture.suffix not in (".svg", ".png") or not picture.parent.is_dir():
        raise DevError(f"{picture} must end in .svg or .png, in a folder that exists")
    python = environments.require("chart") / "python"
    run([python, ROOT / "tools" / "draw_chart.py", results.resolve(), picture.resolve()])
