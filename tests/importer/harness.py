"""Imports models, builds their generated programs many to a file, and runs them."""

import contextlib
import csv
import functools
import io
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import pytest

from loomtile_onnx.cli import main as import_model
from loomtile_onnx.loading import inputs_of

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "importer"
DATA = Path(os.environ.get("LOOMTILE_TEST_DATA", "absent"))
COMPILER = [
    *filter(shutil.which, ["ccache"]),
    "g++",
    "-std=c++20",
    "-march=native",
    "--param=ggc-min-heapsize=1048576",  # as in cmake/development.cmake
    f"-I{ROOT / 'include'}",
]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
EMULATOR = [ROOT / "tests/emulator/grid.cpp", "-lboost_context"]

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="LOOMTILE_TEST_DATA is not set")


def parsed(graph, opset=22, functions=""):
    """From ONNX's text form."""
    imports = f'"": {opset}, "my": 1, "com.microsoft": 1'
    return onnx.parser.parse_model(
        f"<ir_version: 10, opset_import: [{imports}]> g {graph} {functions}"
    )


def refusal_of(model, out, *flags):
    """What the importer says about the file `model`: nothing, if it succeeds."""
    with contextlib.redirect_stderr(io.StringIO()) as text:
        status = import_model([str(model), "--out", str(out), *flags])
    assert status == bool(text.getvalue())
    return text.getvalue()


def import_as_advised(model, out, files, *flags):
    """Fixes the inputs that refusals ask for. Returns their names, and the last refusal."""
    fixed = set()
    while True:
        constants = [f"--constant={name}={files[name]}" for name in fixed]
        refusal = refusal_of(model, out, *constants, *flags)
        advised = set(re.findall(r"--constant (\S+)=FILE", refusal)) & files.keys()
        if advised <= fixed:
            return fixed, refusal
        fixed |= advised


def rows(folder):
    with (DATA / folder / "cases.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


@dataclass
class Case:
    """A folder with model.onnx, input_K.npy and output_K.npy."""

    folder: Path
    relative: float = 1e-4
    absolute: float = 1e-4
    flags: list = field(default_factory=list)
    throws: str = ""  # what a run must say, in place of giving outputs

    def files(self, kind):
        return [
            self.folder / f"{kind}_{k}.npy"
            for k in range(len(list(self.folder.glob(f"{kind}_*.npy"))))
        ]

    def import_into(self, out, *flags):
        """Returns the files of the inputs that remain."""
        graph = onnx.load(self.folder / "model.onnx", load_external_data=False).graph
        files = dict(
            zip((each.name for each in inputs_of(graph)), self.files("input"), strict=True)
        )
        fixed, refusal = import_as_advised(
            self.folder / "model.onnx", out, files, *self.flags, *flags
        )
        assert not refusal, refusal
        return [file for name, file in files.items() if name not in fixed]

    def run_and_check(self, command, out):
        if self.throws:
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            assert result.returncode == 1, "it does not throw"
            assert self.throws in result.stderr, result.stderr
        else:
            run(command)
            self.check(out)

    def check(self, out):
        for file in self.files("output"):
            actual, expected = np.load(out / file.name), np.load(file)
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), file
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(
                    actual, expected, self.relative, self.absolute, err_msg=str(file)
                )
            else:
                np.testing.assert_array_equal(actual, expected, err_msg=str(file))


def save_case(folder, model, inputs, outputs, **settings):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for kind, arrays in (("input", inputs), ("output", outputs)):
        for k, array in enumerate(arrays):
            np.save(folder / f"{kind}_{k}.npy", array)
    return Case(folder, **settings)


def run(command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    errors = [
        line[:600]
        for line in result.stderr.splitlines()
        if "error" in line or "required from here" in line
    ]
    assert result.returncode == 0, (
        "\n".join(errors[:12]) or result.stderr[-2000:] or f"exit status {result.returncode}"
    )
    return result.stdout


def build(source, *flags, libraries=()):
    """In two steps, because ccache does not link."""
    program = source.with_suffix("")
    run([*COMPILER, *STRICT, *flags, "-c", source, "-o", f"{program}.o"])
    run([*COMPILER, f"-I{ROOT / 'tests'}", "-O2", f"{program}.o", *libraries, "-o", program])
    return program


def build_as_a_user(source, program, *flags):
    """Returns what that cost, in words."""
    start = time.monotonic()
    with subprocess.Popen(
        [
            "c++",
            "-std=c++20",
            "-O2",
            "-march=native",
            f"-I{ROOT / 'include'}",
            *flags,
            source,
            "-o",
            program,
        ]
    ) as compiler:
        _, status, usage = os.wait4(compiler.pid, 0)
    assert status == 0
    return f"built in {time.monotonic() - start:.0f} s and {usage.ru_maxrss >> 10} MB"


def for_the_emulator(source):
    stand_in = '"emulator/stand_in/loomtile/cuda.hpp"'
    return source.read_text().replace("<loomtile/cuda.hpp>", stand_in)


@functools.cache
def precompiled(level):
    """The flags that read the library from a precompiled header."""
    header = BUILD / f"library{level}.hpp"
    header.write_text("#include <loomtile/loomtile.hpp>\n#include <loomtile/io.hpp>\n")
    run([*COMPILER, *STRICT, level, header])
    return ["-Winvalid-pch", "-include", header]


def build_together(folder, count, flags, emulated):
    """One program, whose first argument says which case's `main` to call."""
    lines = []
    for k in range(count):
        text = for_the_emulator(folder / str(k) / ("main.cu" if emulated else "main.cpp"))
        (folder / str(k) / "part.hpp").write_text(text.replace("int main(", f"int main_{k}("))
        lines.append(f'#include "{k}/part.hpp"')
    mains = ", ".join(f"main_{k}" for k in range(count))
    lines.append(
        "int main(int argc, char** argv) {"
        f" return std::array{{{mains}}}[std::stoul(argv[1])](argc - 1, argv + 1); }}"
    )
    (folder / "all.cpp").write_text("\n".join(lines) + "\n")
    return build(folder / "all.cpp", *flags, f"-I{ROOT / 'tests'}", libraries=EMULATOR * emulated)


def check_all(name, cases, *, together=20, level="-O0", emulated=False):
    assert cases
    shutil.rmtree(BUILD / name, ignore_errors=True)
    groups = {
        BUILD / name / str(start): cases[start : start + together]
        for start in range(0, len(cases), together)
    }
    inputs = {
        folder / str(k): case.import_into(
            folder / str(k), f"--namespace=case_{k}", *["--target=cuda"] * emulated
        )
        for folder, group in groups.items()
        for k, case in enumerate(group)
    }

    flags = [level, *precompiled(level)]

    def faults_in(folder):
        try:
            program = build_together(folder, len(groups[folder]), flags, emulated)
        except AssertionError as fault:
            return [f"{folder}: {fault}"]
        faults = []
        for k, case in enumerate(groups[folder]):
            own = folder / str(k)
            try:
                case.run_and_check(
                    [program, str(k), own / "model.safetensors", own, *inputs[own]], own
                )
            except AssertionError as fault:
                faults.append(f"{case.folder.name}, in {own}: {str(fault)[:700]}")
        return faults

    with ThreadPoolExecutor(
        int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count()))
    ) as pool:
        faults = [fault for found in pool.map(faults_in, groups) for fault in found]
    if faults:
        pytest.fail("\n\n".join(faults), pytrace=False)
