"""The C++ cost model of the GPU's tiled kernels, as it is in the headers now."""

import ctypes
import itertools
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from devtools.gpu_results import Result
from devtools.shell import DevError, run

Launch = ctypes.Array[ctypes.c_long]


class CostModel:
    def __init__(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder) / "cost_model.so"
            flags = ["-std=c++20", "-shared", "-fPIC", "-Iinclude", "-Ibench"]
            run([os.environ.get("CXX", "c++"), *flags, "bench/gpu/cost_model.cpp", "-o", library])
            self.library = ctypes.CDLL(str(library))
        self.library.field_names.restype = self.library.rate_name.restype = ctypes.c_char_p
        self.library.current_rate.restype = self.library.predict_cycles.restype = ctypes.c_double
        self.fields: list[str] = self.library.field_names().decode().split()
        names = itertools.takewhile(bool, map(self.library.rate_name, itertools.count()))
        self.rates: dict[str, float] = {
            name.decode(): self.library.current_rate(number) for number, name in enumerate(names)
        }

    def launch_of(self, result: Result) -> Launch:
        if missing := [name for name in self.fields if name not in result]:
            raise DevError(f"a line of the sweep lacks {missing[0]}, which the cost model reads")
        return (ctypes.c_long * len(self.fields))(*(int(result[name]) for name in self.fields))

    def cycles(self, launches: Iterable[Launch], rates: Iterable[float]) -> list[float]:
        """`rates` are in the order of `self.rates`."""
        values = (ctypes.c_double * len(self.rates))(*rates)
        return [self.library.predict_cycles(launch, values) for launch in launches]
