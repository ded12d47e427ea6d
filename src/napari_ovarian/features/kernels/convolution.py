"""One layer of the default encoder: filters, 2 × 2 max pooling and a soft threshold, fused.

Maps are contiguous uint8 (rows, columns, channels) and filters are int8. The sums are exact, so
a code is the same in every block and on every processor.
"""

from typing import Any

import numba
import numpy as np

from napari_ovarian.features.kernels import winograd
from napari_ovarian.features.kernels.byte_lanes import (
    LARGEST_CODE,
    add_products,
    no_sums,
    store_codes,
)
from napari_ovarian.features.kernels.simd import LANES, aligned, larger

# Optical density. The offset keeps noise in the darkest pixels small.
DENSITY = -np.log((np.arange(256) + 16) / 271).astype(np.float32)
DENSITY_STEP = float(DENSITY[0]) / LARGEST_CODE
DENSITY_CODES = np.rint(DENSITY / DENSITY_STEP).astype(np.uint8)
_RUN = 128  # places that a 1 × 1 layer takes at a time, so that they stay in the cache

_kernel = numba.njit(nogil=True, cache=True, error_model="numpy")


class Filters:
    """Filters are (size, size, inputs, outputs). A code is a response × gain − threshold."""

    sizes: tuple[int, ...]

    def __init__(self, filters: np.ndarray, gains: np.ndarray, thresholds: np.ndarray) -> None:
        self.size, _, inputs, self.outputs = filters.shape
        if self.size not in self.sizes or filters.shape[1] != self.size or self.outputs % LANES:
            raise ValueError(f"filters {filters.shape} do not fit the encoder")
        filters = np.pad(filters, [(0, 0), (0, 0), (0, -inputs % 4), (0, 0)])
        self.inputs = filters.shape[2]
        panels = filters.reshape(-1, 4, self.outputs // LANES, LANES).transpose(2, 0, 3, 1)
        self._panels = aligned(panels.shape, np.int8)
        self._panels[:] = panels
        pair = np.stack([gains, thresholds], dtype=np.float32).reshape(2, len(panels), LANES)
        self._shrinkage = np.ascontiguousarray(pair.swapaxes(0, 1))


class Layer(Filters):
    sizes = 1, 3

    def __init__(self, filters: np.ndarray, gains: np.ndarray, thresholds: np.ndarray) -> None:
        super().__init__(filters, gains, thresholds)
        suited = winograd.suits(filters)
        self._winograd = winograd.Winograd(filters, self._shrinkage) if suited else None

    def encode(self, below: np.ndarray, step: int = 2) -> np.ndarray:
        """Pooled 3 × 3 filters give a code of 4 × 4 places at every `step`; 1 × 1 ones, of each."""
        height, width, inputs = below.shape
        if self.size == 3:
            height, width = (height - 4) // step + 1, (width - 4) // step + 1
        if inputs != self.inputs or min(height, width) < 1:
            raise ValueError(f"the filters do not fit a map of {below.shape}")
        codes = np.empty((height, width, self.outputs), np.uint8)
        below = np.ascontiguousarray(below, np.uint8)
        if self._winograd and step == 2 and min(height, width) > 1:
            self._winograd.encode(below, codes)
        elif self.size == 3 and inputs == 4:
            _encode_pixels(below, step, self._panels, self._shrinkage, codes)
        elif self.size == 3:
            _encode_pooled(below, step, self._panels, self._shrinkage, codes)
        else:
            _encode_points(below, self._panels, self._shrinkage, codes)
        return codes


def density_codes(image: np.ndarray) -> np.ndarray:
    """A uint8 RGB image as the first layer's map, with an empty fourth channel."""
    codes = np.empty((*image.shape[:2], 4), np.uint8)
    _densities(np.ascontiguousarray(image).reshape(-1), codes.reshape(-1))
    return codes


@_kernel
def _densities(values: np.ndarray, codes: np.ndarray) -> None:
    for pixel in range(len(values) // 3):
        for channel in range(3):
            codes[4 * pixel + channel] = DENSITY_CODES[values[3 * pixel + channel]]
        codes[4 * pixel + 3] = 0


@numba.njit(inline="always")
def responses(sums: Any, below: Any, places: Any, filters: Any, start: int, depth: int) -> Any:
    """Add to four sums the products of `depth` codes from four places with a panel of filters."""
    a, b, c, d = sums
    for k in range(0, depth, 4):
        at = start + k * LANES
        a = add_products(a, below, places[0] + k, filters, at)
        b = add_products(b, below, places[1] + k, filters, at)
        c = add_products(c, below, places[2] + k, filters, at)
        d = add_products(d, below, places[3] + k, filters, at)
    return a, b, c, d


@numba.njit(inline="always")
def _pooled(below: Any, inputs: int, step: int, filters: Any, shrinkage: Any, codes: Any) -> None:
    height, width, outputs = codes.shape
    line, depth = below.shape[1] * inputs, 3 * inputs
    for i in range(height):
        for panel in range(len(filters)):
            for j in range(width):
                sums = no_sums(), no_sums(), no_sums(), no_sums()
                for y in range(3):
                    at = (step * i + y) * line + step * j * inputs
                    places = at, at + inputs, at + line, at + line + inputs
                    start = (3 * panel + y) * depth * LANES
                    sums = responses(sums, below, places, filters, start, depth)
                best = larger(larger(sums[0], sums[1]), larger(sums[2], sums[3]))
                at = (i * width + j) * outputs + panel * LANES
                store_codes(codes, at, best, shrinkage, 2 * panel * LANES)


@_kernel
def _encode_pixels(
    below: np.ndarray, step: int, filters: np.ndarray, shrinkage: np.ndarray, codes: np.ndarray
) -> None:
    """With a constant number of channels, the first layer's short loops unroll."""
    _pooled(below, 4, step, filters, shrinkage, codes)


@_kernel
def _encode_pooled(
    below: np.ndarray, step: int, filters: np.ndarray, shrinkage: np.ndarray, codes: np.ndarray
) -> None:
    _pooled(below, below.shape[2], step, filters, shrinkage, codes)


@_kernel
def _encode_points(
    below: np.ndarray, filters: np.ndarray, shrinkage: np.ndarray, codes: np.ndarray
) -> None:
    count, inputs, outputs = len(codes) * codes.shape[1], below.shape[2], codes.shape[2]
    last, nothing = count - 1, (no_sums(), no_sums(), no_sums(), no_sums())
    for first in range(0, count, _RUN):
        for panel in range(len(filters)):
            for a in range(first, min(first + _RUN, count), 4):
                b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
                places = a * inputs, b * inputs, c * inputs, d * inputs
                sums = responses(nothing, below, places, filters, panel * inputs * LANES, inputs)
                at, start = panel * LANES, 2 * panel * LANES
                store_codes(codes, a * outputs + at, sums[0], shrinkage, start)
                store_codes(codes, b * outputs + at, sums[1], shrinkage, start)
                store_codes(codes, c * outputs + at, sums[2], shrinkage, start)
                store_codes(codes, d * outputs + at, sums[3], shrinkage, start)
