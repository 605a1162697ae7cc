"""The results of `tools/dev bench`, and their JSON file."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from devtools import processor
from devtools.bench_sides import COMPARISONS, IN_BYTES
from devtools.shell import DevError, output_of
from devtools.tables import geometric_mean

PLAIN_LAYOUT = "nchw>nchw"
ABSENT = "absent"
# The sides that are compared by their gain in speed, and the runs that one call of each makes.
GAINING = {"threads": 1, "copies": 2, "tuned": 1}


@dataclass(frozen=True)
class Variant:
    """One way in which one side runs a row."""

    side: str
    name: str
    microseconds: float
    relative_size: float
    workspace_bytes: int | None
    explanation: str


@dataclass(frozen=True)
class Row:
    """What a row's program reports."""

    name: str
    is_between: bool
    instruction_set: str
    target: float | None
    multiply_adds: int
    peak_gflops: float
    rounds: int
    versions: dict[str, str]
    variants: list[Variant]

    @staticmethod
    def from_record(record: dict[str, Any]) -> Row:
        values = {field.name: record[field.name] for field in fields(Row)}
        values["variants"] = [Variant(**variant) for variant in record["variants"]]
        return Row(**values)

    def best(self, side: str, layout: str = "") -> Variant | None:
        """The side's fastest variant, or that in one layout."""
        variants = [x for x in self.variants if x.side == side and layout in ("", x.name)]
        return min(variants, key=lambda variant: variant.microseconds, default=None)

    def winners(self) -> list[Variant]:
        return [variant for variant in self.variants if variant is self.best(variant.side)]

    def microseconds(self, side: str, layout: str = "") -> float | None:
        best = self.best(side, layout)
        return best.microseconds if best else None

    def speedup(self, peer: str) -> float | None:
        ours, theirs = self.microseconds("loomtile"), self.microseconds(peer)
        return theirs / ours if ours and theirs else None

    def is_met(self) -> bool | None:
        """The target against oneDNN, and for a main row no slower than ncnn, if that was timed."""
        over_onednn, over_ncnn = self.speedup("onednn"), self.speedup("ncnn")
        if not self.is_between and over_ncnn and over_ncnn < 1:
            return False
        return over_onednn >= self.target if over_onednn and self.target else None

    def comparison(self, side: str) -> float | None:
        """Against loomtile in the same layouts: time for each pixel, or the gain in speed."""
        other = self.best(side)
        ours = self.best("loomtile", other.name) if other else None
        if not other or not ours:
            return None
        time = other.microseconds / other.relative_size / ours.microseconds
        return GAINING[side] / time if side in GAINING else time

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


def describe_run(row: Row, sides: list[str]) -> Context:
    compiler = output_of(["g++", "--version"]).splitlines()[0]
    versions = {side: row.versions.get(side, ABSENT) for side in sides}
    note = processor.note_on_holding([side for side in sides if side == "ncnn"])
    flags = f"-O2 {processor.compiler_flags()}{note}"
    return Context(processor.name(), row.instruction_set, compiler, flags, versions)


def float_rows(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.name.endswith(IN_BYTES)]


def write_json(path: Path, context: Context, rows: list[Row]) -> None:
    def record_of(row: Row) -> dict[str, Any]:
        winners = row.winners()
        compared = [each.side for each in winners if each.side in COMPARISONS]
        others = [each.side for each in winners if each.side not in COMPARISONS]
        return {
            "name": row.name,
            "microseconds": {each.side: each.microseconds for each in winners},
            "nchw_microseconds": row.microseconds("loomtile", PLAIN_LAYOUT),
            "onednn_over_loomtile": row.speedup("onednn"),
            "ncnn_over_loomtile": row.speedup("ncnn"),
            "met": row.is_met(),
            "comparisons": {side: row.comparison(side) for side in compared},
            "share_of_peak": {side: row.share_of_peak(side) for side in others},
            "workspace_bytes": {each.side: each.workspace_bytes for each in winners},
        } | asdict(row)

    document = asdict(context) | {
        "geometric_mean": geometric_mean([row.speedup("onednn") for row in float_rows(rows)]),
        "rows": [record_of(row) for row in rows],
    }
    path.write_text(json.dumps(document, indent=2) + "\n")


def read_json(path: Path) -> tuple[Context, list[Row]]:
    try:
        document = json.loads(path.read_text())
        context = Context(**{field.name: document[field.name] for field in fields(Context)})
        rows = [Row.from_record(record) for record in document["rows"]]
    except (ValueError, KeyError, TypeError) as error:
        raise DevError(f"{path} is not from `tools/dev bench --json`: {error!r}") from error
    if not rows:
        raise DevError(f"{path} has no rows")
    return context, rows
