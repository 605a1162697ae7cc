"""A Resize's modes, and the matrix that does it along one axis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from loomtile_onnx.errors import require
from loomtile_onnx.node import Node
from loomtile_onnx.values import MOST_ELEMENTS, Array

COORDINATES = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
)
CROP = "tf_crop_and_resize"
CUBICS = {-0.75: "cubic", -0.5: "catmull_rom"}
ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
# A crop's bounds are floats, so positions count as equal if they differ by less than this for each
# element of the input.
MARGIN = 1e-7


@dataclass(frozen=True)
class Resampling:
    mode: str
    slope: float  # Keys' a, for the cubic mode
    coordinates: str
    rounding: str
    antialiases: bool
    excludes_outside: bool

    @staticmethod
    def of(node: Node) -> Resampling:
        mode = node.attribute("mode", "nearest")
        coordinates = node.attribute("coordinate_transformation_mode", COORDINATES[0])
        rounding = node.attribute("nearest_mode", ROUNDINGS[0])
        require(mode in ("nearest", "linear", "cubic"), f"its mode is {mode!a}")
        require(
            coordinates in (*COORDINATES, CROP) and rounding in ROUNDINGS,
            f"it has the modes {coordinates!a} and {rounding!a}",
        )
        antialiases = bool(node.attribute("antialias", 0)) and mode != "nearest"
        excludes_outside = bool(node.attribute("exclude_outside", 0))
        slope = node.attribute("cubic_coeff_a", -0.75)
        return Resampling(mode, slope, coordinates, rounding, antialiases, excludes_outside)

    def interpolation(self) -> str | None:
        """Its name in loomtile, or None if `lt::resize` cannot do all this."""
        if self.antialiases or self.coordinates == CROP:
            return None
        if self.mode != "cubic":
            return self.mode
        return None if self.excludes_outside else CUBICS.get(self.slope)

    def weights_at(self, distances: Array) -> Array:
        if self.mode == "linear":
            return np.asarray(np.maximum(1 - distances, 0))
        near = ((self.slope + 2) * distances - (self.slope + 3)) * distances**2 + 1
        far = self.slope * (((distances - 5) * distances + 8) * distances - 4)
        return np.select([distances <= 1, distances < 2], [near, far])

    def places(
        self,
        before: int,
        after: int,
        factor: float,
        region: Sequence[float],
        dtype: type = np.float64,
    ) -> Array:
        """Where the outputs lie among the inputs."""
        x: Array = np.arange(after, dtype=dtype)
        if self.coordinates == CROP:
            spread = np.linspace(*map(float, region), after) if after > 1 else np.mean([region], 1)
            return np.asarray(spread * (before - 1), np.float64)
        if self.coordinates == "align_corners":
            return x * (before - 1) / max(after - 1, 1)
        if self.coordinates == "asymmetric" or (self.coordinates, after) == (
            "pytorch_half_pixel",
            1,
        ):
            return x / factor
        if self.coordinates == "half_pixel_symmetric":  # only its last sum is in doubles
            shift = dtype(before / 2) * (1 - after / (before * dtype(factor)))
            return np.asarray(shift + (x + 0.5).astype(np.float64) / dtype(factor) - 0.5, dtype)
        return (x + 0.5) / factor - (0 if self.coordinates == "tf_half_pixel_for_nn" else 0.5)

    def rounded(self, places: Array, margin: float, margin_of_ties: float) -> Array:
        lifts = (0.5 - margin_of_ties, 0.5 + margin_of_ties, margin, 1 - margin)
        return np.asarray(np.floor(places + lifts[ROUNDINGS.index(self.rounding)]))

    def nearest(self, before: int, after: int, factor: float | None) -> Array:
        """The input that each output copies, by float32 arithmetic as in `lt::resize`."""
        places = self.places(before, after, factor or after / before, (), np.float32)
        cells = self.rounded(places.astype(np.float64), 1e-9, 1e-6)
        return np.asarray(np.clip(cells, 0, before - 1), np.int64)

    def matrix(
        self, before: int, after: int, factor: float | None, region: Sequence[float]
    ) -> Array:
        """The resampling as a matrix, with a row for each output and a column for each input.

        An output that a crop puts outside the input has a row of zeros.
        """
        require(
            0 < before * after <= MOST_ELEMENTS, "its matrix would be empty or over 2^28 elements"
        )
        factor, margin = factor or after / before, MARGIN * before
        places = self.places(before, after, factor, region)
        reach = 1 / min(factor, 1) if self.antialiases else 1
        if self.mode != "nearest":
            radius = reach * (2 if self.mode == "cubic" else 1)
            cells = np.floor(places - radius)[:, np.newaxis] + np.arange(int(2 * radius) + 2)
            weights = self.weights_at(np.abs(cells - places[:, np.newaxis]) / reach)
        else:
            cells = self.rounded(places, margin, margin)[:, np.newaxis]
            weights = np.ones_like(cells)
        inner = np.clip(cells, 0, before - 1).astype(np.int64)
        if self.excludes_outside:
            weights *= inner == cells
        if self.coordinates == CROP:
            weights[(places < -margin) | (places > before - 1 + margin)] = 0
        weights /= np.maximum(weights.sum(1, keepdims=True), 1e-30)
        matrix = np.zeros((after, before), np.float32)
        np.add.at(matrix, (np.arange(after)[:, np.newaxis], inner), weights)
        return matrix
