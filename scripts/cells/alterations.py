"""Changes that make a square crop look like another tumour's, or another laboratory's."""

import imagecodecs
import numba
import numpy as np
from PIL import Image, ImageFilter

from napari_ovarian.cells.nuclei import LYMPHOCYTE
from napari_ovarian.features.kernels.convolution import DENSITY
from napari_ovarian.features.restaining import restain

_DISC = ((8 - np.hypot(*np.ogrid[-7.5:8, -7.5:8])) / 2.5).clip(0, 1)[..., None]  # a lymphocyte


def infiltrate(image, dots, classes, field, rng):
    """Copy some of the field's lymphocytes to gaps between a crop's nuclei, and add their dots.

    Few lymphocytes were dotted within epithelium, so all its nuclei would otherwise be tumour.
    """
    reach, inner = len(_DISC) // 2, np.array(field.image.shape[:2]) - len(_DISC)
    whole = ((field.dots > len(_DISC)) & (field.dots < inner)).all(axis=1)
    for source in rng.permutation(np.flatnonzero(whole & (field.classes[:, LYMPHOCYTE] > 0.9)))[:8]:
        place = rng.integers(reach, len(image) - reach, 2)
        if np.all(np.hypot(*(dots - place).T) > reach + 2):
            cell, gap = (
                np.s_[y - reach : y + reach, x - reach : x + reach]
                for y, x in (np.rint(field.dots[source]).astype(int), place)
            )
            image[gap] = _DISC * field.image[cell] + (1 - _DISC) * image[gap]
            dots, classes = np.vstack([dots, place]), np.vstack([classes, field.classes[source]])
    return dots, classes


def fragmented(image, dots, rng):
    """Islands of tissue with glass between, as in a papillary tumour, and which dots remain."""
    noise = Image.fromarray(rng.normal(0.1, 1, [rng.integers(5, 9)] * 2).astype(np.float32))
    heights = np.asarray(noise.resize(image.shape[:2], Image.Resampling.BICUBIC))
    tissue = (10 * heights[..., None] + 1).clip(0, 1)
    image = tissue * image + (1 - tissue) * rng.uniform(232, 250)
    return image.astype(np.uint8), heights[tuple(dots.astype(int).T)] > 0


def with_dark_cytoplasm(image, rng):
    """Pale tissue darkens most, so the nuclei stand out less. Glass stays as it is."""
    stain = np.maximum(DENSITY - 0.12, 0)
    added = rng.uniform(0.15, 0.6) * np.tanh(stain / 0.3) - rng.uniform(0, 0.3) * stain
    hue = np.array([[rng.uniform(0.4, 0.9)], [1], [rng.uniform(0.35, 0.6)]])
    return _through(image, (np.arange(256) * np.exp(-hue * added)).clip(0, 255))


def recoloured(image, rng):
    image = restain(image, rng, rng.uniform(0.3, 1.3), turn=False)
    # Scanners differ in their tone curves, as well as sections in their dye.
    if rng.random() < 0.6:
        gamma = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.08, (3, 1)))
        curves = 255 * rng.uniform(0.9, 1.08) * (np.arange(256) / 255) ** gamma
        image = _through(image, curves.clip(0, 255))
    if rng.random() < 0.15:
        blur = ImageFilter.GaussianBlur(rng.uniform(0.4, 1.1))
        image = np.array(Image.fromarray(image).filter(blur))
    if rng.random() < 0.3:
        compressed = imagecodecs.jpeg8_encode(image, int(rng.integers(45, 90)), subsampling="420")
        image = imagecodecs.jpeg8_decode(compressed)
    return image


@numba.njit(cache=True)
def _through(image, curves):
    changed = np.empty_like(image)
    for i, j, c in np.ndindex(image.shape):
        changed[i, j, c] = curves[c, image[i, j, c]]
    return changed
