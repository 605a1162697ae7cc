"""Writing the results, all or none."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from loomtile_onnx.errors import ImportFailedError
from loomtile_onnx.source import MARK
from loomtile_onnx.values import Array


def safetensors_of(tensors: dict[str, Array]) -> bytes:
    header: dict[str, object] = {"__metadata__": {"producer": MARK}}
    parts = []
    end = 0
    for name, data in tensors.items():
        parts.append(data.astype(data.dtype.newbyteorder("<")).tobytes())
        kind = "BOOL" if data.dtype == bool else f"{data.dtype.kind.upper()}{8 * data.itemsize}"
        begin, end = end, end + data.nbytes
        header[name] = {"dtype": kind, "shape": data.shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return b"".join([len(text).to_bytes(8, "little"), text, *parts])


def is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK.encode() in file.read(200)


def changed(folder: Path, files: dict[str, bytes]) -> dict[str, bytes]:
    """Those that `folder` does not hold already."""
    return {
        name: contents
        for name, contents in files.items()
        if not (folder / name).is_file() or (folder / name).read_bytes() != contents
    }


def make_rule(target: Path, sources: Iterable[Path]) -> bytes:
    """What a compiler's -M writes: that `target` is made from `sources`."""

    def word(path: Path) -> bytes:
        return re.sub(rb"[ #]", rb"\\\g<0>", bytes(path.absolute())).replace(b"$", b"$$")

    return b" ".join([word(target) + b":", *map(word, sorted(sources))]) + b"\n"


def write_all(folder: Path, files: dict[str, bytes]) -> None:
    """Replaces the files of an earlier import, and no others."""
    for name in files:
        if (folder / name).exists() and not is_ours(folder / name):
            raise ImportFailedError(
                f"{folder / name} exists, and is not from an import. Remove it, or change --out"
            )
    created = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=folder) as drafts:
            for name, contents in files.items():
                Path(drafts, name).write_bytes(contents)
            for name in files:
                Path(drafts, name).replace(folder / name)
    except BaseException:
        if created:
            shutil.rmtree(created[-1], ignore_errors=True)
        raise
