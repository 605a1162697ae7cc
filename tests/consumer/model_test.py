"""`loomtile_add_model`, in the manual's own project and in a harder one."""

import json
import os
import re
import shutil
import sys
import venv
from pathlib import Path

import models
import numpy as np
import pytest
from projects import blocks, configure, emulate, run

PAGE = "docs/models-in-cmake.md"
PYTHON = f"-DPython3_EXECUTABLE={sys.executable}"
GREY = np.full((1, 1, 28, 28), 0.5, np.float32)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(blocks(PAGE, "cmake")[0])
    (folder / "main.cpp").write_text(blocks(PAGE, "c++")[0])
    models.save(folder / "digits.onnx")
    return folder


@pytest.fixture
def found(installed):
    return (f"-DCMAKE_PREFIX_PATH={installed}", PYTHON)


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def build(project, *arguments):
    """The names of the files that it compiled, and all that it printed."""
    printed = run("cmake", "--build", project / "build", *arguments).stdout
    return re.findall(r"Building CXX object \S*/(\S+)\.o", printed), printed


def processors_of(project):
    """The flags for the processor in each compilation of the model."""
    commands = json.loads((project / "build/compile_commands.json").read_text())
    own = [each["command"] for each in commands if each["file"].endswith("/digits.cpp")]
    assert all(re.findall(r" -O\w", each)[-1] == " -O2" for each in own)
    return sorted(" ".join(re.findall(r" (-m\S+)", each)) for each in own)


def test_from_an_installed_package_only_what_changed_is_built_again(project, found):
    model, program = project / "digits.onnx", project / "build/app"
    models.save(model, external=True)
    configure(project, *found, "-DCMAKE_CXX_FLAGS=-march=native")
    assert sorted(build(project)[0]) == ["digits.cpp", "main.cpp"]
    (before,) = models.expected(model, image=GREY)
    models.assert_near(run(program).stdout, before)
    assert "Importing" not in build(project)[1]

    edit(project / "main.cpp", "int main", "// A change.\nint main")
    assert build(project)[0] == ["main.cpp"]
    headers = run("ninja", "-C", project / "build", "-t", "deps", "CMakeFiles/app.dir/main.cpp.o")
    assert "digits.hpp" in headers.stdout
    assert not re.search("/loomtile/|/xsimd/", headers.stdout)

    # Training goes on, and changes only the file beside the model.
    weights = project / "w 1.bin"
    weights.write_bytes((np.fromfile(weights, np.float32) * 2).tobytes())
    assert build(project)[0] == []
    models.assert_near(run(program).stdout, 4 * before)

    # Another graph is moved into place, with a date from before the build.
    models.save(model, models.CLASSIFIER.replace("Relu", "Neg"))
    os.utime(model, (1e9, 1e9))
    assert build(project)[0] == ["digits.cpp"]
    models.assert_near(run(program).stdout, models.expected(model, image=GREY)[0])


def test_from_git_with_embedded_weights_for_old_and_new_processors(project, source, tmp_path):
    fetch = blocks(PAGE, "cmake")[1].replace("<url>", source.as_uri())
    lists = project / "CMakeLists.txt"
    edit(lists, "find_package(loomtile 0.2 REQUIRED)\n", fetch)
    edit(lists, "onnx)", "onnx EMBED)\nloomtile_dispatch_sources(digits LEVELS sse4_2 avx2)")
    run("cmake", "-S", project, "-B", project / "build", "-GUnix Makefiles", PYTHON)
    assert build(project, "--parallel", "2")[1].count("Importing digits") == 1
    assert build(project)[0] == []
    models.save(project / "digits.onnx", seed=1)
    os.utime(project / "digits.onnx", (1e9, 1e9))
    assert build(project)[0] == ["digits_weights.cpp"]

    (wanted,) = models.expected(project / "digits.onnx", image=GREY)
    program = shutil.copy(project / "build/app", tmp_path)
    shutil.rmtree(project)
    for processor in ("Nehalem", "Haswell"):
        models.assert_near(emulate(processor, program).stdout, wanted)
    assert "needs a processor with sse4_2" in emulate("core2duo", program).stderr


