"""Compares the plans that a program prints with a snapshot, which has a line for each step."""

import argparse
import difflib
import re
import subprocess
import sys
from pathlib import Path

NODE = re.compile(r"%\d+ = (\w+)\(.*\) : (.*)")
# These shorten a line of `explain`, or drop it where it is the same in every plan or follows from
# the tile. A line that none matches is kept whole.
SHORTENINGS = {
    r"^for (n|h in bands that fit the cache|each .*)$": "",
    r"^(store|(transform each patch back, )?apply the epilogue\b.*)$": "",
    r"^for [nwc] in tiles of [^,]*(, |$)": "",
    r" core(, weights packed in compile)?": "",
    r"^read the band, (.*), with its padding$": r"reads \1",
    r"^read the band, (.*), without its padding$": r"reads \1",
    r"^for (c in vectors of .*|w)$": "",
    r"^add one column to the sums that hold it, ": "by rows, ",
    r"^transform the input of each (\w+) patch .*": r"\1 patches",
    r"^accumulate (\w+) vectors of": r"\1 of",
    r"^passes \S+ on in bands.*": "passed on in bands",
    r"^passes \S+ on a few rows.*": "passed on in a row chain",
    r"^stores \S+ \(\d+ bytes( times its dyn extents)?(.*)\), because": r"stored\2:",
    r", in the caller's memory: it is a result$": " as a result",
}


def steps_in(kernel):
    """For each step: the operators that it fuses and its result, then how it is computed."""
    operators, facts = [], []
    for line in map(str.strip, kernel.splitlines()[1:]):
        if node := NODE.fullmatch(line):
            operators.append(node[1])
            facts = [f"{' + '.join(operators)} -> {node[2]}"]
            continue
        short = line
        for pattern, replacement in SHORTENINGS.items():
            short = re.sub(pattern, replacement, short)
        facts += [short] if short else []
        if line.startswith(("passes ", "stores ")):
            yield " | ".join(facts)
            operators = []


def snapshot_of(printed):
    lines = []
    for plan in re.split(r"^(?=# )", printed, flags=re.MULTILINE)[1:]:
        heading, *parts = plan.split("\n\n")
        title, summary = heading.splitlines()
        steps = [step for part in parts if part.startswith("kernel ") for step in steps_in(part)]
        if not steps:
            sys.exit(f"No step was recognised in this plan:\n{plan}")
        once = sum(part.startswith("once, in compile") for part in parts)
        counts = summary.partition(" on ")[0] + f", and {once} in compile" * (once > 0)
        lines += [f"{title}: {counts}", *steps]
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "stored", "build_folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--accept", action="store_true", help="rewrite the snapshot")
    options = parser.parse_args()
    found = snapshot_of(subprocess.check_output([options.program], text=True))
    if options.accept:
        options.stored.write_text("\n".join(found) + "\n")
    stored = options.stored.read_text().splitlines()
    if found != stored:
        names = str(options.stored), "today's plans"
        print(*difflib.unified_diff(stored, found, *names, lineterm=""), sep="\n")
        accept = f"cmake --build {options.build_folder} --target accept_plans"
        sys.exit(f"The plans have changed. If that is meant, run: {accept}")


if __name__ == "__main__":
    main()
