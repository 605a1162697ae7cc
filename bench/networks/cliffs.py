"""Builds and runs the cliffs, which time loomtile beside memcpy, oneDNN, plain loops or itself."""

import csv
import os
from pathlib import Path

import preparing
from devtools.packages import ONEDNN
from devtools.shell import BUILD, ROOT, DevError, output_of, say
from devtools.tables import print_table

TITLES = {
    "copies": "Copies of 1.3 MB, against a memcpy of the result",
    "borders": "Filters with each border, against one of zeros",
    "bytes": "A planar 7x7 convolution of bytes, against floats on the direct core",
    "clip": "Three 1-D convolutions of 1.6 million samples, against one thread",
    "narrow": "A 1x1 convolution of 4,096 pixels in narrow shapes, against a square",
    "custom": "Operator types that have only `at`, against plain loops",
    "formulas": "Built-in operators written as formulas, against those operators",
    "amplifier": "The amplifier's WaveNet as a stream, against the peak and against blocks of 64",
    "matmul": "Products of two inputs, against oneDNN",
}


def build(name: str) -> Path:
    program = BUILD / "cliffs" / name
    program.parent.mkdir(parents=True, exist_ok=True)
    if name != "matmul":
        preparing.build_program(ROOT / "bench" / "cliffs" / f"{name}.cpp", program)
    elif ONEDNN.provide():
        source, lib = ROOT / "bench" / "peers" / "onednn_matmul.cpp", ONEDNN.prefix / "lib"
        libraries = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ldnnl"]
        preparing.build_program(source, program, f"-I{ONEDNN.prefix}/include", libraries=libraries)
    else:
        raise DevError("the cliff matmul needs oneDNN. Name the others to run without it")
    return program


def report(program: Path, seconds: float, *, markdown: bool) -> None:
    """OpenMP pins the program's own thread to the first core, and a second one to the other."""
    say(f"Timing {program.name}")
    cores = ",".join(f"{{{core}}}" for core in sorted(os.sched_getaffinity(0), reverse=True)[:2])
    settings = [f"OMP_PLACES={cores}", "OMP_PROC_BIND=close", "OMP_WAIT_POLICY=passive"]
    settings.append("OMP_NUM_THREADS=1")  # for oneDNN; loomtile names its own number
    text = output_of(["env", *settings, program, str(seconds)])
    print(f"\n{TITLES[program.name]}:\n")
    print_table(list(csv.DictReader(text.splitlines(), delimiter="\t")), markdown=markdown)
