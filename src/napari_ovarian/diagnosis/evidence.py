"""The patches that support a verdict, the parts of a patch that matter, and similar patches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_ovarian.diagnosis.aggregation import tumour
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import PatchMap, State
from napari_ovarian.diagnosis.result import counted
from napari_ovarian.diagnosis.verdict import Verdict
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.slides.regions import Region

Cell = tuple[int, int]


@dataclass(frozen=True)
class EvidencePatch:
    cell: Cell
    box: tuple[float, float, float, float]  # its patch: top, left, height, width in level-0 pixels
    label: str
    probability: float


def patch_at(analysis: Analysis, cell: Cell, label: str | None = None) -> EvidencePatch:
    """A classified cell, with the probability of a class: by default of its likeliest."""
    return _patch(analysis.map, analysis.model.card.geometry, cell, label)


def _patch(patch_map: PatchMap, geometry: Geometry, cell: Cell, label: str | None) -> EvidencePatch:
    shares = patch_map.probabilities[cell]
    index = patch_map.classes.index(label) if label else int(shares.argmax())
    top, left = geometry.corners(patch_map.grid, np.array(cell)) * patch_map.grid.step
    height, width = (geometry.span * step for step in patch_map.grid.step)
    box = float(top), float(left), height, width
    return EvidencePatch(cell, box, patch_map.classes[index], float(shares[index]))


def evidence(
    analysis: Analysis, verdict: Verdict, regions: Sequence[Region] = (), count: int = 4
) -> dict[str, list[EvidencePatch]]:
    """The patches that most support each of the two likeliest classes."""
    leaders = sorted(verdict.probabilities, key=lambda name: -verdict.probabilities[name])[:2]
    return {name: patches_for(analysis, name, regions, count) for name in leaders}


def patches_for(
    analysis: Analysis, label: str, regions: Sequence[Region] = (), count: int = 4
) -> list[EvidencePatch]:
    """The patches most typical of a class, spread over the slide. It is their likeliest class."""
    patch_map, card = analysis.map_with(regions), analysis.model.card
    cells = np.argwhere(counted(patch_map, regions) & (patch_map.state == State.MAPPED))
    shares, index = patch_map.probabilities[tuple(cells.T)], patch_map.classes.index(label)
    fit = shares.argmax(axis=1) == index
    if label in card.diagnoses:
        fit &= tumour(shares, card.diagnostic)
    merit = (shares[:, index] * patch_map.tissue[tuple(cells.T)])[fit]
    apart = max(card.geometry.span, np.sqrt(fit.sum() / count) / 2)
    return [
        _patch(patch_map, card.geometry, cell, label)
        for cell in _spread(analysis, cells[fit], merit, count, apart)
    ]


def similar_patches(analysis: Analysis, cell: Cell, count: int = 6) -> list[EvidencePatch]:
    """The classified patches of the slide that look most like one, and do not overlap it."""
    patch_map, span = analysis.map, analysis.model.card.geometry.span
    cells = np.argwhere(patch_map.classified)
    cells = cells[np.abs(cells - cell).max(axis=1) >= span]
    distances = _distances(patch_map.signature[tuple(cells.T)], patch_map.signature[cell])
    return [
        patch_at(analysis, found) for found in _spread(analysis, cells, -distances, count, span)
    ]


def similar_examples(
    analysis: Analysis, cell: Cell, count: int = 6
) -> list[tuple[str, np.ndarray | None]]:
    """The nearest training examples: the class of each, and its picture if the model holds any."""
    if patch_at(analysis, cell).label not in analysis.model.card.classes:
        return []  # they are all of the model's own classes, and none is of the finder's
    labels, signatures, pictures = analysis.model.examples
    nearest = np.argsort(_distances(signatures, analysis.map.signature[cell]))[:count]
    return [
        (analysis.map.classes[labels[i]], pictures[i] if pictures.size else None) for i in nearest
    ]


def influence(analysis: Analysis, cell: Cell, label: str | None = None) -> np.ndarray:
    """How much each part of a cell's patch raises a class's score over the others', as a square."""
    model, geometry = analysis.model, analysis.model.card.geometry
    side = 9 if geometry.span == 3 else 4
    corner = geometry.corners(analysis.map.grid, np.array(cell))
    label = patch_at(analysis, cell, label).label
    if analysis.search and label not in model.card.classes:
        grid = replace(analysis.map.grid, cell_um=geometry.patch_um / side)
        parts = corner * (side // geometry.span) + np.argwhere(np.ones((side, side)))
        column = analysis.search.finder.model.classes.index(label)
        return analysis.search.block(grid, parts).probabilities[:, column].reshape(side, side)
    images, _ = geometry.read(analysis.slide, model.margins, corner)
    views = zip(model.extractors, images, strict=True)
    scores = model.classifier.scores(np.hstack([e.without_each_part(i, side) for e, i in views]))
    index = model.classes.index(label)
    lead = (scores[:, index] - scores.mean(axis=1)).reshape(side, side)
    return (lead.mean() - lead) * model.card.sharpness


def _distances(signatures: np.ndarray, target: np.ndarray) -> np.ndarray:
    differences = signatures - target.astype(np.float32)
    return np.vecdot(differences, differences)


def _spread(
    analysis: Analysis, cells: np.ndarray, merit: np.ndarray, count: int, apart: float
) -> list[Cell]:
    """The best cells whose patches lie apart; at a slide's edge, several cells share one patch."""
    corners = analysis.model.card.geometry.corners(analysis.map.grid, cells)
    chosen: list[Cell] = []
    while len(cells) and len(chosen) < count:
        best = merit.argmax()
        chosen.append((int(cells[best, 0]), int(cells[best, 1])))
        far = np.abs(corners - corners[best]).max(axis=1) >= apart
        cells, corners, merit = cells[far], corners[far], merit[far]
    return chosen
