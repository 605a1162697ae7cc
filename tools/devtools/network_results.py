"""What is measured of networks, and its JSON file."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS = "loomtile"
# The side that runs the same network in loomtile's f32, beside one in 8 bits or bf16.
TWIN = "f32"
BF16 = "-bf16"
INT8 = "-int8"


def is_quantized(model: str) -> bool:
    return model.endswith(INT8)


def is_bf16(model: str) -> bool:
    return model.endswith(BF16)


def is_recurrence(model: str) -> bool:
    return bool(re.fullmatch(r"(gru|lstm)_\d+_\d+", model))


@dataclass
class Side:
    seconds: float
    two_thread_seconds: float | None
    first_result_seconds: float
    peak_bytes: int
    code_bytes: int
    weight_bytes: int
    error: float = 0  # the norm of its results' errors, over that of the expected results
    is_exact: bool = True  # whether its sums of 8-bit products are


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

    def best_peer(self) -> str | None:
        """The fastest of those that are exact."""
        peers = [name for name, x in self.sides.items() if name not in (OURS, TWIN) and x.is_exact]
        return min(peers, key=lambda name: self.sides[name].seconds, default=None)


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
