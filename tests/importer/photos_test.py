"""Whole networks on photos: the ResNets beside PyTorch, and the two examples."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from harness import DATA, ROOT, build_as_a_user, needs_data, run
from PIL import Image

pytestmark = [needs_data, pytest.mark.long]
EXAMPLE = [ROOT / "tools/dev", "example"]


@pytest.mark.parametrize("depth", [18, 50])
def test_resnet_agrees_with_pytorch(depth, tmp_path, capsys):
    model = Path(os.environ["LOOMTILE_MODELS"], f"resnet{depth}.a1_in1k")
    here = Path(__file__).parent
    run(
        [
            os.environ["LOOMTILE_TORCH_PYTHON"],
            here / "pytorch_logits.py",
            model,
            tmp_path,
            *(DATA / "images").glob("*.png"),
        ]
    )
    cost = build_as_a_user(here / "resnets.cpp", tmp_path / "main", f"-DLOOMTILE_RESNET_{depth}")
    memory = run(
        [
            tmp_path / "main",
            model / "model.safetensors",
            tmp_path / "images.npy",
            tmp_path / "logits.npy",
        ]
    )
    error = np.abs(np.load(tmp_path / "logits.npy") - np.load(tmp_path / "expected.npy")).max()
    with capsys.disabled():
        print(f"\nResNet-{depth}: {cost}, off by {error:.1e}, {memory}")
    assert error <= 1e-3


def test_the_example_knows_a_cat_in_a_jpeg(tmp_path):
    Image.open(DATA / "images/chelsea.png").save(tmp_path / "cat.jpg", quality=95)
    assert re.search(
        r"%\tclass 28[125] .*cat",
        run([*EXAMPLE, "resnet18", tmp_path / "cat.jpg"]).splitlines()[-5],
    )


@pytest.mark.parametrize("name", ["ultraface-rfb-320", "yunet-n-320"])
def test_the_example_finds_the_face_in_a_photo_of_any_size(name, tmp_path):
    astronaut = Image.open(DATA / "images/astronaut.png")
    for photo, zoom in (
        (astronaut, 1),
        (astronaut.resize((1536, 1536)).crop((0, 0, 1001, 1333)), 3),
    ):
        photo.save(tmp_path / "in.png")
        text = run(
            [
                *EXAMPLE,
                "detect_faces",
                DATA / "models" / name / "model.onnx",
                tmp_path / "in.png",
                tmp_path / "out.png",
            ]
        )
        (box,) = np.array(re.findall(r"face from (\d+), (\d+) to (\d+), (\d+)", text), int)
        np.testing.assert_allclose(box / zoom, [180, 61, 268, 174], atol=15)
        assert Image.open(tmp_path / "out.png").getpixel(tuple(box[:2].tolist())) == (0, 255, 0)
