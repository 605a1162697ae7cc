"""The reference's pages, in Markdown: one for each topic, an overview and an index."""

import functools
import html
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from devtools.shell import ROOT
from manual import unit
from manual.declarations import Declaration


class Topic(NamedTuple):
    title: str
    guide: str  # in docs/
    paths: str  # how the paths of its headers begin, in the order in which they are shown

    @property
    def page(self) -> str:
        return "-".join(re.findall(r"\w+", self.title.lower())) + ".md"


PIPELINES = Topic(
    "Pipelines and targets", "pipelines", "exec/pipeline cpu/ reference/ exec/ core/memory"
)
# A header belongs to the longest path that fits it.
TOPICS = (
    Topic("Tensors and errors", "pipelines", "core/tensor core/view core/extents core/"),
    Topic("Expressions", "expressions", "expr/leaves expr/ core/name ops/if_else"),
    Topic("Convolutions and products", "operators", "ops/contraction/conv ops/contraction/"),
    Topic("Pools", "operators", "ops/window/pool"),
    Topic("Signals and volumes", "operators", "ops/window/"),
    Topic("Element-wise operators", "operators", "ops/elementwise/act ops/elementwise/"),
    Topic("Reductions and norms", "operators", "ops/reduction/reduce ops/reduction/"),
    Topic("Shapes and resampling", "operators", "ops/reindexing/layout ops/reindexing/"),
    Topic("Scans", "scans", "ops/scan/"),
    Topic("Options of operators", "operators", "ops/calling/"),
    Topic("Formulas", "formulas", "formula/compute formula/"),
    Topic(
        "Your own operators",
        "custom-operators",
        "ops/custom formula/stencil ops/window/cells core/config core/math core/special",
    ),
    PIPELINES,
    Topic("Threads", "pipelines", "thread_pool exec/threads onetbb"),
    Topic("Schedules and plans", "schedules", "schedule/schedule schedule/ plan/"),
    Topic("Rewrites", "rewrites", "rewrite/rewrite rewrite/s rewrite/"),
    Topic("Partitions", "back-ends", "partition/partition partition/ exec/calling_runner"),
    Topic("CUDA", "cuda", "cuda"),
    Topic(
        "Measuring and tuning",
        "measuring",
        "bench measure/subject measure/compare measure/tune measure/space measure/profile measure/",
    ),
    Topic("Files", "files", "io zlib"),
    Topic("Other libraries", "interop", "eigen dlpack"),
    Topic("The version", "installing", "version"),
)
SYMBOLS = {"()": "call", "[]": "index", "<<": "print", "==": "equal", "=": "assign", "+": "plus"}
CODE_SPAN = re.compile(r"`([^`]+)`")
# A line of a comment that holds only code shows a call, which an operator's type would not.
CALL = re.compile(r"^`([^`\n]+)`$\n?", re.MULTILINE)


def anchor_of(name: str) -> str:
    words = re.sub(r"(?<=operator)\W+$", lambda found: "-" + SYMBOLS.get(found[0], ""), name)
    return re.sub(r"[^\w.]+", "-", words.replace("::", "."))


def mark_of(name: str) -> str:
    """The attributes of an entry: its anchor, and its name for tests/manual."""
    return f"{{#{anchor_of(name)} data-entry='{name}'}}"


def last_part(name: str) -> str:
    return name.rpartition("::")[2]


def has_heading(declaration: Declaration) -> bool:
    """The others are listed in their parent's entry."""
    return bool(declaration.comment) and declaration.kind != "enumerator"


def link_to_guide(page: str) -> str:
    """By the page's title."""
    title = (ROOT / page).read_text().partition("\n")[0].removeprefix("# ")
    return f"[{title}](../{page})"


def by_name(declarations: Iterable[Declaration]) -> dict[str, list[Declaration]]:
    overloads: dict[str, list[Declaration]] = {}
    for each in declarations:
        overloads.setdefault(each.name, []).append(each)
    return overloads


@functools.cache
def reached_from(header: Path, include: Path) -> frozenset[Path]:
    direct = re.findall(r'^#include "(loomtile/.*hpp)"', header.read_text(), re.MULTILINE)
    return frozenset([header]).union(*(reached_from(include / name, include) for name in direct))


