"""The pages that people write: README.md, whose table is the navigation, and those in docs/."""

import re
from pathlib import Path

PAGE_LINK = re.compile(r"\[([^\]]+)\]\((docs/[^)#]+\.md)\)")
LINK = re.compile(r"\]\(([^)#:\s]+)[)#]")


def sections(readme: str) -> dict[str, dict[str, str]]:
    """Each section's titles by page. A row that begins with no link is a section."""
    found: dict[str, dict[str, str]] = {}
    for row in re.findall(r"^\|.*", readme.partition("\n## Manual")[2], re.MULTILINE):
        first = row.split("|")[1].strip()
        section, cell = ("Guides", first) if "](" in first else (first, row)
        for title, page in PAGE_LINK.findall(cell):
            found.setdefault(section, {})[page] = title.replace("`", "")
    return found


def for_the_site(text: str) -> str:
    """In a table's code, GitHub needs a backslash before `|`, which Python-Markdown would show."""

    def unescaped(row: re.Match[str]) -> str:
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"^\|.*", unescaped, text, flags=re.MULTILINE)


def linked_files(page: Path) -> list[Path]:
    """The files of the repository, such as pictures, that a page needs beside it."""
    targets = [(page.parent / target).resolve() for target in LINK.findall(page.read_text())]
    return [target for target in targets if target.is_file() and target.suffix != ".md"]


def page_about(word: str, pages: list[Path]) -> Path | None:
    """The page that mentions a word most often."""
    counts = {page: page.read_text().count(word) for page in pages}
    return max((page for page in pages if counts[page]), key=counts.__getitem__, default=None)
