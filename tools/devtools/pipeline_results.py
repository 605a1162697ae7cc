"""What is measured of blocks and image pipelines, and its table."""

from dataclasses import dataclass

from devtools.network_results import OURS
from devtools.tables import Line, geometric_mean, print_table, show


@dataclass
class Pipeline:
    name: str
    seconds: dict[str, float]  # by side
    absent: dict[str, str]  # with the reason
    kernels: int
    scalar_kernels: int
    workspace_bytes: int
    limit: str
    limit_seconds: float

    def speedups(self) -> dict[str, float]:
        """Each peer's time over ours, and that of the fastest as `best`."""
        ours = self.seconds[OURS]
        ratios = {peer: time / ours for peer, time in self.seconds.items() if peer != OURS}
        return ratios | {"best": min(ratios.values())} if ratios else {}


def cells(row: Pipeline, sides: list[str], rivals: list[str]) -> Line:
    return {
        "row": row.name,
        **{side: show(row.seconds[side] * 1e6) if side in row.seconds else "-" for side in sides},
        **{f"{rival}/ours": show(row.speedups().get(rival)) for rival in rivals},
        "kernels": str(row.kernels),
        "scalar": str(row.scalar_kernels),
        "workspace": show(row.workspace_bytes, ","),
        "of limit": f"{row.limit_seconds / row.seconds[OURS]:.0%} of {row.limit}",
    }


def print_pipelines(title: str, rows: list[Pipeline], *, markdown: bool) -> None:
    sides = list(dict.fromkeys(side for row in rows for side in row.seconds))
    rivals = [*sides[1:], "best"] if len(sides) > 1 else []
    means = {"row": "geometric mean"}
    for rival in rivals:
        ratios = [row.speedups().get(rival) for row in rows]
        count = f" (of {len(rows) - ratios.count(None)})" * (None in ratios)
        means[f"{rival}/ours"] = show(geometric_mean(ratios)) + count
    print(f"\n{title.capitalize()}, in microseconds on one thread; workspace in bytes:\n")
    print_table([*(cells(row, sides, rivals) for row in rows), means], markdown=markdown)
    for row in rows:
        for side, reason in row.absent.items():
            print(f"\n- {row.name} is not timed in {side}: {reason}")
