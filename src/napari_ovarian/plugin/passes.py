"""What an examination's threads do with an analysis. Nothing here touches the window."""

from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import shapely

from napari_ovarian.diagnosis import quick
from napari_ovarian.diagnosis.analysis import BLOCK_PX, Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.diagnosis.result import Result, counted, findings
from napari_ovarian.parallel import Progress
from napari_ovarian.slides.regions import Region

NEAR_PX = 4e6  # what the engine maps in about a second; a wider view is sketched first
FIRST_SAMPLES = 64  # at least so many make the first sketch, and are shown together

Sketch = tuple[np.ndarray, int]  # lone cells, each standing for the square of this side around it
Centre = tuple[float, float]


def run(steps: Generator[tuple[Any, int, int], None, Any], stage: str, progress: Progress) -> Any:
    with closing(steps):
        while True:
            try:
                progress(stage, *next(steps)[1:])
            except StopIteration as end:
                return end.value


def first_look(
    analysis: Analysis, regions: Sequence[Region], name: str, workers: int, progress: Progress
) -> Result:
    """The slide's result from an even sample, which is provisional unless it took everything."""
    if final := final_result(analysis, regions, name):
        return final
    sampled = run(quick.sample(analysis, regions, workers), "Sampling the slide", progress)
    return findings([analysis], [regions], name, sampled)


def final_result(analysis: Analysis, regions: Sequence[Region], name: str) -> Result | None:
    """None while any tissue that counts is unmapped: the part seen may not be typical."""
    waiting = analysis.map.state == State.PENDING
    if (waiting & counted(analysis.map, regions)).any():
        return None
    return findings([analysis], [regions], name)


def touching(analysis: Analysis, view: shapely.Polygon) -> shapely.Polygon:
    """A view, grown to hold the centre of every cell that shows in it."""
    reach = np.tile(analysis.map.grid.step, 2) * (-0.5, -0.5, 0.5, 0.5)
    return shapely.box(*(view.bounds + reach))


def is_near(analysis: Analysis, view: shapely.Polygon) -> bool:
    grid = analysis.map.grid
    cells = view.intersection(shapely.box(0, 0, *grid.slide_shape)).area / np.prod(grid.step)
    return cells * analysis.model.card.geometry.cell_px[0] ** 2 <= NEAR_PX


def map_view(analysis: Analysis, view: shapely.Polygon, workers: int, progress: Progress) -> None:
    """From its centre outwards, in blocks small enough to give way soon to the next view."""
    steps = analysis.fill(analysis.pending(view), workers, centre_of(view), BLOCK_PX // 2)
    run(steps, "Mapping the view", progress)


def sketch_view(
    analysis: Analysis,
    view: shapely.Polygon,
    sketches: deque[Sketch],
    workers: int,
    progress: Progress,
) -> None:
    """Classify ever finer lattices of cells, for as long as that is cheap beside a full pass."""
    cells = analysis.pending(view)
    side = 2 ** int(np.log2(max(1, len(cells) / FIRST_SAMPLES)) / 2)
    both = cells[:, 0] | cells[:, 1]
    while side > 2 * analysis.model.card.geometry.span:
        lattice = cells[both % side == 0]
        lattice = lattice[analysis.map.state[tuple(lattice.T)] == State.PENDING]
        offsets = lattice * analysis.map.grid.step - centre_of(view)
        lattice = lattice[np.argsort(np.hypot(*offsets.T))]
        for start in range(0, len(lattice), FIRST_SAMPLES):
            some = lattice[start : start + FIRST_SAMPLES]
            run(analysis.fill(some, workers, block_px=1), "", lambda *_: None)
            sketches.append((some, side))
            progress("Sketching the view", start, len(lattice))
        side //= 2


def centre_of(view: shapely.Polygon) -> Centre:
    return view.centroid.x, view.centroid.y
