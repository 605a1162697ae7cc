"""The machine code that nvcc made of the rows and of machine_code.cu. This needs no GPU.

LOOMTILE_GPU_BUILD names the folder, if it is not that of the preset `cuda`.
"""

import os
import re
from dataclasses import dataclass

import pytest

from devtools.packages import CUOBJDUMP
from devtools.shell import BUILD, ROOT, output_of

FOLDER = BUILD / os.environ.get("LOOMTILE_GPU_BUILD", "cuda")
BUILT_FOR = re.search(r"CMAKE_CUDA_ARCHITECTURES:.*", (FOLDER / "CMakeCache.txt").read_text())[0]
ARCHITECTURES = [f"sm_{number}" for number in re.findall(r"\d+", BUILT_FOR)]
ROW_OBJECTS = FOLDER / "bench/gpu/CMakeFiles/gpu_bench.dir"
ROW_NAMES = re.findall(r"constexpr \w+ (\w+)", (ROOT / "bench/workloads.hpp").read_text())
OBJECTS = {row: path for row in ROW_NAMES if (path := ROW_OBJECTS / f"{row}.cu.o").exists()}
OBJECTS["classes"] = FOLDER / "tests/gpu/CMakeFiles/machine_code.dir/machine_code.cu.o"
TEST_OBJECTS = FOLDER / "tests/gpu/CMakeFiles/gpu_test.dir"
MOST_OTHERS_FOR_MMA = 4
MOST_FOR_STORE = 40
LEAST_FFMA_SHARE = 0.75
FEW_SUMS = 16  # in a thread
DENSE_ROWS = ("cifar_block", "vgg_block", "res3x3_56", "res3x3_14", "res3x3_7", "pointwise")

