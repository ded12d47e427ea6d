"""The classifying that a pane does in the background. Nothing here touches the window."""

from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import shapely

from napari_ovarian.diagnosis import quick
from napari_ovarian.diagnosis.analysis import BLOCK_PX, Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.diagnosis.result import (
    Result,
    counted,
    findings,
    region_findings,
    take_second_look,
)
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.slides.regions import Region

WIDE_PX = 4e6  # This much is mapped in about a second. A wider view gets a preview first.
FIRST_SAMPLES = 64  # The first preview has at least this many, which are shown together.

Preview = tuple[np.ndarray, int]  # Scattered cells, and the side of the square that each fills.
Centre = tuple[float, float]


def sample(
    analysis: Analysis,
    regions: Sequence[Region],
    name: str,
    previews: deque[Preview],
    workers: int,
    progress: Progress,
) -> Result:
    """The slide's result from an even sample, and its coarse map. Both are provisional."""
    if final := final_result(analysis, regions, name):
        return final
    waiting, furthest = analysis.pending(), 0

    def over_all_rounds(stage: str, done: int, total: int) -> None:
        """Each round counts from nothing, but includes the cells of the round before."""
        nonlocal furthest
        furthest = max(furthest, done)
        progress(stage, furthest, max(total, min(quick.THOROUGH, len(waiting))))

    sampled = _run(quick.sample(analysis, regions, workers), "Sampling the slide", over_all_rounds)
    samples = waiting[analysis.map.state[tuple(waiting.T)] != State.PENDING]
    if sampled is not None and len(samples) >= FIRST_SAMPLES:
        spacing = np.sqrt(len(waiting) / len(samples))
        previews.append((samples, round(3 * spacing)))  # Squares of this size leave no gaps.
    return findings([analysis], [regions], name, sampled)


def second_look(
    analysis: Analysis, regions: Sequence[Region], name: str, workers: int, progress: Progress
) -> Result:
    """The slide's result once the network has read its patches, or with the reason why not."""
    while True:
        was_complete = analysis.map.complete
        with closing(take_second_look(analysis, regions)) as steps:
            for done, total in steps:
                progress("Taking a second look", done, total)
        result = sample(analysis, regions, name, deque(), workers, silent)
        if analysis.map.complete == was_complete:  # Otherwise more tumour may have been found.
            return result


def final_result(analysis: Analysis, regions: Sequence[Region], name: str) -> Result | None:
    """None while any included tissue is unmapped, since the mapped part may not be typical."""
    waiting = analysis.map.state == State.PENDING
    if (waiting & counted(analysis.map, regions)).any():
        return None
    return findings([analysis], [regions], name)


def map_slide(analysis: Analysis, centre: Centre | None, workers: int, progress: Progress) -> None:
    _run(analysis.fill(None, workers, centre), "Classifying the slide", progress)


def map_regions(
    analysis: Analysis,
    outlines: Sequence[shapely.Geometry],
    others: Sequence[Region],
    workers: int,
    progress: Progress,
) -> dict[shapely.Geometry, Result]:
    found: dict[shapely.Geometry, Result] = {}
    for outline in outlines:
        progress("Classifying regions", len(found), len(outlines))
        _run(analysis.fill(analysis.pending(outline), workers), "Classifying regions", progress)
        found[outline] = region_findings(analysis, Region(outline), others)
    return found


def map_view(analysis: Analysis, view: shapely.Polygon, workers: int, progress: Progress) -> None:
    """Work from the centre outwards, in small blocks, so that the next view can interrupt."""
    steps = analysis.fill(analysis.pending(view), workers, view.centroid.coords[0], BLOCK_PX // 3)
    _run(steps, "Classifying the view", progress)


def preview(
    analysis: Analysis,
    view: shapely.Polygon,
    previews: deque[Preview],
    workers: int,
    progress: Progress,
) -> None:
    """Classify ever finer lattices of cells, for as long as that is much cheaper than all."""
    cells = analysis.pending(view)
    side = 2 ** int(np.log2(max(1, len(cells) / FIRST_SAMPLES)) / 2)
    both = cells[:, 0] | cells[:, 1]
    while side > 2 * analysis.model.card.geometry.span:
        lattice = cells[both % side == 0]
        lattice = lattice[analysis.map.state[tuple(lattice.T)] == State.PENDING]
        offsets = lattice * analysis.map.grid.step - view.centroid.coords[0]
        lattice = lattice[np.argsort(np.hypot(*offsets.T))]
        for start in range(0, len(lattice), FIRST_SAMPLES):
            some = lattice[start : start + FIRST_SAMPLES]
            _run(analysis.fill(some, workers, block_px=1), "", silent)
            previews.append((some, side))
            progress("Previewing the view", start, len(lattice))
        side //= 2


def with_edge_cells(analysis: Analysis, view: shapely.Polygon) -> shapely.Polygon:
    """A view, enlarged to hold the centre of every cell that is partly in it."""
    reach = np.tile(analysis.map.grid.step, 2) * (-0.5, -0.5, 0.5, 0.5)
    return shapely.box(*(view.bounds + reach))


def is_wide(analysis: Analysis, view: shapely.Polygon) -> bool:
    grid = analysis.map.grid
    cells = view.intersection(shapely.box(0, 0, *grid.slide_shape)).area / np.prod(grid.step)
    return cells * analysis.model.card.geometry.cell_px[0] ** 2 > WIDE_PX


def _run(steps: Generator[tuple[int, int], None, Any], stage: str, progress: Progress) -> Any:
    with closing(steps):
        while True:
            try:
                progress(stage, *next(steps))
            except StopIteration as end:
                return end.value
