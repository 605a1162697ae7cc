"""What is measured of networks, as JSON and as tables."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from devtools.tables import Line, geometric_mean, print_table, show

OURS = "loomtile"


def is_quantized(model: str) -> bool:
    return model.endswith("-int8")


@dataclass
class Side:
    seconds: float
    two_thread_seconds: float | None
    first_result_seconds: float
    peak_bytes: int
    code_bytes: int
    weight_bytes: int


@dataclass
class Network:
    name: str
    sides: dict[str, Side] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # with the reason
    # Two of loomtile's processes at once, which shows what the machine allows two threads.
    copies_seconds: float | None = None

    def speedup(self, peer: str) -> float | None:
        both = peer in self.sides and OURS in self.sides
        return self.sides[peer].seconds / self.sides[OURS].seconds if both else None


def write_json(path: Path, context: str, networks: list[Network]) -> None:
    record = {"networks": [asdict(each) for each in networks], "context": context}
    path.write_text(json.dumps(record, indent=1) + "\n")


def are_in(path: Path) -> bool:
    """Whether a file of results is of networks, and not of rows."""
    return '"networks":' in path.read_text()


def read_json(path: Path) -> tuple[str, list[Network]]:
    record = json.loads(path.read_text())
    return record["context"], [
        Network(**each | {"sides": {name: Side(**side) for name, side in each["sides"].items()}})
        for each in record["networks"]
    ]


def sides_of(networks: list[Network]) -> list[str]:
    return list(dict.fromkeys(name for each in networks for name in each.sides))


def by_side(networks: list[Network], cell: Callable[[Side], str]) -> list[Line]:
    blank = dict.fromkeys(sides_of(networks), "-")
    return [
        {"model": each.name} | blank | {name: cell(side) for name, side in each.sides.items()}
        for each in networks
    ]


def latencies(networks: list[Network]) -> list[Line]:
    lines = by_side(networks, lambda side: show(side.seconds * 1e6))
    means = {"model": "geometric mean of f32"}
    for peer in filter(OURS.__ne__, sides_of(networks)):
        for line, each in zip(lines, networks, strict=True):
            line[f"{peer}/ours"] = show(each.speedup(peer))
        ratios = [each.speedup(peer) for each in networks if not is_quantized(each.name)]
        known = len(ratios) - ratios.count(None)
        count = f" (of {known})" * (0 < known < len(ratios))
        means[f"{peer}/ours"] = show(geometric_mean(ratios)) + count
    return [*lines, means]


def scalings(networks: list[Network]) -> list[Line]:
    lines = by_side(
        networks, lambda x: show(x.two_thread_seconds and x.seconds / x.two_thread_seconds)
    )
    for line, each in zip(lines, networks, strict=True):
        copies = each.copies_seconds
        line["copies"] = show(copies and 2 * each.sides[OURS].seconds / copies)
    return lines


def print_results(context: str, networks: list[Network], *, markdown: bool) -> None:
    tables = {"Microseconds on one thread": latencies(networks)}
    if any(each.copies_seconds for each in networks):
        title = "Speed on two threads over that on one; `copies` is two of our processes at once"
        tables[title] = scalings(networks)
    tables["Milliseconds from the process's start to its first result / peak megabytes"] = by_side(
        networks, lambda x: f"{x.first_result_seconds * 1e3:,.0f} / {x.peak_bytes / 1e6:,.0f}"
    )
    tables["Megabytes to ship, as code + weights"] = by_side(
        networks, lambda x: f"{x.code_bytes / 1e6:.2f} + {x.weight_bytes / 1e6:.2f}"
    )
    print(context)
    for title, lines in tables.items():
        print(f"\n{title}:\n")
        print_table(lines, markdown=markdown)
    print()
    for each in networks:
        for side, reason in each.absent.items():
            print(f"- {each.name} is not timed in {side}: {reason}")
