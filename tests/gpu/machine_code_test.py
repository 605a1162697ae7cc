"""The machine code that nvcc made of the rows in a build folder. This needs no GPU.

LOOMTILE_GPU_BUILD names the folder, if it is not that of the preset `cuda`.
"""

import os
import re
from dataclasses import dataclass

import pytest

from devtools.packages import CUOBJDUMP
from devtools.shell import BUILD, output_of

FOLDER = BUILD / os.environ.get("LOOMTILE_GPU_BUILD", "cuda")
BUILT_FOR = re.search(r"CMAKE_CUDA_ARCHITECTURES:.*", (FOLDER / "CMakeCache.txt").read_text())[0]
ARCHITECTURES = [f"sm_{number}" for number in re.findall(r"\d+", BUILT_FOR)]
OBJECTS = FOLDER / "bench/gpu/CMakeFiles/gpu_bench.dir"
ROWS = {path.name.partition(".")[0] for path in OBJECTS.glob("*.cu.o")} - {"oracle", "tensor"}
LEAST_FFMA_SHARE = 0.75
DENSE_ROWS = ("cifar_block", "vgg_block", "res3x3_56", "res3x3_14", "res3x3_7", "pointwise")

INSTRUCTION = re.compile(r"^\s+/\*([0-9a-f]+)\*/\s+(?:@!?\w+\s+)?([A-Z0-9_]+)(.*?);", re.MULTILINE)
RESOURCES = re.compile(r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:\d+ LOCAL:(\d+)")
# The start of a `block_tile` in a mangled name: the GEMM core, and f32.
F32_GEMM = re.compile(r"block_coreE1EL\w{1,8}?10arithmeticE0E")


@dataclass(frozen=True)
class Instruction:
    address: int
    operation: str
    operands: str


@dataclass(frozen=True)
class Kernel:
    name: str
    local_bytes: int
    code: list[Instruction]

    def count(self, *operations: str) -> int:
        return sum(each.operation in operations for each in self.code)

    def is_f32_gemm(self) -> bool:
        return F32_GEMM.search(self.name) is not None

    def ffma_share(self) -> float:
        """In the widest loop that multiplies: the one over slices, with its copies and barrier."""
        loops = [
            [each.operation for each in self.code if start <= each.address <= branch.address]
            for branch in self.code
            if branch.operation == "BRA"
            and (start := int(branch.operands.split()[-1], 16)) < branch.address
        ]
        loop = max(loops, key=lambda body: (body.count("FFMA"), len(body)), default=[])
        return loop.count("FFMA") / max(len(loop), 1)


def kernels_in(row: str, architecture: str) -> list[Kernel]:
    with_nvdisasm = ["env", f"NVDISASM_PATH={CUOBJDUMP.path.parent}", CUOBJDUMP.path]
    binary = OBJECTS / f"{row}.cu.o"
    listing = output_of([*with_nvdisasm, "-arch", architecture, "-sass", "-res-usage", binary])
    resources = {name: list(map(int, rest)) for name, *rest in RESOURCES.findall(listing)}
    kernels = []
    for part in listing.split("Function : ")[1:]:
        name = part.split(maxsplit=1)[0]
        _, stack, local = resources[name]
        code = [Instruction(int(at, 16), *rest) for at, *rest in INSTRUCTION.findall(part)]
        kernels.append(Kernel(name, stack + local, code))
    return [kernel for kernel in kernels if "loomtile" in kernel.name]


def test_rows_were_built():
    assert ROWS, f"there is nothing in {OBJECTS}"
    assert ARCHITECTURES, f"no number is in {BUILT_FOR}"


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("row", sorted(ROWS))
def test_kernels(row, architecture):
    kernels = kernels_in(row, architecture)
    assert kernels
    for kernel in kernels:
        assert kernel.count("STG", "ST") > 0, f"{kernel.name} stores nothing"
        assert kernel.local_bytes + kernel.count("LDL", "STL") == 0, f"{kernel.name} spills"
    if row in DENSE_ROWS:
        shares = [kernel.ffma_share() for kernel in kernels if kernel.is_f32_gemm()]
        assert min(shares, default=0) >= LEAST_FFMA_SHARE
