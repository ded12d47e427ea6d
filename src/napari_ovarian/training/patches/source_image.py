"""The images of a checked cohort, from which patches are taken."""

import logging
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_ovarian.cohorts.checks import RowFacts
from napari_ovarian.cohorts.cohort import Cohort, check_for_training, read_cohort
from napari_ovarian.cohorts.overview import overview
from napari_ovarian.cohorts.rows import Row
from napari_ovarian.cohorts.stain_names import is_h_and_e
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.card import Task
from napari_ovarian.parallel import Progress
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.tissue.mask import Tissue

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SourceImage:
    row: Row
    facts: RowFacts

    def open(self) -> Slide:
        slide = open_slide(self.row.path, self.facts.pixel_size)
        # Otherwise the new image's vectors would be stored as those of the old one.
        if slide.file_fingerprint != self.facts.file_fingerprint:
            slide.close()
            raise OvarianError(f"{self.row.path} changed while it was being used; start again.")
        slide.h_and_e = is_h_and_e(self.row.stain)
        return slide

    @property
    def pixels_key(self) -> object:
        """What its pixels depend on, for the store."""
        return self.facts.fingerprint, self.facts.file_fingerprint, self.facts.pixel_size

    @property
    def key(self) -> object:
        """Its pixels, regions and stain, for the store. Its row's label makes no difference."""
        lists = self.facts.regions, self.facts.classed, self.facts.drawn
        regions = [[(r.outline.wkb_hex, r.label, r.excluded) for r in some] for some in lists]
        return self.pixels_key, regions, is_h_and_e(self.row.stain)

    @property
    def labels(self) -> list[str]:
        drawn = {region.label or "" for region in self.facts.regions if not region.excluded}
        return sorted(drawn) or [self.row.label or ""]

    @property
    def has_outlines(self) -> bool:
        """Whether only some regions of the image are learnt from."""
        return not all(region.excluded for region in self.facts.regions)

    def is_immunostain(self, tissue: Tissue) -> bool:
        """A field of view has too little tissue to judge its stain by."""
        return tissue.immunostain and not self.facts.is_field_of_view

    def cells_of(self, label: str, grid: Grid) -> np.ndarray:
        """A mask of the grid cells to which a label applies."""
        inside = np.full(grid.shape, not self.has_outlines)
        # Where outlines overlap the smaller one counts. Of two equal ones, neither does.
        for region in sorted(
            self.facts.regions, key=lambda r: (r.excluded, -r.outline.area, r.label != label)
        ):
            inside[grid.cells_in(region.outline)] = region.label == label and not region.excluded
        return inside

    def classed_cells(self, grid: Grid) -> np.ndarray:
        """A mask of the grid cells that a person gave a class, which overrules the finder."""
        cells = np.zeros(grid.shape, bool)
        for region in self.facts.classed:
            cells[grid.cells_in(region.outline)] = True
        return cells

    def rng(self, *purpose: int) -> np.random.Generator:
        """Seeded by the file's content, so that neither its name nor its row matters."""
        return np.random.default_rng([zlib.crc32(self.facts.file_fingerprint.encode()), *purpose])


def labelled_sources(
    cohort: Cohort | str | Path,
    task: Task,
    mpp: float | None,
    progress: Progress,
    count_classes: bool = True,
    checked: Callable[[str], None] = _log.info,
) -> list[SourceImage]:
    """The cohort's rows, once all of them have been checked."""
    if isinstance(cohort, Cohort):
        cohort = cohort.with_mpp(mpp).without_other_stains()
    else:
        cohort = read_cohort(cohort, mpp=mpp, task=task, labelled=True)
    facts = check_for_training(cohort, task, progress, count_classes=count_classes)
    for line in overview(cohort, facts, task):
        checked(line)
    return [SourceImage(*pair) for pair in zip(cohort, facts, strict=True)]
