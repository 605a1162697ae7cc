"""The results of `tools/dev bench --networks` as tables, plain or in Markdown."""

from collections.abc import Callable

from devtools import models
from devtools.network_results import OURS, TWIN, Network, Side, is_bf16, is_quantized, sides_of
from devtools.tables import Line, geometric_mean, print_table, show

# A peer spends much of a shorter run in Python, so such a model is left out of the means.
LEAST_SECONDS = 100e-6


def kind_of(model: str) -> str:
    if is_bf16(model):
        return "in bf16"
    if is_quantized(model):
        return "in 8 bits"
    is_pretrained = model in (*models.FETCHED, *models.EXPORTED)
    return "transformers and speech in f32" if is_pretrained else "convolutional networks in f32"


def by_side(networks: list[Network], cell: Callable[[Side], str]) -> list[Line]:
    blank = dict.fromkeys(sides_of(networks), "-")
    return [
        {"model": each.name} | blank | {name: cell(side) for name, side in each.sides.items()}
        for each in networks
    ]


def without_twin(lines: list[Line]) -> list[Line]:
    return [{heading: x for heading, x in line.items() if heading != TWIN} for line in lines]


def latencies(networks: list[Network]) -> list[Line]:
    lines = by_side(networks, lambda side: "~" * (not side.is_exact) + show(side.seconds * 1e6))
    best = [each.best_peer() or "-" for each in networks]
    counts = [each.sides[OURS].seconds >= LEAST_SECONDS for each in networks]
    for line, peer, is_counted in zip(lines, best, counts, strict=True):
        line["model"] += "" if is_counted else " (not counted)"
        line["best peer"] = peer

    columns = {"best/ours": list(map(Network.speedup, networks, best))}
    for side in filter(OURS.__ne__, sides_of(networks)):
        columns[f"{side}/ours"] = [each.speedup(side) for each in networks]
    means, worst = {"model": "geometric mean"}, {"model": "worst"}
    for heading, ratios in columns.items():
        for line, ratio in zip(lines, ratios, strict=True):
            line[heading] = show(ratio)
        known = [x for x, is_counted in zip(ratios, counts, strict=True) if x and is_counted]
        count = f" (of {len(known)})" * (0 < len(known) < sum(counts))
        means[heading] = show(geometric_mean(known)) + count
        worst[heading] = show(min(known, default=None))
    return [*lines, means, worst]


def scalings(networks: list[Network]) -> list[Line]:
    lines = by_side(
        networks, lambda x: show(x.two_thread_seconds and x.seconds / x.two_thread_seconds)
    )
    for line, each in zip(lines, networks, strict=True):
        ours, copies = each.sides[OURS], each.copies_seconds
        both = ours.two_thread_seconds
        line["copies"] = show(copies and 2 * ours.seconds / copies)
        line["ours/copies"] = show(copies and both and copies / 2 / both)
    return without_twin(lines)


def tables_of(networks: list[Network]) -> dict[str, list[Line]]:
    tables = {
        f"Microseconds on one thread, {kind}": latencies(
            [each for each in networks if kind_of(each.name) == kind]
        )
        for kind in dict.fromkeys(kind_of(each.name) for each in networks)
    }
    if narrow := [each for each in networks if is_bf16(each.name) or is_quantized(each.name)]:
        title = "Errors over the expected results' norm: exact onnxruntime's, or for bf16 its f32"
        tables[title] = without_twin(by_side(narrow, lambda x: f"{x.error:.2g}"))
    if any(each.copies_seconds for each in networks):
        title = "Speed on two threads over that on one; `copies` is two of our processes at once"
        tables[title] = scalings(networks)
    title = "Milliseconds from the process's start to its first result / peak megabytes"
    tables[title] = without_twin(
        by_side(
            networks, lambda x: f"{x.first_result_seconds * 1e3:,.0f} / {x.peak_bytes / 1e6:,.0f}"
        )
    )
    tables["Megabytes to ship, as code + weights"] = without_twin(
        by_side(networks, lambda x: f"{x.code_bytes / 1e6:.2f} + {x.weight_bytes / 1e6:.2f}")
    )
    return tables


def print_results(context: str, networks: list[Network], *, markdown: bool) -> None:
    print(context)
    for title, lines in tables_of(networks).items():
        print(f"\n{title}:\n")
        print_table(lines, markdown=markdown)
    print()
    if TWIN in sides_of(networks):
        print(f"- `{TWIN}` is the same network in loomtile's f32, timed in the same turns")
    if not all(side.is_exact for each in networks for side in each.sides.values()):
        print("- ~ marks a side whose sums of 8-bit products saturate here: it is never the best")
    absent: dict[tuple[str, str], list[str]] = {}
    for each in networks:
        for case in each.absent.items():
            absent.setdefault(case, []).append(each.name)
    for (side, reason), names in absent.items():
        print(f"- {side} is absent from {', '.join(names)}: {reason}")
