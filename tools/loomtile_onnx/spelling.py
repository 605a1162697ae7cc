"""Values as C++. Text from a model becomes only identifiers and escaped strings."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from loomtile_onnx.errors import require
from loomtile_onnx.extents import Shape

MAX_RANK = 6
ELEMENTS = {
    "float32": "float",
    "float16": "lt::f16",
    "uint8": "lt::u8",
    "int8": "lt::i8",
    "uint16": "lt::u16",
    "int16": "lt::i16",
    "int32": "lt::i32",
    "int64": "lt::i64",
    "bool": "bool",
}
SIGNS = ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "&&", "||")
KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t
char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval
constexpr constinit continue decltype default delete do double dynamic_cast else enum explicit
export extern false float for friend goto if import inline int long module mutable namespace new
noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
requires return short signed sizeof static static_assert static_cast struct switch template this
thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
volatile wchar_t while xor xor_eq"""
MACROS = "errno i386 linux math_errhandling sched_priority stderr stdin stdout unix"
OURS = "embedded_weights loomtile lt main network std"
RESERVED = frozenset(f"{KEYWORDS} {MACROS} {OURS}".split())
# POSIX's headers define members of their structures as macros.
MACRO_PREFIXES = ("si_", "sa_", "st_", "sigev_")


def as_text(name: str | bytes) -> str:
    """Protobuf gives bytes for a name that is not UTF-8."""
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else name


def identifier(name: str, fallback: str) -> str:
    """A C++ identifier for a name. It is in lower case, so it seldom collides with a macro."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", as_text(name))
    text = "_".join(re.findall(r"[a-z0-9]+", words.lower()))
    text = re.sub(r"_output_0$", "", text)[-60:].strip("_")
    is_safe = text[:1].isalpha() and text not in RESERVED and not text.startswith(MACRO_PREFIXES)
    return text if is_safe else f"{fallback}_{text}".rstrip("_")


class DistinctNames:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._counts = dict.fromkeys(taken, 1)

    def take(self, wanted: str) -> str:
        name = wanted
        while name in self._counts:
            self._counts[wanted] += 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._counts[name] = 1
        return name


ESCAPES = [
    chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"
    for byte in range(256)
]


def string(text: bytes) -> str:
    return '"' + text.decode("latin-1").translate(ESCAPES) + '"'


def element(dtype: np.dtype[Any]) -> str:
    require(
        dtype.name in ELEMENTS,
        f"it has a tensor of {dtype}, and only {', '.join(ELEMENTS)} are imported",
    )
    return ELEMENTS[dtype.name]


def tensor_type(dtype: np.dtype[Any], shape: Shape) -> str:
    require(
        len(shape) <= MAX_RANK,
        f"it has a tensor of {len(shape)} axes, over the limit of {MAX_RANK}",
    )
    return ", ".join(
        [element(dtype), *(str(each) if isinstance(each, int) else "lt::dyn" for each in shape)]
    )


def number(value: float | np.generic) -> str:
    if isinstance(value, int | np.integer):
        return str(value)
    require(np.isfinite(value), f"it has the attribute {value}")
    return f"{np.float32(value)!s}f"


def lit(value: float | np.generic) -> str:
    return f"lt::lit<{number(value)}>"


def option(name: str, values: Iterable[int | str]) -> str:
    listed = list(values)
    require(
        all(isinstance(each, str) or abs(each) < 1 << 31 for each in listed),
        f"its {name} is too large",
    )
    return f"lt::{name}<{', '.join(map(str, listed))}>"


def axis(value: int, default: int | None = None) -> str:
    return "" if value == default else option("axis", [value])


def call(function: str, *arguments: str) -> str:
    """Empty arguments are left out, as empty stages are by `pipe`."""
    return f"lt::{function}({', '.join(filter(None, arguments))})"


def pipe(*stages: str) -> str:
    """Arithmetic before a pipe gets brackets, for the reader and for -Wparentheses."""
    first, *rest = filter(None, stages)
    is_arithmetic = any(len(split_outside_brackets(first, f" {sign} ")) > 1 for sign in SIGNS)
    return " | ".join([f"({first})" if rest and is_arithmetic else first, *rest])


def split_outside_brackets(code: str, separator: str) -> list[str]:
    parts = [""]
    for piece in code.split(separator):
        before = re.sub(r" [<>]=?( |$)", " ", parts[-1])  # a comparison is no bracket
        is_open = sum(map(before.count, "(<")) > sum(map(before.count, ")>"))
        parts[-1:] = [parts[-1] + separator + piece] if is_open else [parts[-1], piece]
    return parts[1:]


def operand(code: str) -> str:
    """Puts code in brackets if an arithmetic operator beside it would bind more tightly."""
    return f"({code})" if len(split_outside_brackets(code, " ")) > 1 else code


def formula(sign: str, left: str, right: str) -> str:
    """Of two extents."""
    if sign in "<>":
        return call("minimum" if sign == "<" else "maximum", left, right)
    return f"{operand(left)} {sign} {operand(right)}"
