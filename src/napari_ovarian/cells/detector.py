"""Nuclei are the peaks of the network's map."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from safetensors.numpy import load_file

from napari_ovarian.cells.network import (
    CLASS_LOGITS,
    LOGIT_STEP,
    OUTPUT_STRIDE,
    ZERO_CODE,
    NucleusNetwork,
)

BUNDLED = Path(__file__).with_name("detector.safetensors")
# Of the height that the network is taught to give a nucleus. At this, it finds about as many
# nuclei in its training fields as people dotted.
LEAST_PEAK = 0.3
# Heights are whole numbers, so that they are the same in every block.
_HEIGHTS = np.rint(255 / (1 + np.exp((ZERO_CODE - np.arange(256)) * LOGIT_STEP))).astype(np.uint8)
_TOP = 256 * 255  # after smoothing
APART = 2  # places of the peaks' map. Peaks this near to each other are in one nucleus.


class Detections(NamedTuple):
    positions: np.ndarray  # float64 (n, 2): (row, column) in the image's pixels, from its corner
    logits: np.ndarray  # float32 (n, classes)


@cache
def bundled_network() -> NucleusNetwork:
    return NucleusNetwork(load_file(BUNDLED))


def detect(network: NucleusNetwork, image: np.ndarray, least: float = LEAST_PEAK) -> Detections:
    """The nuclei of a uint8 RGB image at the network's pixel size."""
    codes, scale = network.codes(image), OUTPUT_STRIDE // 2
    height, width = (-(-side // scale) for side in image.shape[:2])
    heights = _heights(codes, height, width)
    places = _peaks(heights, least * _TOP)
    places = places[_distinct(places, heights[tuple(places.astype(np.intp).T + 1)])]
    rows, columns = (places // 2).astype(np.intp).T
    logits = (codes[rows, columns, CLASS_LOGITS] - np.float32(ZERO_CODE)) * np.float32(LOGIT_STEP)
    return Detections(np.minimum(places * scale, np.subtract(image.shape[:2], 0.5)), logits)


@numba.njit(nogil=True, cache=True)
def _heights(codes: np.ndarray, height: int, width: int) -> np.ndarray:
    """The peaks' map, with a border of zeros. Smoothing leaves one peak in a large nucleus."""
    raw = np.empty((height + 4, width + 4), np.uint8)
    for i in range(height + 4):
        row = min(max(i - 2, 0), height - 1)
        line, quarter = codes[row // 2], 2 * (row % 2)
        for j in range(width):
            raw[i, j + 2] = _HEIGHTS[line[j >> 1, quarter + (j & 1)]]
        raw[i, 0] = raw[i, 1] = raw[i, 2]
        raw[i, -1] = raw[i, -2] = raw[i, -3]
    heights, sums = np.zeros((height + 2, width + 2), np.int32), np.empty(width + 4, np.uint16)
    for i in range(height):
        for j in range(width + 4):
            sums[j] = _binomial(
                raw[i, j], raw[i + 1, j], raw[i + 2, j], raw[i + 3, j], raw[i + 4, j]
            )
        smoothed = heights[i + 1, 1:]
        for j in range(width):
            smoothed[j] = _binomial(sums[j], sums[j + 1], sums[j + 2], sums[j + 3], sums[j + 4])
    return heights


@numba.njit
def _binomial(a: int, b: int, c: int, d: int, e: int) -> int:
    return a + 4 * b + 6 * c + 4 * d + e


@numba.njit(nogil=True, cache=True)
def _peaks(heights: np.ndarray, lowest: float) -> np.ndarray:
    """The places (n, 2) that are higher than their neighbours, to a sixteenth of a place."""
    height, width = len(heights) - 2, heights.shape[1] - 2
    places, count = np.empty(((height // 2 + 1) * (width // 2 + 1), 2)), 0
    for i in range(height):
        above, here, below = heights[i], heights[i + 1], heights[i + 2]
        for j in range(width):
            top = here[j + 1]
            if top < lowest:
                continue
            earlier = max(above[j], above[j + 1], above[j + 2], here[j])
            later = max(here[j + 2], below[j], below[j + 1], below[j + 2])
            if top > earlier and top >= later:  # Of equal places, the first wins.
                places[count, 0] = i + _summit(above[j + 1], top, below[j + 1])
                places[count, 1] = j + _summit(here[j], top, here[j + 2])
                count += 1
    return places[:count].copy()


@numba.njit(nogil=True, cache=True)
def _distinct(places: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Which peaks have no higher one within `APART`. They are given in reading order."""
    kept = np.ones(len(places), np.bool_)
    for later in range(len(places)):
        for earlier in range(later - 1, -1, -1):
            down = places[later, 0] - places[earlier, 0]
            if down > APART + 1:
                break
            if down**2 + (places[later, 1] - places[earlier, 1]) ** 2 <= APART**2:
                kept[earlier if heights[earlier] < heights[later] else later] = False
    return kept


@numba.njit
def _summit(before: float, top: float, after: float) -> float:
    """Where a parabola through three heights is highest, from the start of the middle place."""
    shift = (after - before) / (2 * max(2 * top - before - after, 1))
    return 0.5 + min(max(round(16 * shift), -7), 7) / 16
