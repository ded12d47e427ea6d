"""The low-power view of a slide, in which its tissue and its glass are found."""

import math

from napari_ovarian.slides.cache import Pixels
from napari_ovarian.slides.slide import Slide

FINEST_UM = 8.0  # coarser than a nucleus, so that only ink is as dark or as vivid as ink
MOST_PIXELS = 4_000_000


def low_power(slide: Slide) -> tuple[Pixels, float]:
    """The whole slide in square pixels of at least `FINEST_UM`, and their size."""
    pixel_size = slide.known_pixel_size()
    sides_um = [size * side for size, side in zip(slide.shape, pixel_size, strict=True)]
    mpp = max(FINEST_UM, *pixel_size, math.sqrt(math.prod(sides_um) / MOST_PIXELS))
    rows, columns = (max(1, round(side / mpp)) for side in sides_um)
    return slide.overview((rows, columns)), mpp
