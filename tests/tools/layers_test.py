"""The check on the direction of includes notices each kind of fault."""

import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))
from devtools.layers import includes_against_the_order


def faults_in(includes):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "page.md").write_text("| folder | holds |\n|---|---|\n| `a` | |\n| `b` | |\n")
        for header, other in includes.items():
            (folder / header).parent.mkdir(exist_ok=True)
            (folder / header).write_text(f'#include "loomtile/{other}"' if other else "")
        return " ".join(includes_against_the_order(folder, folder / "page.md"))


class LayersTest(unittest.TestCase):
    def test_includes(self):
        self.assertEqual(faults_in({"a/x.hpp": "", "b/x.hpp": "a/x.hpp", "all.hpp": "b/x.hpp"}), "")
        self.assertIn("comes later", faults_in({"a/x.hpp": "b/x.hpp", "b/x.hpp": ""}))
        self.assertIn("comes later", faults_in({"b/x.hpp": "all.hpp", "all.hpp": ""}))
        self.assertIn("one another", faults_in({"a/x.hpp": "a/y.hpp", "a/y.hpp": "a/x.hpp"}))
        self.assertIn("does not list", faults_in({"c/x.hpp": ""}))


unittest.main()
