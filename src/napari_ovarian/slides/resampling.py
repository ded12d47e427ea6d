"""Area averaging of a level onto any raster.

Weights are whole numbers worked out from an output pixel's own index, so its value never
depends on the box that was asked for.
"""

import math

import numba
import numpy as np

from napari_ovarian.parallel import threaded
from napari_ovarian.slides.cache import Pixels
from napari_ovarian.slides.level import Level, Shape

BITS = 12  # Two such weights and eight bits of colour fill a 32-bit sum.
MOST_SOURCE_PIXELS = 8_000_000  # in memory at once
SLACK = 0.04  # A level this close to the wanted resolution is used as it is.


def resample(
    level: Level, step: tuple[float, float], rows: np.ndarray, columns: np.ndarray
) -> Pixels:
    """Rows and columns of the raster whose pixels are each `step` of the level's."""
    down, first_rows, row_weights = _footprints(rows, step[0], level.shape[0])
    across, first_columns, column_weights = _footprints(columns, step[1], level.shape[1])
    if len(down) * len(across) > MOST_SOURCE_PIXELS and len(rows) * len(columns) > 1:
        return _in_halves(level, step, rows, columns)
    source = level.read(down, across)
    if all(map(_is_near_one, step)):
        gaps = None if source.gaps is None else _picked(source.gaps, first_rows, first_columns)
        return Pixels(_picked(source.rgb, first_rows, first_columns), gaps)
    rgb = np.empty((len(rows), len(columns), 3), np.uint8)
    line = np.zeros(3 * (len(across) + column_weights.shape[1]), np.uint32)
    weights = first_rows, row_weights, first_columns, column_weights
    _average(source.rgb.reshape(len(down), -1), *weights, line, rgb.reshape(len(rows), -1))
    if source.gaps is None:
        return Pixels(rgb)
    return Pixels(rgb, _worst(source.gaps, *weights))


def resample_whole(level: Level, step: tuple[float, float], shape: Shape) -> Pixels:
    """The whole raster. A large level is resampled in bands, on every core."""
    rows, columns = map(np.arange, shape)
    count = min(len(rows), math.prod(level.shape) // MOST_SOURCE_PIXELS * 2)
    if count < 2:
        return resample(level, step, rows, columns)
    bands = threaded(lambda band: resample(level, step, band, columns), np.array_split(rows, count))
    return _joined(list(bands), 0)


def mirrored(start: int, count: int, size: int) -> np.ndarray:
    """Consecutive indices, reflected at both ends of `range(size)`."""
    folded = np.arange(start, start + count) % (2 * size)
    return np.minimum(folded, 2 * size - 1 - folded)


def _in_halves(
    level: Level, step: tuple[float, float], rows: np.ndarray, columns: np.ndarray
) -> Pixels:
    axis = int(len(columns) > len(rows))
    halves = [
        resample(level, step, *((rows, half) if axis else (half, columns)))
        for half in np.array_split(columns if axis else rows, 2)
    ]
    return _joined(halves, axis)


def _joined(parts: list[Pixels], axis: int) -> Pixels:
    rgb = np.concatenate([part.rgb for part in parts], axis)
    if all(part.gaps is None for part in parts):
        return Pixels(rgb)
    gaps = [np.zeros(p.rgb.shape[:2], np.uint8) if p.gaps is None else p.gaps for p in parts]
    return Pixels(rgb, np.concatenate(gaps, axis))


def _footprints(
    indices: np.ndarray, step: float, size: int
) -> tuple[range, np.ndarray, np.ndarray]:
    """The source pixels that are needed, each index's first among them, and its weights."""
    low, width = indices * step, step
    if _is_near_one(step):  # Interpolation would blur some bands and not others.
        low, width = np.floor(low + step / 2), 1.0
    low = np.minimum(low, size - min(width, 1.0))[:, None]
    first = low.astype(np.int64)
    ends = first + np.arange(1, max(3, math.ceil(step) + 1) + 1)
    # Rounding the running sum keeps the total exact.
    shares = np.minimum((ends - low) / (np.minimum(low + width, size) - low), 1.0)
    weights = np.rint(shares * (1 << BITS)).astype(np.uint32)
    weights[:, 1:] -= weights[:, :-1]
    start = first.min()
    return range(start, ends[weights > 0].max()), first[:, 0] - start, weights


def _is_near_one(step: float) -> bool:
    return abs(step - 1) <= SLACK


def _picked(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Most neighbours stay together, so runs are copied, and not single pixels."""
    for axis, indices in enumerate((rows, columns)):
        if len(breaks := np.flatnonzero(indices[1:] != indices[:-1] + 1)):
            runs = np.split(indices, breaks + 1)
            before = (slice(None),) * axis
            image = np.concatenate([image[*before, run[0] : run[-1] + 1] for run in runs], axis)
    return image


@numba.njit(nogil=True, cache=True)
def _average(
    source: np.ndarray,
    first_rows: np.ndarray,
    row_weights: np.ndarray,
    first_columns: np.ndarray,
    column_weights: np.ndarray,
    line: np.ndarray,
    out: np.ndarray,
) -> None:
    """Average down and then across, on rows of interleaved RGB.

    The first three taps, which are usually all of them, are unrolled. Unsigned indices avoid
    numba's check for negative ones.
    """
    width, last = source.shape[1], len(source) - 1
    half, shift = np.uint64(1 << (2 * BITS - 1)), np.uint64(2 * BITS)
    for i in range(len(first_rows)):
        y = first_rows[i]
        a, b, c = row_weights[i, 0], row_weights[i, 1], row_weights[i, 2]
        upper, middle, lower = source[y], source[min(y + 1, last)], source[min(y + 2, last)]
        for x in range(width):
            line[x] = a * upper[x] + b * middle[x] + c * lower[x]
        for tap in range(3, row_weights.shape[1]):
            weight = row_weights[i, tap]
            if weight:
                row = source[y + tap]
                for x in range(width):
                    line[x] += weight * row[x]
        target = out[i]
        for j in range(len(first_columns)):
            at = 3 * first_columns[j]
            a, b, c = column_weights[j, 0], column_weights[j, 1], column_weights[j, 2]
            if a + b + c == 1 << BITS:
                for k in range(3):
                    total = half + a * line[np.uint64(at + k)] + b * line[np.uint64(at + k + 3)]
                    total += c * line[np.uint64(at + k + 6)]
                    target[np.uint64(3 * j + k)] = total >> shift
            else:
                for k in range(3):
                    total = half
                    for tap in range(column_weights.shape[1]):
                        total += column_weights[j, tap] * line[np.uint64(at + 3 * tap + k)]
                    target[np.uint64(3 * j + k)] = total >> shift


@numba.njit(nogil=True, cache=True)
def _worst(
    gaps: np.ndarray,
    first_rows: np.ndarray,
    row_weights: np.ndarray,
    first_columns: np.ndarray,
    column_weights: np.ndarray,
) -> np.ndarray:
    """The most serious kind of gap under each output pixel."""
    out = np.zeros((len(first_rows), len(first_columns)), np.uint8)
    line = np.empty(gaps.shape[1], np.uint8)
    for i in range(len(first_rows)):
        line[:] = 0
        for tap in range(row_weights.shape[1]):
            if row_weights[i, tap]:
                row = gaps[first_rows[i] + tap]
                for x in range(len(line)):
                    line[x] = max(line[x], row[x])
        for j in range(len(first_columns)):
            for tap in range(column_weights.shape[1]):
                if column_weights[j, tap]:
                    out[i, j] = max(out[i, j], line[first_columns[j] + tap])
    return out
