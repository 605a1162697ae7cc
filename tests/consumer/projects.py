"""Running the tools of a user's project."""

import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README_PROGRAM = re.search(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
NO_XSIMD = "-DCMAKE_DISABLE_FIND_PACKAGE_xsimd=ON"
NO_TEST_PACKAGES = [
    f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("doctest", "Eigen3", "benchmark")
]


def run(*command, check=True, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def new_project(folder):
    project = Path(shutil.copytree(Path(__file__).parent, folder / "my project"))
    (project / "main.cpp").write_text(README_PROGRAM)
    return project


def configure(project, *options, check=True):
    options += ("-GNinja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    return run("cmake", "-S", project, "-B", project / "build", *options, check=check)


def check_main_job(program):
    assert run(program).stdout.startswith("10\n")


def emulate(processor, program, *arguments):
    return run("qemu-x86_64", "-cpu", processor, program, *arguments, check=False)


def blocks(page, language):
    pattern = rf"^```{re.escape(language)}\n(.*?)^```"
    return re.findall(pattern, (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
