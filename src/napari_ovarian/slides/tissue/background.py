"""Some archives paint their background black, which would read as the densest stain."""

import numpy as np

from napari_ovarian.slides.tissue.colours import BLACK_BELOW
from napari_ovarian.slides.tissue.glass import GLASS
from napari_ovarian.slides.tissue.morphology import dilate, erode

_DARK_BELOW = 64
_RINGING_PX = 8  # from an edge, in which compression lifts black
_BLEND_PX = 3  # of the rim, in which black and glass are mixed
CONTEXT = 1 + _RINGING_PX + _BLEND_PX


def black_as_glass(image: np.ndarray) -> np.ndarray:
    """An image less `CONTEXT` pixels on each side, with its black areas and their rims as glass.

    Lone black pixels are nuclei or pigment, and stay.
    """
    inside = (slice(CONTEXT, -CONTEXT),) * 2
    cleared = image[inside].copy()
    if _brightest(image[::3, ::3]).min() < BLACK_BELOW:
        brightest = _brightest(image)
        near = dilate(erode(brightest < BLACK_BELOW, 1), _RINGING_PX)
        cleared[dilate(near & (brightest < _DARK_BELOW), _BLEND_PX)[inside]] = GLASS
    return cleared


def _brightest(image: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])
