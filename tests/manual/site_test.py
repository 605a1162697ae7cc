"""The site in build/manual, which `tools/dev manual` builds first, and the checks on it."""

import html
import re

import pytest
from public_names import public_names

from devtools.manual import SITE
from devtools.shell import ROOT, DevError
from manual import declarations
from manual.__main__ import add_guides, make_site, write
from manual.reference import Reference


def entries_in(texts):
    pattern = r"""data-entry=(["'])(.*?)\1"""
    return {html.unescape(name) for text in texts for _, name in re.findall(pattern, text)}


def test_every_public_name_has_an_entry_and_no_other_has():
    names = public_names(ROOT / "include", list(ROOT.glob("examples/**/*.?pp")))
    entries = entries_in(page.read_text() for page in SITE.glob("reference/*.html"))
    assert {"conv2d", "bench::tune", "device_tensor::to_host", "LOOMTILE_HOST_DEVICE"} <= names
    missing = " ".join(sorted(names - entries))
    assert not missing, f"Give each a /// comment in its header, or move it into detail: {missing}"
    assert entries - names == {"literals"}  # an inline namespace, which no name needs


def test_the_reference_leads_to_the_guides_of_cmake_functions():
    overview = (SITE / "reference/index.html").read_text()
    assert re.search(r'href="../docs/[\w-]+.html"><code>loomtile_dispatch_sources<', overview)


def test_the_site_loads_nothing_from_other_hosts():
    pages = list(SITE.rglob("*.html"))
    assert SITE / "index.html" in pages
    for page in pages:
        loads = re.findall(
            r'<(?:script|img|link|iframe)\b[^>]*(?:src|href)="(.*?)"', page.read_text()
        )
        assert loads
        if page.name != "404.html":  # which only a server shows
            assert [url for url in loads if not (page.parent / url).is_file()] == [], page


HEADER = """
#define LOOMTILE_BARE 1
namespace loomtile::inline LOOMTILE_ISA {
namespace detail {
struct inner { int through_alias; };
}
/// Known.
using outer = detail::inner;
/// Known. Not <b>markup</b>.
template <class T>
class box {
  int unseen;
 public:
  /// Known.
  box();
  T bare_member() const;
  friend bool operator==(box, box) { return true; }
};
// Not a comment for the manual.
template <int N>
inline constexpr int bare_variable = N;
namespace math {
template <class T>
concept bare_concept = true;
}
}
namespace loomtile::inline LOOMTILE_ISA {
/// Known, but of a kind that the generator passes over.
typedef int omitted;
}
"""


def test_undocumented_and_omitted_names_are_found(tmp_path):
    write(tmp_path / "loomtile/loomtile.hpp", HEADER)
    reference = Reference(declarations.read(tmp_path), tmp_path)
    pages = [reference.topic_page(topic) for topic in reference.topics]
    assert entries_in(pages) == {"outer", "box", "box::box"}
    assert "&lt;b&gt;markup" in pages[0]
    assert public_names(tmp_path) - entries_in(pages) == {
        "LOOMTILE_BARE",
        "outer::through_alias",
        "box::bare_member",
        "box::operator==",
        "bare_variable",
        "math",
        "math::bare_concept",
        "omitted",
    }


def test_a_broken_link_or_anchor_or_a_stray_page_stops_the_build(tmp_path, caplog):
    root, pages = tmp_path / "root", tmp_path / "pages"
    write(root / "README.md", "# Title\n\n## Manual\n\n| page |\n|---|\n| [A](docs/a.md) |\n")
    write(
        root / "docs/a.md", "# A\n\n[1](gone.md) [2](../README.md#gone) [3](../README.md#manual)\n"
    )
    write(root / "docs/stray.md", "# Stray\n")
    with pytest.raises(DevError):
        make_site(pages, add_guides(root, pages), tmp_path / "site")
    faults = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert len(faults) == 3
    assert all(word in "".join(faults) for word in ("'gone.md'", "#gone", "docs/stray.md"))
