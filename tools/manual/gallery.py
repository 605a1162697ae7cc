"""The gallery's pages, in Markdown, from the sources in examples/ and what they have printed."""

import html
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from devtools.shell import ROOT

EXAMPLES = ROOT / "examples"


def introduction(source: Path) -> list[str]:
    """The paragraphs of a file's first comment. An indented one is a command."""
    comment = re.match(r"(//.*\n)*", source.read_text())
    text = re.sub(r"^// ?", "", comment[0] if comment else "", flags=re.MULTILINE)
    return [
        block(textwrap.dedent(part), "sh") if part.startswith(" ") else prose(part)
        for part in text.rstrip().split("\n\n")
    ]


def prose(text: str) -> str:
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(part if odd % 2 else html.escape(part, False) for odd, part in enumerate(parts))


def block(code: str, language: str, title: str = "") -> str:
    return f"````{language}" + (f' title="{title}"' if title else "") + f"\n{code.rstrip()}\n````"


def formulas() -> str:
    """Each entry of examples/gallery, from its sizes to the end of its formula."""
    parts = ["# Formulas", *introduction(EXAMPLES / "gallery/main.cpp")]
    parts.append("[Formulas](../docs/formulas.md) has the rules.")
    for header in sorted(EXAMPLES.glob("gallery/*.hpp")):
        pattern = r"^template .*?auto formula\(.*?^  }$"
        if code := re.search(pattern, header.read_text(), re.DOTALL | re.MULTILINE):
            parts += [f"## {header.stem}", *introduction(header)]
            parts.append(block(code[0] + "\n};", "cpp", header.relative_to(ROOT).as_posix()))
    return "\n\n".join(parts) + "\n"


def example(main: Path) -> Iterator[str]:
    name = main.parent.name
    yield f"---\nsearch:\n  boost: 0.3\n---\n# {name}"
    yield from (opening := introduction(main))
    if not any("tools/dev example" in part for part in opening):
        yield block(f"tools/dev example {name}", "sh")
    for picture in sorted(ROOT.glob(f"docs/pictures/{name}*.svg")):
        yield f"![What the example draws](../docs/pictures/{picture.name})"
    yield "## The code"
    yield block(main.read_text(), "cpp", main.relative_to(ROOT).as_posix())
    if others := [f"`{file.name}`" for file in sorted(main.parent.glob("*.?pp")) if file != main]:
        yield f"Beside it: {', '.join(others)}."
    if (printout := ROOT / f"docs/pictures/{name}.txt").exists():
        yield "## What it prints"
        yield block(printout.read_text(), "text")


def pages() -> dict[str, tuple[str, str]]:
    """Each page's title and text, by its file's name."""
    mains = [main for main in sorted(EXAMPLES.glob("*/main.c*")) if main.parent.name != "gallery"]
    rows = ["| example | shows |", "|---|---|"]
    rows.append(f"| [gallery](formulas.md) | {introduction(EXAMPLES / 'gallery/main.cpp')[0]} |")
    found = {"formulas.md": ("Formulas", formulas())}
    for main in mains:
        name = main.parent.name
        rows.append(f"| [{name}]({name}.md) | {introduction(main)[0].removesuffix(':')} |")
        found[f"{name}.md"] = (name, "\n\n".join(example(main)) + "\n")
    opening = "Each is a program in `examples/`, which `tools/dev example NAME` builds and runs."
    overview = "\n".join(["# Gallery", "", opening, "", *rows, ""])
    return {"index.md": ("Gallery", overview), **found}
