"""Where a slide has usable tissue, and what lies everywhere else."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from napari_ovarian.slides.cache import DAMAGED, TRANSPARENT
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.tissue import colours
from napari_ovarian.slides.tissue.glass import GLASS, light_colour
from napari_ovarian.slides.tissue.morphology import (
    count_near,
    dilate,
    enclosed,
    enlarged,
    erode,
    opened,
)
from napari_ovarian.slides.tissue.overview import FINEST_UM, low_power
from napari_ovarian.slides.tissue.stain import is_textured, recognise_stain
from napari_ovarian.slides.tissue.white_balance import white_gain

FAT_CELL_UM = 130.0  # clear spaces up to this width belong to the tissue around them
STROKE_UM = 250.0  # the red of blood this close to ink is red ink over tissue
SPECK_UM = 32.0  # lone marks narrower than about this are dust
COARSE = 4  # Large shapes are found in every fourth pixel, which is quicker.
FILM_UM2 = 1e6  # A smooth tint of this area outside the tissue is a film of stain.
THUMBNAIL_PX = 1024
JPEG_BLOCK = 8  # pixels, the distance over which compression spreads an edge
LINE_WIDTH_UM, LINE_LENGTH_UM = 130.0, 2000.0  # of a coverslip's edge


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
    immunostain: bool = False  # or a special stain; at any rate, the section is not H&E

    def cover(self, grid: Grid, kind: Kind = Kind.USABLE) -> np.ndarray:
        """The share of each cell that is of a kind, counting only its part on the slide."""
        share = (self.kinds == kind.value).astype(np.float32)
        for axis in (0, 1):
            share = np.ascontiguousarray(_row_means(share, grid.edges(axis) / self.step[axis]).T)
        return share.round(5)  # so that a full cell is exactly 1

    def areas_mm2(self) -> dict[str, float]:
        each = math.prod(self.step) * math.prod(self.pixel_size) / 1e6
        return {kind.words: int(np.count_nonzero(self.kinds == kind.value)) * each for kind in Kind}


def find_tissue(slide: Slide) -> Tissue:
    (rgb, gaps), mpp = low_power(slide)
    white_gain(slide, rgb)  # It is remembered for the patches that will be read next.
    kinds, immunostain = classify_pixels(rgb, mpp)
    if gaps is not None:
        kinds[gaps == TRANSPARENT] = Kind.BACKGROUND
        kinds[gaps == DAMAGED] = Kind.DAMAGED
    step = slide.shape[0] / len(kinds), slide.shape[1] / kinds.shape[1]
    if slide.h_and_e is not None:
        immunostain = not slide.h_and_e
    return Tissue(kinds, step, slide.known_pixel_size(), immunostain)


def is_immunostain(slide: Slide) -> bool:
    """As `Tissue.immunostain`, but it needs no pixel size."""
    if slide.h_and_e is not None:
        return not slide.h_and_e
    if slide.pixel_size:
        return find_tissue(slide).immunostain
    return classify_pixels(slide.thumbnail(min(THUMBNAIL_PX, max(slide.shape))), FINEST_UM)[1]


def classify_pixels(rgb: np.ndarray, mpp: float) -> tuple[np.ndarray, bool]:
    """The `Kind` of each pixel of a low-power image, and whether it looks like an immunostain."""
    light, green = light_colour(rgb), rgb[..., 1]
    seen = colours.classify_colours(rgb, GLASS / light)
    tissue = _tissue(seen, green, mpp)
    ink = _ink(seen, mpp)
    # Thin membranes lose their hue at low power, so the stain is judged where tissue is solid.
    solid = erode(tissue & ~ink & (green < int(0.94 * light[1])), 1)
    stain = recognise_stain(rgb, light, solid)
    if stain != "H&E" and ink.sum() > (tissue & ~ink).sum() and is_textured(green, erode(ink, 4)):
        # Special stains such as Giemsa have the colours of ink.
        tissue, ink, stain = tissue | erode(ink, 1), np.zeros_like(ink), "other"
    kinds = (~tissue).view(np.uint8)  # USABLE is 0, and GLASS is 1.
    kinds[ink] = Kind.INK
    if (black := seen == colours.BLACK).any():
        kinds[dilate(erode(black, 1) & ~ink, 3)] = Kind.BACKGROUND
    return kinds, stain == "other"


def _pixels(microns: float, mpp: float) -> int:
    return max(1, round(microns / mpp))


def _tissue(seen: np.ndarray, green: np.ndarray, mpp: float) -> np.ndarray:
    dense, radius = seen >= colours.STAINED, _pixels(FAT_CELL_UM / 2, mpp)
    solid = erode(dense, 2)
    # Compression leaves faint marks on the glass around solid tissue.
    halo = dilate(solid, 2 + JPEG_BLOCK) & ~dilate(dense, 1)
    faint, tinted = (seen == colours.FAINT) & ~halo, seen == colours.TINTED
    faded = np.count_nonzero(solid) < 0.1 * np.count_nonzero(tinted)
    if faded or min(seen.shape) <= 4 * radius:
        marked = dense | faint | tinted
    else:
        # A smooth tint is mucin where tissue encloses it, and otherwise a film on the glass.
        walls = opened(dilate(solid[::COARSE, ::COARSE], 1), 3)
        inside = enlarged(erode(enclosed(walls), 2), COARSE, seen.shape)
        film = np.count_nonzero(erode(tinted, 2) & ~inside)
        if film * mpp**2 > FILM_UM2 and film > 2 * np.count_nonzero(faint & ~inside):
            faint &= inside  # The grain of a wide film would pass for fat.
        marked = dense | faint | (tinted & (inside | (dilate(dense | faint, 1) & ~halo)))
    reach = _pixels(SPECK_UM, mpp)
    marked &= count_near(marked, reach) > 2 * reach  # A membrane crosses the window; dust does not.
    _erase_coverslip_edges(marked, green, mpp)
    return _close(marked, radius)


def _erase_coverslip_edges(marked: np.ndarray, green: np.ndarray, mpp: float) -> None:
    """They are narrow, run along or across the slide, and are smooth along their length."""
    step = _pixels(LINE_WIDTH_UM / 4, mpp)
    coarse = dilate(marked, step // 2)[::step, ::step]
    narrow = coarse & ~opened(coarse, 3)
    length = _pixels(LINE_LENGTH_UM / 2, mpp * step)
    for lines, mask, image in (narrow, marked, green), (narrow.T, marked.T, green.T):
        framed = np.pad(dilate(lines, (1, 0)), 1)  # No line is taken to go on beyond the image.
        if (lines := lines & opened(framed, (0, length))[1:-1, 1:-1]).any():
            edges = mask & enlarged(dilate(lines, 1), step, mask.shape)
            if not is_textured(image, edges):
                mask &= ~edges


def _ink(seen: np.ndarray, mpp: float) -> np.ndarray:
    # Lone pixels of these colours are pigment or nuclei.
    coloured, reach = seen == colours.INK, _pixels(STROKE_UM, mpp)
    if (ink := erode(coloured, 1)).any():
        ink |= erode(coloured | (seen == colours.RED), 1) & dilate(ink, reach)
    # Tissue shows through black ink, but is darker and duller there than any stain makes it.
    very_dull = seen == colours.VERY_DULL
    if (core := erode(very_dull | coloured, 1) & very_dull).any():
        core &= dilate(erode(seen == colours.STAINED, 1), 2 * reach)  # Not all is merely dim.
        dull = coloured | (seen >= colours.DULL) | (seen == colours.BLACK)
        ink |= erode(dull, 1) & dilate(core, max(reach, 16))
    return dilate(ink, 2) if ink.any() else ink  # with the rim, where ink and tissue are mixed


def _close(mask: np.ndarray, radius: int) -> np.ndarray:
    """Fill narrow spaces. Glass lies beyond a slide, but more of the same beyond a small field."""
    margin = radius if min(mask.shape) > 4 * radius else 0
    closed = erode(dilate(np.pad(mask, margin), radius), radius)
    return closed[margin:, margin:][: len(mask), : mask.shape[1]]


def _row_means(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The means of the rows between fractional edges."""
    low, high = edges[:-1], np.minimum(edges[1:], len(values))
    means = np.zeros((len(low), values.shape[1]), np.float32)
    for offset in range(math.ceil((high - low).max()) + 1):
        rows = low.astype(np.intp) + offset
        weights = (np.minimum(rows + 1, high) - np.maximum(rows, low)).clip(0) / (high - low)
        means += weights.astype(np.float32)[:, None] * values.take(rows, 0, mode="clip")
    return means
