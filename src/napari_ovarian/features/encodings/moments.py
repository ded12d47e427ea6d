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
        per_descriptor = statistics[:, :-1] * (1 / np.maximum(statistics[:, -1:], 1))
        means, squares = np.hsplit(per_descriptor, 2)
        deviations = np.sqrt(np.maximum(squares - means**2, 0))
        return np.hstack([np.copysign(np.sqrt(np.abs(means)), means), deviations])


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
