"""Conan 2's recipe. `conan create packaging/conan` packages the checkout that it is in."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.cmake import CMake, cmake_layout
from conan.tools.files import copy

SOURCES = (
    *("CMakeLists.txt", "cmake/*", "include/*", "precompiled/*"),
    *("tools/loomtile_import.py", "tools/loomtile_onnx/*"),
)


class Loomtile(ConanFile):  # type: ignore[misc]  # Conan has no types
    name = "loomtile"
    description = "Fused tensor kernels from C++20 expressions"
    topics = ("header-only", "inference", "onnx", "simd", "tensor")
    package_type = "header-library"
    settings = ("os", "arch", "compiler", "build_type")
    implements = ("auto_header_only",)
    generators = "CMakeToolchain"
    no_copy_source = True

    def checkout(self) -> Path:
        return Path(self.recipe_folder).parents[1]

    def set_version(self) -> None:
        header = (self.checkout() / "include/loomtile/version.hpp").read_text()
        self.version = ".".join(re.findall(r"#define LOOMTILE_VERSION_\w+ (\d+)", header))

    def export_sources(self) -> None:
        for pattern in SOURCES:
            copy(self, pattern, self.checkout(), self.export_sources_folder, excludes="*.pyc")

    def requirements(self) -> None:
        self.requires("xsimd/[>=8.1]", transitive_headers=True)

    def layout(self) -> None:
        cmake_layout(self)

    def package(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.install()

    def package_info(self) -> None:
        # Our own CMake package has the functions too, which one of Conan's making would lack.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["share/cmake/loomtile"]
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
