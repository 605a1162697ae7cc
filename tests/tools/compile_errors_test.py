"""The must-not-compile runner passes a right case, and fails each kind of wrong one."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

RUNNER = Path(__file__).resolve().parents[2] / "tools" / "compile_errors.py"
REFUSAL = 'static_assert(sizeof(char) == 2, "no such window");'


def run_runner(wrong, expect="// expect: no such window", twin=""):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "cases.cpp"
        source.write_text(f"#if defined(CASE_one)\n{expect}\n{wrong}\n#else\n{twin}\n#endif\n")
        compiler = os.environ.get("CXX", "g++")
        return subprocess.run(
            [sys.executable, RUNNER, source, "--compiler", compiler, "--header", "cstddef"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )


class RunnerTest(unittest.TestCase):
    def assert_passes(self, result):
        self.assertEqual(result.returncode, 0, result.stdout)
        self.assertIn("2 of 2 passed", result.stdout)

    def assert_fails(self, result, reason):
        self.assertEqual(result.returncode, 1, result.stdout)
        self.assertIn(reason, result.stdout)

    def test_one_error_with_the_expected_text(self):
        self.assert_passes(run_runner(REFUSAL))

    def test_quoted_pieces_are_joined(self):
        printed = r"""#error text<9>{"the \'x\' "}, text<10>{"is \"odd\""}"""
        self.assert_passes(run_runner(printed, expect="// expect: the 'x' is \"odd\""))

    def test_case_that_compiles(self):
        self.assert_fails(run_runner(""), "must not compile, and did")

    def test_twin_that_does_not_compile(self):
        self.assert_fails(run_runner(REFUSAL, twin=REFUSAL), "must compile, and did not")

    def test_other_text(self):
        self.assert_fails(run_runner(REFUSAL, expect="// expect: stride"), "does not say: stride")

    def test_two_errors(self):
        self.assert_fails(run_runner(f"{REFUSAL}\n{REFUSAL}"), "2 errors instead of one")

    def test_long_output(self):
        self.assert_fails(run_runner("#warning more\n" * 30 + REFUSAL), "over the limit of 30")

    def test_case_that_expects_nothing(self):
        self.assert_fails(run_runner(REFUSAL, expect=""), "has no `// expect:` line")


if __name__ == "__main__":
    unittest.main()
