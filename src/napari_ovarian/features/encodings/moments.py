"""The mean and spread of each code: a Fisher vector's statistics under a single Gaussian."""

from typing import ClassVar, Literal

import numba
import numpy as np

from napari_ovarian.features.parts import Encoding

BYTE_UNIT = 1 / 32  # so that codes in bytes are of the size of other descriptors beside them


class Moments(Encoding):
    """The square root of each entry's mean, and its standard deviation."""

    kind: Literal["moments"] = "moments"
    learns: ClassVar[bool] = False
    averages: ClassVar[bool] = True

    def statistics(self, descriptors: np.ndarray, bins: tuple[int, int]) -> np.ndarray:
        unit = BYTE_UNIT if descriptors.dtype == np.uint8 else 1
        sums = np.zeros((*bins, 2 * descriptors.shape[2] + 1), np.float32)
        _sum(np.ascontiguousarray(descriptors), np.float32(unit), sums)
        return sums

    def normalise(self, statistics: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(statistics), statistics.shape[1] - 1), np.float32)
        _moments(np.ascontiguousarray(statistics), vectors)
        return vectors


@numba.njit(nogil=True, cache=True)
def _sum(descriptors: np.ndarray, unit: np.float32, sums: np.ndarray) -> None:
    """In each bin: the sums, the sums of squares, and the count."""
    (height, width, length), (rows, columns, _) = descriptors.shape, sums.shape
    for i in range(height):
        for j in range(width):
            target, source = sums[i * rows // height, j * columns // width], descriptors[i, j]
            squares = target[length:]
            for k in range(length):
                value = np.float32(source[k]) * unit
                target[k] += value
                squares[k] += value * value
            target[-1] += 1


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _moments(sums: np.ndarray, vectors: np.ndarray) -> None:
    """In NumPy, this takes about 2% of the time of a whole heatmap."""
    length = sums.shape[1] // 2
    for i in range(len(sums)):
        share = np.float32(1 / max(sums[i, -1], 1))
        first, second, roots, spreads = sums[i], sums[i, length:], vectors[i], vectors[i, length:]
        for k in range(length):
            mean = first[k] * share
            roots[k] = np.copysign(np.sqrt(abs(mean)), mean)
            spreads[k] = np.sqrt(max(second[k] * share - mean * mean, np.float32(0)))
