"""One slide under one model: the engine that fills the patch map, block by block."""

import threading
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from napari_ovarian.diagnosis.blocks import square_blocks, tight_parts
from napari_ovarian.diagnosis.context import in_context, within_reach
from napari_ovarian.diagnosis.drawn_tumour import drawn_tumour
from napari_ovarian.diagnosis.patch_map import PatchMap, State, check_map_size
from napari_ovarian.diagnosis.stains import reads_only_h_and_e
from napari_ovarian.diagnosis.tumour_search import (
    Encoded,
    TumourFinding,
    TumourSearch,
    pools_codes_of,
)
from napari_ovarian.features.pooling import merge_windows
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.model import Model
from napari_ovarian.models.novelty import SIGNATURE
from napari_ovarian.parallel import cores, threaded
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.location import Address
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.remote_level import AT_ONCE
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.tissue.focus import out_of_focus
from napari_ovarian.slides.tissue.mask import Kind, Tissue, find_tissue

LEAST_TISSUE = 0.2  # of a cell
MOST_INK = 0.1  # of a patch
BLOCK_PX = 1440  # at the finest resolution: large enough that few cells are computed twice
LONE_PATCHES = 16  # that share the cost of starting a block
LEFT_OUT = {
    State.DAMAGED: Kind.DAMAGED.words,
    State.BLURRED: "out of focus",
    State.GLASS: Kind.GLASS.words,
}


class _Patches(NamedTuple):
    vectors: np.ndarray
    blurred: np.ndarray
    damaged: np.ndarray
    finding: TumourFinding | None


