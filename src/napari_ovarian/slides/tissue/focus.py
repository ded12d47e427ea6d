"""Cells of tissue that the scanner did not have in focus.

Blur removes fine detail long before it removes contrast. So the measure is the energy of the
green channel's curvature against that of its slope, which the strength of the stain leaves alone.
"""

import numba
import numpy as np

BLURRED_RATIO = 0.075  # reached at a Gaussian blur of about 1.7 µm; sharp tissue is above 0.3
NOISE = 8.0  # the curvature that rounding and JPEG leave in blurred tissue
NOISE_RATIO = 0.6  # above it, a faint texture is the camera's noise on something smooth
LEAST_SLOPE = 3.0
LEAST_STAIN = 14.0  # red and blue over green; paler cells are too empty to judge


def out_of_focus(rgb: np.ndarray, cell_px: int, mpp: float) -> np.ndarray:
    """Which cells of a uint8 RGB image are blurred, each judged by its own pixels alone.

    Blur under two pixels cannot be seen, so at low power only gross blur is found.
    """
    lag = max(1, round(1 / mpp))  # the optics themselves blur what is finer than a micron
    if cell_px < 2 * lag + 6:
        return np.zeros((rgb.shape[0] // cell_px, rgb.shape[1] // cell_px), bool)
    slope, curvature, stain = _measure(np.ascontiguousarray(rgb), cell_px, lag)
    limit = np.minimum(BLURRED_RATIO * slope + NOISE, NOISE_RATIO * slope)
    return (curvature < limit) & (slope > LEAST_SLOPE) & (stain > LEAST_STAIN)


def _measure(rgb: np.ndarray, cell: int, lag: int) -> np.ndarray:
    """Each cell's mean slope², curvature² and stain, on every other row of its interior."""
    down, across = rgb.shape[0] // cell, rgb.shape[1] // cell
    sums = np.zeros((3, down, across * cell), np.int32)
    _sum_columns(rgb.reshape(len(rgb), -1), rgb[..., 1].copy(), cell, lag, sums)
    inside = sums.reshape(3, down, across, cell)[..., : -2 * lag]
    means = inside.mean(axis=3) / len(range(lag, cell - lag, 2))
    means[2] /= 2
    return means


@numba.njit(nogil=True, cache=True)
def _sum_columns(
    rows: np.ndarray, green: np.ndarray, cell: int, lag: int, sums: np.ndarray
) -> None:
    for i in range(sums.shape[1]):
        slope, curvature, stain = sums[0, i], sums[1, i], sums[2, i]
        for y in range(i * cell + lag, (i + 1) * cell - lag, 2):
            up, down = green[y - lag, lag:], green[y + lag, lag:]
            left, middle, right = green[y], green[y, lag:], green[y, 2 * lag :]
            row = rows[y, 3 * lag :]
            for x in range(len(slope) - 2 * lag):
                a, b = np.int32(up[x]), np.int32(down[x])
                c, d = np.int32(left[x]), np.int32(right[x])
                twice = 2 * np.int32(middle[x])
                slope[x] += (b - a) * (b - a) + (d - c) * (d - c)
                bend, turn = a + b - twice, c + d - twice
                curvature[x] += bend * bend + turn * turn
                stain[x] += np.int32(row[3 * x]) + np.int32(row[3 * x + 2]) - twice
