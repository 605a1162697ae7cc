"""Figures, and tables of them."""

import statistics
from collections.abc import Iterable

# A line of a table: its cells by their headings.
Line = dict[str, str]


def show(value: float | None, form: str = "") -> str:
    """Without a `form`, a small figure has two decimals and a large one has none."""
    return "-" if value is None else format(value, form or (",.2f" if value < 100 else ",.0f"))


def geometric_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return statistics.geometric_mean(known) if known else None


def print_table(lines: list[Line], *, text_columns: int = 1, markdown: bool = False) -> None:
    """The first line gives the headings. Text is flush left, and figures are flush right."""
    rows = [list(lines[0]), *([line.get(heading, "") for heading in lines[0]] for line in lines)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if markdown:
        rows.insert(1, ["---" if k < text_columns else "--:" for k in range(len(widths))])
    for row in rows:
        cells = [f"{x:{'<' if k < text_columns else '>'}{widths[k]}}" for k, x in enumerate(row)]
        print(f"| {' | '.join(row)} |" if markdown else "  ".join(cells).rstrip())