class Reference:
    def __init__(self, declarations: Sequence[Declaration], include: Path) -> None:
        self.include = include
        # A name whose overloads lie in several topics has an entry in each.
        self.topics = {
            topic: by_name(sorted(found, key=lambda each: self.place_of(each)[1]))
            for topic in TOPICS
            if (found := [each for each in declarations if self.place_of(each)[0] == topic])
        }
        self.links: dict[str, list[tuple[Topic, str]]] = {}
        for topic, entries in self.topics.items():
            members = [member.name for found in entries.values() for member in found[0].members]
            for name in dict.fromkeys([*entries, *members]):
                self.links.setdefault(name, []).append((topic, f"{topic.page}#{anchor_of(name)}"))

    def path_of(self, file: Path) -> str:
        return file.relative_to(self.include / "loomtile").as_posix()

    def place_of(self, declaration: Declaration) -> tuple[Topic, int]:
        """Its topic, and its rank there. A header that no topic claims goes with the pipelines."""
        path = self.path_of(declaration.file)
        fitting = [
            (len(start), topic, rank)
            for topic in TOPICS
            for rank, start in enumerate(topic.paths.split())
            if path.startswith(start)
        ]
        return max(fitting, default=(0, PIPELINES, 99))[1:]

    def header_for(self, file: Path) -> str:
        """The public header to include: loomtile.hpp, or else the smallest that has the file."""
        reach = {
            each: reached_from(each, self.include) for each in unit.public_headers(self.include)
        }
        having = [each for each in reach if file in reach[each]]
        return min(having, key=lambda each: (each.name != "loomtile.hpp", len(reach[each]))).name

    def prose(self, comment: str, owner: Declaration) -> str:
        """A comment as Markdown, with links to the names and the guides that it mentions."""
        scopes = [owner.name, owner.name.rpartition("::")[0], owner.name.partition("::")[0]]
        parameters = re.findall(r"(\w+)(?:[,)]| = )", owner.text)

        def linked(code: str) -> str:
            word = re.split(r"[<(]", code)[0]
            names = [*(f"{scope}::{word}" for scope in scopes), word]
            name = next((each for each in names if each in self.links), owner.name)
            is_plain = name == owner.name or code in parameters
            return f"`{code}`" if is_plain else f"[`{code}`]({self.links[name][0][1]})"

        def plain(text: str) -> str:
            text = re.sub(r"([*_|])", r"\\\1", html.escape(text, quote=False))
            return re.sub(r"docs/[\w/-]+\.md", lambda page: link_to_guide(page[0]), text)

        paragraphs = [" ".join(each.split()) for each in comment.split("\n\n")]
        parts = CODE_SPAN.split("\n\n".join(paragraphs).replace(" Options: ", "\n\nOptions: "))
        return "".join(linked(part) if odd % 2 else plain(part) for odd, part in enumerate(parts))

    def entry(
        self, overloads: list[Declaration], listed: list[Declaration], level: int
    ) -> Iterator[str]:
        first = overloads[0]
        yield f"{'#' * level} `{first.name}` {mark_of(first.name)}"
        for each in overloads:
            if level > 2 and each.comment[0].islower():  # a field's, which goes on from its name
                yield f"```cpp\n{each.text}  // {each.comment}\n```"
                continue
            calls = CALL.findall(each.comment)
            yield "```cpp\n" + ("\n".join(calls) or each.text) + "\n```"
            yield self.prose(CALL.sub("", each.comment), each)
            if calls:
                yield f"`{' '.join(each.text.split())}`\n{{.declared}}"
        if listed:
            yield ", ".join(self.item(each) for each in listed)
        if level == 2:
            files = dict.fromkeys(each.file for each in overloads)
            paths = ", ".join(f"`{self.path_of(file)}`" for file in files)
            header = self.header_for(first.file)
            origin = "" if paths == f"`{header}`" else f", from {paths}"
            yield f"`#include <loomtile/{header}>`{origin}\n{{.declared}}"

    def item(self, each: Declaration) -> str:
        note = f" ({self.prose(each.comment, each)})" if each.comment else ""
        return f"`{last_part(each.name)}`{mark_of(each.name)}{note}"

    def entries(self, entries: dict[str, list[Declaration]], level: int) -> Iterator[str]:
        for name, overloads in entries.items():
            if has_heading(overloads[0]):
                members = overloads[0].members
                inside = [
                    found[0] for other, found in entries.items() if other.startswith(f"{name}::")
                ]
                listed = [each for each in [*inside, *members] if not has_heading(each)]
                yield from self.entry(overloads, listed, level)
                yield from self.entries(by_name(members), level + 1)

    def topic_page(self, topic: Topic) -> str:
        opening = f"---\nsearch:\n  boost: 2\n---\n# {topic.title}"
        guide = f"Guide: {link_to_guide(f'docs/{topic.guide}.md')}."
        return "\n\n".join([opening, guide, *self.entries(self.topics[topic], 2)]) + "\n"

    def overview(self) -> str:
        """A line for each topic, with the names that have a heading there."""
        lines = []
        for topic, entries in self.topics.items():
            names = [name for name, found in entries.items() if found[0].comment]
            links = [f"[`{name}`]({topic.page}#{anchor_of(name)})" for name in names]
            lines += [f"## [{topic.title}]({topic.page})", " ".join(links) + "\n{.names}"]
        return "\n\n".join(lines) + "\n"

    def index(self) -> str:
        lines = ["---\nsearch:\n  exclude: true\n---\n# Index"]
        names = sorted(self.links, key=lambda name: (last_part(name).lower(), name))
        for letter, group in itertools.groupby(names, lambda name: last_part(name)[0].upper()):
            links = [f"[`{name}`]({self.links[name][0][1]})" for name in group]
            lines += [f"## {letter}", " ".join(links) + "\n{.names}"]
        return "\n\n".join(lines) + "\n"
