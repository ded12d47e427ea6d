"""Boolean images, grown and shrunk by squares."""

import numba
import numpy as np


def dilate(mask: np.ndarray, radius: int) -> np.ndarray:
    return count_near(mask, radius) > 0


def erode(mask: np.ndarray, radius: int) -> np.ndarray:
    return count_near(~mask, radius) == 0


@numba.njit(nogil=True, cache=True)
def count_near(mask: np.ndarray, radius: int) -> np.ndarray:
    """How many pixels are set in the square around each."""
    height, width = mask.shape
    out = np.zeros((height, width), np.uint16)
    padded = np.zeros(width + 2 * radius, np.uint16)
    line = padded[radius : radius + width]
    for i in range(height):
        line[:] = 0
        for near in range(max(0, i - radius), min(height, i + radius + 1)):
            row = mask[near]
            for x in range(width):
                line[x] += row[x]
        target = out[i]
        for shift in range(2 * radius + 1):
            shifted = padded[shift:]
            for x in range(width):
                target[x] += shifted[x]
    return out
