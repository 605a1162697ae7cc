"""The commands that run CTest or pytest."""

import argparse
import json
import os
import shutil
from pathlib import Path

from devtools import cmake, environments, packages
from devtools.shell import ROOT, DevError, job_count, require_known, run, say

FOR_RELEASE = (packages.GCC, packages.LOCALES, *packages.FOR_EVERYTHING)
# What each preset needs beyond what all of them do.
PRESETS: dict[str, tuple[packages.Program | packages.Library, ...]] = {
    "release": FOR_RELEASE,
    "optimized": FOR_RELEASE,
    "seeds": (packages.GCC,),
    "sanitize": (packages.GCC, packages.BOOST_CONTEXT),
    "clang": (packages.CLANG,),
    "baseline": (packages.GCC,),
    "thread": (packages.GCC,),
    "arm": (packages.ARM_GCC, packages.QEMU),
    "avx512": (packages.GCC, packages.OBJDUMP),
    "xsimd14": (packages.GCC,),
    "avx2": (packages.GCC,),
    "avx_vnni": (packages.GCC, packages.OBJDUMP),
    "avx512_vnni": (packages.GCC, packages.OBJDUMP),
    "arm_dot": (packages.ARM_GCC, packages.QEMU),
    "fast_math": (packages.GCC,),
    "fast_math_clang": (packages.CLANG_19,),
    "cuda": (packages.GCC,),
}
FROM_CONDA = {"xsimd14": (packages.XSIMD_14,), "cuda": (packages.CUTLASS, packages.CUOBJDUMP)}
DEFINITIONS = {
    "xsimd14": [packages.XSIMD_14.definition()],
    "cuda": [f"-DLOOMTILE_CUTLASS_INCLUDE={packages.CUTLASS.path}"],
}
# What `--sample` keeps of the presets that repeat the tests of `release`, or take long.
CORE_KERNELS = "cpu/conv_test.cpp cpu/elementwise_test.cpp"
SAMPLES = {
    "sanitize": f"""{CORE_KERNELS} cpu/bands_test.cpp cpu/pool_test.cpp cpu/winograd_test.cpp
        core/core_test.cpp exec/binding_test.cpp streams/state_test.cpp
        io/archive_limits_test.cpp io/load_npy_test.cpp io/weights_file_test.cpp""",
    "clang": f"""{CORE_KERNELS} bytes/kernels_test.cpp expr/expr_test.cpp streams/lean_test.cpp
        compile_errors/compile.cpp compile_errors/run.cpp compile_errors/shapes.cpp""",
    "avx2": f"{CORE_KERNELS} bytes/kernels_test.cpp cpu/winograd_test.cpp",
    "baseline": CORE_KERNELS,
    "arm": CORE_KERNELS,
    "xsimd14": "cpu/conv_test.cpp",
    "cuda": "cuda/extension_test.cpp",
}
# nvcc optimises kernels whatever the host's level is.
CUDA_SAMPLE = ("-DCMAKE_CUDA_FLAGS_RELEASE=-O0", "-DLOOMTILE_GPU_ROWS=res3x3_56")
DATA_VARIABLE = "LOOMTILE_TEST_DATA"


def test(options: argparse.Namespace) -> None:
    """Builds and tests each preset in turn, and stops at the first that fails."""
    presets = options.names or ["release"]
    require_known("test preset", presets, PRESETS)
    has_data = export_test_data()
    libraries = (packages.XSIMD, packages.DOCTEST, packages.EIGEN, packages.ZLIB)
    extras = [need for preset in presets for need in PRESETS[preset]]
    packages.require(*packages.BUILD_TOOLS, *libraries, *extras)

    skipped = {preset: lack for preset in presets if (lack := lack_for(preset))}
    tested = [preset for preset in presets if preset not in skipped]
    for preset in tested:
        is_whole = PRESETS[preset] is FOR_RELEASE
        definitions = release_definitions() if is_whole else DEFINITIONS.get(preset, [])
        if options.sample and preset in SAMPLES:
            definitions = [*definitions, *sample_definitions(preset)]
        cmake.build(cmake.configure(preset, definitions))
        say(f"Testing {preset}")
        run(["ctest", "--preset", preset, "--parallel", str(job_count())])
        if preset == "cuda":
            pytest("tests/gpu")
    say(f"Passed: {', '.join(tested) or 'nothing'}")
    for preset, lack in skipped.items():
        say(f"{preset} was SKIPPED: it needs {lack}")
    if not has_data:
        say(f"The tests on published models and data were SKIPPED: {DATA_VARIABLE} is not set")


