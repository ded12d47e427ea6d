"""Where a slide has usable tissue, and what lies everywhere else."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numba
import numpy as np

from napari_ovarian.slides.cache import DAMAGED, TRANSPARENT
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.tissue import colours
from napari_ovarian.slides.tissue.morphology import count_near, dilate, erode

FINEST_UM = 8.0  # coarser than a nucleus, so that only ink is as dark or as vivid as ink
MOST_PIXELS = 4_000_000
FAT_CELL_UM = 130.0  # clear spaces up to this width belong to the tissue around them
STROKE_UM = 250.0  # the red of blood this close to ink is red ink over tissue
SPECK_UM = 32.0  # lone marks narrower than about this are dust


class Kind(IntEnum):
    USABLE = 0
    GLASS = 1
    BACKGROUND = 2
    INK = 3
    DAMAGED = 4

    @property
    def words(self) -> str:
        return ("usable tissue", "glass", "black or empty background", "pen ink", "damaged")[self]


@dataclass(frozen=True)
class Tissue:
    """A coarse raster of `Kind` that spans the slide exactly."""

    kinds: np.ndarray  # uint8
    step: tuple[float, float]  # level-0 pixels per row and column of the raster
    pixel_size: tuple[float, float]  # microns per level-0 row and column

    def cover(self, grid: Grid, kind: Kind = Kind.USABLE) -> np.ndarray:
        """The share of each cell that is of a kind, counting only its part on the slide."""
        share = (self.kinds == kind).astype(np.float32)
        for axis in (0, 1):
            share = np.ascontiguousarray(_row_means(share, grid.edges(axis) / self.step[axis]).T)
        return share.round(5)  # so that a full cell is exactly 1

    def areas_mm2(self) -> dict[str, float]:
        each = math.prod(self.step) * math.prod(self.pixel_size) / 1e6
        return {kind.words: int(np.count_nonzero(self.kinds == kind)) * each for kind in Kind}


def find_tissue(slide: Slide) -> Tissue:
    pixel_size = slide.known_pixel_size()
    sides_um = [size * side for size, side in zip(slide.shape, pixel_size, strict=True)]
    mpp = max(FINEST_UM, *pixel_size, math.sqrt(math.prod(sides_um) / MOST_PIXELS))
    rows, columns = (max(1, round(side / mpp)) for side in sides_um)
    rgb, gaps = slide.overview((rows, columns))
    kinds = _kinds(colours.appearance(rgb), mpp)
    if gaps is not None:
        kinds[gaps == TRANSPARENT] = Kind.BACKGROUND
        kinds[gaps == DAMAGED] = Kind.DAMAGED
    return Tissue(kinds, (slide.shape[0] / rows, slide.shape[1] / columns), pixel_size)


def _kinds(looks: np.ndarray, mpp: float) -> np.ndarray:
    red = looks == colours.BLOOD_RED
    marked = red | (looks == colours.STAINED)
    reach = max(1, round(SPECK_UM / mpp))
    marked &= count_near(marked, reach) > 2 * reach  # a membrane crosses the window; dust does not
    tissue = _close(marked, max(1, round(FAT_CELL_UM / 2 / mpp)))
    kinds = np.where(tissue, np.uint8(Kind.USABLE), np.uint8(Kind.GLASS))
    # Lone pixels of ink's colours or of black are pigment or nuclei. Blended rims go with the rest.
    if (ink := erode(looks == colours.INKED, 1)).any():
        ink |= erode(red | (looks == colours.INKED), 1) & dilate(ink, round(STROKE_UM / mpp))
        kinds[dilate(ink, 2)] = Kind.INK
    if (black := looks == colours.BLACK).any():
        kinds[dilate(erode(black, 1), 3)] = Kind.BACKGROUND
    return kinds


def _close(mask: np.ndarray, radius: int) -> np.ndarray:
    """Fill narrow spaces. Glass lies beyond a slide, but more of the same beyond a small field."""
    margin = radius if min(mask.shape) > 4 * radius else 0
    closed = erode(dilate(np.pad(mask, margin), radius), radius)
    return closed[margin:, margin:][: len(mask), : mask.shape[1]]


@numba.njit(nogil=True, cache=True)
def _row_means(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The means of the rows between fractional edges."""
    means = np.zeros((len(edges) - 1, values.shape[1]), np.float32)
    for i in range(len(means)):
        low, high = edges[i], min(edges[i + 1], len(values))
        for row in range(int(low), math.ceil(high)):
            weight = np.float32((min(row + 1, high) - max(row, low)) / (high - low))
            for x in range(values.shape[1]):
                means[i, x] += weight * values[row, x]
    return means
