"""Writes valid files of each format, by that format's own library, to FOLDER/READER."""

import io
import sys
import zipfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

ARRAYS = {
    "conv.weight": np.arange(24, dtype="<f4").reshape(2, 3, 4),
    "big_endian": np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)),
    "half": np.array([0.5, np.inf, 6e-8], "<f2"),
    "mask": np.array([True, False]),
    "zeros": np.zeros((8, 40), "u1"),
    "empty": np.zeros((0, 3), "<f8"),
    "number": np.array(-(2**40), "<i8"),
}


def npy_of(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def write_cluttered(path):
    """Arrays among what else archives hold."""
    good = npy_of(ARRAYS["half"])
    padded = zipfile.ZipInfo("padded.npy")
    padded.extra = bytes(7)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(padded, good.replace(b"'<f2'", b"'<e' "))
        archive.writestr("bare", good)
        archive.writestr("folder/", "")
        archive.writestr("config.json", "{}", zipfile.ZIP_DEFLATED)
        archive.writestr("__MACOSX/._padded.npy", b"\0\5\26\7")
        archive.writestr("bzip2.npy", good, zipfile.ZIP_BZIP2)
        archive.writestr("structured.npy", npy_of(np.zeros(1, "f4,i4")))


def main(folder):
    for reader in ("npy", "npz", "safetensors"):
        (folder / reader).mkdir(parents=True, exist_ok=True)
    for number, (name, array) in enumerate(ARRAYS.items()):
        with (folder / "npy" / name).open("wb") as file:
            np.lib.format.write_array(file, array, version=(1 + number % 3, 0))
        np.savez(folder / "npz" / name, **{name: array})
        np.savez_compressed(folder / "npz" / f"{name}_packed", **{name: array}, other=array)
    write_cluttered(folder / "npz" / "cluttered")
    zipfile.ZIP64_LIMIT = 0  # so that a small archive has the 64-bit records
    np.savez_compressed(folder / "npz" / "wide", zeros=ARRAYS["zeros"])

    plain = {name: array for name, array in ARRAYS.items() if name != "big_endian"}
    save_file(plain, folder / "safetensors" / "all", metadata={"note": 'é "😀"\n'})
    for name, array in plain.items():
        save_file({name: array}, folder / "safetensors" / name)


main(Path(sys.argv[1]))
