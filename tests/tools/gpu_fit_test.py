"""`tools/dev gpu --fit` finds rates that predict times which were made up from known ones."""

import itertools
import math
import random
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "tools"
sys.path.insert(0, str(TOOLS))
from devtools.gpu_model import CostModel  # noqa: E402

KNOWN = {"issue": 1.5, "other_issue": 0.8, "mma": 8, "pass": 1.3, "line": 2, "overlap": 0.45}
KNOWN |= {"unrolled_wait": 0.2, "other_wait": 4, "slice_wait": 150, "memory_wait": 450}
KNOWN |= {"launch": 3300}
KILOHERTZ = 1_500_000


def made_up_tiles(fields):
    """Of GEMMs in f32 and tf32. Every other window and pool has a size and strides of 1."""
    usual = dict.fromkeys(fields, 1) | {"input_type": 0, "input_stored_as": 0}
    usual |= {"is_long": 0, "has_one_slice": 0, "columns": 16, "slice": 8}
    usual |= {"fuses_producer": 0, "expanded_from": 0}
    choices = {
        "precision": (0, 1),
        "inputs": (32, 256),
        "window_rows_size": (1, 3),
        "rows": (2, 8),
        "channels": (32, 64),
        "thread_pixels": (2, 8),
        "thread_channels": (4, 8),
        "depth": (1, 3),
        "blocks": (20, 300, 5000),
    }
    tiles = [
        usual | dict(zip(choices, values, strict=True))
        for values in itertools.product(*choices.values())
    ]
    random.Random(0).shuffle(tiles)
    return tiles


def fit(lines):
    with tempfile.NamedTemporaryFile("w") as file:
        for line in lines:
            fields = [f"{key}={value}" for key, value in line.items()]
            print("result", "name=a", "group=b", *fields, "end", sep="\t", file=file, flush=True)
        command = [sys.executable, TOOLS / "dev", "gpu", "--fit", file.name]
        return subprocess.run(command, capture_output=True, text=True, check=False)


class Fit(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.model = CostModel()
        cls.tiles = made_up_tiles(cls.model.fields)

    def cycles(self, tiles, rates):
        launches = map(self.model.launch_of, tiles)
        return self.model.cycles(launches, [rates[name] for name in self.model.rates])

    def test_it_predicts_other_tiles_than_those_it_saw_despite_noise(self):
        seen, unseen = self.tiles[:120], self.tiles[120:]
        noise = random.Random(1)
        times = [
            1000 * each / KILOHERTZ * noise.gauss(1, 0.01) for each in self.cycles(seen, KNOWN)
        ]
        result = fit(
            tile | {"kilohertz": KILOHERTZ, "microseconds": time}
            for tile, time in zip(seen, times, strict=True)
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        before, after = map(float, re.findall(r"(?:before|after) +([\d.]+)%", result.stdout))
        self.assertGreater(before, 10)
        self.assertLess(after, 1.5)
        found = {name: float(rate) for name, rate in re.findall(r"(\w+) = (\S+);", result.stdout)}
        pairs = zip(self.cycles(unseen, found), self.cycles(unseen, KNOWN), strict=True)
        self.assertLess(max(abs(math.log(ours / true)) for ours, true in pairs), 0.05)

    def test_it_refuses_a_rehearsals_sweep(self):
        result = fit(tile | {"kilohertz": 0} for tile in self.tiles)
        self.assertEqual(result.returncode, 1)
        self.assertIn("has 0 timed tiles", result.stderr)


if __name__ == "__main__":
    unittest.main()
