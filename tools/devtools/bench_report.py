"""The results of `tools/dev bench`, as a table and as JSON."""

from __future__ import annotations

import json
import platform
import re
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from devtools.shell import output_of, print_table

PLAIN_LAYOUT = "nchw>nchw"
ABSENT = "absent"


@dataclass(frozen=True)
class Variant:
    """One way in which one side runs a row."""

    side: str
    name: str
    microseconds: float
    workspace_bytes: int | None
    explanation: str


@dataclass(frozen=True)
class Row:
    """What a row's program reports."""

    name: str
    instruction_set: str
    target: float | None
    multiply_adds: int
    peak_gflops: float
    rounds: int
    versions: dict[str, str]
    variants: list[Variant]

    @staticmethod
    def from_record(name: str, record: dict[str, Any]) -> Row:
        variants = [Variant(**variant) for variant in record["variants"]]
        return Row(name=name, **{**record, "variants": variants})

    def best(self, side: str) -> Variant | None:
        variants = [variant for variant in self.variants if variant.side == side]
        return min(variants, key=lambda variant: variant.microseconds, default=None)

    def winners(self) -> list[Variant]:
        return [variant for variant in self.variants if variant is self.best(variant.side)]

    def microseconds(self, side: str) -> float | None:
        best = self.best(side)
        return best.microseconds if best else None

    def plain_microseconds(self) -> float | None:
        """loomtile's time with N, C, H, W at both ends."""
        times = {(variant.side, variant.name): variant.microseconds for variant in self.variants}
        return times.get(("loomtile", PLAIN_LAYOUT))

    def speedup(self) -> float | None:
        ours, theirs = self.microseconds("loomtile"), self.microseconds("onednn")
        return theirs / ours if ours and theirs else None

    def share_of_peak(self, side: str) -> float | None:
        """Counts a direct convolution's multiply-adds, so a method that needs fewer can pass 1."""
        time = self.microseconds(side)
        return 2 * self.multiply_adds / (time * 1e3) / self.peak_gflops if time else None


@dataclass(frozen=True)
class Context:
    """What a run's figures depend on."""

    processor: str
    instruction_set: str
    compiler: str
    flags: str
    versions: dict[str, str]


def describe_run(row: Row, compiler: str, optimisation: str, sides: list[str]) -> Context:
    return Context(
        processor=processor_name(),
        instruction_set=row.instruction_set,
        compiler=output_of([compiler, "--version"]).splitlines()[0],
        flags=f"{optimisation} -march=native",
        versions={side: row.versions.get(side, ABSENT) for side in sides},
    )


def processor_name() -> str:
    """With family and model, because a virtual machine often hides the rest."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", text, re.MULTILINE))
    if len(fields) < 3:
        return platform.processor() or platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def geometric_mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value]
    return statistics.geometric_mean(known) if known else None


def show(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def show_time(microseconds: float | None) -> str:
    return show(microseconds, ",.2f" if microseconds and microseconds < 100 else ",.0f")


def cells_of(row: Row, other_sides: list[str]) -> dict[str, str]:
    ours, speedup = row.best("loomtile"), row.speedup()
    cells = {
        "row": row.name,
        "layout": ours.name if ours else "-",
        "loomtile": show_time(row.microseconds("loomtile")),
        "nchw": show_time(row.plain_microseconds()),
    }
    for side in other_sides:
        cells[side] = show_time(row.microseconds(side)) if side in row.versions else ABSENT
    return cells | {
        "onednn/ours": show(speedup, ".2f"),
        "target": show(row.target, ".2f"),
        "met": ("yes" if speedup >= row.target else "NO") if speedup and row.target else "-",
        "of peak": show(row.share_of_peak("loomtile"), ".0%"),
        "onednn's": show(row.share_of_peak("onednn"), ".0%"),
        "workspace": show(ours.workspace_bytes if ours else None, ","),
    }


def print_results(context: Context, rows: list[Row], sides: list[str]) -> None:
    peak = statistics.median(row.peak_gflops for row in rows)
    print(f"{context.processor}, {context.instruction_set}, peak {peak:.1f} GFLOP/s a core")
    print(f"{context.compiler}, {context.flags}")
    print("; ".join(f"{side}: {version}" for side, version in context.versions.items()))
    print("Median microseconds on one thread; workspace in bytes.\n")

    lines = [cells_of(row, [side for side in sides if side != "loomtile"]) for row in rows]
    mean = {
        "row": "geometric mean",
        "onednn/ours": show(geometric_mean([row.speedup() for row in rows]), ".2f"),
        "target": show(geometric_mean([row.target for row in rows]), ".2f"),
    }
    headings = list(lines[0])
    body = [[line.get(heading, "") for heading in headings] for line in [*lines, mean]]
    print_table([headings, *body], text_columns=2)


def print_explanations(rows: list[Row]) -> None:
    for row in rows:
        print(f"--- {row.name}, {row.rounds} rounds")
        times = [[each.side, each.name, show_time(each.microseconds)] for each in row.variants]
        print_table(times, text_columns=2)
        for winner in row.winners():
            if winner.explanation and winner.side != "unfused":
                print(f"\n{winner.side}, {winner.name}:\n{winner.explanation.rstrip()}")
        print()


def write_json(path: Path, context: Context, rows: list[Row]) -> None:
    def record_of(row: Row) -> dict[str, Any]:
        return {
            "name": row.name,
            "microseconds": {winner.side: winner.microseconds for winner in row.winners()},
            "nchw_microseconds": row.plain_microseconds(),
            "onednn_over_loomtile": row.speedup(),
            "target": row.target,
            "share_of_peak": {each.side: row.share_of_peak(each.side) for each in row.winners()},
            "workspace_bytes": {each.side: each.workspace_bytes for each in row.winners()},
            "multiply_adds": row.multiply_adds,
            "peak_gflops": row.peak_gflops,
            "rounds": row.rounds,
            "variants": [asdict(variant) for variant in row.variants],
        }

    document = asdict(context) | {
        "geometric_mean": geometric_mean([row.speedup() for row in rows]),
        "rows": [record_of(row) for row in rows],
    }
    path.write_text(json.dumps(document, indent=2) + "\n")
