"""Dim or tinted images are shown to a model as they would look in a scanner's white light."""

import numpy as np

from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.tissue.glass import GLASS, glass_colour
from napari_ovarian.slides.tissue.overview import low_power

# The glass of ordinary scans lies within these limits, and their pixels are left as they are.
DIMMEST, MOST_TINT = 205, 13

_gains: dict[object, np.ndarray | None] = {}  # Training opens each slide many times.


def white_balanced(image: np.ndarray, slide: Slide) -> np.ndarray:
    """A uint8 RGB part of a slide, scaled so that the slide's glass is of the usual white."""
    if (gain := white_gain(slide)) is None:
        return image
    return np.minimum(image * gain + 0.5, 255).astype(np.uint8)


def white_gain(slide: Slide, view: np.ndarray | None = None) -> np.ndarray | None:
    """None for an ordinary scan. Giving the slide's low-power view saves making it again."""
    changed = (path.stat().st_mtime_ns for path in slide.source.files)
    key = slide.absolute_path, slide.shape, slide.pixel_size, *changed
    if key not in _gains:
        glass = glass_colour(low_power(slide)[0].rgb if view is None else view)
        usual = glass is None or (glass.min() >= DIMMEST and np.ptp(glass) <= MOST_TINT)
        _gains[key] = None if usual or glass is None else (GLASS / glass).astype(np.float32)
    return _gains[key]
