"""The packages for pip, Conan and vcpkg."""

import json
import os
import re
import shlex
import sys
import venv

import models
import numpy as np
import pytest
from projects import README_PROGRAM, ROOT, blocks, check_main_job, configure, run

import loomtile_onnx
from devtools import environments

HEADER = (ROOT / "include/loomtile/version.hpp").read_text()
VERSION = ".".join(re.findall(r"#define LOOMTILE_VERSION_\w+ (\d+)", HEADER))


def test_the_version_agrees_everywhere():
    """CMake, pkg-config and Conan read the header, and the wheel reads the importer."""
    assert loomtile_onnx.__version__ == VERSION
    port = json.loads((ROOT / "packaging/vcpkg/loomtile/vcpkg.json").read_text())
    assert port["version"] == VERSION
    manual = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    named = set(re.findall(r"loomtile[ /-](\d+\.\d+(?:\.\d+)?)\b", manual))
    assert named == {VERSION, VERSION.rpartition(".")[0]}


def test_pip_installs_a_wheel_and_a_git_url(source, tmp_path):
    venv.create(tmp_path / "fresh")
    pip = (sys.executable, "-m", "pip", "--python", tmp_path / "fresh/bin/python")
    run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    run(*pip, "install", "--no-compile", tmp_path / f"loomtile-{VERSION}-py3-none-any.whl")
    importer = tmp_path / "fresh/bin/loomtile-import"
    assert run(importer, "--version").stdout == f"loomtile-import {VERSION}\n"

    models.save(tmp_path / "m.onnx")
    command = (importer, "m.onnx", "--out", "my net")
    summary = run(*command, cwd=tmp_path).stdout
    image = np.random.default_rng(0).random((1, 1, 28, 28), np.float32)
    np.save(tmp_path / "image.npy", image)
    builds, runs = map(shlex.split, summary.splitlines()[-2:])
    assert any(word.startswith(f"-I{tmp_path}/fresh/") for word in builds)
    run(*builds, "-O0", cwd=tmp_path)
    run(*runs, cwd=tmp_path)
    (wanted,) = models.expected(tmp_path / "m.onnx", image=image)
    np.testing.assert_allclose(np.load(tmp_path / "results/output_0.npy"), wanted, atol=1e-3)

    run(*pip, "uninstall", "--yes", "loomtile")
    assert not importer.exists()
    run(*pip, "install", f"git+{source.as_uri()}")
    assert run(*command, cwd=tmp_path).stdout == summary


# Stands in for ConanCenter's package, so that the test needs no remote.
SYSTEM_XSIMD = """
from conan import ConanFile
from conan.tools.files import copy

class Xsimd(ConanFile):
    name, version, package_type = "xsimd", "8.1.0", "header-library"
    def package(self):
        copy(self, "*", "/usr/include/xsimd", self.package_folder + "/include/xsimd")
    def package_info(self):
        self.cpp_info.set_property("cmake_target_name", "xsimd")
"""


@pytest.fixture
def conan(tmp_path):
    program = environments.require("conan") / "conan"
    home = os.environ | {"CONAN_HOME": str(tmp_path / "home")}
    (tmp_path / "xsimd.py").write_text(SYSTEM_XSIMD)
    run(program, "profile", "detect", env=home)
    run(program, "create", tmp_path / "xsimd.py", "--no-remote", env=home)
    return lambda *words: run(program, *words, "--no-remote", env=home)


def test_conan(conan, source, tmp_path):
    conan("create", source / "packaging/conan")
    project = tmp_path / "project"
    project.mkdir()
    (project / "conanfile.txt").write_text(blocks("docs/installing.md", "ini")[0])
    (project / "main.cpp").write_text(blocks("docs/models-in-cmake.md", "c++")[0])
    (project / "chain.cpp").write_text(README_PROGRAM)
    (project / "CMakeLists.txt").write_text(
        blocks("docs/models-in-cmake.md", "cmake")[0]
        + "add_executable(chain chain.cpp)\ntarget_link_libraries(chain PRIVATE loomtile::loomtile)"
    )
    models.save(project / "digits.onnx")
    conan("install", project, "--output-folder", project / "build")
    options = ("--toolchain=conan_toolchain.cmake", "-DCMAKE_BUILD_TYPE=Release")
    configure(
        project, *options, "-DCMAKE_CXX_FLAGS_RELEASE=", f"-DPython3_EXECUTABLE={sys.executable}"
    )
    run("cmake", "--build", project / "build", "--target", "chain", "digits_import")
    check_main_job(project / "build/chain")
    assert (project / "build/digits_model/digits.hpp").exists()
    headers = run("ninja", "-C", project / "build", "-t", "deps").stdout
    for header in ("xsimd/xsimd.hpp", "loomtile/loomtile.hpp"):
        assert re.search(rf"/home/p/\S+/include/{header}", headers)
