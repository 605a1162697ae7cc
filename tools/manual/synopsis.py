"""A declaration as the reference shows it: as written, without its body and without `detail`."""

import functools
import re
import textwrap
from pathlib import Path

from clang import cindex

OPENING, CLOSING = "(<{[", ")>}]"
# Where a declaration's body, initialisers or end begin. clang-format puts a space before a body's
# brace, and none before that of `T{}`.
END = re.compile(r"\s\{|;|(?:(?<=\))|(?<=noexcept))\s+:\s")
DETAIL = re.compile(r"(?:typename )?\bdetail::[\w:.]*\w")
# Template parameters of these types take an integer, and any number.
NUMBERS = ("detail::known", "detail::number")


@functools.cache
def source_of(file: str) -> bytes:
    return Path(file).read_bytes()


def start_of(cursor: cindex.Cursor) -> tuple[int, int]:
    """The number of a declaration's first line, and that line's offset in its file."""
    start = cursor.extent.start
    place = start if start.line else cursor.location  # `f(auto x)` has no start
    return place.line, place.offset - (place.column - 1)


def end_of_brackets(text: str, start: int) -> int:
    """The place after the bracketed groups that begin at `start`, if any do."""
    depth, place = 0, start
    while place < len(text) and (depth or text[place] in OPENING):
        if text[place - 1 : place + 2] not in ("'<'", "'>'"):
            depth += (text[place] in OPENING) - (text[place] in CLOSING)
        place += 1
    return place


def from_macro(cursor: cindex.Cursor, call: str) -> str:
    """What a call such as `LOOMTILE_REDUCTION(sum)` declares last, from the macro's own text."""
    macro, argument = re.split(r"[(,)]", call)[:2]
    source = source_of(cursor.location.file.name).decode()
    for header in re.findall(r'#include "(loomtile/.*)"', source):
        source += source_of(cursor.location.file.name.rpartition("loomtile/")[0] + header).decode()
    parameter, body = re.findall(rf"#define {macro}\((\w+).*\n((?:.*\\\n)*)", source)[0]
    body = re.sub(rf"\b{parameter}\b(##)?", argument, re.sub(r" *\\\n", "\n", body))
    return str(re.findall(rf"(?:template .*\n *)?\w.* {cursor.spelling}\(.*\)(?= {{)", body)[-1])


def as_written(cursor: cindex.Cursor, kind: str) -> str:
    source = source_of(cursor.location.file.name)
    head = source[start_of(cursor)[1] : cursor.location.offset].decode()
    rest = re.sub(r" *//.*", "", source[cursor.location.offset :][:2000].decode(errors="ignore"))
    if not head and re.match(r"LOOMTILE_\w+\(", rest):
        return from_macro(cursor, rest).replace("\n  ", "\n") + ";"
    if kind in ("alias", "concept", "variable"):
        name, _, value = rest[: rest.index(";\n" if kind == "concept" else ";")].partition(" =")
        says_something = kind == "alias" or "detail::" not in value
        rest = f"{name} ={value}" if value and says_something else name.removesuffix("{}")
    else:
        starts = (rest[: found.start()] for found in END.finditer(rest))
        rest = next(start for start in starts if start.count("(") == start.count(")"))
    return textwrap.dedent(head + rest) + ";"


def of(cursor: cindex.Cursor, kind: str) -> str:
    if kind == "enumerator":
        return str(cursor.spelling)
    text = re.sub(r"/\*(\w+)\*/", r"\1", as_written(cursor, kind))
    text = re.sub(r"^ *(//|LOOMTILE_CALLS_EITHER).*\n| *//.*", "", text, flags=re.MULTILINE)
    text = re.sub(r"\b(LOOMTILE_[A-Z_]+|inline) |\bloomtile::", "", text)
    clause = re.compile(r"^ +requires\b.*\n(?: {4,}.*\n)*", re.MULTILINE)
    text = clause.sub(lambda found: "" if "detail::" in found[0] else found[0], text)
    text = re.sub(r" : detail::\w+| : std::uint8_t|detail::\w+ (?=auto\b)", "", text)
    parameters = end_of_brackets(text, len("template ")) if text.startswith("template <") else 0
    for found in reversed(list(DETAIL.finditer(text))):
        before, after = text[: found.start()], text[end_of_brackets(text, found.end()) :]
        is_parameter = found.start() < parameters and re.match(r"(\.\.\.)? \w", after)
        word = "auto" if found[0] in NUMBERS else "class" if is_parameter else "unspecified"
        text = before + word + after
    text = re.sub(r"\bunspecified\s+", "unspecified ", text)
    return re.sub(r"([,=])\n +", r"\1\n    ", text)
