"""`tools/dev faults`: plants each fault of tests/faults.json in a copy of the headers."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from devtools import packages
from devtools.shell import ROOT, DevError, in_parallel, print_table, run, say

TESTS = ROOT / "tests"
HEADERS = ROOT / "include" / "loomtile"
COMPILE = (
    *(packages.GCC.command, "-std=c++20", "-march=native", f"-I{TESTS}"),
    *("-isystem/usr/include/eigen3", f'-DLOOMTILE_SOURCE_DIR="{ROOT}"'),
)
PASSES = "passes"
TIMED_OUT = 124


@dataclass(frozen=True)
class Fault:
    """In `header`, `wrong` takes the place of `right`, and `test` must then fail."""

    name: str
    header: str
    right: str
    wrong: str
    test: str

    def is_stale(self) -> bool:
        return (HEADERS / self.header).read_text().count(self.right) != 1


def read_faults() -> list[Fault]:
    return [Fault(**entry) for entry in json.loads((TESTS / "faults.json").read_text())]


def stale_faults() -> list[str]:
    return [
        f"tests/faults.json: {fault.header} no longer has the text of {fault.name}, just once"
        for fault in read_faults()
        if fault.is_stale()
    ]


def outcome(test: str, fault: Fault | None, main: Path) -> str:
    say(f"Running {test} with {fault.name if fault else 'no fault'}")
    with tempfile.TemporaryDirectory() as folder:
        copy, program = shutil.copytree(HEADERS, Path(folder) / "loomtile"), Path(folder) / "test"
        if fault:
            text = (copy / fault.header).read_text()
            (copy / fault.header).write_text(text.replace(fault.right, fault.wrong))
        command = [*COMPILE, f"-I{folder}", str(TESTS / test), str(main), "-o", str(program)]
        built = subprocess.run(command, capture_output=True, text=True, check=False)
        if built.returncode != 0 and "static assertion failed" in built.stderr:
            return "fails a static_assert"
        if built.returncode != 0:
            raise DevError(f"{test} does not compile:\n{built.stderr[-3000:]}")
        command = ["timeout", "300", str(program), "--abort-after=1"]
        result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode == TIMED_OUT:
        return "never ends"
    if result.returncode < 0:
        return "crashes"
    return PASSES if result.returncode == 0 else "fails a check"


def plant_faults(names: list[str]) -> None:
    packages.require(packages.GCC, packages.XSIMD, packages.DOCTEST, packages.EIGEN)
    faults = [fault for fault in read_faults() if fault.name in names or not names]
    if unknown := set(names) - {fault.name for fault in faults}:
        raise DevError(f"tests/faults.json has no fault named {unknown.pop()}")
    if stale := stale_faults():
        raise DevError("\n".join(stale))
    with tempfile.TemporaryDirectory() as folder:
        main = Path(folder) / "main.o"
        run([*COMPILE, "-c", TESTS / "support" / "main.cpp", "-o", main])
        tests = sorted({fault.test for fault in faults})
        if set(in_parallel(lambda test: outcome(test, None, main), tests)) != {PASSES}:
            raise DevError("a test fails with no fault planted")
        results = in_parallel(lambda fault: outcome(fault.test, fault, main), faults)
    rows = [[fault.name, fault.test, result] for fault, result in zip(faults, results, strict=True)]
    print_table([["fault", "test", "which"], *rows], text_columns=3)
    if missed := results.count(PASSES):
        raise DevError(f"{missed} of {len(faults)} faults went unnoticed")
