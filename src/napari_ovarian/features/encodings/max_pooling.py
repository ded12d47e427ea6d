"""Max pooling: the strongest response of each feature."""

from typing import ClassVar, Literal

import numba
import numpy as np

from napari_ovarian.features.parts import Encoding
from napari_ovarian.features.solvers.lasso import unit_rows


class MaxPooling(Encoding):
    """The largest absolute value of each entry of the descriptors, as a vector of length 1."""

    kind: Literal["max"] = "max"
    learns: ClassVar[bool] = False
    merge: ClassVar[np.ufunc] = np.maximum

    def statistics(self, descriptors: np.ndarray, bins: tuple[int, int]) -> np.ndarray:
        return _maxima(np.ascontiguousarray(descriptors, np.float32), *bins)

    def normalise(self, statistics: np.ndarray) -> np.ndarray:
        return unit_rows(statistics)


@numba.njit(nogil=True, cache=True, fastmath=True)
def _maxima(descriptors: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """NumPy took 4 times as long."""
    height, width, length = descriptors.shape
    maxima = np.zeros((rows, columns, length), np.float32)
    for row in range(height):
        for column in range(width):
            peaks = maxima[row * rows // height, column * columns // width]
            for entry in range(length):
                peaks[entry] = max(peaks[entry], abs(descriptors[row, column, entry]))
    return maxima
