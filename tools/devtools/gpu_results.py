"""The lines of results that the GPU's benchmarks print, and the tables that are made of them."""

import statistics
from collections.abc import Iterable, Sequence

MARK = "result\t"
END = "\tend"  # a line without it was cut short
OURS = "loomtile"

Result = dict[str, str]


def is_result(line: str) -> bool:
    return line.startswith(MARK) and line.endswith(END)


def results_in(lines: Iterable[str]) -> list[Result]:
    return [
        {key: value for key, _, value in (each.partition("=") for each in line.split("\t")[1:-1])}
        for line in lines
        if is_result(line)
    ]


def time_of(result: Result | None) -> float:
    """Zero where there is none."""
    return float((result or {}).get("microseconds", 0))


def cells_of(result: Result | None) -> list[str]:
    if result is None:
        return ["absent", ""]
    return [f"{time_of(result):.2f}" if time_of(result) else "not timed", result["method"]]


def markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n"


def tables_of(results: Sequence[Result]) -> str:
    """A line for each case, with loomtile's least time and the others', and each group's mean."""
    cases: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        if "side" in result:
            cases.setdefault((result["name"], result["group"]), []).append(result)
    if not cases:
        return ""
    peer = next((each["side"] for each in results if each.get("side", OURS) != OURS), "peer")
    rows = [["name", "group", f"{OURS}, µs", "how", f"{peer}, µs", "how", "theirs/ours"]]
    ratios: dict[str, list[float]] = {}
    for (name, group), sides in cases.items():
        ours = min((each for each in sides if each["side"] == OURS), key=time_of, default=None)
        theirs = min((each for each in sides if each["side"] != OURS), key=time_of, default=None)
        ratio = time_of(theirs) / time_of(ours) if time_of(ours) else 0
        if ratio:
            ratios.setdefault(group, []).append(ratio)
        rows.append([name, group, *cells_of(ours), *cells_of(theirs), f"{ratio:.2f}" * (ratio > 0)])
    means = [
        [group, str(len(each)), f"{statistics.geometric_mean(each):.2f}", f"{min(each):.2f}"]
        for group, each in sorted(ratios.items())
    ]
    heading = ["group", "cases", "geometric mean of theirs/ours", "worst"]
    return markdown(rows) + (markdown([heading, *means]) if means else "")
