"""Imports models, builds their generated programs many to a file, and runs them."""

import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnx_import.cli import main as import_model

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "importer"
DATA = Path(os.environ.get("LOOMTILE_TEST_DATA", "absent"))
COMPILER = [
    *filter(shutil.which, ["ccache"]),
    "g++",
    "-std=c++20",
    "-march=native",
    f"-I{ROOT / 'include'}",
]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
# The operands that decide a shape.
SHAPE_OPERANDS = {
    "Reshape": [1],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Pad": [1, 3],
    "Resize": [1, 2, 3],
    "ReduceMean": [1],
}

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="LOOMTILE_TEST_DATA is not set")


@dataclass
class Case:
    """A folder with model.onnx, input_K.npy and output_K.npy."""

    folder: Path
    relative: float = 1e-4
    absolute: float = 1e-4
    flags: list = field(default_factory=list)

    def files(self, kind):
        return [
            self.folder / f"{kind}_{k}.npy"
            for k in range(len(list(self.folder.glob(f"{kind}_*.npy"))))
        ]

    def import_into(self, out, *flags):
        """Returns the files of the inputs that remain."""
        graph = onnx.load(self.folder / "model.onnx", load_external_data=False).graph
        names = [
            each.name
            for each in graph.input
            if all(each.name != other.name for other in graph.initializer)
        ]
        files = dict(zip(names, self.files("input"), strict=True))
        fixed = {
            name
            for node in graph.node
            for place, name in enumerate(node.input)
            if place in SHAPE_OPERANDS.get(node.op_type, [])
        }
        constants = [f"--constant={name}={files.pop(name)}" for name in names if name in fixed]
        assert (
            import_model(
                [
                    str(self.folder / "model.onnx"),
                    "--out",
                    str(out),
                    *constants,
                    *self.flags,
                    *flags,
                ]
            )
            == 0
        ), self.folder
        return list(files.values())

    def check(self, out):
        for file in self.files("output"):
            actual, expected = np.load(out / file.name), np.load(file)
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), file
            rounds = expected.dtype.kind == "f"
            np.testing.assert_allclose(
                actual, expected, self.relative * rounds, self.absolute * rounds, err_msg=str(file)
            )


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


def build_together(folder, count, level, emulated):
    """One program, whose first argument says which case's `main` to call."""
    lines = ['#include "emulator/machine.hpp"'] * emulated
    for k in range(count):
        text = (folder / str(k) / "main.cpp").read_text().replace("int main(", f"int main_{k}(")
        (folder / str(k) / "part.hpp").write_text(
            text.replace("lt::target::cpu", "emulator::target") if emulated else text
        )
        lines.append(f'#include "{k}/part.hpp"')
    mains = ", ".join(f"main_{k}" for k in range(count))
    lines.append(
        "int main(int argc, char** argv) {"
        f" return std::array{{{mains}}}[std::stoul(argv[1])](argc - 1, argv + 1); }}"
    )
    (folder / "all.cpp").write_text("\n".join(lines) + "\n")
    libraries = [ROOT / "tests/emulator/grid.cpp", "-lboost_context"] * emulated
    return build(folder / "all.cpp", level, f"-I{ROOT / 'tests'}", libraries=libraries)


def check_all(name, cases, *, together=20, level="-O0", emulated=False):
    assert cases
    shutil.rmtree(BUILD / name, ignore_errors=True)
    groups = {
        BUILD / name / str(start): cases[start : start + together]
        for start in range(0, len(cases), together)
    }
    inputs = {
        folder / str(k): case.import_into(folder / str(k), f"--namespace=case_{k}")
        for folder, group in groups.items()
        for k, case in enumerate(group)
    }

    def faults_in(folder):
        try:
            program = build_together(folder, len(groups[folder]), level, emulated)
        except AssertionError as fault:
            return [f"{folder}: {fault}"]
        faults = []
        for k, case in enumerate(groups[folder]):
            own = folder / str(k)
            try:
                run([program, str(k), own / "model.safetensors", own, *inputs[own]])
                case.check(own)
            except AssertionError as fault:
                faults.append(f"{case.folder.name}, in {own}: {str(fault)[:700]}")
        return faults

    with ThreadPoolExecutor(
        int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count()))
    ) as pool:
        faults = [fault for found in pool.map(faults_in, groups) for fault in found]
    if faults:
        pytest.fail("\n\n".join(faults), pytrace=False)
