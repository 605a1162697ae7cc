"""`tools/dev gpu`. Only `--pack` and `--build-only` install anything or need a network."""

import argparse
import os
import shutil
import site
import subprocess
import time
from pathlib import Path

from devtools import cmake, packages, testing
from devtools.shell import BUILD, CACHE, ROOT, Command, DevError, job_count, say

TRAVEL = CACHE / "travel"
TIME_LIMIT = 560  # seconds, so that a report is written within ten minutes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, default=BUILD / "gpu-report.md", metavar="FILE")
    parser.add_argument(
        "--build-only", action="store_true", help="check machine code; needs no GPU"
    )
    parser.add_argument("--pack", action="store_true", help="fill .cache/travel, for offline use")


class Report:
    """Is rewritten after each part, so that a run that is cut short still leaves one."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.deadline = time.monotonic() + TIME_LIMIT
        self.text = "# loomtile on a GPU\n"
        self.failed: list[str] = []

    def run(self, title: str, command: Command, *, seconds: float, is_table: bool = False) -> None:
        say(title)
        limit = max(1, min(seconds, self.deadline - time.monotonic()))
        try:
            result = subprocess.run(
                command, cwd=ROOT, capture_output=True, timeout=limit, check=False
            )
            out, errors = result.stdout, result.stderr
            verdict = {0: "passed", 77: "SKIPPED"}.get(result.returncode, "FAILED")
            if b"Device not supported" in out + errors:
                verdict = "NOT RUN"
        except subprocess.TimeoutExpired as late:
            out, errors, verdict = late.stdout or b"", late.stderr or b"", "OUT OF TIME"
        except OSError as error:
            out, errors, verdict = b"", str(error).encode(), "NOT RUN"
        table, log = (out, errors) if is_table else (b"", out + errors)
        self.text += f"\n## {title}: {verdict}\n\n{table.decode(errors='replace')}\n"
        self.text += "".join(
            f"    {line}\n" for line in log.decode(errors="replace").splitlines()[-200:]
        )
        self.failed += [f"{title} ({verdict})"] if verdict != "passed" else []
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(self.text, encoding="utf-8")


def pack() -> None:
    packages.require(packages.DOCTEST)
    header = packages.DOCTEST.header
    for folder in packages.INCLUDE_FOLDERS:
        if (folder / header).exists():
            (TRAVEL / header).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / header, TRAVEL / header)
            say(f"Take {TRAVEL.relative_to(ROOT)} along with the checkout")
            return
    raise DevError(f"there is no {header} to copy")


def architecture() -> str | None:
    """Of the first GPU. Building for it alone takes half as long."""
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    result = subprocess.run(query, capture_output=True, text=True, check=False)
    return result.stdout.split()[0].replace(".", "") if result.returncode == 0 else None


def definitions(rows: list[str]) -> list[str]:
    chosen = [f"-DLOOMTILE_GPU_ROWS={';'.join(rows)}"]
    if found := architecture():
        chosen.append(f"-DCMAKE_CUDA_ARCHITECTURES={found}-real")
    if (TRAVEL / packages.DOCTEST.header).exists():
        chosen.append(f"-DFETCHCONTENT_SOURCE_DIR_DOCTEST={TRAVEL}")
    # Where PyTorch's wheels put their copy.
    wheels = [Path(folder) / "nvidia" / "cudnn" for folder in site.getsitepackages()]
    roots = [Path(os.environ["CUDNN_ROOT"])] if "CUDNN_ROOT" in os.environ else wheels
    return chosen + [f"-DCUDNN_ROOT={root}" for root in roots if root.is_dir()][:1]


def run_on_gpu(options: argparse.Namespace) -> None:
    if options.pack:
        pack()
        return
    if missing := [name for name in ("nvcc", "cmake") if not shutil.which(name)]:
        raise DevError(f"{' and '.join(missing)} must be on PATH")
    if not packages.DOCTEST.is_installed() and not (TRAVEL / packages.DOCTEST.header).exists():
        raise DevError(
            "doctest is missing: run `tools/dev gpu --pack` where there is a network, "
            "and bring .cache/travel along"
        )
    report = Report(options.report)
    has_ninja = shutil.which("ninja") is not None
    lenient = f"-DLOOMTILE_LENIENT={'OFF' if options.build_only else 'ON'}"
    folder = cmake.configure(
        "gpu", [*definitions(options.names), lenient, *["-GNinja"] * has_ninja]
    )
    if options.build_only:
        cmake.build(folder)
        if packages.CUOBJDUMP.provide():
            os.environ["LOOMTILE_GPU_BUILD"] = str(folder)
            testing.pytest("tests/gpu")
        else:
            say("The check of the machine code was SKIPPED: it needs cuobjdump")
        return

    build: Command = ["cmake", "--build", folder, "--parallel", str(job_count())]
    report.run("Build", [*build, "--", "-k0" if has_ninja else "-k"], seconds=300)
    tests = folder / "tests/gpu/gpu_test"
    machine = ["nvidia-smi", "--query-gpu=name,driver_version,memory.total", "--format=csv"]
    report.run("Machine", machine, seconds=20)
    report.run("PTX wrappers beside the emulator", [tests, "--source-file=*ptx_test*"], seconds=30)
    report.run("Tests", [tests, "--source-file-exclude=*ptx_test*"], seconds=90)
    for example in sorted(source.parent.name for source in ROOT.glob("examples/*/main.cu")):
        report.run(f"examples/{example}", [folder / "examples/bin" / example], seconds=20)

    def sanitize(tool: str) -> None:
        sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
        command: Command = [*sanitizer, tests, "--test-suite-exclude=large"]
        report.run(f"compute-sanitizer's {tool}", command, seconds=70)

    # The most useful first, in case time runs out.
    sanitize("memcheck")
    report.run("Speed", [folder / "bench/gpu/gpu_bench"], seconds=200, is_table=True)
    sanitize("racecheck")
    sanitize("synccheck")
    say(f"Wrote {report.path}")
    if report.failed:
        raise DevError(f"not passed: {', '.join(report.failed)}")
