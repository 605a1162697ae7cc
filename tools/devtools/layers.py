"""Checks that includes go one way: down the table of folders in docs/architecture.md."""

import graphlib
import re
from pathlib import Path

from devtools.shell import ROOT


def includes_against_the_order(
    headers: Path = ROOT / "include" / "loomtile", page: Path = ROOT / "docs" / "architecture.md"
) -> list[str]:
    table = page.read_text().partition("| folder |")[2].partition("\n\n")[0]
    order = re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)

    def rank(name: str) -> int:
        """The public headers, which are in no folder, come last."""
        folder, _, rest = name.partition("/")
        return order.index(folder) if rest else len(order)

    graph = {
        str(path.relative_to(headers)): re.findall(
            r'^#include [<"]loomtile/([^">]+)', path.read_text(), re.MULTILINE
        )
        for path in sorted(headers.rglob("*.hpp"))
    }
    if unlisted := {name.partition("/")[0] for name in graph if "/" in name} - set(order):
        return [f"{page.name} does not list the folder {folder}" for folder in sorted(unlisted)]
    faults = [
        f"{name} includes {other}, which comes later in {page.name}"
        for name, included in graph.items()
        for other in included
        if rank(other) > rank(name)
    ]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        faults.append(f"these include one another: {', '.join(error.args[1])}")
    return faults