def pytest(*arguments: str, environment: str = "pytest") -> None:
    """The plain environment has pytest-xdist, and runs as many tests at once as compilers."""
    workers = ["--numprocesses", str(job_count())] if environment == "pytest" else []
    python = environments.require(environment) / "python"
    run([python, "-m", "pytest", "-rsf", "--tb=short", *workers, *arguments])


def test_released(arguments: list[str]) -> None:
    packages.require(packages.GCC, packages.CLANG, *packages.FOR_EVERYTHING)
    export_test_data()
    pytest("tests/released", *arguments)


def test_headers(options: argparse.Namespace) -> None:
    packages.require(packages.CLANG_19, *[packages.LIBCXX_19] * options.all)
    test_released(["tests/headers", "-m", "" if options.all else "not full"])


def test_faults(options: argparse.Namespace) -> None:
    known = [fault["name"] for fault in json.loads((ROOT / "tests/faults.json").read_text())]
    require_known("fault", options.names, known)
    packages.require(packages.GCC, packages.XSIMD, packages.DOCTEST, packages.EIGEN)
    pytest("tests/faults", "--verbose", "-k", " or ".join(options.names))


def test_consumers(arguments: list[str]) -> None:
    packages.require(*packages.BUILD_TOOLS, packages.GCC, packages.CLANG, packages.XSIMD)
    packages.require(packages.GIT, packages.PKG_CONFIG, packages.QEMU, packages.OBJDUMP)
    pytest("tests/consumer", "-m", "not full", *arguments, environment="onnx")


def test_formulas(arguments: list[str]) -> None:
    packages.require(packages.GCC, packages.XSIMD, packages.DOCTEST, packages.BOOST_CONTEXT)
    pytest("tests/formulas", "--capture=no", *arguments, environment="onnx")


def release_definitions() -> list[str]:
    python = environments.require("onnx") / "python"
    return [*packages.onednn_definitions(download=True), f"-DLOOMTILE_ONNX_PYTHON={python}"]


def sample_definitions(preset: str) -> list[str]:
    """The preset sets each of these back."""
    files = SAMPLES[preset].split()
    if missing := [name for name in files if not (ROOT / "tests" / name).exists()]:
        raise DevError(f"the sample of {preset} names tests/{missing[0]}, which does not exist")
    others = CUDA_SAMPLE if preset == "cuda" else ("-DLOOMTILE_TEST_ONE_PROGRAM=ON",)
    return [f"-DLOOMTILE_TEST_FILES={';'.join(files)}", *others]


def lack_for(preset: str) -> str | None:
    """Installs a preset's optional needs. Returns one that cannot be had."""
    if preset == "cuda" and not shutil.which("nvcc"):
        return "nvcc on PATH"
    return next(
        (need.specification for need in FROM_CONDA.get(preset, ()) if not need.provide()), None
    )


def export_test_data() -> bool:
    """Gives the tests the data folder as an absolute path. Returns whether there is one."""
    given = os.environ.pop(DATA_VARIABLE, "")
    folder = Path(given).resolve() if given else ROOT.parent / "shared" / "data"
    if folder.is_dir():
        os.environ[DATA_VARIABLE] = str(folder)
        return True
    if given:
        raise DevError(f"{DATA_VARIABLE} is {given}, which is not a folder")
    return False