def test_the_flags_choose_the_processor_or_else_the_program_does(project, found):
    configure(project, *found, "-DCMAKE_BUILD_TYPE=Debug")
    levels = [f"-march=x86-64-{each}" for each in ("v2", "v3", "v4", "v4 -mavx512vnni")]
    assert processors_of(project) == levels
    with (project / "CMakeLists.txt").open("a") as lists:
        lists.write("target_compile_options(digits PRIVATE -march=haswell)\n")
    configure(project)
    assert processors_of(project) == ["-march=haswell"]


# The names are those of the library's own types and variables, and of a macro.
AWKWARD = """(float[n, 3] tensor, float unread, bool[n, 1] view, float16[h, w] model)
    => (float[n, 2] results, bool[n, 2] state, float16[h, w] signals, int64[n] own) {
    sums = MatMul(tensor, dense)  negated = my.Flip(sums)  results = Where(view, sums, negated)
    state = Less(sums, negated)  signals = Neg(model)
    own = ArgMax<axis = 1, keepdims = 0>(sums) }"""


def test_the_whole_interface(project, found):
    models.save(project / "digits.onnx", AWKWARD, {"dense": (3, 2)})
    models.save(project / "standard.onnx", AWKWARD.replace("my.Flip", "Neg"), {"dense": (3, 2)})
    (project / "flip.hpp").write_text("constexpr auto flip(auto x) { return -x; }\n")
    options = "OPTIONS --operator my.Flip=flip --include flip.hpp"
    edit(project / "CMakeLists.txt", "onnx)", f"onnx {options})")
    shutil.copy(Path(__file__).with_name("interface.cpp"), project / "main.cpp")
    flags = "-march=native -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror"
    with (project / "CMakeLists.txt").open("a") as lists:
        lists.write("target_compile_options(digits PRIVATE -O0)\n")
        lists.write(
            'file(GENERATE OUTPUT place CONTENT "$<TARGET_PROPERTY:digits,LOOMTILE_WEIGHTS>")'
        )
    configure(project, *found, f"-DCMAKE_CXX_FLAGS={flags}", "-DCMAKE_CXX_COMPILER=clang++-16")
    assert "'unread' is not used" in build(project)[1]
    weights = Path((project / "build/place").read_text()).rename(project / "moved")
    lines = run(project / "build/app", weights).stdout.splitlines()

    wanted = models.expected(
        project / "standard.onnx",
        tensor=np.array([[1, 2, 3], [-4, 5, -6]], np.float32),
        unread=np.zeros((), np.float32),
        view=np.array([[True], [False]]),
        model=np.array([[1, -2]], np.float16),
    )
    wanted[2] = wanted[2].view(np.uint16)
    for line, each in zip(lines, [*wanted, wanted[0], wanted[0], wanted[0].shape], strict=False):
        models.assert_near(line, np.array(each, float))
    reasons = [
        "the input tensor_2 is [dyn, 3], and cannot have 5 elements",
        "the input model_2 is [dyn, dyn], and a size decides only one dyn",
        "[2, 4]",
        "do not fit its number of elements",
        "an extent is dyn",
        "outside the tensor",
        "4 elements",
        "was moved from",
        "or import it with EMBED",
        "the count is 0",
    ]
    for line, reason in zip(lines[7:], reasons, strict=True):
        assert reason in line


