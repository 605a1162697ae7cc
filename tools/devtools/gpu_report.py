"""The report of `tools/dev gpu`, and the sweep's file beside it."""

import re
from pathlib import Path

from devtools.gpu_parts import Part, Phase
from devtools.gpu_results import is_result, markdown, results_in, tables_of

KEPT_LINES = 60  # of each end of a part's output
LONGEST_LINE = 400
EXPECTED_FAILURE = "ran to its end"
REHEARSAL = """# A REHEARSAL of loomtile on a GPU

**No GPU was used, no kernel ran, and nothing was measured.** The programs ran on a mock of the CUDA
runtime, and PyTorch on the CPU. No test of a kernel's results can pass there, so such a part only
has to run to its end. compute-sanitizer and nvidia-smi need a GPU, and were left out.
"""


def write_whole(path: Path, text: str) -> None:
    """Whenever this process is killed, the file is either the old one or the new one."""
    draft = path.with_name(f"{path.name}.new")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


class Report:
    """Shows its phases as far as they have got, so that it can be saved at any time."""

    def __init__(self, path: Path, *, is_rehearsal: bool = False) -> None:
        self.path = path.resolve()
        self.sweep_path = self.path.with_name(f"{self.path.stem}-sweep.txt")
        self.is_rehearsal = is_rehearsal
        self.notes: list[str] = []
        self.phases: list[Phase] = []
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def parts(self) -> list[Part]:
        return [part for phase in self.phases for part in phase.parts]

    def verdict_of(self, part: Part) -> str:
        cannot_pass = self.is_rehearsal and part.needs_kernels
        return EXPECTED_FAILURE if cannot_pass and part.verdict == "FAILED" else part.verdict

    def is_good(self, part: Part) -> bool:
        return self.verdict_of(part) in ("passed", EXPECTED_FAILURE)

    def failures(self) -> list[str]:
        return [f"{part.title} ({part.verdict})" for part in self.parts() if not self.is_good(part)]

    def log_of(self, part: Part) -> str:
        lines = [line[:LONGEST_LINE] for line in part.lines() if not is_result(line)]
        lines += [
            f"{each['name']}, {each['group']}: {each['fault']}"
            for each in results_in(part.lines())
            if "fault" in each
        ]
        if self.is_rehearsal:  # what a program prints there may look like a measurement
            shown = [line for line in lines if "THREW" in line or not self.is_good(part)]
            lines = [re.sub(r"\d+\.\d+", "?", line) for line in shown]
        if len(lines) > 2 * KEPT_LINES:
            lines[KEPT_LINES:-KEPT_LINES] = ["..."]
        text = "".join(f"    {line}\n" for line in lines)
        return f"### {part.title}\n\n{text}\n" if text else ""

    def section_of(self, phase: Phase) -> str:
        columns = 2 if self.is_rehearsal else 3
        verdicts = [
            [part.title, self.verdict_of(part), f"{part.seconds:.0f}"] for part in phase.parts
        ]
        return (
            f"## {phase.title}\n\n"
            + markdown([row[:columns] for row in [["part", "verdict", "seconds"], *verdicts]])
            + tables_of(results_in(line for part in phase.parts for line in part.lines()))
            + "".join(map(self.log_of, phase.parts))
        )

    def save(self) -> None:
        heading = REHEARSAL if self.is_rehearsal else "# loomtile on a GPU\n"
        notes = "".join(f"{note}\n\n" for note in self.notes)
        write_whole(self.path, f"{heading}\n{notes}{''.join(map(self.section_of, self.phases))}")
        tiles = [
            f"{line}\n"
            for part in self.parts()
            for line in part.lines()
            if is_result(line) and "\tblocks=" in line
        ]
        if tiles:
            write_whole(self.sweep_path, "".join(tiles))
