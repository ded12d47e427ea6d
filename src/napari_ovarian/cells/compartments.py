"""The tissue map reduced to what a count needs: tumour, stroma, necrosis and the rest."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import shapely

from napari_ovarian.diagnosis.patch_map import PatchMap
from napari_ovarian.slides.grid import Grid

SAMPLES = 250_000  # An outline's area is measured at no fewer points than about this.


class Compartment(IntEnum):
    NONE = 0  # glass, ink, blur, damage, or tissue that has not been mapped yet
    TUMOUR = 1
    STROMA = 2  # with its lymphoid infiltrates
    NECROSIS = 3
    OTHER = 4  # fat, mucin and blood
    UNFAMILIAR = 5
    BENIGN = 6  # epithelium


_OF_CLASS = {
    "tumour": Compartment.TUMOUR,
    "benign epithelium": Compartment.BENIGN,
    "stroma": Compartment.STROMA,
    "lymphocytes": Compartment.STROMA,
    "necrosis": Compartment.NECROSIS,
}


@dataclass(frozen=True, eq=False)
class Compartments:
    grid: Grid
    kinds: np.ndarray  # uint8 (rows, columns), of Compartment
    tissue: np.ndarray  # float32 (rows, columns): the share of each cell that is usable tissue

    @classmethod
    def of(cls, tissue_map: PatchMap) -> Self:
        kinds = [_OF_CLASS.get(name, Compartment.OTHER) for name in tissue_map.classes]
        by_label = np.array([Compartment.NONE, *kinds, Compartment.UNFAMILIAR], np.uint8)
        return cls(tissue_map.grid, by_label[tissue_map.labels()], tissue_map.tissue)

    def at(self, positions: np.ndarray) -> np.ndarray:
        """The compartment under each of some level-0 positions (n, 2)."""
        return self.kinds[cells_under(self.grid, positions)]

    def areas_mm2(self, outline: shapely.Geometry | None = None) -> np.ndarray:
        """The usable tissue of each compartment, in an outline or on the whole slide."""
        rows, columns = np.nonzero(self.kinds)
        shares = np.ones(len(rows))
        if outline is not None:
            boxes = self.grid.boxes(rows, columns)
            first, last = np.reshape(outline.bounds, (2, 2))
            near = ((boxes[:, 2:] > first) & (boxes[:, :2] < last)).all(axis=1)
            rows, columns, shares = rows[near], columns[near], _shares_in(outline, boxes[near])
        areas = self.grid.areas_mm2(rows, columns) * self.tissue[rows, columns] * shares
        return np.bincount(self.kinds[rows, columns], areas, len(Compartment))


def cells_under(grid: Grid, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the cells under level-0 positions (n, 2)."""
    cells = np.clip((positions / grid.step).astype(np.intp), 0, np.subtract(grid.shape, 1))
    return cells[:, 0], cells[:, 1]


def _shares_in(outline: shapely.Geometry, boxes: np.ndarray) -> np.ndarray:
    """How much of each box (n, 4) is in an outline. The fewer they are, the finer the measure."""
    side = min(16, max(1, math.isqrt(SAMPLES // max(len(boxes), 1))))
    steps = (np.arange(side) + 0.5) / side
    top, left, bottom, right = boxes.T[..., None, None]
    shapely.prepare(outline)
    rows, columns = top + (bottom - top) * steps[:, None], left + (right - left) * steps
    return shapely.intersects_xy(outline, rows, columns).mean(axis=(1, 2))
