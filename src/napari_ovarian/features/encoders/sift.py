"""Dense SIFT: the hand-made descriptor that both papers compare with."""

from typing import ClassVar, Literal

import numba
import numpy as np
from pydantic import Field

from napari_ovarian.features.encoders.windows import pooled_windows
from napari_ovarian.features.parts import Encoder

_CELLS = 4
_DIRECTIONS = 8
_GREY = np.array([0.299, 0.587, 0.114], np.float32) / 255
_FAINT = 0.005  # A descriptor shorter than this is noise, and is not stretched to length 1.
_PEAK = 0.2


class DenseSift(Encoder):
    """Histograms of 8 gradient directions in the 4 × 4 cells of each window on a grid."""

    kind: Literal["sift"] = "sift"
    learns: ClassVar[bool] = False
    window: int = Field(16, ge=8, le=64)
    step: int = Field(8, ge=2, le=64)

    def transform(self, image: np.ndarray) -> list[np.ndarray]:
        return [dense_sift(image, self.window, self.step)]


def dense_sift(image: np.ndarray, window: int, step: int) -> np.ndarray:
    """Descriptors (rows, columns, 128), of length 1 except where the image is flat."""
    down, across = np.gradient(image @ _GREY)
    planes = _direction_planes(down, across, np.arctan2(down, across))
    # Each pixel is shared between the cells on either side of it.
    position = (np.arange(window) + 0.5) * _CELLS / window - 0.5
    shares = np.maximum(0, 1 - np.abs(position - np.arange(_CELLS)[:, None])) * _CELLS / window
    histograms = pooled_windows(planes, shares.astype(np.float32), step)
    lengths = _lengths(histograms)
    clipped = np.minimum(histograms, _PEAK * lengths)
    return clipped * (np.minimum(lengths / _FAINT, 1) / np.maximum(_lengths(clipped), 1e-12))


def _lengths(descriptors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(descriptors, axis=-1, keepdims=True)


@numba.njit(nogil=True, cache=True)
def _direction_planes(down: np.ndarray, across: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Each gradient's size, shared between the two nearest directions: (rows, columns, 8)."""
    planes = np.zeros((*angles.shape, _DIRECTIONS), np.float32)
    for row in range(angles.shape[0]):
        for column in range(angles.shape[1]):
            size = np.sqrt(down[row, column] ** 2 + across[row, column] ** 2)
            direction = angles[row, column] * (_DIRECTIONS / (2 * np.pi)) + _DIRECTIONS
            lower = int(direction)
            planes[row, column, lower % _DIRECTIONS] = size * (lower + 1 - direction)
            planes[row, column, (lower + 1) % _DIRECTIONS] = size * (direction - lower)
    return planes
