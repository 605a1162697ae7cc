"""`tools/dev fuzz`: libFuzzer on the file readers, under caps on memory and time."""

import argparse
import shutil
import subprocess

from devtools import environments, packages
from devtools.shell import BUILD, ROOT, DevError, check, in_parallel, require_known, run, say

READERS = ("npy", "npz", "safetensors")
SOURCES = ROOT / "tests" / "fuzz"
FOLDER = BUILD / "fuzz"
SHORT_RUN = ("-seed=1", "-runs=30000")
# An honest sample of this length may inflate to 4 MB, and then be read as doubles.
CAPS = ("-max_len=4096", "-malloc_limit_mb=40", "-rss_limit_mb=1024", "-timeout=10")


def fuzz(options: argparse.Namespace) -> None:
    require_known("reader", options.names, READERS)
    packages.require(packages.CLANG, packages.CLANG_RUNTIME, packages.ZLIB)
    fuzzer, samples = FOLDER / "fuzzer", FOLDER / "samples"
    shutil.rmtree(samples, ignore_errors=True)
    run([environments.require("onnx") / "python", SOURCES / "seeds.py", samples])
    say("Building the fuzzer")
    flags = ["-std=c++20", "-O1", "-g1", "-fsanitize=fuzzer,address,undefined", "-Iinclude"]
    flags += ["-fno-sanitize-recover=all", "-lz", "-o", str(fuzzer)]
    run([packages.CLANG.command, SOURCES / "readers.cpp", *flags])
    length = (f"-max_total_time={60 * options.minutes}",) if options.minutes else SHORT_RUN
    # clang 16's AddressSanitizer may not start where addresses are randomised by over 28 bits.
    can_fix_addresses = subprocess.run(["setarch", "-R", "true"], check=False).returncode == 0

    def survives(reader: str) -> bool:
        command = ["env", f"LOOMTILE_READER={reader}", *["setarch", "-R"] * can_fix_addresses]
        command += [str(fuzzer), str(samples / reader), *length, *CAPS, "-verbosity=0"]
        command += [f"-dict={SOURCES / 'words.dict'}", f"-artifact_prefix={FOLDER / reader}-"]
        return check(f"Fuzzing {reader}", command)

    if not all(in_parallel(survives, options.names or READERS)):
        raise DevError(f"the fuzzer found a fault, and kept its sample in {FOLDER}")
    say("Passed")