INSTRUCTION = re.compile(r"^\s+/\*([0-9a-f]+)\*/\s+(?:@!?\w+\s+)?([A-Z0-9_.]+)(.*?);", re.MULTILINE)
RESOURCES = re.compile(r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:\d+ LOCAL:(\d+)")
# The start of a `block_tile` in a mangled name: the GEMM core, f32, and then a thread's tile.
F32_GEMM = re.compile(r"block_coreE1EL\w{1,8}?10arithmeticE0E(?:Li\d+E){4}Li(\d+)ELi(\d+)E")
MMA = r"[HI]MMA"
CONVERSION = r"F2F|F2I|I2F|HADD2\.F32|FSETP"  # tf32 is rounded by a comparison and an addition
F64 = r"D(ADD|MUL|FMA|SETP|MNMX)|.*(F64|64H)"
WIDE_STORE = r"STG.*\.(64|128)"


@dataclass(frozen=True)
class Code:
    """A kernel or a loop."""

    operations: list[str]

    def __len__(self) -> int:
        return len(self.operations)

    def count(self, pattern: str) -> int:
        return sum(re.match(pattern, each) is not None for each in self.operations)

    def stretch(self, pattern: str) -> "Code":
        """From the first such instruction to the last."""
        places = [at for at, each in enumerate(self.operations) if re.match(pattern, each)]
        return Code(self.operations[places[0] : places[-1] + 1])


@dataclass(frozen=True)
class Kernel:
    name: str
    local_bytes: int
    code: Code
    loops: dict[tuple[int, int], Code]  # by their first and last addresses

    def innermost_loops(self, pattern: str) -> list[Code]:
        """Among those that have such an instruction."""
        spans = [span for span, loop in self.loops.items() if loop.count(pattern)]
        return [
            self.loops[first, last]
            for first, last in spans
            if sum(first <= start and end <= last for start, end in spans) == 1
        ]

    def ffma_share(self) -> float:
        """In the widest loop that multiplies: the one over slices, with its copies and barrier."""
        loop = max(self.loops.values(), key=lambda body: (body.count("FFMA"), len(body)))
        return loop.count("FFMA") / len(loop)

    def owes_ffma_share(self) -> bool:
        """An f32 GEMM does, unless it has few sums and one slice. Its only loop that multiplies is
        then the short one for planar input."""
        tile = F32_GEMM.search(self.name)
        has_slices = any(loop.count("BAR") for loop in self.loops.values())
        return bool(tile) and (has_slices or int(tile[1]) * int(tile[2]) >= FEW_SUMS)

    def has(self, *types: str) -> bool:
        return all(f"{len(name)}{name}" in self.name for name in types)

    def operators(self) -> set[str]:
        return set(re.findall(r"\d([a-z][a-z_]*(?:2d)?)_op(?:I|E|J)", self.name))


def kernel_from(text: str, local_bytes: dict[str, int]) -> Kernel:
    name = text.split(maxsplit=1)[0]
    lines = [(int(at, 16), *rest) for at, *rest in INSTRUCTION.findall(text) if rest[0] != "NOP"]
    loops = {
        (start, end): Code([each for at, each, _ in lines if start <= at <= end])
        for end, operation, operands in lines
        if operation.startswith("BRA") and (start := int(operands.split()[-1], 16)) < end
    }
    return Kernel(name, local_bytes[name], Code([each for _, each, _ in lines]), loops)


def kernels_in(source: str, architecture: str) -> list[Kernel]:
    with_nvdisasm = ["env", f"NVDISASM_PATH={CUOBJDUMP.path.parent}", CUOBJDUMP.path]
    listing = output_of(
        [*with_nvdisasm, "-arch", architecture, "-sass", "-res-usage", OBJECTS[source]]
    )
    local = {name: int(stack) + int(own) for name, _, stack, own in RESOURCES.findall(listing)}
    kernels = [kernel_from(text, local) for text in listing.split("Function : ")[1:]]
    return [kernel for kernel in kernels if "loomtile" in kernel.name]


def check_tensor_core_loops(kernels: list[Kernel]) -> int:
    """Of the products of a slice, which staging and its rounding may come before and after.
    Returns how many there are."""
    loops = [
        (kernel, loop.stretch(MMA)) for kernel in kernels for loop in kernel.innermost_loops(MMA)
    ]
    for kernel, loop in loops:
        assert loop.count(CONVERSION) == 0, kernel.name
        assert len(loop) <= (1 + MOST_OTHERS_FOR_MMA) * loop.count(MMA), kernel.name
    return len(loops)


def check_stores(kernels: list[Kernel]) -> int:
    """Of a lone ReLU, and of a layer's bias and ReLU. Returns how many kernels have those."""
    maps = [each for each in kernels if each.has("packed_map") and each.operators() == {"relu"}]
    layers = [
        each
        for each in kernels
        if each.has("block_kernel")
        and each.operators() - {"cast"} == {"conv2d", "bias_add", "relu"}
    ]
    for kernel in maps + layers:
        stores = kernel.innermost_loops(WIDE_STORE) or [kernel.code]
        least = min(len(code) / code.count(WIDE_STORE) for code in stores)
        assert least <= MOST_FOR_STORE, kernel.name
    return len(maps + layers)


def test_rows_were_built():
    assert len(OBJECTS) > 1, f"there is nothing in {ROW_OBJECTS}"
    assert ARCHITECTURES, f"no number is in {BUILT_FOR}"


@pytest.mark.parametrize("path", sorted(TEST_OBJECTS.rglob("*.o")), ids=lambda path: path.name)
def test_host_and_device_agree_on_the_names_of_kernels(path):
    """Where they do not, the host has a second function, which no kernel is registered for."""
    symbols = output_of(["nm", path])
    on_host = re.findall(r" [tTW] _ZN8loomtile\w+?3gpuL?5entry(I\w+)$", symbols, re.MULTILINE)
    registered = set(re.findall(r"__device_stub__ZN8loomtile\w+?3gpu5entry(I\w+?)RK", symbols))
    assert len(on_host) == len(registered)
    assert on_host or "5entryI" not in symbols, "the patterns no longer find the kernels"


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("source", sorted(OBJECTS))
def test_kernels(source, architecture):
    kernels = kernels_in(source, architecture)
    assert kernels
    for kernel in kernels:
        assert kernel.code.count(r"STG?\b") > 0, f"{kernel.name} stores nothing"
        assert kernel.local_bytes + kernel.code.count("LDL|STL") == 0, f"{kernel.name} spills"
        assert kernel.code.count(F64) == 0, f"{kernel.name} computes in f64"
    counts = check_tensor_core_loops(kernels), check_stores(kernels)
    if source == "classes":
        assert min(counts) >= 3
    if source in DENSE_ROWS:
        shares = [kernel.ffma_share() for kernel in kernels if kernel.owes_ffma_share()]
        assert min(shares, default=0) >= LEAST_FFMA_SHARE
