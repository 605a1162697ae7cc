"""On a GPU, a part that hangs or crashes loses nothing else, nor what it had printed."""

import dataclasses
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "tools"
sys.path.insert(0, str(TOOLS))
from devtools import gpu_pack  # noqa: E402
from devtools.gpu_parts import Part, Phase, run_phases  # noqa: E402
from devtools.gpu_report import Report  # noqa: E402
from devtools.gpu_results import results_in  # noqa: E402


def shell(title, script, **options):
    return Part(title, ["sh", "-c", script], **options)


def printing(name, side, time, more=""):
    fields = f"name={name}\tgroup=f32\tside={side}\tmethod=m\tmicroseconds={time}{more}"
    return f"echo 'result\t{fields}\tend';"


class WithFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def report_of(self, phases, seconds=60, **options):
        self.report = Report(self.folder / "report.md", **options)
        self.report.phases = phases
        run_phases(phases, time.monotonic() + seconds, self.report.save)
        return self.report.path.read_text(encoding="utf-8")


class Parts(WithFolder):
    def test_parts_that_hang_leave_time_for_the_rest_and_for_later_phases(self):
        tests = [shell(name, f"echo {name} began; sleep 60") for name in ("one", "two", "three")]
        last = shell("last", "sleep 60")
        start = time.monotonic()
        text = self.report_of([Phase("Tests", 1, tests), Phase("Speed", 1, [last])], seconds=4)
        self.assertLess(time.monotonic() - start, 6)
        self.assertEqual({part.verdict for part in [*tests, last]}, {"OUT OF TIME"})
        self.assertIn("three began", text)
        self.assertGreater(last.seconds, 1.5)

    def test_time_that_is_not_used_goes_to_later_phases(self):
        slow = shell("slow", "sleep 1")
        self.report_of([Phase("Quick", 99, [shell("quick", "true")]), Phase("Slow", 1, [slow])], 20)
        self.assertEqual(slow.verdict, "passed")

    def test_a_late_part_is_ended_with_what_it_started(self):
        late = shell("late", "(sleep 1; touch survived) & wait", folder=self.folder)
        self.report_of([Phase("Tests", 1, [late])], seconds=0.3)
        time.sleep(1.2)
        self.assertFalse((self.folder / "survived").exists())

    def test_a_crash_keeps_what_was_printed_and_never_flushed(self):
        script = "import ctypes, os; ctypes.CDLL(None).puts(b'last words'); os.kill(0, 9)"
        parts = [
            Part("crash", [sys.executable, "-c", script]),
            Part("missing", [self.folder / "none"]),
            shell("skip", "exit 77"),
            shell("empty", "echo '[doctest] test cases: 0 | 0 passed'"),
            shell("next", "true"),
        ]
        self.assertIn("last words", self.report_of([Phase("Tests", 1, parts)]))
        verdicts = [part.verdict.split(" (")[0] for part in parts]
        self.assertEqual(verdicts, ["CRASHED", "NOT RUN", "SKIPPED", "NOT RUN", "passed"])
        self.assertEqual(len(self.report.failures()), 4)

    def test_results_are_on_disk_when_the_whole_run_is_killed(self):
        # The part kills the run once the sweep's file is there.
        waits = "for i in $(seq 100); do test -e r-sweep.txt && break; sleep 0.1; done;"
        script = printing("a", "loomtile", 2.5, "\tblocks=7") + waits + "kill -9 $PPID"
        program = f"""
import pathlib, sys
sys.path.insert(0, {str(TOOLS)!r})
from devtools.gpu_parts import Part, Phase, run_phase
from devtools.gpu_report import Report
report = Report(pathlib.Path("r.md"))
report.phases = [Phase("Sweep", 1, [Part("a", ["sh", "-c", {script!r}], folder=".")])]
run_phase(report.phases[0], 60, report.save)
"""
        result = subprocess.run([sys.executable, "-c", program], cwd=self.folder, check=False)
        self.assertEqual(result.returncode, -signal.SIGKILL)
        self.assertIn("\tblocks=7\t", (self.folder / "r-sweep.txt").read_text())
        text = (self.folder / "r.md").read_text(encoding="utf-8")
        self.assertIn("| a | UNFINISHED |", text)
        self.assertIn("| a | f32 | 2.50 |", text)


