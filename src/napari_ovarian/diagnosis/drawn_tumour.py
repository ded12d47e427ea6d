"""The tumour that a person has outlined, which takes precedence over the finder."""

from collections.abc import Sequence

import numpy as np

from napari_ovarian.models.tumour_names import is_tumour
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.regions import Region


def outlines_tumour(region: Region, diagnoses: Sequence[str]) -> bool:
    """Whether a region is classed as tumour, or as one of the diagnoses."""
    if region.excluded or not region.label:
        return False
    return is_tumour(region.label) or region.label.casefold() in map(str.casefold, diagnoses)


def drawn_tumour(grid: Grid, regions: Sequence[Region], diagnoses: Sequence[str]) -> np.ndarray:
    """A mask of the cells in tumour regions, less those in a smaller region of another class."""
    cells = np.zeros(grid.shape, bool)
    classed = [region for region in regions if region.label and not region.excluded]
    for region in sorted(classed, key=lambda region: -region.outline.area):
        cells[grid.cells_in(region.outline)] = outlines_tumour(region, diagnoses)
    return cells
