"""`tools/dev gpu`. A run on a GPU installs nothing, and needs no network."""

import argparse
import importlib.util
import os
import shutil
import sys
import time
from pathlib import Path
from typing import NoReturn

from devtools import cmake, environments, gpu_build, gpu_pack, packages, testing
from devtools.gpu_build import SUBJECTS
from devtools.gpu_parts import Part, Phase, run_phase, run_phases
from devtools.gpu_phases import Programs
from devtools.gpu_report import Report
from devtools.shell import BUILD, ROOT, DevError, job_count, say

TIME_LIMIT = 560  # seconds, so that a run ends within ten minutes
BUILD_SHARE = 0.55  # of that, where there is no pack to use


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--build-only", action="store_true", help="check machine code; needs no GPU")
    mode("--pack", action="store_true", help="build the programs into .cache/travel")
    mode("--rehearse", action="store_true", help="run them on a mock; needs no GPU")
    mode("--fit", type=Path, metavar="FILE", help="fit the cost model to a sweep")
    add = parser.add_argument
    add("--report", type=Path, metavar="FILE", help="build/gpu-report.md by default")
    add("--arch", type=int, default=90, metavar="N", help="with --pack: for sm_N (90)")
    add("--only", action="append", default=[], choices=SUBJECTS, help="may be repeated")
    add(
        "--tiles",
        type=int,
        default=2,
        choices=range(1, 65),
        metavar="N",
        help="to build for each case of the sweep (2)",
    )
    add("--seconds", type=float, default=TIME_LIMIT, help=f"for the whole run ({TIME_LIMIT})")


def build_beforehand(options: argparse.Namespace, built_for: str | None) -> Path:
    folder = gpu_build.configure(options.names, options.tiles, built_for, is_beforehand=True)
    cmake.build(folder, gpu_build.targets_of(options.only or list(SUBJECTS)))
    return folder


def pack(options: argparse.Namespace) -> None:
    subjects = options.only or list(SUBJECTS)
    contents = gpu_pack.Contents(gpu_pack.fingerprint(), str(options.arch), options.names, subjects)
    folder = build_beforehand(options, contents.architecture)
    if gpu_pack.fingerprint() != contents.sources:
        raise DevError("the sources changed during the build: pack again")
    gpu_pack.pack(folder, contents)


def check_machine_code(options: argparse.Namespace) -> None:
    folder = build_beforehand(options, gpu_build.architecture())
    cmake.build(folder)
    if packages.CUOBJDUMP.provide():
        os.environ["LOOMTILE_GPU_BUILD"] = str(folder)
        testing.pytest("tests/gpu")
    else:
        say("The check of the machine code was SKIPPED: it needs cuobjdump")


def fit(file: Path) -> NoReturn:
    packages.require(packages.GCC)
    has_scipy = importlib.util.find_spec("scipy") is not None
    python = Path(sys.executable) if has_scipy else environments.require("fit") / "python"
    os.environ["PYTHONPATH"] = str(ROOT / "tools")
    os.execv(python, (python, "-m", "devtools.gpu_fit", file))


def build_in_report(options: argparse.Namespace, built_for: str | None, report: Report) -> Path:
    """Whatever fails to build, or is not built in time, the rest still runs."""
    folder = gpu_build.configure(options.names, options.tiles, built_for, is_beforehand=False)
    targets = gpu_build.targets_of(options.only or list(SUBJECTS))
    command = ["cmake", "--build", str(folder), "--parallel", str(job_count()), "--target"]
    keep_going = "-k0" if shutil.which("ninja") else "-k"
    report.phases.append(Phase("Build", 1, [Part("build", [*command, *targets, "--", keep_going])]))
    run_phase(report.phases[-1], BUILD_SHARE * options.seconds, report.save)
    return folder


def provide_programs(options: argparse.Namespace, report: Report) -> tuple[Path, list[str]]:
    """Unpacks or builds them. Gives their folder, and the subjects to run."""
    built_for = None if options.rehearse else gpu_build.architecture()
    wanted = gpu_pack.Contents(gpu_pack.fingerprint(), built_for, options.names, options.only)
    packed = gpu_pack.contents_of_pack()
    lack = packed.lack_for(wanted) if packed else "there is none"
    if packed and not lack:
        rows = ", ".join(packed.rows) or "all"
        report.notes.append(f"The programs are the pack's, for sm_{packed.architecture}.")
        report.notes.append(f"It has {', '.join(packed.subjects)}. Its rows: {rows}.")
        gpu_pack.unpack(BUILD / "gpu-unpacked")
        return BUILD / "gpu-unpacked", options.only or packed.subjects
    report.notes.append(f"The programs were built here, and no pack was used: {lack}.")
    say(report.notes[-1])
    subjects = options.only or list(SUBJECTS)
    if options.rehearse:
        return build_beforehand(options, None), subjects
    return build_in_report(options, built_for, report), subjects


def write_report(options: argparse.Namespace) -> None:
    start = time.monotonic()
    if options.rehearse and not packages.TRANSFORMERS.provide():
        raise DevError("a rehearsal needs PyTorch and onnx, which cannot be installed")
    usual = BUILD / ("gpu-rehearsal.md" if options.rehearse else "gpu-report.md")
    report = Report(options.report or usual, is_rehearsal=options.rehearse)
    folder, subjects = provide_programs(options, report)
    if options.rehearse:
        start = time.monotonic()  # its build has no limit
    cpu_pytorch = packages.TRANSFORMERS.path if options.rehearse else None
    phases = Programs(folder, options.names, cpu_pytorch).phases_for(subjects)
    report.phases += phases
    run_phases(phases, start + options.seconds, report.save)
    say(f"Wrote {report.path}")
    if failures := report.failures():
        raise DevError(f"not passed: {', '.join(failures)}")


def run_on_gpu(options: argparse.Namespace) -> None:
    if options.fit:
        fit(options.fit)
    elif options.pack:
        pack(options)
    elif options.build_only:
        check_machine_code(options)
    else:
        write_report(options)
