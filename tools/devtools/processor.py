"""What this processor has, and how a benchmark is held to a part of that."""

import os
import platform
import re
from pathlib import Path

from devtools.shell import DevError

NATIVE = "-march=native"
AVX2 = "-march=haswell -mtune=native"
# oneDNN obeys this, and so does OpenVINO, which is built on it.
LIMIT = "ONEDNN_MAX_CPU_ISA"
HELD_PEERS = ("onednn", "openvino")


def facts() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    return dict(re.findall(r"^(\S.*?)[ \t]*: (.*)$", text, re.MULTILINE))


def name() -> str:
    """With family and model, because a virtual machine often hides the rest."""
    known = facts()
    if not {"model name", "cpu family", "model"} <= set(known):
        return platform.processor() or platform.machine()
    return f"{known['model name']} (family {known['cpu family']}, model {known['model']})"


def has_any(*features: str) -> bool:
    known = facts()
    return not set(features).isdisjoint((known.get("flags") or known.get("Features", "")).split())


def hold_to_avx2() -> None:
    """For all that this process builds or starts from now on."""
    if not has_any("avx2"):
        raise DevError("--avx2: this processor does not have AVX2")
    os.environ[LIMIT] = "AVX2"


def is_held() -> bool:
    return os.environ.get(LIMIT) == "AVX2"


def compiler_flags() -> str:
    return AVX2 if is_held() else NATIVE


def has_bf16() -> bool:
    return has_any("avx512_bf16", "bf16") and not is_held()


def has_vnni() -> bool:
    """Whether a peer that is not held to AVX2 has exact dot products of bytes."""
    return has_any("avx512_vnni", "avx_vnni")


def note_on_holding(peers: list[str]) -> str:
    """Names the peers that use wider instructions than loomtile may."""
    free = [peer for peer in peers if peer not in HELD_PEERS]
    if is_held() and free and has_any("avx512f", "avx_vnni"):
        return f"; NOT held to AVX2, for want of a setting: {', '.join(free)}"
    return ""
