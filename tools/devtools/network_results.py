"""What is measured of networks, as JSON and as tables."""

import json
import statistics
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from devtools.shell import print_table

OURS = "loomtile"
# Two of loomtile's processes at once, which shows what the machine allows two threads.
COPIES = "copies"
Table = list[list[str]]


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


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.2f}" if value < 100 else f"{value:,.0f}"


def sides_of(networks: list[Network]) -> list[str]:
    return list(dict.fromkeys(name for each in networks for name in each.sides))


def by_side(networks: list[Network], cell: Callable[[Side], str]) -> Table:
    names = sides_of(networks)
    return [["model", *names]] + [
        [each.name, *(cell(each.sides[name]) if name in each.sides else "-" for name in names)]
        for each in networks
    ]


def latencies(networks: list[Network]) -> Table:
    table = by_side(networks, lambda side: figure(side.seconds * 1e6))
    means = ["geometric mean of f32"] + [""] * (len(table[0]) - 1)
    for peer in filter(OURS.__ne__, sides_of(networks)):
        table[0].append(f"{peer}/ours")
        for line, each in zip(table[1:], networks, strict=True):
            line.append(figure(each.speedup(peer)))
        ratios = [each.speedup(peer) for each in networks if not is_quantized(each.name)]
        known = [ratio for ratio in ratios if ratio]
        count = f" (of {len(known)})" * (0 < len(known) < len(ratios))
        means.append(figure(statistics.geometric_mean(known) if known else None) + count)
    return [*table, means]


def scalings(networks: list[Network]) -> Table:
    table = by_side(
        networks,
        lambda side: figure(side.two_thread_seconds and side.seconds / side.two_thread_seconds),
    )
    table[0].append(COPIES)
    for line, each in zip(table[1:], networks, strict=True):
        line.append(
            figure(each.copies_seconds and 2 * each.sides[OURS].seconds / each.copies_seconds)
        )
    return table


def tables(networks: list[Network]) -> dict[str, Table]:
    """By their titles."""
    found = {"Microseconds on one thread": latencies(networks)}
    if any(each.copies_seconds for each in networks):
        found["Speed on two threads over that on one; `copies` is two of our processes at once"] = (
            scalings(networks)
        )
    return found | {
        "Milliseconds from the process's start to its first result / peak megabytes": by_side(
            networks,
            lambda side: f"{side.first_result_seconds * 1e3:,.0f} / {side.peak_bytes / 1e6:,.0f}",
        ),
        "Megabytes to ship, as code + weights": by_side(
            networks, lambda side: f"{side.code_bytes / 1e6:.2f} + {side.weight_bytes / 1e6:.2f}"
        ),
    }


def print_results(context: str, networks: list[Network], *, markdown: bool) -> None:
    print(context)
    for title, table in tables(networks).items():
        print(f"\n{title}:\n")
        print_table(table, markdown=markdown)
    print()
    for each in networks:
        for side, reason in each.absent.items():
            print(f"- {each.name} is not timed in {side}: {reason}")
