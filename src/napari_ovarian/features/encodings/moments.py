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
        return _sums(descriptors, np.float32(unit), *bins)

    def normalise(self, statistics: np.ndarray) -> np.ndarray:
        return _moments(np.ascontiguousarray(statistics))


@numba.njit(nogil=True, cache=True)
def _sums(descriptors: np.ndarray, unit: np.float32, rows: int, columns: int) -> np.ndarray:
    """In each bin: the sums, the sums of squares, and the count."""
    height, width, length = descriptors.shape
    sums = np.zeros((rows, columns, 2 * length + 1), np.float32)
    for i in range(height):
        line = np.ascontiguousarray(descriptors[i])  # no copy, but the loops below can vectorise
        for j in range(width):
            target, source = sums[i * rows // height, j * columns // width], line[j]
            squares = target[length:]
            for k in range(length):
                value = np.float32(source[k]) * unit
                target[k] += value
                squares[k] += value * value
            target[-1] += 1
    return sums


@numba.njit(nogil=True, cache=True)
def _moments(sums: np.ndarray) -> np.ndarray:
    """In NumPy, this takes about 2% of the time of a whole heatmap."""
    length = sums.shape[1] // 2
    vectors = np.empty((len(sums), 2 * length), np.float32)
    for i in range(len(sums)):
        share = np.float32(1 / max(sums[i, -1], 1))
        first, second, roots, spreads = sums[i], sums[i, length:], vectors[i], vectors[i, length:]
        for k in range(length):
            mean = first[k] * share
            roots[k] = np.copysign(np.sqrt(abs(mean)), mean)
            spreads[k] = np.sqrt(max(second[k] * share - mean * mean, np.float32(0)))
    return vectors
