"""Each way of getting loomtile, from a project outside the checkout."""

import json
import os
import re
import shlex
import signal
import sys
import tarfile
from pathlib import Path

import pytest
from projects import (
    NO_TEST_PACKAGES,
    NO_XSIMD,
    README_PROGRAM,
    check_main_job,
    configure,
    emulate,
    new_project,
    run,
)

WAYS = ["find_package", "add_subdirectory", "FetchContent"]


def rarely(*values):
    """A variation that only `tools/dev consumers -m full` runs."""
    return pytest.param(*values, marks=pytest.mark.full)


def way_options(way, source, installed):
    place = {
        "find_package": f"-DCMAKE_PREFIX_PATH={installed}",
        "add_subdirectory": f"-DLOOMTILE={source}",
        "FetchContent": f"-DLOOMTILE={source.as_uri()}",
    }
    return (f"-DWAY={way}", place[way], *NO_TEST_PACKAGES)


@pytest.mark.parametrize("way", [*WAYS[:2], rarely(WAYS[2])])
def test_cmake_gives_the_library_and_nothing_else(way, source, installed, tmp_path):
    project = new_project(tmp_path)
    configure(project, *way_options(way, source, installed))
    build = project / "build"
    run("cmake", "--build", build)
    check_main_job(build / "app")

    (compiled,) = json.loads((build / "compile_commands.json").read_text())
    flags = {word for word in shlex.split(compiled["command"]) if word.startswith("-")}
    assert flags == {"-isystem", "-std=gnu++20", "-o", "-c"}
    assert "Total Tests: 0" in run("ctest", "--test-dir", build, "--show-only").stdout
    run("cmake", "--install", build, "--prefix", tmp_path / "theirs")
    assert not (tmp_path / "theirs").exists()


def test_find_package_names_a_missing_xsimd(installed, tmp_path):
    options = ("-DWAY=find_package", f"-DCMAKE_PREFIX_PATH={installed}")
    options += (NO_XSIMD,)
    project = new_project(tmp_path)
    assert "loomtile needs xsimd" in configure(project, *options, check=False).stderr
    configure(project, *options, "-DLOOMTILE_USE_XSIMD=OFF")


def test_pkg_config(installed, tmp_path):
    search = f"{installed}/share/pkgconfig:{os.environ.get('PKG_CONFIG_PATH', '')}"
    environment = os.environ | {"PKG_CONFIG_PATH": search}
    flags = run("pkg-config", "--cflags", "--libs", "loomtile", env=environment).stdout.split()
    assert all(flag.startswith("-I") for flag in flags)
    version = run("pkg-config", "--modversion", "loomtile", env=environment).stdout
    major, minor, patch = map(int, version.split("."))
    same = f"static_assert(LOOMTILE_VERSION == {major * 10000 + minor * 100 + patch});\n"
    (tmp_path / "main.cpp").write_text(README_PROGRAM + same)
    run("g++", "-std=c++20", *flags, "main.cpp", cwd=tmp_path)
    check_main_job(tmp_path / "a.out")


def test_the_archive_works_with_a_plain_include_flag(configured, tmp_path):
    run("cpack", "--config", configured / "CPackConfig.cmake", "-B", tmp_path)
    (archive,) = tmp_path.glob("loomtile-*.tar.gz")
    with tarfile.open(archive) as contents:
        assert not [name for name in contents.getnames() if "/tests/" in name]
    run("tar", "xf", archive, cwd=tmp_path)
    prefix = tmp_path / archive.name.removesuffix(".tar.gz")
    (tmp_path / "main.cpp").write_text(README_PROGRAM)
    run("g++", "-std=c++20", f"-I{prefix}/include", "main.cpp", cwd=tmp_path)
    check_main_job(tmp_path / "a.out")
    importer = prefix / "share/loomtile/loomtile_import.py"
    assert "--shape" in run(sys.executable, importer, "--help").stdout


@pytest.mark.parametrize("way", WAYS)
def test_precompiled_has_a_library_for_each_set_of_flags(way, source, installed, tmp_path):
    project = new_project(tmp_path)
    options = ("-DPRECOMPILED=ON", "-DCMAKE_CXX_FLAGS=-O1")
    said = configure(project, *way_options(way, source, installed), *options).stdout
    compiled = json.loads((project / "build" / "compile_commands.json").read_text())

    def command_of(target, file):
        (found,) = (
            entry["command"]
            for entry in compiled
            if f"/{target}.dir/" in entry["command"] and entry["file"].endswith(file)
        )
        return found

    def library_of(target, file="/main.cpp"):
        key = re.search(r"/check_(\w+)\.hpp", command_of(target, file))
        return key and f"loomtile_precompiled_{key[1]}"

    def code_flags(command):
        flags = {word for word in shlex.split(command) if re.match("-[mfO]", word)}
        return flags - {"-fPIC", "-fno-lto", "-ffunction-sections"}

    assert library_of("whole") == library_of("shared", "/chain.cpp") is not None
    for target, flags in {
        "whole": {"-march=native"},
        "with_fast_math": {"-ffast-math"},
        "with_sanitizer": {"-fsanitize=address"},
        "with_openmp": {"-fopenmp"},
        "with_added_flags": {"-march=haswell", "-funroll-loops"},
    }.items():
        assert code_flags(command_of(library_of(target), "/run_time.cpp")) == {"-O1", *flags}
    assert library_of("app") is None
    assert library_of("with_removed_flags") is None
    assert "with_removed_flags compiles its own kernels" in said


