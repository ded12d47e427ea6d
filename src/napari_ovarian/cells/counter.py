"""One slide's nuclei, found block by block as they are asked for."""

import threading
from collections.abc import Generator
from dataclasses import replace

import numpy as np
import shapely

from napari_ovarian.cells import context
from napari_ovarian.cells.compartments import Compartment, Compartments, cells_under
from napari_ovarian.cells.detector import bundled_network, detect
from napari_ovarian.cells.network import MPP, REACH, NucleusNetwork
from napari_ovarian.cells.nuclei import Nuclei
from napari_ovarian.diagnosis.analysis import LEAST_TISSUE, Analysis
from napari_ovarian.diagnosis.blocks import square_blocks, tight_parts
from napari_ovarian.diagnosis.context import within_reach
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress, cores, silent, threaded
from napari_ovarian.percentages import as_percent
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.tissue.background import CONTEXT, black_as_glass
from napari_ovarian.slides.tissue.mask import Kind
from napari_ovarian.slides.tissue.white_balance import white_balanced

COARSEST_MPP = 0.6
FIELD_UM = 1100  # An image up to this long is counted whole: a person chose it, so it has no mask.
BLOCK_PX = 1536
MOST_WORKERS = 8  # Each holds about 70 MB.
MOST_BLURRED = 0.1  # of the tissue, without a caution
STAGE = "Counting cells"


class NotHAndE(OvarianError):
    def __init__(self, slide: Slide) -> None:
        super().__init__(
            f"{slide.path} is an immunostain or a special stain, and cells are counted only in "
            "H&E; use a scan of the H&E section."
        )


def check_countable(slide: Slide) -> None:
    """Refuse at once an image whose nuclei cannot be told apart, or that is said not to be H&E."""
    if slide.h_and_e is False:
        raise NotHAndE(slide)
    slide.require_analysable()
    if (mpp := max(slide.known_pixel_size())) > COARSEST_MPP:
        raise OvarianError(
            f"{slide.path} has {mpp:.3g} µm per pixel, too coarse for counting nuclei, which needs "
            f"{COARSEST_MPP} µm per pixel or less; use a scan at 20× or 40×."
        )


