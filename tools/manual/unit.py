"""One translation unit with every public header, and the flags with which clang reads it."""

from pathlib import Path

STAND_IN = Path(__file__).parent / "stand_in"
# Debian's DLPack is older than the versioned tensors that dlpack.hpp also takes.
DLPACK_1 = """#include <dlpack/dlpack.h>
#if !defined(DLPACK_MAJOR_VERSION)
#define DLPACK_MAJOR_VERSION 1
#define DLPACK_MINOR_VERSION 0
#define DLPACK_FLAG_BITMASK_READ_ONLY 1U
struct DLManagedTensorVersioned {
  struct { uint32_t major, minor; } version;
  uint64_t flags;
  DLTensor dl_tensor;
};
#endif
"""


def public_headers(include: Path) -> list[Path]:
    return sorted(include.glob("loomtile/*.hpp"))


def source(include: Path) -> str:
    """cuda.hpp comes last, so that it alone takes the compiler for nvcc."""
    names = [header.name for header in public_headers(include)]
    lines = [f"#include <loomtile/{name}>\n" for name in names if name != "cuda.hpp"]
    cuda = "#define __CUDACC__\n#include <loomtile/cuda.hpp>\n" if "cuda.hpp" in names else ""
    return DLPACK_1 + "".join(lines) + cuda


def flags(include: Path) -> list[str]:
    folders = [f"-I{STAND_IN}", f"-I{include}", "-isystem/usr/include/eigen3"]
    return ["-xc++", "-std=c++20", "-fopenmp", "-w", *folders]
