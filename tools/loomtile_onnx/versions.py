"""Which versions of the onnx package can do what."""

import onnx

from loomtile_onnx.errors import advice_to_install

INSTALLED = tuple(map(int, onnx.__version__.split(".")[:2]))
# Before this version, onnx gives bfloat16, 8-bit floats and 4-bit integers the types of other
# numbers.
OLDEST = (1, 19)
# Before this version, onnx's evaluator gets corner cases of some operators wrong.
EVALUATES_ALL = (1, 24)


def lack_of(version: tuple[int, int]) -> str:
    """Empty if the installed package is at least that new."""
    if version <= INSTALLED:
        return ""
    return (
        f"needs onnx {version[0]}.{version[1]} or newer, and this is {onnx.__version__}: "
        f"{advice_to_install()}"
    )
