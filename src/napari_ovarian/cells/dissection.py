"""Proposing the area to dissect, and ranking a case's slides by their proposals."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import shapely

from napari_ovarian.cells import outlines
from napari_ovarian.cells.compartments import Compartment, cells_under
from napari_ovarian.cells.content import ADEQUACIES, Adequacy, Minimums, TumourContent
from napari_ovarian.cells.nuclei import TUMOUR
from napari_ovarian.cells.optimism import excess_tumour
from napari_ovarian.cells.section import CountedSection, whole_section
from napari_ovarian.slides.grid import Grid

PROPOSED = "Area to dissect"  # the name of a proposed region
# These are taken off an area's share of tumour when areas are compared, but not when it is stated.
FEW_CELLS = 10  # over the root of the number of tumour cells, so 0.1 for 10,000
EDGE = 0.2  # times the share of the cells that a cut could leave on either side
UNSEEN_PER_MM2 = 3000  # Necrosis and uncounted tissue are avoided as this many other cells are.
MOST_TRACED = 20  # An area that only just reaches a minimum may miss it once it has been traced.

Key = TypeVar("Key")
Merit = tuple[bool, bool, float]


@dataclass(frozen=True)
class Proposal:
    """The best outline on a slide. There is none if no area reaches the minimums."""

    minimums: Minimums
    outline: shapely.Polygon | None = None  # (row, column) in level-0 pixels
    content: TumourContent | None = None  # without an outline, of the area that came nearest
    reason: str = ""  # why there is no outline

    @property
    def adequacy(self) -> Adequacy:
        return (self.content and self.content.adequacy) or "inadequate"

    @property
    def summary(self) -> str:
        return self.content.summary if self.outline and self.content else self.reason

    def to_json(self) -> dict[str, Any]:
        """The outline's points are (x, y), as in every file."""
        return {
            "minimums": asdict(self.minimums),
            "adequacy": self.adequacy,
            "summary": self.summary,
            "outline": self.outline and shapely.get_coordinates(self.outline)[:, ::-1].tolist(),
            "content" if self.outline else "nearest": self.content and self.content.to_json(),
        }

    @classmethod
    def from_json(cls, plain: dict[str, Any]) -> Self:
        minimums, points = Minimums(**plain["minimums"]), plain["outline"]
        figures = plain["content" if points else "nearest"]
        content = figures and TumourContent.from_json(figures, minimums)
        if points:
            return cls(minimums, shapely.Polygon(np.fliplr(points)), content)
        return cls(minimums, None, content, plain["summary"])


class _Squares(NamedTuple):
    """Sums on the raster of `outlines`, with its margin."""

    tumour: np.ndarray
    nuclei: np.ndarray
    excess: np.ndarray  # tumour nuclei that are probably the detector's error
    unseen_mm2: np.ndarray  # necrosis, and what could not be counted


def propose(section: CountedSection, minimums: Minimums) -> Proposal:
    """The section must have been counted whole."""
    cells = section.compartments.grid
    grid = Grid(cells.slide_shape, cells.pixel_size, outlines.SQUARE_UM)
    if max(grid.extent) < 2 * outlines.RADIUS:
        reason = f"The image is under {outlines.WIDTH_MM:g} mm across, too small to dissect."
        return Proposal(minimums, reason=reason)
    squares, nearest = _squares(section, grid), []
    for reaches, mask in _best_areas(squares, _excluded(section, grid), minimums):
        traced = outlines.traced(outlines.trimmed(mask, squares.nuclei > 0), grid.extent)
        outline = shapely.transform(traced, lambda points: np.floor(points * grid.step))
        if outline.is_empty or outline.intersects(section.excluded):
            continue
        optimism = max(squares.excess[mask].sum() / squares.nuclei[mask].sum(), 0)
        changes = {"optimism": float(optimism), "minimums": minimums}
        content = section.content(outline).model_copy(update=changes)
        if content.adequacy != "inadequate":
            return Proposal(minimums, outline, content)
        nearest.append(Proposal(minimums, None, content))
        if not reaches:
            break
    whole = section.content(whole_section(grid.slide_shape).outline)
    best = max([*nearest, Proposal(minimums, None, whole)], key=_merit_of)
    return replace(best, reason=_why_none(section, best))


