"""Plants each fault of tests/faults.json in a copy of the headers, and expects a test to fail.

In `header`, `wrong` takes the place of `right`. Of the file `test`, only the test case whose name
has the words `case` is compiled, or with no `case` all of them.
"""

import functools
import json
import re
import shutil
import subprocess

import pytest
from support.programs import EIGEN, run

from devtools.shell import ROOT

TESTS = ROOT / "tests"
HEADERS = ROOT / "include" / "loomtile"
FAULTS = json.loads((TESTS / "faults.json").read_text())
COMPILE = ["g++", "-std=c++20", "-march=native", f"-I{TESTS}", EIGEN]
COMPILE += [f'-DLOOMTILE_SOURCE_DIR="{ROOT}"']
# A formatted test case is one line, or ends at the first brace that starts a line.
TEST_CASE = re.compile(r"^TEST_CASE(?:[^\n]*\}$|.*?^\}$)", re.MULTILINE | re.DOTALL)

each_fault = pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault["name"])


def source_of(test, case):
    return TEST_CASE.sub(
        lambda found: found[0] if case in found[0] else "", (TESTS / test).read_text()
    )


@pytest.fixture(scope="session")
def status_of(tmp_path_factory):
    """Builds a test with the headers under a folder, and gives its exit status."""
    folder = tmp_path_factory.mktemp("programs")
    run(*COMPILE, "-c", TESTS / "support" / "main.cpp", cwd=folder)

    @functools.cache
    def status(source, include):
        (folder / "test.cpp").write_text(source)
        command = [*COMPILE, f"-I{include}", "test.cpp", "main.o", "-o", "test"]
        built = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if built.returncode != 0:
            assert "static assertion failed" in built.stderr, built.stderr[:3000]
            return built.returncode
        command = ["timeout", "300", folder / "test", "--abort-after=1"]
        return subprocess.run(command, check=False).returncode

    return status


@each_fault
def test_still_applies(fault):
    assert (HEADERS / fault["header"]).read_text().count(fault["right"]) == 1
    assert TEST_CASE.search(source_of(fault["test"], fault.get("case", "")))


@each_fault
def test_is_noticed(fault, status_of, tmp_path):
    source = source_of(fault["test"], fault.get("case", ""))
    header = shutil.copytree(HEADERS, tmp_path / "loomtile") / fault["header"]
    header.write_text(header.read_text().replace(fault["right"], fault["wrong"]))
    assert status_of(source, tmp_path) != 0, "the test passes with the fault planted"
    assert status_of(source, HEADERS.parent) == 0, "the test fails with no fault planted"