def test_a_model_streams_from_its_expressions(project, found):
    graph = """(float[n, 1, t] audio) => (float[n, 1, t] y) {
        a = Conv<pads = [4, 0], dilations = [2]>(audio, w)  y = Tanh(a) }"""
    models.save(project / "amp.onnx", graph, {"w": (1, 1, 3)})
    recipe = blocks(PAGE, "cmake")[2].replace("onnx)", "onnx SHAPES audio=1,1,dyn)")
    edit(project / "CMakeLists.txt", "loomtile_add_model(digits digits.onnx)\n", "")
    edit(project / "CMakeLists.txt", "target_link_libraries(app PRIVATE digits)\n", recipe)
    start, _, step = blocks("docs/importing.md", "c++")[0].partition(";\n")
    (project / "main.cpp").write_text(f"""#include <amp_expression.hpp>
        #include <iostream>
        #include <loomtile/io.hpp>
        namespace lt = loomtile;
        namespace model = amp::expression;
        int main() {{
          {start.replace('"net/model.safetensors"', "WEIGHTS")};
          for (const auto& block : {{std::vector{{.1f, .2f}}, {{.3f}}, {{.4f, .5f}}}}) {{
            {step}
            for (const float sample : out) std::cout << sample << ' ';
          }}
        }}""")
    configure(project, *found, "-DCMAKE_CXX_COMPILER=clang++-16")
    assert build(project)[0] == ["main.cpp"]
    audio = np.array([[[0.1, 0.2, 0.3, 0.4, 0.5]]], np.float32)
    (whole,) = models.expected(project / "amp.onnx", audio=audio)
    models.assert_near(run(project / "build/app").stdout, whole)


def only_error(result):
    assert result.returncode != 0
    assert result.stderr.count("CMake Error") == 1, result.stderr
    return " ".join(result.stderr.split())


def test_a_missing_python_or_onnx_says_what_to_do(project, found, tmp_path, monkeypatch):
    absent = configure(project, found[0], f"-DPython3_EXECUTABLE={tmp_path}/none", check=False)
    assert f"3.10 or later, and found none at {tmp_path}/none. Install it" in only_error(absent)
    venv.create(tmp_path / "bare")
    python = tmp_path / "bare/bin/python"
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "bare"))
    bare = only_error(configure(project, "-UPython3_EXECUTABLE", check=False))
    assert re.search(rf"{python}\S* -m pip install --upgrade onnx .* python3 -m venv", bare)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    configure(project)


def test_a_wrong_call_says_what_to_do(project, found):
    lists = project / "CMakeLists.txt"
    text = lists.read_text()
    for call, reason in {
        "select digits.onnx": "select cannot name the model's namespace",
        "my-net digits.onnx": "my-net cannot name the model's namespace",
        "digits digits.onnx EMBEDD": "does not understand `EMBEDD`",
        "digits digits.onnx SHAPES a=1,dyn image=1x28": "does not understand `image=1x28`",
    }.items():
        lists.write_text(text.replace("digits digits.onnx", call))
        assert reason in only_error(configure(project, *found, check=False))


def test_a_missing_model_says_what_to_do(project, found):
    configure(project, *found)
    (project / "digits.onnx").unlink()
    said = only_error(run("cmake", "--build", project / "build", check=False))
    assert f"there is no file {project}/digits.onnx Put the model of digits there" in said


def test_an_unsupported_operator_says_what_to_do(project, found):
    graph = "(float[n, 2, 2] x) => (float[n] y) { a = Relu(x)  y = Det(a) }"
    models.save(project / "digits.onnx", graph, {})
    configure(project, *found)
    built = run("cmake", "--build", project / "build", check=False)
    assert built.returncode != 0
    assert built.stdout.count("Det 'y': this operator is not supported. You can map it") == 1
    assert "after OPTIONS" in built.stdout
    assert "Building" not in built.stdout

    edit(project / "CMakeLists.txt", "onnx)", "onnx SHAPES x=5,2,2 OPTIONS --output a)")
    assert "a  float32[5, 2, 2]" in build(project, "--target", "digits_import")[1]


def test_the_build_may_make_the_model(project, found):
    rule = """set(made "${CMAKE_BINARY_DIR}/made.onnx")
        add_custom_command(OUTPUT "${made}" COMMAND cp "${CMAKE_SOURCE_DIR}/digits.onnx" "${made}")
        loomtile_add_model(network "${made}")"""
    edit(project / "CMakeLists.txt", "loomtile_add_model(digits digits.onnx)", rule)
    configure(project, *found)
    assert "scores  float32[1, 10]" in build(project, "--target", "network_import")[1]
