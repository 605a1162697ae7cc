"""Holds the manual's `output` and `error` blocks to what its code gives, or rewrites them."""

import difflib
import fcntl
import os

import pytest
from support.programs import blocks_of, numbered

SEPARATOR = "\f"


def program_of(page, language):
    """A page's code in that language, and the places of the `output` blocks that follow it.

    A place counts the page's blocks. The program prints SEPARATOR where each of those blocks but
    the last stands, so they must stand between statements.
    """
    parts, places, latest = [], [], None
    for place, block in enumerate(blocks_of(page.read_text())):
        latest = block["language"] if block["language"] in ("cpp", "cuda") else latest
        if block["language"] == language:
            parts.append(numbered(block, page))
        elif block["language"] == "output" and latest == language:
            parts.append(None)
            places.append(place)
    if places:
        del parts[max(index for index, part in enumerate(parts) if part is None)]
    return "".join(part or "std::cout << '\\f';\n" for part in parts), places


def mistakes_of(page):
    """For each `error` block: the `cpp` code so far and the `c++` block before, and its place."""
    blocks = blocks_of(page.read_text())
    for place, block in enumerate(blocks):
        if block["language"] == "error":
            assert blocks[place - 1]["language"] == "c++", f"{page}: an error has no mistake"
            before = [each for each in blocks[:place] if each["language"] == "cpp"]
            yield "".join(numbered(each, page) for each in [*before, blocks[place - 1]]), place


def with_bodies(text, places, bodies):
    blocks = blocks_of(text)
    for place, body in reversed(list(zip(places, bodies, strict=True))):
        start, end = blocks[place].span("body")
        lines = "".join(f"{line.rstrip()}\n" for line in body.strip("\n").splitlines())
        text = text[:start] + lines + text[end:]
    return text


def check(page, places, printed):
    """The blocks at those places must be those texts. With LOOMTILE_ACCEPT=1 they become so."""
    if len(printed) != len(places) or not all(each.strip() for each in printed):
        pytest.fail(f"{page} shows {len(places)} printouts, but its code gave {printed}")
    if os.environ.get("LOOMTILE_ACCEPT") == "1":
        with page.open("r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # another test may have other blocks of this page
            text = with_bodies(file.read(), places, printed)
            file.seek(0)
            file.write(text)
            file.truncate()
        return
    shown = page.read_text()
    found = with_bodies(shown, places, printed)
    if found != shown:
        lines = difflib.unified_diff(
            shown.splitlines(), found.splitlines(), str(page), "printed", lineterm=""
        )
        advice = "If that is meant, run `LOOMTILE_ACCEPT=1 tools/dev headers`, and reread the page."
        pytest.fail("\n".join([*lines, advice]), pytrace=False)
