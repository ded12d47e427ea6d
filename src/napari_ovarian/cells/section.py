"""A counted section: all that the figures of any outline on it follow from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import shapely

from napari_ovarian.cells.compartments import Compartment, Compartments
from napari_ovarian.cells.content import TumourContent
from napari_ovarian.cells.corrections import Corrections, corrected
from napari_ovarian.cells.counter import CellCounter
from napari_ovarian.cells.figures import cell_figures
from napari_ovarian.cells.nuclei import Nuclei
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.tissue.mask import Kind


@dataclass(frozen=True, eq=False)
class CountedSection:
    found: Nuclei  # by the detector
    compartments: Compartments
    unreadable: np.ndarray  # the share of each cell of the compartments that could not be counted
    regions: Sequence[Region] = ()  # Only the excluded ones matter.
    corrections: Corrections = field(default_factory=dict)

    @classmethod
    def of(cls, counter: CellCounter) -> Self:
        """As far as it has been counted."""
        analysis, compartments = counter.analysis, counter.compartments()
        skipped = ~np.isin(analysis.map.state, (State.EMPTY, State.PENDING, State.GLASS))
        unreadable = compartments.tissue * (skipped & (compartments.kinds == Compartment.NONE))
        for kind in Kind.INK, Kind.DAMAGED:
            unreadable += analysis.tissue.cover(counter.grid, kind)
        return cls(counter.found(), compartments, unreadable)

    def as_reviewed(self, regions: Sequence[Region], corrections: Corrections) -> Self:
        return replace(self, regions=regions, corrections=corrections)

    @cached_property
    def nuclei(self) -> Nuclei:
        return corrected(self.found, self.corrections, self.compartments.grid.pixel_size)

    @cached_property
    def excluded(self) -> shapely.Geometry:
        return excluded_area(self.regions)

    def content(self, outline: shapely.Geometry) -> TumourContent:
        """Of an outline that has been counted."""
        counted, compartments = outline.difference(self.excluded), self.compartments
        lost = replace(
            compartments,
            kinds=np.where(self.unreadable > 0, Compartment.OTHER, 0).astype(np.uint8),
            tissue=self.unreadable,
        )
        uncounted = lost.areas_mm2(outline).sum()
        if outline.intersects(self.excluded):
            uncounted += compartments.areas_mm2(outline & self.excluded).sum()
        places = np.reshape(list(self.corrections), (-1, 2))
        return TumourContent(
            figures=cell_figures(self.nuclei, compartments, counted),
            uncounted_mm2=uncounted,
            corrected=shapely.contains_xy(counted, *places.T).sum(),
        )


def whole_section(shape: tuple[int, int]) -> Region:
    return Region(shapely.box(0, 0, *shape), "Whole section")


def excluded_area(regions: Sequence[Region]) -> shapely.Geometry:
    return shapely.union_all([region.outline for region in regions if region.excluded])


def counted_outline(
    shape: tuple[int, int], regions: Sequence[Region], within: Region | None = None
) -> shapely.Geometry | None:
    """A region, or a slide of this shape, less the excluded regions. None is the whole slide."""
    if (excluded := excluded_area(regions)).is_empty:
        return within.outline if within else None
    return (within or whole_section(shape)).outline.difference(excluded)
