"""Inputs for the transformers and the voice of devtools/models.py."""

from collections.abc import Callable

import numpy as np


def sentence(random: np.random.Generator) -> list[np.ndarray]:
    """Token ids, a mask and segment ids. The last eighth is padding."""
    mask = (np.arange(128) < 112).astype(np.int64)[np.newaxis]
    return [random.integers(1000, 30000, mask.shape) * mask, mask, np.zeros_like(mask)]


def noise(*shape: int) -> Callable[[np.random.Generator], list[np.ndarray]]:
    return lambda random: [random.standard_normal(shape, np.float32)]


PRETRAINED = {
    "minilm": sentence,
    "dinov2_small": noise(1, 3, 224, 224),
    "whisper_tiny_encoder": noise(1, 80, 3000),
    "piper_decoder": noise(1, 192, 172),  # two seconds of speech
}