def usable_tissue(tissue: Tissue, grid: Grid, geometry: Geometry) -> np.ndarray:
    """The share of each cell that is tissue, or 0 where its patch is not to be classified."""
    cover = tissue.cover(grid)
    if (geometry.last_corner(grid) < 0).any():
        return np.zeros_like(cover)
    cover[cover < LEAST_TISSUE] = 0
    if (tissue.kinds == Kind.INK).any():
        ink = np.pad(tissue.cover(grid, Kind.INK), geometry.span // 2, mode="edge")
        cover[merge_windows(ink, geometry.span) > MOST_INK * geometry.span**2] = 0
    return cover


def is_glass(cover: np.ndarray, finding: TumourFinding) -> np.ndarray:
    """The cells that have too little tissue once the finder's glass is taken away."""
    return (finding.solid < 1) & (cover * finding.solid < LEAST_TISSUE)


class Analysis:
    """Any thread may ask for cells; those already done are never computed again.

    A model with a tumour finder fills two maps that depend on no regions: `subtyped`, in which
    every cell has a subtype, and `found`, in which only the finder's tumour has. `map` takes the
    cells of drawn tumour from the first and all others from the second. Without a finder, the
    three are one, except that `map` alone applies a tissue model's context.
    """

    def __init__(self, slide: Slide, model: Model) -> None:
        self.slide, self.model = slide, model
        check_map_size(slide, model)
        grid = model.card.geometry.grid(slide)
        self.tissue = find_tissue(slide)
        # The model never reads such a slide, and all of its tissue is unfamiliar from the start.
        self.immunostain = self.tissue.immunostain and reads_only_h_and_e(model.card, slide)
        self.map = self.found = self.subtyped = self._empty_map(grid)
        self.search = model.finder and TumourSearch(slide, self.tissue, model.finder)
        if model.finder:
            self.found, self.subtyped = self.map.copy(), self.map.copy()
        elif model.card.context:
            own = {name: getattr(self.map, name).copy() for name in ("probabilities", "state")}
            self.map = replace(self.map, **own)
        self._reach = model.card.context.reach if model.card.context else 0
        self._shares_codes = bool(
            model.finder
            and pools_codes_of(model.finder.model, model.card.geometry, model.extractors[0].encoder)
        )
        # The network's probabilities for the cells that it has read, or why it could not read them.
        self.second_look: dict[tuple[int, ...], np.ndarray] = {}
        self.no_second_look_because = ""
        self._drawn, self._lock = np.zeros(grid.shape, bool), threading.Lock()

    def drawn_tumour(self, regions: Sequence[Region]) -> np.ndarray:
        """A mask of the cells in which these regions overrule the finder."""
        return drawn_tumour(
            self.map.grid, regions if self.search else (), self.model.card.diagnoses
        )

    def map_with(self, regions: Sequence[Region]) -> PatchMap:
        """The map as it is with these regions, whichever ones `map` follows."""
        drawn = self.drawn_tumour(regions)
        if not drawn.any():
            return self.found if self.search else self.map
        patch_map = self.found.copy()
        patch_map.take_from(self.subtyped, np.argwhere(drawn))
        return patch_map

    def follow(self, regions: Sequence[Region]) -> bool:
        """Let `map` subtype the tumour among these regions, and say whether that changed it."""
        before, self._drawn = self._drawn, self.drawn_tumour(regions)
        changed = np.argwhere(before != self._drawn)
        self.show(changed)
        return bool(len(changed))

    def show(self, cells: np.ndarray) -> None:
        """Bring some cells (n, 2) of `map` up to date with the two maps behind it."""
        if self.search:
            with self._lock:
                drawn = self._drawn[tuple(cells.T)]
                self.map.take_from(self.subtyped, cells[drawn])
                self.map.take_from(self.found, cells[~drawn])
        elif (context := self.model.card.context) and len(cells):
            with self._lock:
                changed, probabilities = in_context(self.found, cells, context)
                self.map.probabilities[changed], at = probabilities, tuple(cells.T)
                self.map.state[at] = self.found.state[at]

    def pending(self, outline: shapely.Geometry | None = None) -> np.ndarray:
        """The cells (n, 2) that are still needed for an outline, or for the whole slide."""
        if outline is None:
            return np.argwhere(self.map.state == State.PENDING)
        cells = np.stack(self.map.grid.cells_in(outline), axis=1)
        if self._reach and len(cells):
            cells = within_reach(cells, self._reach, self.map.grid.shape)
        return cells[self.map.state[tuple(cells.T)] == State.PENDING]

    def fill(
        self,
        cells: np.ndarray | None = None,
        workers: int | None = None,
        centre: tuple[float, float] | None = None,
        block_px: int = BLOCK_PX,
    ) -> Generator[tuple[int, int], None, None]:
        """Classify cells, by default all, and yield (done, total) after each block.

        With a `centre` in level-0 pixels the nearest blocks come first. A `block_px` of 1 suits
        scattered cells. Closing the generator stops the work.
        """
        cells = self.pending() if cells is None else cells
        if not len(cells):
            return
        side = max(1, block_px // self.model.card.geometry.cell_px[0])
        if block_px > 1:
            blocks = square_blocks(cells, side)
        elif isinstance(self.slide.path, Address):
            # Lone patches wait for the server far longer than they are computed.
            blocks, workers = list(cells[:, None]), AT_ONCE
        else:
            count = max(len(cells) // LONE_PATCHES, min(len(cells), 2 * (workers or cores())))
            blocks = np.array_split(cells, count)
        if centre is not None:
            step = self.map.grid.step
            blocks.sort(key=lambda block: np.hypot(*((block.mean(axis=0) + 0.5) * step - centre)))
        done = 0
        for block in threaded(self._complete, blocks, workers):
            done += len(block)
            yield done, len(cells)

    def left_out_mm2(self) -> dict[str, float]:
        """The areas that take no part, by cause."""
        areas = self.tissue.areas_mm2()
        del areas[Kind.USABLE.words]
        for state, words in LEFT_OUT.items():
            lost = self.map.areas_mm2(*np.nonzero(self.map.state == state)).sum()
            areas[words] = areas.get(words, 0.0) + float(lost)
        if self.search:
            at = np.nonzero(self.map.tissue != self.subtyped.tissue)
            glass = self.subtyped.areas_mm2(*at) - self.map.areas_mm2(*at)
            areas[Kind.GLASS.words] += float(glass.sum())
        return areas

    def _empty_map(self, grid: Grid) -> PatchMap:
        tissue = usable_tissue(self.tissue, grid, self.model.card.geometry)
        state = State.UNFAMILIAR if self.immunostain else State.PENDING
        novelty = 2 * self.model.card.novelty_limit * self.immunostain
        return PatchMap(
            grid,
            self.model.classes,
            tissue,
            np.where(tissue > 0, np.uint8(state), np.uint8(State.EMPTY)),
            np.zeros((*grid.shape, len(self.model.classes)), np.float32),
            np.where(tissue > 0, np.float32(novelty), np.float32(0)),
            np.zeros((*grid.shape, SIGNATURE), np.float16),
        )

    def _complete(self, block: np.ndarray) -> np.ndarray:
        if len(cells := block[self.map.state[tuple(block.T)] == State.PENDING]):
            self._classify(cells)
        return block

    def _classify(self, cells: np.ndarray) -> None:
        model, patch_map = self.model, self.subtyped
        parts = tight_parts(cells, model.card.geometry)
        *measured, findings = zip(*map(self._read, parts), strict=True)
        cells, vectors, blurred, damaged = map(np.concatenate, (parts, *measured))
        prediction = model.predict(vectors)
        novelty = prediction.novelty
        state = np.where(novelty > model.card.novelty_limit, State.UNFAMILIAR, State.MAPPED)
        state[blurred] = State.BLURRED
        state[prediction.glass] = State.GLASS
        state[damaged] = State.DAMAGED
        where = tuple(cells.T)
        patch_map.probabilities[(*where, slice(len(model.card.classes)))] = prediction.probabilities
        patch_map.novelty[where] = novelty
        patch_map.signature[where] = prediction.signature
        patch_map.state[where] = state  # last, for those who read the map meanwhile
        if self.search:
            finding = TumourFinding(*map(np.concatenate, zip(*findings, strict=True)))
            self._find(cells, finding, self.search)
        self.show(cells)

    def _read(self, cells: np.ndarray) -> _Patches:
        """The patches of cells that lie close together."""
        model, grid, geometry = self.model, self.map.grid, self.model.card.geometry
        corners = geometry.corners(grid, cells)
        first = corners.min(axis=0)
        corners -= first
        size = corners.max(axis=0) + geometry.span
        images, damaged = geometry.read(self.slide, model.margins, first, size)
        views = list(zip(model.extractors, images, geometry.cell_px, strict=True))
        encoded, vectors = None, []
        if self._shares_codes:
            extractor, image, side = views.pop(0)
            encoder = extractor.encoder
            encoded = Encoded(image, encoder.transform(image), first * side, encoder)
            vectors.append(encoded.windows(extractor, side, corners))
        vectors += [extractor.windows(image, side, corners) for extractor, image, side in views]

        edge, (height, width, _) = model.margins[0], images[0].shape
        finest = images[0][edge : height - edge, edge : width - edge]
        blurred = out_of_focus(finest, geometry.cell_px[0], geometry.resolutions[0])
        at, span = tuple(corners.T), geometry.span
        return _Patches(
            np.concatenate(vectors, axis=1) if vectors[1:] else vectors[0],
            merge_windows(blurred.astype(np.uint8), span)[at] > span**2 / 2,
            merge_windows(damaged, span, np.logical_or)[at],
            self.search.block(grid, cells, encoded) if self.search else None,
        )

    def _find(self, cells: np.ndarray, finding: TumourFinding, search: TumourSearch) -> None:
        """Keep the subtypes of the cells of tumour, and give the rest their tissue class."""
        found, limit, finder = self.found, self.model.card.novelty_limit, search.finder.model
        where, other = tuple(cells.T), ~finding.tumour
        probabilities, novelty = self.subtyped.probabilities[where], self.subtyped.novelty[where]
        names = [name.casefold() for name in found.classes]
        tissues = np.zeros_like(probabilities)
        for name in finder.card.other_tissues:
            column = finding.probabilities[:, finder.classes.index(name)]
            tissues[:, names.index(name.casefold())] += column
        tissues += np.float32(1e-12) * ~self.model.card.diagnostic  # a foreign cell may have none
        probabilities[other] = tissues[other] / tissues[other].sum(axis=1, keepdims=True)
        novelty[other] = finding.novelty[other] * limit

        state, tissue = self.subtyped.state[where], self.subtyped.tissue[where]
        seen = np.isin(state, (State.MAPPED, State.UNFAMILIAR))
        state[seen] = np.where(novelty[seen] > limit, State.UNFAMILIAR, State.MAPPED)
        glass = is_glass(tissue, finding)
        state[seen & glass] = State.GLASS
        found.tissue[where] = np.where(seen & ~glass, tissue * finding.solid, tissue)
        found.probabilities[where], found.novelty[where] = probabilities, novelty
        found.signature[where] = self.subtyped.signature[where]
        found.state[where] = state
