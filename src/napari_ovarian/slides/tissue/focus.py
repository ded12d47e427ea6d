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
    slope, curvature, stain = _measure(
        np.ascontiguousarray(rgb).reshape(len(rgb), -1), cell_px, lag
    )
    limit = np.minimum(BLURRED_RATIO * slope + NOISE, NOISE_RATIO * slope)
    return (curvature < limit) & (slope > LEAST_SLOPE) & (stain > LEAST_STAIN)


@numba.njit(nogil=True, cache=True)
def _measure(rows: np.ndarray, cell: int, lag: int) -> np.ndarray:
    """Each cell's mean slope², curvature² and stain, on every other row of its interior."""
    across = rows.shape[1] // 3 // cell
    width = across * cell
    means = np.zeros((3, len(rows) // cell, across), np.float32)
    green = np.empty((cell, width), np.int32)
    sums = np.empty((3, width - 2 * lag), np.int32)
    slope, curvature, stain = sums[0], sums[1], sums[2]
    samples = len(range(lag, cell - lag, 2)) * (cell - 2 * lag)
    for i in range(means.shape[1]):
        for y in range(cell):
            row, target = rows[i * cell + y], green[y]
            for x in range(width):
                target[x] = row[3 * x + 1]
        sums[:] = 0
        for y in range(lag, cell - lag, 2):
            up, down = green[y - lag, lag:], green[y + lag, lag:]
            left, middle, right = green[y], green[y, lag:], green[y, 2 * lag :]
            for x in range(len(slope)):
                rise, run = down[x] - up[x], right[x] - left[x]
                bend, turn = down[x] + up[x] - 2 * middle[x], right[x] + left[x] - 2 * middle[x]
                slope[x] += rise * rise + run * run
                curvature[x] += bend * bend + turn * turn
            row = rows[i * cell + y, 3 * lag :]
            for x in range(len(stain)):
                stain[x] += np.int32(row[3 * x]) + np.int32(row[3 * x + 2]) - 2 * middle[x]
        for k in range(3):
            for j in range(across):
                means[k, i, j] = sums[k, j * cell : (j + 1) * cell - 2 * lag].sum() / samples
    means[2] /= 2
    return means
