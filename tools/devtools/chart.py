"""`tools/dev chart`."""

from pathlib import Path

from devtools import bench_results, bench_sides, environments
from devtools.shell import ROOT, DevError, run


def draw_chart(results: Path, picture: Path) -> None:
    _, rows = bench_results.read_json(results)
    if not any(row.speedup(peer) for row in rows for peer in bench_sides.PEERS):
        raise DevError(f"{results} has no row with both loomtile's time and a peer's")
    if picture.suffix not in (".svg", ".png") or not picture.parent.is_dir():
        raise DevError(f"{picture} must end in .svg or .png, in a folder that exists")
    python = environments.require("chart") / "python"
    run([python, ROOT / "tools" / "draw_chart.py", results.resolve(), picture.resolve()])