class Cases(WithFolder):
    SOURCE = """
        #include <csignal>
        #include <stdexcept>
        #include "gpu/cases.hpp"
        using namespace bench::gpu;
        bool is_spoilt = false;  // as CUDA is after a kernel's fault
        void spoil(const label&) { is_spoilt = true; throw std::runtime_error("a\\nfault"); }
        void crash(const label&) { std::raise(SIGKILL); }
        void work(const label& of) { print_result(of, {{"spoilt", is_spoilt ? "yes" : "no"}}); }
        const auto entered = cases = {{{"a", "1"}, spoil}, {{"a", "2"}, work}, {{"a", "3"}, crash},
                                      {{"a", "4"}, work}, {{"b", "5"}, work}};
    """

    def test_a_benchmark_goes_on_in_a_new_process_after_a_case_that_fails(self):
        bench, program = TOOLS.parent / "bench", self.folder / "program"
        source = self.folder / "cases.cpp"
        source.write_text(self.SOURCE)
        compiler = [os.environ.get("CXX", "c++"), "-std=c++20", f"-I{bench}", "-o", program]
        subprocess.run([*compiler, source, bench / "gpu/main.cpp"], check=True)
        parts = [Part(name, [program, name]) for name in ("a", "b", "c", "--list")]
        text = self.report_of([Phase("Rows", 1, parts)])
        self.assertEqual([part.verdict for part in parts], ["FAILED", "passed", "FAILED", "passed"])
        found = [(each["group"], each.get("spoilt")) for each in results_in(parts[0].lines())]
        self.assertEqual(found, [("1", None), ("2", "no"), ("3", None), ("4", "no")])
        self.assertIn("a, 1: a fault", text)
        self.assertEqual(parts[3].lines(), ["a", "b"])


class Reports(WithFolder):
    def test_each_side_gets_its_least_time_and_a_line_cut_short_counts_for_nothing(self):
        ours = printing("a", "loomtile", 4) + printing("a", "loomtile", 2)
        ours += printing("b", "loomtile", 10) + printing("c", "loomtile", 1)
        theirs = printing("a", "peer", 16) + printing("b", "peer", 5)
        theirs += printing("c", "peer", 12).replace("2\tend", "")
        text = self.report_of([Phase("Rows", 1, [shell("ours", ours), shell("theirs", theirs)])])
        self.assertIn("| a | f32 | 2.00 | m | 16.00 | m | 8.00 |", text)
        self.assertIn("| c | f32 | 1.00 | m | absent |", text)
        self.assertIn("| f32 | 2 | 2.00 | 0.50 |", text)

    def test_a_rehearsal_excuses_only_wrong_results_and_shows_no_figure(self):
        parts = [
            shell("wrong", "echo 12345 us; exit 1", needs_kernels=True),
            shell("crash", "echo took 1.75 ms; kill -9 $$", needs_kernels=True),
            shell("broken", "exit 1"),
        ]
        text = self.report_of([Phase("Tests", 1, parts)], is_rehearsal=True)
        self.assertIn("REHEARSAL", text.splitlines()[0])
        self.assertNotRegex(text, r"\d")
        self.assertEqual([each.split()[0] for each in self.report.failures()], ["crash", "broken"])


class Packs(WithFolder):
    def test_a_pack_serves_only_its_own_sources_gpu_and_contents(self):
        packed = gpu_pack.Contents("abc", "90", ["a", "b"], ["rows"])

        def lack(**changes):
            return packed.lack_for(dataclasses.replace(packed, **changes))

        self.assertIsNone(lack(architecture=None, rows=[], subjects=[]))
        self.assertIsNone(lack(rows=["b"]))
        self.assertIn("other sources", lack(sources="abd"))
        self.assertIn("sm_80", lack(architecture="80"))
        self.assertEqual(lack(rows=["c"], subjects=["sweep"]), "it lacks sweep, c")

    def test_the_fingerprint_follows_sources_alone(self):
        def after_writing(name):
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (self.folder / name).open("a") as file:
                file.write("more")
            return gpu_pack.fingerprint(self.folder)

        first = after_writing("include/loomtile/cuda/a.hpp")
        self.assertEqual(after_writing("docs/cuda.md"), first)
        self.assertEqual(after_writing("tools/loomtile_onnx/__pycache__/cli.pyc"), first)
        self.assertNotEqual(after_writing("include/loomtile/cuda/a.hpp"), first)


if __name__ == "__main__":
    unittest.main()
