"""The inputs and weights of the image pipelines, which images.hpp spells out for loomtile."""

from dataclasses import dataclass, field

import numpy as np

GREY, RGB = (1, 1, 1080, 1920), (1, 1080, 1920, 3)
BELL = np.exp(-(np.arange(-3, 4) ** 2) / (2 * 1.5**2))
GAUSSIAN = BELL / BELL.sum()
SOBEL = np.outer([1, 2, 1], [-1, 0, 1])


@dataclass
class Image:
    shape: tuple[int, ...]
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    # What one level of a byte comes to in the result.
    level: float = 1


def filters(across: np.ndarray, channels: int = 1) -> dict[str, np.ndarray]:
    """For each channel, a filter and its transpose."""
    weights = np.tile(across, (channels, 1, 1, 1)).astype(np.float32)
    return {"across": weights, "down": weights.swapaxes(2, 3)}


IMAGES = {
    "resize": Image(RGB, level=1 / 128),
    "unsharp": Image(GREY, filters(GAUSSIAN)),
    "unsharp_rgb": Image(RGB, filters(GAUSSIAN, 3)),
    "sobel": Image(GREY, filters(SOBEL)),
    "dilate": Image(GREY),
}
