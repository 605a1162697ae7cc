"""Builds the sides of an entry of examples/gallery. Its plain loops give the expected output."""

import shutil
import sys
from pathlib import Path

import preparing
from devtools.shell import BUILD, ROOT, run, say
from loomtile_onnx.output import safetensors_of
from preparing import HERE

ENTRIES = ("cost_volume", "bilateral", "demosaic", "lookup", "k_means", "heat", "rotary")
SOURCES = ROOT / "examples" / "gallery"
MODEL = """#include "{header}"
namespace model {{
using entry = gallery::{header.stem}<>;
constexpr auto network = loomtile::outputs(gallery::expression_of<entry>);
}}
"""


def gather(name: str) -> Path:
    """The folder looks like an imported model's."""
    folder, header = BUILD / "gallery" / name, SOURCES / f"{name}.hpp"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.hpp").write_text(MODEL.format(header=header))
    (folder / "model.safetensors").write_bytes(safetensors_of({}))
    sources = [header, SOURCES / "entry.hpp", HERE / "loops.cpp", HERE / "serving.hpp"]
    with preparing.unless_made(folder / "loops.done", sources, preparing.describe([])) as is_needed:
        if is_needed:
            flags = ["-O3", f'-DENTRY_HEADER="{header}"', f"-DENTRY={name}"]
            preparing.build_program(HERE / "loops.cpp", folder / "loops", *flags)
            for stale in folder.glob("input_*.npy"):
                stale.unlink()
            run([folder / "loops", folder, "record"])
    return folder


def schedule_in_halide(folder: Path) -> None:
    """This takes up to a minute, so the libraries are kept."""
    sources = [
        *(HERE / f"halide_{each}.py" for each in ("gallery", "compiling")),
        *sorted(folder.glob("input_*.npy")),
    ]
    setting = preparing.describe(["halide"])
    with preparing.unless_made(folder / "halide.done", sources, setting) as is_needed:
        if is_needed:
            say(f"Scheduling {folder.name} in Halide")
            shutil.rmtree(folder / "halide", ignore_errors=True)
            (folder / "halide").mkdir()
            run([sys.executable, HERE / "halide_gallery.py", folder], quiet=True)
