"""What a model says of each cell of a slide."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np

from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.models.novelty import SIGNATURE
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.slide import Slide

MOST_MAP_BYTES = 1e9


class State(IntEnum):
    EMPTY = 0  # no usable tissue
    PENDING = 1
    MAPPED = 2
    UNFAMILIAR = 3  # classified, but unlike what the model was trained on
    DAMAGED = 4
    BLURRED = 5
    GLASS = 6  # a clear space within the tissue, as the model saw it


# The state is the last to be written and the first to be read, since threads share a map.
ARRAYS = "tissue", "probabilities", "novelty", "signature", "state"


@dataclass
class PatchMap:
    """Arrays over a grid, filled in as the engine goes. A cell holds the patch centred on it."""

    grid: Grid
    classes: tuple[str, ...]
    tissue: np.ndarray  # float32 (rows, columns): the share of the cell that is usable tissue
    state: np.ndarray  # uint8 (rows, columns), of State
    probabilities: np.ndarray  # float32 (rows, columns, classes); 0 until classified
    novelty: np.ndarray  # float32 (rows, columns): distance from the training patches
    signature: np.ndarray  # float16 (rows, columns, n): near for patches that look alike

    @property
    def classified(self) -> np.ndarray:
        return (self.state == State.MAPPED) | (self.state == State.UNFAMILIAR)

    @property
    def complete(self) -> bool:
        return not (self.state == State.PENDING).any()

    def copy(self) -> Self:
        return replace(self, **{name: getattr(self, name).copy() for name in reversed(ARRAYS)})

    def take_from(self, other: "PatchMap", cells: np.ndarray) -> None:
        """Give some cells (n, 2) the values that they have in another map of the same grid."""
        at = tuple(cells.T)
        values = {name: getattr(other, name)[at] for name in reversed(ARRAYS)}
        for name in ARRAYS:
            getattr(self, name)[at] = values[name]

    def areas_mm2(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The usable tissue in each of these cells."""
        return self.grid.areas_mm2(rows, columns) * self.tissue[rows, columns]

    def labels(self, window: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
        """0 where unclassified, then 1 + the likeliest class; unfamiliar comes after the last."""
        state = self.state[window]
        likeliest = self.probabilities[window].argmax(axis=-1) + 1
        labels = np.where(state == State.MAPPED, likeliest, 0).astype(np.uint8)
        labels[state == State.UNFAMILIAR] = len(self.classes) + 1
        return labels


Selection = tuple[PatchMap, np.ndarray]  # a map, and which of its cells count


def check_map_size(slide: Slide, model: Model) -> None:
    """Refuse a slide whose maps would fill the memory, as a mistyped pixel size can make them."""
    cells = math.prod(model.card.geometry.grid(slide).shape)
    maps = 3 if model.finder else 1
    most = int(MOST_MAP_BYTES / maps / (4 * len(model.classes) + 2 * SIGNATURE + 9))
    if cells > most:
        raise OvarianError(
            f"{slide.path} would have {cells:,} patches, and the limit for this model is "
            f"{most:,}; check the pixel size, or cut the slide into parts."
        )
