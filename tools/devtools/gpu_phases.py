"""What `tools/dev gpu` runs, in order. The shares are about the seconds that each gets of 560."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from devtools import gpu_build
from devtools.gpu_parts import Part, Phase
from devtools.shell import ROOT, Command, job_count

PYTORCH_SIDE = ROOT / "bench/gpu/pytorch.py"
SANITIZERS = {"memcheck": 45, "racecheck": 30, "synccheck": 15}


class Programs:
    """Those in a build folder. With a `cpu_pytorch`, which is a Python, they are rehearsed."""

    def __init__(self, folder: Path, rows: list[str], cpu_pytorch: Path | None = None) -> None:
        self.folder = folder
        self.chosen_rows = rows
        self.is_rehearsal = cpu_pytorch is not None
        self.environment = {"LD_LIBRARY_PATH": gpu_build.library_path(folder)}
        self.pytorch: Command = [sys.executable, PYTORCH_SIDE, "cuda"]
        if cpu_pytorch:
            self.environment["LD_PRELOAD"] = str(folder / gpu_build.MOCK)
            self.pytorch = [cpu_pytorch, PYTORCH_SIDE, "cpu"]

    def phases_for(self, subjects: list[str]) -> list[Phase]:
        makers: dict[str, Callable[[], list[Phase]]] = {
            "tests": self.tests,
            "rows": lambda: [self.cases("Rows beside cuDNN", 190, "gpu_bench", self.chosen_rows)],
            "bandwidth": lambda: [self.cases("Bandwidth beside a copy", 20, "gpu_bandwidth", [])],
            "networks": self.networks,
            "sweep": lambda: [self.cases("Sweep of tiles", 50, "gpu_sweep", [])],
        }
        chosen = [phase for name, make in makers.items() if name in subjects for phase in make()]
        return [self.machine(), *chosen]

    def machine(self) -> Phase:
        query = ["nvidia-smi", "--query-gpu=name,driver_version,memory.total", "--format=csv"]
        parts = [] if self.is_rehearsal else [Part("nvidia-smi", query)]
        return Phase("Machine", 30, [*parts, Part("PyTorch", self.pytorch)], at_once=2)

    def check(self, title: str, command: Command) -> Part:
        return Part(title, command, self.environment, needs_kernels=True)

    def tests(self) -> list[Phase]:
        """They run side by side, since most of their time is the reference's, on the host."""
        program: Command = [self.folder / gpu_build.TESTS, "--no-colors", "--duration"]
        sources = [*ROOT.glob("tests/gpu/*_test.cu"), *ROOT.glob("tests/cuda/*_test.cpp")]
        files = {
            name: [*program, f"--source-file=*/{name}", "--test-suite-exclude=large"]
            for name in sorted(path.name for path in sources)
        }
        parts = [self.check(name, command) for name, command in files.items()]
        parts += [
            self.check(f"examples/{name}", [self.folder / "examples/bin" / name])
            for name in gpu_build.EXAMPLES
        ]
        large = self.check("large tensors", [*program, "--test-suite=large"])
        phases = [Phase("Tests", 70, parts, job_count()), Phase("Tests alone", 20, [large])]
        for tool, share in {} if self.is_rehearsal else SANITIZERS.items():
            sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
            parts = [self.check(f"{tool} {name}", [*sanitizer, *files[name]]) for name in files]
            phases.append(Phase(f"compute-sanitizer's {tool}", share, parts, job_count()))
        return phases

    def cases(self, title: str, share: float, name: str, chosen: list[str]) -> Phase:
        """A part for each name that a benchmark lists. One that cannot list is run, to show why."""
        program = self.folder / "bench/gpu" / name
        try:
            listing = subprocess.check_output(
                [program, "--list"], env=self.environment, text=True, timeout=20
            )
        except (OSError, subprocess.SubprocessError):
            return Phase(title, share, [Part(name, [program], self.environment)])
        names = chosen or listing.split()
        parts = [Part(f"{name} {each}", [program, each], self.environment) for each in names]
        return Phase(title, share, parts)

    def networks(self) -> list[Phase]:
        folders = sorted((self.folder / gpu_build.NETWORKS).glob("*"))
        parts = [Part(each.name, [each / "network"], self.environment, each) for each in folders]
        parts += [Part(f"{each.name} in PyTorch", [*self.pytorch, each]) for each in folders]
        absent = Part("networks, whose build needs the package onnx", [], verdict="NOT RUN")
        return [Phase("Networks beside PyTorch", 90, parts or [absent])]
