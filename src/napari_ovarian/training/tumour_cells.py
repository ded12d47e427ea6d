"""Enough of an image's tumour to train on, found without mapping the whole image."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from napari_ovarian.diagnosis.analysis import is_glass
from napari_ovarian.diagnosis.tumour_search import TumourSearch
from napari_ovarian.models.geometry import Geometry

ROUND = 256  # cells that the finder reads at a time
MOST_ROUNDS = 8  # they fill the default quota from a slide that is 5% tumour
STAND_INS = 8  # patches of an image without tumour, on which `evaluate` forces a choice


class Find(IntEnum):
    """What a patch stands for. Only the used ones teach; the rest are area in a verdict."""

    USED = 0
    OTHER = 1  # tissue in which the finder found no tumour
    UNFAMILIAR = 2  # the same, but unlike any that the finder knows
    OUTSIDE = 3  # it is subtyped, but lies outside the regions that are learnt from


class Part(NamedTuple):
    """Some cells of one kind, which stand for all of that kind."""

    find: Find
    cells: np.ndarray
    area: float  # of all of them, in mm²
    quota: int  # of patches
    examined: float  # the share of the image's cells that was looked at


def divide(
    search: TumourSearch,
    geometry: Geometry,
    cover: np.ndarray,
    cells: np.ndarray,
    outlined: np.ndarray,
    quota: int,
    rng: np.random.Generator,
) -> list[Part]:
    """Cells (n, 2) as tumour and the rest. Those that are `outlined` are tumour in any case."""
    grid = geometry.grid(search.slide)
    areas = grid.areas_mm2(*cells.T) * cover[tuple(cells.T)]
    finds = np.where(outlined, Find.USED, -1)  # until a cell is read, and if it is glass
    order, done = rng.permutation(np.flatnonzero(~outlined)), 0
    whole, seen = areas[order].sum(), 0.0
    # Neighbouring cells share their work, so a small image is as quickly read whole.
    step = ROUND if len(order) > 3 * ROUND else 3 * ROUND
    while done < min(len(order), MOST_ROUNDS * ROUND):
        some = order[done : done + step]
        reading = search.scattered(grid, cells[some], geometry)
        other = np.where(reading.novelty > 1, Find.UNFAMILIAR, Find.OTHER)
        finds[some] = np.where(reading.tumour, Find.USED, other)
        finds[some[is_glass(cover[tuple(cells[some].T)], reading)]] = -1
        done, seen = done + len(some), seen + areas[some].sum()
        areas[some] *= reading.solid
        if (finds[order] == Find.USED).sum() >= quota:
            break
    areas[order] *= whole / (seen or 1)
    examined = (done + outlined.sum()) / len(cells) if len(cells) else 1.0
    rest = 1 if (finds == Find.USED).any() else min(quota, STAND_INS)
    return [
        Part(
            find,
            cells[finds == find],
            float(areas[finds == find].sum()),
            quota if find == Find.USED else rest,
            examined,
        )
        # Outlined tumour is never too small a share of the tissue.
        for find in ([Find.USED] if outlined.any() else [Find.USED, Find.OTHER, Find.UNFAMILIAR])
    ]
