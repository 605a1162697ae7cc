"""The release's manual, examples and tuning record, taken from git, with this tree's headers."""

import os
import platform
import shutil
from pathlib import Path

import pytest
from support import programs
from support.programs import CLANG, INCLUDE, NVCC, needs_nvcc, run

from devtools import commits, environments, packages
from devtools.shell import ROOT, DevError

try:
    RELEASE = commits.tree_of(commits.RELEASE)
except DevError as absence:
    pytest.skip(str(absence), allow_module_level=True)

PAGES = programs.pages_with("cpp", RELEASE)
EXAMPLES = sorted(source.parent.name for source in RELEASE.glob("examples/*/main.cpp"))
# These need no other library, and are quick to compile.
SMALL_EXAMPLES = (
    "custom_op",
    "merge_schedules",
    "offload",
    "partition_branches",
    "split_conv",
    "tune",
    "u8_vs_f32",
)
CUDA_EXAMPLES = sorted(source.parent.name for source in RELEASE.glob("examples/*/main.cu"))


@pytest.fixture(scope="module")
def quick_compiler(tmp_path_factory):
    """With the umbrella header precompiled, and for the baseline instruction set."""
    header = tmp_path_factory.mktemp("precompiled") / "loomtile.pch"
    source = ROOT / "include/loomtile/loomtile.hpp"
    run(*CLANG, INCLUDE, "-fpch-instantiate-templates", "-xc++-header", source, "-o", header)
    return [*CLANG, "-include-pch", header]


@pytest.mark.parametrize("page", PAGES)
def test_page_compiles(page, quick_compiler, tmp_path):
    programs.check_page(RELEASE, page, quick_compiler, tmp_path, runs=False)


@pytest.mark.parametrize("name", SMALL_EXAMPLES)
def test_example_compiles(name, quick_compiler):
    run(*quick_compiler, INCLUDE, "-fsyntax-only", RELEASE / "examples" / name / "main.cpp")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the record is for SSE2")
def test_tuning_record_is_obeyed(quick_compiler, tmp_path):
    """It stores one more tensor. tests/schedule runs it, and holds the other operators' ids."""
    source = """
        #include "schedule/records/recorded.hpp"
        #include "schedule/records/version_1.hpp"
        using namespace loomtile;
        static_assert(plan_of(records::recorded, target::cpu, version_1_schedule).kernels ==
                      plan_of(records::recorded, target::cpu).kernels + 1);
    """
    programs.check_source(source, [*quick_compiler, f"-I{RELEASE / 'tests'}"], tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("page", PAGES)
def test_page_runs(page, tmp_path):
    programs.check_page(RELEASE, page, ["g++", "-std=c++20", "-march=native"], tmp_path)


@pytest.fixture(scope="module")
def examples_build(tmp_path_factory):
    """The release's own build of its examples, with our include folder in place of its own."""
    tree = tmp_path_factory.mktemp("release")
    shutil.copytree(RELEASE, tree, ignore=shutil.ignore_patterns("include"), dirs_exist_ok=True)
    (tree / "include").symlink_to(ROOT / "include")
    options = ["-DCMAKE_CXX_FLAGS_RELEASE=-O1", *packages.onednn_definitions(download=False)]
    if data := os.environ.get("LOOMTILE_TEST_DATA"):
        options += [
            f"-DLOOMTILE_FACE_MODEL={Path(data, 'models/ultraface-rfb-320/model.onnx')}",
            f"-DLOOMTILE_ONNX_PYTHON={environments.require('onnx') / 'python'}",
        ]
    run("cmake", "--preset", "examples", *options, cwd=tree)
    return tree / "build" / "examples"


@pytest.mark.full
@pytest.mark.parametrize("name", EXAMPLES)
def test_example_builds_and_runs(name, examples_build):
    """The two that take photos are only built."""
    if f"example_{name}:" not in run("cmake", "--build", examples_build, "--target", "help"):
        pytest.skip(f"{name} needs a library or a model that is absent")
    run("cmake", "--build", examples_build, "--target", f"example_{name}")
    run("ctest", "--test-dir", examples_build, "--output-on-failure", "-R", f"^example_{name}")


@needs_nvcc
@pytest.mark.full
@pytest.mark.parametrize("page", programs.pages_with("cuda", RELEASE))
def test_cuda_page_compiles(page, tmp_path):
    programs.check_source(programs.code_of(RELEASE / page, "cuda"), NVCC, tmp_path)


@needs_nvcc
@pytest.mark.full
@pytest.mark.parametrize("name", CUDA_EXAMPLES)
def test_cuda_example_compiles(name, tmp_path):
    run(*NVCC, INCLUDE, "-c", RELEASE / "examples" / name / "main.cu", cwd=tmp_path)
