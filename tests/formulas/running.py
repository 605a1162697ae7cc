"""Builds cases several to a program, runs them, and compares their results with NumPy's."""

import shutil
import subprocess
import textwrap

import numpy as np
from evaluation import HELD_AS
from support.programs import INCLUDE, WARNINGS
from trees import HALVES, RUNS, declarations

from devtools.shell import BUILD, ROOT, in_parallel, job_count

FOLDER = BUILD / "formulas"
MOST_TOGETHER = 8
STORED_AS = HELD_AS | {"f32": np.float32, "f16": np.float16, "bf16": np.uint16}
# Beyond the bound on rounding, as a share of the largest element. Winograd's transforms need it.
OF_LARGEST = 1e-5
SOURCE = """\
#include "formulas/harness.hpp"

namespace {name} {{
using namespace loomtile;
{declarations}
const bool is_added = formulas::add_case("{name}", {arguments});
}}  // namespace {name}
"""


def save(file, element, values):
    if element == "bf16":
        values = values.astype(np.float32).view(np.uint32) >> 16
    heading = np.array([values.ndim, *values.shape], np.int64)
    file.write_bytes(heading.tobytes() + values.astype(STORED_AS[element]).tobytes())


def load(file, element):
    content = file.read_bytes()
    rank = int(np.frombuffer(content, np.int64, 1)[0])
    shape = np.frombuffer(content, np.int64, rank, 8)
    values = np.frombuffer(content, STORED_AS[element], offset=8 + 8 * rank).reshape(shape)
    return (values.astype(np.uint32) << 16).view(np.float32) if element == "bf16" else values


def write(case):
    folder = FOLDER / case.name
    shutil.rmtree(folder, ignore_errors=True)
    for run in RUNS:
        (folder / str(run)).mkdir(parents=True)
        for leaf, values in case.runs[run].data.items():
            # `compile` asks a source for floats, and narrows them itself.
            element = "f32" if leaf.is_param and leaf.element in HALVES else leaf.element
            save(folder / str(run) / leaf.name, element, values)
    text = declarations(case.result)
    arguments = "y, directives" if "auto directives" in text else "y"
    source = SOURCE.format(name=case.name, declarations=text, arguments=arguments)
    (folder / "case.cpp").write_text(source)


def difference(found, expected):
    """Empty if they agree."""
    wanted = expected.values
    if found.shape != wanted.shape:
        return f"the extents are {found.shape}, not {wanted.shape}"
    if wanted.dtype.kind == "f":
        is_right = abs(found - wanted) <= expected.error + OF_LARGEST * abs(wanted).max()
    else:
        is_right = found == wanted
    if is_right.all():
        return ""
    at = tuple(np.argwhere(~is_right)[0].tolist())
    return f"{(~is_right).sum()} of {wanted.shape} differ: {at} is {found[at]}, not {wanted[at]}"


def fault_in(case, program):
    """The first, or nothing."""
    folder = FOLDER / case.name
    ran = subprocess.run([program, folder], capture_output=True, text=True, check=False)
    ways = ran.stdout.split()
    if ran.returncode != 0:
        return f"{''.join(ways[-1:])} ended with status {ran.returncode}. {ran.stderr}"
    for way in (each for each in ways if each.endswith(".result")):
        found = load(folder / way, case.result.element)
        if fault := difference(found, case.expected(int(way[0]))):
            return f"in {way}, {fault}"
        alone = folder / way.replace("dense-dense-3", "dense-dense-1")
        if alone.read_bytes() != (folder / way).read_bytes():
            return f"{way} has other bits than on one thread"
    return ""


class Runner:
    """`compiler` is a command with any further flags, such as `clang++-16 -O2`."""

    def __init__(self, compiler):
        name, *flags = compiler.split()
        self.compiler = [name, "-std=c++20", "-march=native", INCLUDE, f"-I{ROOT / 'tests'}"]
        self.compiler += [*WARNINGS, *flags]
        FOLDER.mkdir(parents=True, exist_ok=True)
        self.objects = in_parallel(self.shared_object, ("formulas/harness", "emulator/grid"))

    def shared_object(self, name):
        built = FOLDER / f"{name.split('/')[1]}.o"
        level = ["-O2"] * name.startswith("emulator")
        source = ROOT / "tests" / f"{name}.cpp"
        subprocess.run([*self.compiler, *level, "-c", source, "-o", built], check=True)
        return built

    def faults_of_group(self, cases):
        program = FOLDER / cases[0].name / "program"
        unit = program.with_suffix(".cpp")
        unit.write_text("".join(f'#include "../{case.name}/case.cpp"\n' for case in cases))
        command = [*self.compiler, unit, *self.objects, "-lboost_context", "-o", program]
        built = subprocess.run(command, capture_output=True, errors="replace", check=False)
        if built.returncode == 0:
            return [fault_in(case, program) for case in cases]
        if len(cases) > 1:
            return [fault for case in cases for fault in self.faults_of_group([case])]
        errors = [line[:500] for line in built.stderr.splitlines() if "error" in line]
        return ["it does not compile:\n" + "\n".join(errors[:4])]

    def reports_of_group(self, cases):
        for case in cases:
            write(case)
        reports = []
        for case, fault in zip(cases, self.faults_of_group(cases), strict=True):
            if fault:
                formula = textwrap.indent(declarations(case.result), "    ")
                reports.append(f"{FOLDER / case.name / 'case.cpp'}: {fault}\n{formula}")
                print(reports[-1], flush=True)
            else:
                shutil.rmtree(FOLDER / case.name)
        return reports

    def failures(self, make_case, keys):
        """A report for each case that fails. Only those keep their folders."""
        size = min(MOST_TOGETHER, -(-len(keys) // job_count()))
        groups = [keys[start : start + size] for start in range(0, len(keys), size)]
        reports = in_parallel(lambda own: self.reports_of_group([*map(make_case, own)]), groups)
        return [report for each in reports for report in each]
