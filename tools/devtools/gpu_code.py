"""Checks the machine code that nvcc made, which needs no GPU."""

import re
from dataclasses import dataclass
from pathlib import Path

from devtools.shell import DevError, output_of, print_table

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
    architecture: str
    registers: int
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


def kernels_in(cuobjdump: Path, binary: Path, architecture: str) -> list[Kernel]:
    with_nvdisasm = ["env", f"NVDISASM_PATH={cuobjdump.parent}", str(cuobjdump)]
    listing = output_of([*with_nvdisasm, "-arch", architecture, "-sass", "-res-usage", binary])
    resources = {name: list(map(int, rest)) for name, *rest in RESOURCES.findall(listing)}
    kernels = []
    for part in listing.split("Function : ")[1:]:
        name = part.split(maxsplit=1)[0]
        registers, stack, local = resources[name]
        code = [Instruction(int(at, 16), *rest) for at, *rest in INSTRUCTION.findall(part)]
        kernels.append(Kernel(name, architecture, registers, stack + local, code))
    return [kernel for kernel in kernels if "loomtile" in kernel.name]


def check_code(cuobjdump: Path, folder: Path) -> None:
    """Prints a line for each benchmark row and architecture. Raises if one is at fault."""
    table = [
        ["row", "for", "kernels", "most registers", "local bytes", "least FFMA in an f32 GEMM"]
    ]
    faults = []
    for binary in sorted((folder / "bench/gpu/CMakeFiles/gpu_bench.dir").glob("*.cu.o")):
        row = binary.name.removesuffix(".cu.o")
        for architecture in ("sm_80", "sm_90") if row not in ("oracle", "tensor") else ():
            kernels = kernels_in(cuobjdump, binary, architecture)
            local = sum(each.local_bytes + each.count("LDL", "STL") for each in kernels)
            gemms = [each for each in kernels if row in DENSE_ROWS and each.is_f32_gemm()]
            share = min((each.ffma_share() for each in gemms), default=0)
            problems = {
                "has no kernels, or one that stores nothing": not kernels
                or any(each.count("STG", "ST") == 0 for each in kernels),
                "spills, or uses local memory": local > 0,
                "has too few FFMA in its loop": row in DENSE_ROWS and share < LEAST_FFMA_SHARE,
            }
            faults += [f"{row} for {architecture} {what}" for what in problems if problems[what]]
            registers = max((each.registers for each in kernels), default=0)
            figures = [len(kernels), registers, local, f"{share:.0%}" if gemms else "-"]
            table.append([row, architecture, *map(str, figures)])
    print_table(table, text_columns=2)
    if faults or len(table) == 1:
        raise DevError("; ".join(faults) or f"no kernels were built in {folder}")