@pytest.mark.parametrize(
    ("way", "compiler"), [("find_package", "g++"), rarely("add_subdirectory", "clang++-16")]
)
def test_precompiled_serves_the_files_whose_flags_agree(way, compiler, source, installed, tmp_path):
    project = new_project(tmp_path)
    options = ("-DPRECOMPILED=ON", f"-DCMAKE_CXX_COMPILER={compiler}")
    configure(project, *way_options(way, source, installed), *options)
    run("cmake", "--build", project / "build", "--target", "whole", "from_static")
    folder = project / "build" / "precompiled"
    assert run(folder / "whole").stdout == "145 145 145 1 7\n"
    assert run(folder / "from_static").stdout == "145\n"

    def symbols(file, kind):
        return run("nm", "--demangle", kind, folder / f"CMakeFiles/whole.dir/{file}.cpp.o").stdout

    for part in ("_driver::run(", "::point_kernel_of_height<", "host_runner::run("):
        assert part in symbols("chain", "--undefined-only")
        assert part not in symbols("chain", "--defined-only")
        assert part in symbols("older_processor", "--defined-only")
    assert "loomtile::" in symbols("same_flags", "--undefined-only")
    for file in ("older_processor", "optimized", "fast_math", "checked_containers"):
        assert "loomtile::" not in symbols(file, "--undefined-only")


def dispatching(folder, installed, *options):
    project = new_project(folder)
    configure(project, "-DWAY=find_package", f"-DCMAKE_PREFIX_PATH={installed}", *options)
    return project


@pytest.mark.parametrize(
    ("compiler", "flags", "library"),
    [
        rarely("g++", "-O2 -flto", ""),
        rarely("g++", "-O0", "SHARED"),
        ("clang++-16", "-O0", "STATIC"),
    ],
)
def test_one_binary_runs_on_old_and_new_processors(compiler, flags, library, installed, tmp_path):
    options = (f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_CXX_FLAGS={flags}")
    options += (f"-DLIBRARY={library}",)
    project = dispatching(tmp_path, installed, "-DDISPATCH=avx512;avx2;sse4_2", *options)
    run("cmake", "--build", project / "build", "--target", "dispatched")
    program = project / "build" / "dispatched"
    holder = project / "build" / "libkernels.so" if library == "SHARED" else program
    assert "zmm" in run("objdump", "-d", holder).stdout

    def check(result, level):
        assert result.returncode == 0, result.stderr
        numbers, error, heading = result.stdout.splitlines()[:3]
        widest = {"sse4_2": 16, "avx2": 32, "avx512": 64}[level]
        assert numbers == f"hello 1458 800 25 1 1 16 {widest}"
        assert "needs 400 elements" in error
        assert level in heading

    check(emulate("Nehalem", program), "sse4_2")
    check(emulate("SandyBridge", program), "sse4_2")
    check(emulate("Haswell,-fma", program), "sse4_2")
    check(emulate("Haswell", program), "avx2")
    if "avx512vl" in Path("/proc/cpuinfo").read_text():
        check(run(program), "avx512")
    too_old = emulate("core2duo", program)
    assert too_old.returncode == 1
    assert "needs a processor with sse4_2" in too_old.stderr


def test_the_emulator_notices_what_plain_linking_lets_through(tmp_path):
    """The caller never calls the newer file, and still gets its copy of a template."""
    header = f'#include "{Path(__file__).parent / "kernels.hpp"}"\n'
    call = "sum_of(std::vector<float>(3, 1))"
    (tmp_path / "new.cpp").write_text(f"{header}float unused() {{ return {call}; }}")
    (tmp_path / "old.cpp").write_text(f"{header}int main() {{ return {call} != 3; }}")
    run("g++", "-march=x86-64-v3", "-c", "new.cpp", cwd=tmp_path)
    run("g++", "new.o", "old.cpp", cwd=tmp_path)
    assert emulate("Haswell", tmp_path / "a.out").returncode == 0
    assert emulate("Nehalem", tmp_path / "a.out").returncode == -signal.SIGILL


@pytest.mark.parametrize(
    ("code", "flags", "reason"),
    [
        ("void take(loomtile::tensor<float>&) {}", "", "take(loomtile::sse2::tensor<float>&)"),
        ("static void own() {} void (*hook)() = own;", "", "variable hook starts out pointing"),
        ("void plain() {}", "-mavx2", "would reach every level"),
    ],
)
def test_dispatch_refuses_what_would_go_wrong(code, flags, reason, installed, tmp_path):
    options = ("-DDISPATCH=sse2;avx2", "-DLIBRARY=STATIC", f"-DCMAKE_CXX_FLAGS={flags}")
    project = dispatching(tmp_path, installed, *options)
    (project / "kernels.cpp").write_text(f"#include <loomtile/core/tensor.hpp>\n{code}\n")
    built = run("cmake", "--build", project / "build", "--target", "kernels", check=False)
    assert built.returncode != 0
    assert reason in " ".join(built.stdout.split())
    assert "no level is named avx3" in configure(project, "-DDISPATCH=avx3", check=False).stderr
