"""Published cases and models give their stored outputs."""

import random

import pytest
from harness import BUILD, DATA, Case, build_as_a_user, check_all, needs_data, rows, run

pytestmark = needs_data
MODELS = [
    "mnist-8",
    "mnist-12-int8",
    "espcn-x3",
    "ppocr-cls-mobilenetv3",
    "shufflenet-v2-int8",
    "ultraface-rfb-320",
    "yunet-n-320",
]


def edge_cases():
    return [
        Case(DATA / "edge-cases" / row["case"], *[float(row["tolerance"])] * 2)
        for row in rows("edge-cases")
    ]


def conformance_cases():
    return [
        Case(DATA / "onnx-conformance" / row["case"], 1e-3, 1e-7)
        for row in rows("onnx-conformance")
    ]


def exporter_cases():
    return [
        Case(DATA / "exporter-cases" / row["case"], *[float(row["tolerance"])] * 2)
        for row in rows("exporter-cases")
    ]


def model(name):
    return Case(DATA / "models" / name, *[0 if "int8" in name else 1e-4] * 2)


def test_edge_cases():
    check_all("edge", [*edge_cases(), *map(model, MODELS[:2])], together=18)


def test_a_sample_of_conformance_cases(tmp_path):
    """The others are only imported."""
    for case in conformance_cases():
        case.import_into(tmp_path)
    check_all("conformance_sample", conformance_cases()[::4], together=56)


@pytest.mark.long
def test_all_conformance_cases():
    check_all("conformance", conformance_cases(), together=56)


def test_a_sample_of_exporter_cases(tmp_path):
    """The others are only imported."""
    for case in exporter_cases():
        case.import_into(tmp_path)
    check_all("exporters_sample", random.Random(1).sample(exporter_cases(), 6))


@pytest.mark.long
@pytest.mark.parametrize("emulated", [False, True], ids=["cpu", "emulated_gpu"])
def test_all_exporter_cases(emulated):
    check_all("exporters", exporter_cases(), together=14, emulated=emulated)


@pytest.mark.long
def test_edge_cases_and_a_model_on_the_emulated_gpu():
    check_all("emulated", [*edge_cases(), model("mnist-12-int8")], together=18, emulated=True)


@pytest.mark.long
@pytest.mark.parametrize("name", MODELS)
def test_model_as_a_user_builds_it(name, capsys):
    folder = BUILD / "models" / name
    inputs = model(name).import_into(folder)
    with (folder / "main.cpp").open("a") as source:
        plan = "loomtile::plan_of(model::network, loomtile::target::cpu)"
        source.write(f"static_assert({plan}.scalar_kernels == 0);\n")
    cost = build_as_a_user(folder / "main.cpp", folder / "main")
    microseconds = float(
        run([folder / "main", "--bench", folder / "model.safetensors", folder, *inputs]).split()[-1]
    )
    with capsys.disabled():
        print(f"\n{name}: {cost}, runs in {microseconds:.0f} microseconds")
    model(name).check(folder)
