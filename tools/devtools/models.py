"""Hugging Face's models, which are fetched or exported once, and kept in .cache/models."""

from pathlib import Path

from devtools import environments, packages, shell
from devtools.shell import CACHE, DevError, say

FOLDER = CACHE / "models"
# tools/fetch_model.py knows the first, and tools/export_model.py the second.
FETCHED = ("minilm", "piper_decoder")
EXPORTED = ("dinov2_small", "whisper_tiny_encoder")


def fetch(name: str, destination: Path) -> None:
    say(f"Fetching {name} from Hugging Face")
    shell.run([environments.require("onnx") / "python", "tools/fetch_model.py", name, destination])


def timm(name: str) -> Path:
    """The folder of one of timm's models."""
    folder = FOLDER / name
    if not (folder / "labels.txt").exists():
        fetch(f"timm/{name}", folder)
    return folder


def minilm_vocabulary() -> Path:
    file = FOLDER / "minilm_vocabulary.txt"
    if not file.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        fetch("minilm_vocabulary", file)
    return file


def onnx_file(name: str) -> Path:
    """For one of FETCHED or EXPORTED."""
    file, draft = FOLDER / f"{name}.onnx", FOLDER / f"{name}.draft"
    if file.exists():
        return file
    FOLDER.mkdir(parents=True, exist_ok=True)
    if name in FETCHED:
        fetch(name, draft)
    elif packages.TRANSFORMERS.provide():
        say(f"Exporting {name} with PyTorch")
        shell.run([packages.TRANSFORMERS.path, "tools/export_model.py", name, draft], quiet=True)
    else:
        raise DevError(f"{name} is exported with PyTorch, which cannot be installed")
    return draft.replace(file)
