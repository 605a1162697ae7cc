"""The results of `tools/dev bench` as tables, plain or in Markdown."""

import statistics

from devtools.bench_results import ABSENT, PLAIN_LAYOUT, Context, Row, Variant, float_rows
from devtools.bench_sides import DEFAULT, PEERS, REBUILT
from devtools.tables import Line, geometric_mean, print_table, show

VERDICTS = {True: "yes", False: "NO", None: "-"}
RATIO_PEERS = ("onednn", "ncnn")
VERSIONED_SIDES = ("loomtile", *PEERS, *REBUILT)


def show_workspace(variant: Variant | None) -> str:
    return show(variant.workspace_bytes if variant else None, ",")


def peer_cells(row: Row, sides: list[str]) -> Line:
    ours = row.best("loomtile")
    planar, last = (row.microseconds("loomtile", each) for each in (PLAIN_LAYOUT, "nhwc>nhwc"))
    cells = {
        "row": row.name,
        "layout": ours.name if ours else "-",
        "loomtile": show(row.microseconds("loomtile")),
        "nchw": show(planar),
        "nchw/nhwc": show(planar and last and planar / last, ".2f"),
    }
    for side in sides:
        cells[side] = show(row.microseconds(side)) if side in row.versions else ABSENT
    for peer in RATIO_PEERS:
        cells[f"{peer}/ours"] = show(row.speedup(peer), ".2f")
    return cells | {
        "target": show(row.target, ".2f"),
        "met": VERDICTS[row.is_met()],
        "of peak": show(row.share_of_peak("loomtile"), ".0%"),
        "onednn's": show(row.share_of_peak("onednn"), ".0%"),
        "workspace": show_workspace(ours),
    }


def mean_cells(rows: list[Row]) -> Line:
    rows = float_rows(rows)
    columns = {f"{peer}/ours": [row.speedup(peer) for row in rows] for peer in RATIO_PEERS}
    columns["target"] = [row.target for row in rows]
    means = {heading: show(geometric_mean(values), ".2f") for heading, values in columns.items()}
    return {"row": "geometric mean, f32"} | means


def comparison_cells(row: Row, sides: list[str]) -> Line:
    layout = next((variant.name for variant in row.variants if variant.side in sides), "-")
    cells = {"row": row.name, "layout": layout}
    cells["loomtile"] = show(row.microseconds("loomtile", layout))
    for side in sides:
        cells[side] = show(row.comparison(side), ".2f") if side in row.versions else ABSENT
    if "tenfold" in sides:
        cells["workspace"] = show_workspace(row.best("loomtile", layout))
        cells["tenfold's"] = show_workspace(row.best("tenfold"))
    return cells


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
    lines = [*(peer_cells(row, others) for row in rows), mean_cells(rows)]
    print_table(lines, text_columns=2, markdown=markdown)

    if compared := [side for side in sides if side not in DEFAULT]:
        print("\nTime for each pixel over loomtile's; for threads, copies and tuned, the gain.\n")
        lines = [comparison_cells(row, compared) for row in float_rows(rows) or rows]
        print_table(lines, text_columns=2, markdown=markdown)


def print_explanations(rows: list[Row]) -> None:
    for row in rows:
        print(f"--- {row.name}, {row.rounds} rounds")
        times = [{"side": x.side, "": x.name, "time": show(x.microseconds)} for x in row.variants]
        print_table(times, text_columns=2)
        for winner in row.winners():
            if winner.explanation and winner.side != "unfused":
                print(f"\n{winner.side}, {winner.name}:\n{winner.explanation.rstrip()}")
        print()
