"""`fetch_model.py NAME DESTINATION`: fetches a model from Hugging Face.

A name such as timm/resnet18.a1_in1k gives a folder, with ImageNet's labels. Others give a file.
"""

import json
import shutil
import sys
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download

from loomtile_onnx import loading

# timm's repositories hold no labels.
LABELS = "microsoft/resnet-50"
MINILM = "Xenova/all-MiniLM-L6-v2"


def timm(repository: str, folder: Path) -> None:
    hf_hub_download(repository, "model.safetensors", local_dir=folder)
    labels = json.loads(
        Path(hf_hub_download(LABELS, "config.json", local_dir=folder / "labels")).read_text()
    )["id2label"]
    (folder / "labels.txt").write_text("".join(f"{labels[str(k)]}\n" for k in range(len(labels))))


def minilm(file: Path) -> None:
    shutil.copyfile(hf_hub_download(MINILM, "onnx/model.onnx"), file)


def minilm_vocabulary(file: Path) -> None:
    shutil.copyfile(hf_hub_download(MINILM, "vocab.txt"), file)


def piper_decoder(file: Path) -> None:
    """The part of a voice that makes 256 samples from each frame of 192 features."""
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    whole, frames = Path(hf_hub_download("rhasspy/piper-voices", voice)), "/Mul_7_output_0"
    shapes: dict[str, loading.Shape] = {frames: [1, 192, None]}
    model = loading.load(whole, shapes, {}, inputs=[frames], outputs=["/dec/Tanh_output_0"])
    file.write_bytes(onnx.shape_inference.infer_shapes(model).SerializeToString())


if __name__ == "__main__":
    name, destination = sys.argv[1], Path(sys.argv[2])
    if name.startswith("timm/"):
        timm(name, destination)
    else:
        {each.__name__: each for each in (minilm, minilm_vocabulary, piper_decoder)}[name](
            destination
        )
