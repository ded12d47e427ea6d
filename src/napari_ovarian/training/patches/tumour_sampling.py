"""Finding enough of an image's tumour to train on, without mapping the whole image."""

from typing import NamedTuple

import numpy as np

from napari_ovarian.diagnosis.analysis import is_glass
from napari_ovarian.diagnosis.tumour_search import TumourSearch
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.training.patches.sample import Role

ROUND = 256  # cells that the finder reads at a time
MOST_ROUNDS = 8  # They fill the default quota from a slide that is 5% tumour.
NO_TUMOUR_PATCHES = 8  # of an image without tumour, from which `evaluate` makes a choice


class Stratum(NamedTuple):
    """Some grid cells with one role, which stand for all that have it."""

    role: Role
    cells: np.ndarray
    area: float  # of all of them, in mm²
    quota: int  # of patches
    examined: float  # the share of the image's cells that was looked at


def stratify(
    search: TumourSearch,
    geometry: Geometry,
    cover: np.ndarray,
    cells: np.ndarray,
    outlined: np.ndarray,
    quota: int,
    rng: np.random.Generator,
) -> list[Stratum]:
    """Cells (n, 2) as tumour and the rest. Those that are `outlined` are tumour in any case."""
    grid = geometry.grid(search.slide)
    areas = grid.areas_mm2(*cells.T) * cover[tuple(cells.T)]
    roles = np.where(outlined, Role.USED, -1)  # −1 is glass, or not yet read.
    order, done = rng.permutation(np.flatnonzero(~outlined)), 0
    whole, seen = areas[order].sum(), 0.0
    # Neighbouring cells share their work, so a small image is as quickly read whole.
    step = ROUND if len(order) > 3 * ROUND else 3 * ROUND
    while done < min(len(order), MOST_ROUNDS * ROUND):
        some = order[done : done + step]
        reading = search.scattered(grid, cells[some], geometry)
        other = np.where(reading.novelty > 1, Role.UNFAMILIAR, Role.OTHER)
        roles[some] = np.where(reading.tumour, Role.USED, other)
        roles[some[is_glass(cover[tuple(cells[some].T)], reading)]] = -1
        done, seen = done + len(some), seen + areas[some].sum()
        areas[some] *= reading.solid
        if (roles[order] == Role.USED).sum() >= quota:
            break
    areas[order] *= whole / (seen or 1)
    examined = (done + outlined.sum()) / len(cells) if len(cells) else 1.0
    rest = 1 if (roles == Role.USED).any() else min(quota, NO_TUMOUR_PATCHES)
    return [
        Stratum(
            role,
            cells[roles == role],
            float(areas[roles == role].sum()),
            quota if role == Role.USED else rest,
            examined,
        )
        # Outlined tumour is never too small a share of the tissue.
        for role in ([Role.USED] if outlined.any() else [Role.USED, Role.OTHER, Role.UNFAMILIAR])
    ]