class CellCounter:
    """Any thread may ask for an outline's nuclei, and what is done is never computed again.

    `analysis` is the slide under the `tissue` model. A nucleus belongs to the one cell of that map
    in which its centre lies. Blocks of cells are read with all the pixels that can affect them, so
    no nucleus depends on the blocks or on the threads.
    """

    def __init__(self, analysis: Analysis, network: NucleusNetwork | None = None) -> None:
        slide, grid = analysis.slide, analysis.map.grid
        check_countable(slide)
        if analysis.tissue.immunostain:
            raise NotHAndE(slide)
        self.analysis, self.slide, self.grid = analysis, slide, grid
        self.network = network or bundled_network()
        self._side = round(grid.cell_um / MPP)
        self._scale = MPP / np.array(grid.pixel_size)
        self._raster = np.maximum(np.rint(slide.shape / self._scale), 1).astype(int)
        self.is_field = bool(self._raster.max() * MPP <= FIELD_UM)
        # The tissue's thin edges have no patch of their own, but their nuclei count.
        cover = analysis.tissue.cover(grid)
        edges = (cover > 0) & (cover < LEAST_TISSUE)
        self._waiting = (analysis.map.tissue > 0) | edges | self.is_field
        self._done, self._damaged = np.zeros((2, *grid.shape), bool)
        self._parts: list[Nuclei] = []
        self._lock = threading.Lock()

    def count(
        self,
        outline: shapely.Geometry | None = None,
        progress: Progress = silent,
        workers: int | None = None,
    ) -> Nuclei:
        """The nuclei in an outline, or of the whole slide, from top to bottom."""
        steps = self.fill(outline, workers)
        try:
            for done, total in steps:
                progress(STAGE, done, total)
        finally:
            steps.close()
        return self.found(outline).in_order()

    def pending(self, outline: shapely.Geometry | None = None) -> np.ndarray:
        """The cells (n, 2) that are still needed for an outline, or for the whole slide."""
        if outline is None:
            return np.argwhere(self._waiting)
        # Every cell that the outline touches has its centre this near to it.
        cells = np.stack(self.grid.cells_in(outline.buffer(0.75 * max(self.grid.step))), axis=1)
        return cells[self._waiting[tuple(cells.T)]]

    def fill(
        self,
        outline: shapely.Geometry | None = None,
        workers: int | None = None,
        block_px: int = BLOCK_PX,
    ) -> Generator[tuple[int, int], None, None]:
        """Map the tissue and find its nuclei, yielding (done, total). Closing this stops it."""
        if not len(cells := self.pending(outline)):
            return
        around = within_reach(cells, context.REACH, self.grid.shape)
        unmapped = around[self.analysis.map.state[tuple(around.T)] == State.PENDING]
        done, total = len(unmapped), len(unmapped) + 2 * len(cells)  # Nuclei take twice as long.
        for mapped, _ in self.analysis.fill(unmapped, workers):
            yield mapped, total
        blocks = square_blocks(cells, max(1, block_px // self._side))
        for block in threaded(self._complete, blocks, workers or min(cores(), MOST_WORKERS)):
            done += 2 * len(block)
            yield done, total

    def found(self, outline: shapely.Geometry | None = None) -> Nuclei:
        """The nuclei that have been found so far, in no order. It starts no work."""
        return Nuclei.joined(part.within(outline) for part in self._parts.copy())

    def compartments(self) -> Compartments:
        """Of as much of the tissue as has been mapped."""
        compartments = Compartments.of(self.analysis.map)
        kinds = np.where(self._damaged, np.uint8(Compartment.NONE), compartments.kinds)
        return replace(compartments, kinds=kinds)

    @property
    def damaged(self) -> bool:
        """Whether part of the file could not be read."""
        return bool(self._damaged.any())

    def cautions(self) -> list[str]:
        """What makes this slide's count incomplete, or less sure."""
        state, found = self.analysis.map.state, []
        if self.damaged:
            found.append("Part of the file is damaged, and its nuclei were not counted.")
        blurred = np.count_nonzero(state == State.BLURRED) / (np.sum(state > State.PENDING) or 1)
        if blurred > MOST_BLURRED:
            effect = "its nuclei may have been missed" if self.is_field else "was not counted"
            found.append(f"{as_percent(blurred)} of the tissue is out of focus, and {effect}.")
        return found

    def finished(self) -> tuple[np.ndarray, Nuclei]:
        """A mask of the cells that are done, and their nuclei. Damaged cells are not done."""
        with self._lock:
            return self._done & ~self._damaged, self.found()

    def add(self, cells: np.ndarray, nuclei: Nuclei) -> None:
        """Take the nuclei of cells (n, 2), except where another thread or run was first."""
        at = tuple(cells.T)
        with self._lock:
            self._parts.append(nuclei.take(self._waiting[cells_under(self.grid, nuclei.positions)]))
            self._waiting[at], self._done[at] = False, True

    def _complete(self, block: np.ndarray) -> np.ndarray:
        cells = block[self._waiting[tuple(block.T)]]
        if len(cells):
            for part in tight_parts(cells, self.analysis.model.card.geometry):
                self.add(part, self._nuclei_of(part))
        return block

    def _nuclei_of(self, cells: np.ndarray) -> Nuclei:
        first, last = cells.min(axis=0), cells.max(axis=0)
        corner = np.maximum(first * self._side - REACH, 0)
        size = np.minimum((last + 1) * self._side + REACH, self._raster) - corner
        wanted = np.zeros(self.grid.shape, bool)
        wanted[tuple(cells.T)] = True
        image = self._read(corner, size, wanted)
        places, logits = detect(self.network, image)
        positions = ((places + corner) * self._scale).astype(np.float32)
        under = cells_under(self.grid, positions)
        kept = wanted[under] & ~self._damaged[under]
        if not self.is_field:
            tissue = self.analysis.tissue
            pixels = np.minimum(positions // tissue.step, np.subtract(tissue.kinds.shape, 1))
            kept &= tissue.kinds[tuple(pixels.astype(np.intp).T)] == Kind.USABLE
            kept &= self.analysis.map.state[under] != State.BLURRED
        own = np.stack(under, axis=1)[kept]
        classes = context.classes_in_context(logits[kept], own, self.analysis.found)
        return Nuclei(positions[kept], classes)

    def _read(self, corner: np.ndarray, size: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """A box of pixels. The wanted cells in which any are damaged are noted."""
        box = *(corner - CONTEXT).tolist(), *(size + 2 * CONTEXT).tolist()
        image, lost = self.slide.read_at(MPP, *box)
        damaged = wanted & (self.analysis.map.state == State.DAMAGED)
        if lost is not None:
            places = np.argwhere(lost[CONTEXT:-CONTEXT:4, CONTEXT:-CONTEXT:4]) * 4 + corner
            under = cells_under(self.grid, (places + 0.5) * self._scale)
            damaged[under] |= wanted[under]
        self._damaged[damaged] = True
        return black_as_glass(white_balanced(image, self.slide))