def ranked(proposals: Mapping[Key, Proposal]) -> list[Key]:
    """The best first: by adequacy, and then by the measure that chose each slide's outline."""

    def standing(key: Key) -> tuple[int, Merit]:
        return ADEQUACIES.index(proposals[key].adequacy), _merit_of(proposals[key])

    return sorted(proposals, key=standing, reverse=True)


def _merit(
    minimums: Minimums, share: float, cells: float, unseen_mm2: float, at_edge: float = 0
) -> Merit:
    """Whether an area reaches both minimums, whether it has enough cells, and its cautious share.

    Whether the interval clears the minimum takes no part, since that would reward a small area
    that happens to be just over the line.
    """
    if cells < minimums.cells:
        return False, False, cells
    if not minimums.is_rich_enough(share):
        return False, True, share
    diluted = share * cells / (cells + UNSEEN_PER_MM2 * unseen_mm2)
    return True, True, diluted - FEW_CELLS / math.sqrt(share * cells) - EDGE * at_edge / cells


def _merit_of(proposal: Proposal) -> Merit:
    if (content := proposal.content) is None or content.share is None:
        return False, False, -1
    unseen_mm2 = content.figures.necrosis_mm2 + content.uncounted_mm2
    return _merit(proposal.minimums, content.share, content.figures.total, unseen_mm2)


def _best_areas(
    squares: _Squares, excluded: np.ndarray, minimums: Minimums
) -> list[tuple[bool, np.ndarray]]:
    """From the best, each with whether it reaches the minimums on the raster."""
    areas: dict[Merit, np.ndarray] = {}
    weighed = squares.nuclei + UNSEEN_PER_MM2 * squares.unseen_mm2
    for mask in outlines.tumour_rich_areas(squares.tumour, weighed, excluded):
        tumour, cells, excess, unseen_mm2 = (sums[mask].sum() for sums in squares)
        if tumour:
            share = max(tumour - max(excess, 0), 0) / cells
            at_edge = squares.nuclei[outlines.edge(mask)].sum()
            areas[_merit(minimums, share, cells, unseen_mm2, at_edge)] = mask
            if len(areas) > MOST_TRACED:
                del areas[min(areas)]
    return [(merit[0], areas[merit]) for merit in sorted(areas, reverse=True)]


def _squares(section: CountedSection, grid: Grid) -> _Squares:
    def summed(positions: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        at = np.ravel_multi_index(cells_under(grid, positions), grid.shape)
        sums = np.bincount(at, weights, math.prod(grid.shape))
        return np.pad(sums.reshape(grid.shape), outlines.MARGIN)

    def mm2(shares: np.ndarray) -> np.ndarray:
        cells, own = np.nonzero(shares), section.compartments.grid
        centres = (np.column_stack(cells) + 0.5) * own.step
        return summed(centres, shares[cells] * own.areas_mm2(*cells))

    nuclei, kinds, tissue = section.nuclei, section.compartments.kinds, section.compartments.tissue
    tumour, total = summed(nuclei.positions[nuclei.classes == TUMOUR]), summed(nuclei.positions)
    viable = mm2(tissue * ~np.isin(kinds, (Compartment.NONE, Compartment.NECROSIS)))
    unseen = mm2(section.unreadable + tissue * (kinds == Compartment.NECROSIS))
    return _Squares(tumour, total, excess_tumour(tumour, total, viable), unseen)


def _excluded(section: CountedSection, grid: Grid) -> np.ndarray:
    boxes = shapely.box(*grid.boxes(*np.indices(grid.shape).reshape(2, -1)).T)
    shapely.prepare(section.excluded)
    return np.pad(shapely.intersects(section.excluded, boxes).reshape(grid.shape), outlines.MARGIN)


def _why_none(section: CountedSection, nearest: Proposal) -> str:
    minimums, content = nearest.minimums, nearest.content
    words = f"No area that a scalpel could follow has at least {minimums}."
    if len(section.nuclei) < minimums.cells:
        return f"{words} The whole section has {len(section.nuclei):,} cells."
    if content and content.figures.total and not minimums.is_rich_enough(content.share or 0):
        best = f"{content.estimate} tumour and {content.figures.total:,} cells"
        return f"{words} The best has {best}."
    return words
