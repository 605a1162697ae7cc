"""Decides whether a side's results are right."""

import functools
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

import peer
from children import Child, ChildFailedError
from devtools.network_results import is_bf16, is_quantized
from images import IMAGES
from pretrained import PRETRAINED

# These are shares of the expected results' norm.
SAME = 1e-6
BF16_ERROR = 0.05
SATURATED_ERROR = 0.5
EXTREMES_ERROR = 0.01  # far above that of a tie, and far below that of saturation
# These have pixels in some rows of a result and probabilities in others.
IN_MIXED_UNITS = ("yolov8n",)


def tolerance(name: str, expected: np.ndarray) -> np.ndarray | float:
    """One level of a pixel, or a share of the largest expected value."""
    if name in IMAGES:
        return IMAGES[name].level
    largest: np.ndarray = abs(expected).max(-1 if name in IN_MIXED_UNITS else None, keepdims=True)
    return largest * (1e-3 if name in PRETRAINED else 1e-4)


def distance(found: list[np.ndarray], expected: list[np.ndarray]) -> float:
    error = sum(np.sum(np.square(x - y)) for x, y in zip(found, expected, strict=True))
    return float(np.sqrt(error / sum(np.sum(np.square(y)) for y in expected))) if error else 0


def expected_in(folder: Path) -> list[np.ndarray]:
    count = max(1, len(list(folder.glob("output_*.npy"))))
    return [np.load(folder / f"output_{place}.npy").astype(float) for place in range(count)]


@functools.cache
def rounding_noise(folder: Path) -> float:
    """How far a quantised model's results move when a few values round the other way.

    One value near a tie changes all the sums that read it, and some of those round differently in
    turn. So two right implementations either agree to the bit, or differ by about this much.
    It is measured on exact onnxruntime, by changing each tensor's scale by a part in 10,000.
    """
    random, distances = np.random.default_rng(0), []
    for _ in range(4):
        model = onnx.load(folder / "model.onnx")
        quantizing = [node for node in model.graph.node if node.op_type.startswith("Q")]
        operands = {name for node in quantizing for name in node.input}
        for each in model.graph.initializer:
            if each.name in operands and each.data_type == each.FLOAT and not each.dims:
                scale = onnx.numpy_helper.to_array(each) * random.normal(1, 1e-4)
                each.CopyFrom(onnx.numpy_helper.from_array(np.array(scale, np.float32), each.name))
        session = ort.InferenceSession(model.SerializeToString(), peer.exact_onnxruntime(1))
        results = session.run(None, {session.get_inputs()[0].name: np.load(folder / "input_0.npy")})
        distances.append(distance(results, expected_in(folder)))
    return max(distances)


def results_of(child: Child, folder: Path, like: list[np.ndarray]) -> list[np.ndarray]:
    for stale in folder.glob("result_*.npy"):
        stale.unlink()
    child.ask("save")
    found = [np.load(folder / f"result_{place}.npy") for place in range(len(like))]
    for place, (x, y) in enumerate(zip(found, like, strict=True)):
        if x.size != y.size:
            raise ChildFailedError(f"its output_{place} has {x.size} values, not {y.size}")
    return [x.reshape(y.shape) for x, y in zip(found, like, strict=True)]


def error_of(child: Child, folder: Path) -> float:
    """As a share of the expected results' norm."""
    expected = expected_in(folder)
    return distance(results_of(child, folder, expected), expected)


def check(child: Child, folder: Path, *, is_exact: bool = True) -> float:
    """Raises unless the results are right, and gives `error_of`."""
    name, expected = folder.name, expected_in(folder)
    found = results_of(child, folder, expected)
    error = distance(found, expected)
    if is_bf16(name):
        require_within(error, BF16_ERROR)
    elif not is_quantized(name):
        for place, (x, y) in enumerate(zip(found, expected, strict=True)):
            if not np.all(abs(x - y) <= tolerance(name, y)):
                raise ChildFailedError(f"its output_{place} is off by up to {abs(x - y).max():.2g}")
    elif not error <= SAME:
        require_within(error, 2 * rounding_noise(folder) if is_exact else SATURATED_ERROR)
    return error


def require_within(error: float, allowed: float) -> None:
    if not error <= allowed:
        raise ChildFailedError(
            f"its results are off by {error:.2g} of their norm, over {allowed:.2g}"
        )
