"""Gathers the pages in build/manual-pages, and has MkDocs make the site of them."""

import json
import logging
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path

from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import MkDocsException

from devtools.manual import SITE
from devtools.shell import BUILD, ROOT, DevError
from manual import declarations, gallery, guides
from manual.reference import Reference

HERE = Path(__file__).parent
Navigation = list[Mapping[str, object] | str]


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def add_guides(root: Path, pages: Path) -> Navigation:
    for page in [root / "README.md", *root.glob("docs/**/*.md")]:
        write(pages / page.relative_to(root), guides.for_the_site(page.read_text()))
        for file in [*guides.linked_files(page), *root.glob("docs/pictures/*.svg")]:
            copy = pages / file.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    sections = guides.sections((root / "README.md").read_text())
    return [
        {"Home": "README.md"},
        *(
            {name: [{title: page} for page, title in each.items()]}
            for name, each in sections.items()
        ),
    ]


def add_gallery(pages: Path) -> Navigation:
    found = gallery.pages()
    for name, (_, text) in found.items():
        write(pages / "gallery" / name, text)
    return [{"Gallery": [{title: f"gallery/{name}"} for name, (title, _) in found.items()]}]


def commands() -> Iterator[str]:
    """A link to the guide of the importer, and of each CMake function that has one."""
    scripts = "".join(file.read_text() for file in sorted(ROOT.glob("cmake/**/*.cmake")))
    written = [page for page in sorted(ROOT.glob("docs/*.md")) if page.stem != "development"]
    for name in [
        *re.findall(r"^function\((loomtile_\w+)", scripts, re.MULTILINE),
        "loomtile-import",
    ]:
        if page := guides.page_about(name, written):
            yield f"[`{name}`](../docs/{page.name})"


def add_reference(pages: Path) -> Navigation:
    reference = Reference(declarations.read(ROOT / "include"), ROOT / "include")
    tools = f"## CMake and the command line\n\n{' '.join(commands())}\n{{.names}}\n"
    opening = (HERE / "reference.md").read_text()
    write(pages / "reference/index.md", f"{opening}\n{reference.overview()}\n{tools}")
    write(pages / "reference/names.md", reference.index())
    for topic in reference.topics:
        write(pages / "reference" / topic.page, reference.topic_page(topic))
    topics = [{topic.title: f"reference/{topic.page}"} for topic in reference.topics]
    return [{"Reference": ["reference/index.md", *topics, {"Index": "reference/names.md"}]}]


def add_assets(pages: Path) -> None:
    """A page that is opened from disk may not start a worker from a file, but may from its text.

    The script's name keeps the theme from fetching one of its own for this from another host.
    """
    workers = resources.files("material") / "templates/assets/javascripts/workers"
    search = next(file for file in workers.iterdir() if file.name.endswith(".js")).read_text()
    script = f"""Worker = class extends Worker {{
  constructor() {{ super(URL.createObjectURL(new Blob([{json.dumps(search)}]))); }}
}};
"""
    write(pages / "assets/iframe-worker.js", script)
    shutil.copyfile(HERE / "manual.css", pages / "assets/manual.css")


def make_site(pages: Path, navigation: Navigation, site: Path) -> None:
    """Fails on a broken link or anchor, and on a page that the navigation lacks."""
    add_assets(pages)
    settings = {"docs_dir": str(pages), "site_dir": str(site), "nav": navigation}
    try:
        build(load_config(str(HERE / "mkdocs.yml"), **settings))
    except MkDocsException as error:
        raise DevError(f"the manual has the faults above. {error}") from error


def main() -> None:
    pages = BUILD / "manual-pages"
    shutil.rmtree(pages, ignore_errors=True)
    make_site(pages, add_guides(ROOT, pages) + add_gallery(pages) + add_reference(pages), SITE)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    try:
        main()
    except DevError as failure:
        sys.exit(str(failure))
