"""`tools/dev fuzz`: libFuzzer on the file readers, under caps on memory and time."""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

from devtools import environments, packages
from devtools.shell import BUILD, ROOT, DevError, in_parallel, print_table, run, say

READERS = ("npy", "npz", "safetensors")
SOURCES = ROOT / "tests" / "fuzz"
FOLDER = BUILD / "fuzz"
SHORT_RUN = ("-seed=1", "-runs=30000")
# An honest sample of this length may inflate to 4 MB, and then be read as doubles.
CAPS = ("-max_len=4096", "-malloc_limit_mb=40", "-rss_limit_mb=1024", "-timeout=10")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("readers", nargs="*", metavar="READER", help=", ".join(READERS))
    parser.add_argument("--minutes", type=int, help="for each; without it, a short seeded run")


def fuzz_readers(options: argparse.Namespace) -> None:
    readers: list[str] = options.readers or list(READERS)
    if unknown := set(readers) - set(READERS):
        raise DevError(f"no reader is named {unknown.pop()}; there are: {', '.join(READERS)}")
    packages.require(packages.CLANG, packages.CLANG_RUNTIME, packages.ZLIB)
    FOLDER.mkdir(parents=True, exist_ok=True)
    length = (f"-max_total_time={60 * options.minutes}",) if options.minutes else SHORT_RUN
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run([environments.require("onnx") / "python", SOURCES / "seeds.py", scratch])
        say("Building the fuzzer")
        flags = ["-std=c++20", "-O1", "-g1", "-fno-sanitize-recover=all", f"-I{ROOT / 'include'}"]
        flags += ["-fsanitize=fuzzer,address,undefined", "-lz", "-o", str(scratch / "fuzzer")]
        run([packages.CLANG.command, SOURCES / "readers.cpp", *flags])
        rows = in_parallel(lambda reader: fuzz(reader, scratch, length), readers)
    print_table([["reader", "samples", "seconds", "edges"], *rows])


def fuzz(reader: str, scratch: Path, length: tuple[str, ...]) -> list[str]:
    say(f"Fuzzing {reader}")
    # clang 16's AddressSanitizer may not start where addresses are randomised by over 28 bits.
    can_fix_addresses = subprocess.run(["setarch", "-R", "true"], check=False).returncode == 0
    command = ["setarch", "-R"] if can_fix_addresses else []
    command += [str(scratch / "fuzzer"), str(scratch / reader), *length, *CAPS]
    command += [f"-dict={SOURCES / 'words.dict'}", f"-artifact_prefix={FOLDER / reader}-"]
    result = subprocess.run(
        command,
        env=os.environ | {"LOOMTILE_READER": reader},
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        check=False,
    )
    done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+).*runs in (\d+) second", result.stderr, re.DOTALL)
    if result.returncode != 0 or not done:
        raise DevError(f"fuzzing {reader} found a fault:\n{result.stderr[-6000:]}")
    return [reader, f"{int(done[1]):,}", done[3], done[2]]
