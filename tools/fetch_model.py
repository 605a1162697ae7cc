"""Puts a timm model from Hugging Face in a folder, with ImageNet's labels."""

import json
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

# timm's repositories hold no labels.
LABELS = "microsoft/resnet-50"


def fetch(repository: str, folder: Path) -> None:
    hf_hub_download(repository, "model.safetensors", local_dir=folder)
    labels = json.loads(
        Path(hf_hub_download(LABELS, "config.json", local_dir=folder / "labels")).read_text()
    )["id2label"]
    (folder / "labels.txt").write_text("".join(f"{labels[str(k)]}\n" for k in range(len(labels))))


if __name__ == "__main__":
    fetch(sys.argv[1], Path(sys.argv[2]))
