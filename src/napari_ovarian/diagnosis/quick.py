"""A provisional verdict, from an even sample of patches that grows until the verdict is stable."""

from collections.abc import Generator, Sequence

import numpy as np

from napari_ovarian.diagnosis.aggregation import Patches, tumour
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.blocks import evenly
from napari_ovarian.diagnosis.context import among_samples
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.diagnosis.result import counted, gather
from napari_ovarian.diagnosis.verdict import judge
from napari_ovarian.models.card import Card
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.tissue.morphology import dilate

FIRST = 32  # patches
THOROUGH = 512  # This many patches miss a tumour that is 1% of the tissue once in 170 slides.
LEAST_TUMOUR = 10  # patches behind a verdict
RESAMPLES = 40


def sample(
    analysis: Analysis, regions: Sequence[Region] = (), workers: int | None = None
) -> Generator[tuple[int, int], None, Patches | None]:
    """Work as `Analysis.fill` does, and return the patches that settled the slide's verdict.

    If no sample settles it, the whole map is filled and the return value is None.
    """
    patch_map, card = analysis.map, analysis.model.card
    wanted = counted(patch_map, regions) & (patch_map.state != State.EMPTY)
    cells = np.argwhere(wanted)
    total = analysis.subtyped.areas_mm2(*cells.T).sum()  # with any glass that a finder will find
    order, chosen = evenly(cells), np.zeros_like(wanted)
    count = FIRST if card.calibration else THOROUGH  # Only a call can end the sampling early.
    # Lone patches share no work, so past this many a full pass is as quick.
    while count * 2 * card.geometry.span**2 < len(cells):
        chosen[tuple(order[:count].T)] = True
        yield from analysis.fill(order[:count], workers, block_px=1)
        _lend_context(analysis, order[:count])
        patches, _ = gather([(analysis.map_with(regions), chosen)])
        scale = total / analysis.subtyped.areas_mm2(*order[:count].T).sum()
        patches = patches._replace(areas=patches.areas * scale)
        if _settled(patches, card, count):
            return patches
        count *= 2
    yield from analysis.fill(cells, workers)
    return None


def _lend_context(analysis: Analysis, cells: np.ndarray) -> None:
    """Without this, a sample would count much of a bland tumour as benign epithelium.

    Each cell gets its true context later, when its surroundings are classified.
    """
    card, patch_map = analysis.model.card, analysis.map
    if card.context:
        alone = dilate(patch_map.state == State.PENDING, card.context.reach)[tuple(cells.T)]
        probabilities = among_samples(analysis.found, cells, card.context, card.geometry.span)
        patch_map.probabilities[tuple(cells[alone].T)] = probabilities[alone]


def _settled(patches: Patches, card: Card, count: int) -> bool:
    verdict = judge(patches, card)
    # Anything but a call could still be overturned by a small tumour that was not sampled.
    if verdict.status == "insufficient" or (verdict.status != "called" and count < THOROUGH):
        return False
    if verdict.status == "mapped":
        return True
    found = tumour(patches.probabilities, card.diagnostic).sum()
    if found < LEAST_TUMOUR and verdict.status != "unfamiliar":
        return False
    size = len(patches.areas)
    draws = np.random.default_rng(0).integers(size, size=(RESAMPLES, size))
    again = (judge(patches.take(draw), card) for draw in draws)
    return all((v.status, v.diagnosis) == (verdict.status, verdict.diagnosis) for v in again)
