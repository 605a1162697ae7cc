"""The sides that `tools/dev bench` can time, and how each is built."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from devtools import cmake, environments, packages, processor
from devtools.shell import DevError, require_known, say

PEERS = ("onednn", "ncnn", "eigen")
DEFAULT = ("loomtile", "unfused", *PEERS)
REBUILT = ("clang", "O3", "xsimd14")
REWRITTEN = ("direct", "halves", "mapped")
COMPARISONS = ("dyn", "threads", "copies", "tenfold", "tuned", *REWRITTEN, *REBUILT)
ALL = (*DEFAULT, *COMPARISONS)

# The file in bench/row/ that holds a side, for those in the main build folder.
SOURCES = {"loomtile": "fused", "unfused": "unfused", "dyn": "dyn", "tenfold": "tenfold"}
SOURCES |= {"tuned": "tuned", "halves": "rewritten"}
# How the names of 8-bit rows end. Those are not compared with loomtile itself.
IN_BYTES = "_u8"


@dataclass(frozen=True)
class Build:
    """A configured folder, and the files of bench/row/ that it makes a module of for each row."""

    folder: Path
    sources: list[str]
    in_bytes: Collection[str] = ("fused", "unfused")  # those that an 8-bit row has too

    def targets(self, rows: list[str]) -> list[str]:
        return [
            f"{source}_{row}"
            for row in rows
            for source in self.sources
            if source in self.in_bytes or not row.endswith(IN_BYTES)
        ]

    def modules(self, row: str) -> list[Path]:
        return [self.folder / "bench" / f"{target}.so" for target in self.targets([row])]


def select(words: str) -> list[str]:
    """The sides that --sides names, with those that they are compared with."""
    chosen = set(words.split(","))
    require_known("side", chosen, (*ALL, "all"))
    if "all" in chosen:
        chosen.update(ALL)
    if chosen.intersection(COMPARISONS):
        chosen.add("loomtile")
    if chosen.intersection(REWRITTEN):
        chosen.update(REWRITTEN)
    if "threads" in chosen:
        chosen.add("copies")
    return [side for side in ALL if side in chosen]


def configure_main(sides: list[str]) -> Build:
    """The folder of the program, the peers, the reference, and the sides that g++ -O2 builds."""
    libraries = [packages.XSIMD, packages.GOOGLE_BENCHMARK]
    libraries += [packages.EIGEN] if "eigen" in sides else []
    packages.require(packages.GCC, *packages.BUILD_TOOLS, *libraries)
    definitions = [f"-DLOOMTILE_BENCH_PEERS={';'.join(side for side in sides if side in PEERS)}"]
    definitions += packages.onednn_definitions(download="onednn" in sides)
    definitions += ncnn_definitions() if "ncnn" in sides else []
    sources = [SOURCES[side] for side in sides if side in SOURCES]
    return Build(configure(definitions), sources)


def ncnn_definitions() -> list[str]:
    try:
        return [f"-DLOOMTILE_BENCH_NCNN_PYTHON={environments.require('ncnn') / 'python'}"]
    except DevError as error:
        say(f"Going on without ncnn: {error}")
        return ["-DLOOMTILE_BENCH_NCNN_PYTHON="]


def configure_rebuilt(sides: list[str]) -> list[Build]:
    """A folder for each side that differs from the main one in one setting, and can be had."""
    settings = {}
    if "clang" in sides:
        packages.require(packages.CLANG)
        settings["clang"] = f"-DCMAKE_CXX_COMPILER={packages.CLANG.command}"
    if "O3" in sides:
        settings["O3"] = "-DCMAKE_CXX_FLAGS_RELEASE=-O3"
    if "xsimd14" in sides and packages.XSIMD_14.provide():
        settings["xsimd14"] = packages.XSIMD_14.definition()
    return [Build(configure_side(*each), ["rebuilt"]) for each in settings.items()]


def configure_commit(tree: Path) -> Build:
    """Another commit's headers, as a side that is named after its hash."""
    folder = configure_side(tree.name, f"-DLOOMTILE_BENCH_HEADERS={tree / 'include'}")
    return Build(folder, ["rebuilt"], in_bytes=["rebuilt"])


def configure_side(side: str, setting: str) -> Path:
    definitions = [setting, f"-DLOOMTILE_BENCH_REBUILT_SIDE={side}", "-DLOOMTILE_BENCH_PEERS="]
    return configure(definitions, f"-{side}")


def configure(definitions: list[str], suffix: str = "") -> Path:
    if processor.is_held():
        definitions, suffix = (
            [*definitions, f"-DCMAKE_CXX_FLAGS={processor.AVX2}"],
            f"{suffix}-avx2",
        )
    return cmake.configure("bench", definitions, suffix=suffix)
