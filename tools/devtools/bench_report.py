"""The results of `tools/dev bench` as tables, plain or in Markdown."""

import statistics

from devtools.bench_results import ABSENT, Context, Row, Variant, float_rows, geometric_mean
from devtools.bench_sides import DEFAULT, PEERS, REBUILT
from devtools.shell import print_table

TEXT_COLUMNS = 2
VERDICTS = {True: "yes", False: "NO", None: "-"}
RATIO_PEERS = ("onednn", "ncnn")
VERSIONED_SIDES = ("loomtile", *PEERS, *REBUILT)

Cells = dict[str, str]


def show(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def show_time(microseconds: float | None) -> str:
    return show(microseconds, ",.2f" if microseconds and microseconds < 100 else ",.0f")


def show_workspace(variant: Variant | None) -> str:
    return show(variant.workspace_bytes if variant else None, ",")


def peer_cells(row: Row, sides: list[str]) -> Cells:
    ours = row.best("loomtile")
    cells = {
        "row": row.name,
        "layout": ours.name if ours else "-",
        "loomtile": show_time(row.microseconds("loomtile")),
        "nchw": show_time(row.plain_microseconds()),
    }
    for side in sides:
        cells[side] = show_time(row.microseconds(side)) if side in row.versions else ABSENT
    for peer in RATIO_PEERS:
        cells[f"{peer}/ours"] = show(row.speedup(peer), ".2f")
    return cells | {
        "target": show(row.target, ".2f"),
        "met": VERDICTS[row.is_met()],
        "of peak": show(row.share_of_peak("loomtile"), ".0%"),
        "onednn's": show(row.share_of_peak("onednn"), ".0%"),
        "workspace": show_workspace(ours),
    }


def mean_cells(rows: list[Row]) -> Cells:
    rows = float_rows(rows)
    columns = {f"{peer}/ours": [row.speedup(peer) for row in rows] for peer in RATIO_PEERS}
    columns["target"] = [row.target for row in rows]
    means = {heading: show(geometric_mean(values), ".2f") for heading, values in columns.items()}
    return {"row": "geometric mean, f32"} | means


def comparison_cells(row: Row, sides: list[str]) -> Cells:
    layout = next((variant.name for variant in row.variants if variant.side in sides), "-")
    ours = row.ours(layout)
    cells = {"row": row.name, "layout": layout}
    cells["loomtile"] = show_time(ours.microseconds if ours else None)
    for side in sides:
        cells[side] = show(row.comparison(side), ".2f") if side in row.versions else ABSENT
    if "tenfold" in sides:
        cells["workspace"] = show_workspace(ours)
        cells["tenfold's"] = show_workspace(row.best("tenfold"))
    return cells


def print_cells(lines: list[Cells], *, markdown: bool) -> None:
    headings = list(lines[0])
    body = [[line.get(heading, "") for heading in headings] for line in lines]
    print_table([headings, *body], text_columns=TEXT_COLUMNS, markdown=markdown)


def print_results(context: Context, rows: list[Row], *, markdown: bool) -> None:
    peak = statistics.median(row.peak_gflops for row in rows)
    bullet = "- " if markdown else ""
    sides = list(context.versions)
    versions = {side: context.versions[side] for side in sides if side in VERSIONED_SIDES}
    print(f"{bullet}{context.processor}, {context.instruction_set}, peak {peak:.1f} GFLOP/s a core")
    print(f"{bullet}{context.compiler}, {context.flags}")
    print(bullet + "; ".join(f"{side}: {version}" for side, version in versions.items()))

    print("\nMedian microseconds on one thread; workspace in bytes.\n")
    others = [side for side in sides if side in DEFAULT and side != "loomtile"]
    print_cells([*(peer_cells(row, others) for row in rows), mean_cells(rows)], markdown=markdown)

    if compared := [side for side in sides if side not in DEFAULT]:
        print("\nTime for each pixel over loomtile's; for threads and copies, speed over its.\n")
        print_cells(
            [comparison_cells(row, compared) for row in float_rows(rows) or rows], markdown=markdown
        )


def print_explanations(rows: list[Row]) -> None:
    for row in rows:
        print(f"--- {row.name}, {row.rounds} rounds")
        times = [[each.side, each.name, show_time(each.microseconds)] for each in row.variants]
        print_table(times, text_columns=2)
        for winner in row.winners():
            if winner.explanation and winner.side != "unfused":
                print(f"\n{winner.side}, {winner.name}:\n{winner.explanation.rstrip()}")
        print()
