"""A labelled patch as another laboratory might have made it, or spoilt so that it is foreign."""

import imagecodecs
import numpy as np
from PIL import Image, ImageFilter

from napari_ovarian.features.restaining import UNMIX, restain
from scripts.tissue.patches import OUTPUTS, SIDE

FOREIGN = np.isin(OUTPUTS, "foreign")
# How often each output is drawn. The model's own expectations follow from these.
SHARES = dict(zip(OUTPUTS, (20, 28, 27, 8, 3, 3, 1.5, 1.5, 2, 7), strict=True))
SPOILT = (
    0.04  # the share of cellular patches that are faded, or given the colours of an immunostain
)
WITH_GLASS = 0.2  # the share of patches of tissue that are cut by a clear space
WHITE = 245  # of glass
_CELLULAR = np.isin(OUTPUTS, ["tumour", "benign epithelium", "lymphocytes"])
_PALE = np.isin(OUTPUTS, ["adipose", "glass"])
_COUNTERSTAIN, _DAB = np.array([0.72, 0.60, 0.34]), np.array([0.27, 0.57, 0.78])


def draws(patches, sizes, rng):
    """For each size, a patch drawn at random and augmented, with what it may be called."""
    allowed = patches.allowed
    chosen = rng.choice(len(allowed), len(sizes), p=chances(patches))
    for index, size in zip(chosen, sizes, strict=True):
        yield augmented(patches.images[index], allowed[index], size, rng)


def chances(patches):
    """How often to draw each patch.

    Within a class, a patient weighs by the root of their patches, and a source by the root of its
    patients' weights, so that no laboratory comes to stand for a class.
    """
    allowed = patches.allowed
    weights = 1 / np.sqrt(_totals(patches.patients + patches.labels, np.ones(len(allowed))))
    shares = allowed * weights[:, None] / allowed.sum(axis=1, keepdims=True)
    for column in shares.T:
        column /= np.sqrt(_totals(patches.sources, column) + 1e-9)
    drawn = shares @ (np.array([*SHARES.values()]) / (shares.sum(axis=0) + 1e-9))
    return drawn / drawn.sum()


def _totals(groups, values):
    index = np.unique(groups, return_inverse=True)[1]
    return np.bincount(index, values)[index]


def augmented(image, allowed, size, rng):
    """A square of `size` pixels from the middle of a patch, and what it may now be called."""
    image = _zoomed(image, size, rng)
    if rng.random() < WITH_GLASS and not (allowed & _PALE).any():
        image = _cut_by_glass(image, rng)
    if rng.random() < 2 * SPOILT and not (allowed & ~_CELLULAR).any():
        image, allowed = (_faded if rng.random() < 0.6 else _immunostained)(image, rng), FOREIGN
    if rng.random() < 0.4:
        image = np.asarray(
            Image.fromarray(image).filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.0)))
        )
    image = restain(image, rng, 0.3) if allowed[-1] else _restained(image, rng)
    if rng.random() < 0.5:  # as a pyramid's level at this scale is
        compressed = imagecodecs.jpeg8_encode(image, int(rng.integers(65, 90)), subsampling="420")
        image = imagecodecs.jpeg8_decode(compressed)
    return image, allowed


def _zoomed(image, size, rng):
    """Most atlas slides state no pixel size, and nuclei shrink by different amounts in wax."""
    side = min(size * np.exp(rng.uniform(-0.35, 0.25)), SIDE - 8)
    left, top = (SIDE - side) / 2 + rng.uniform(-4, 4, 2)
    method = Image.Resampling.BICUBIC if rng.random() < 0.3 else Image.Resampling.LANCZOS
    box = left, top, left + side, top + side
    return np.asarray(Image.fromarray(image).resize((size, size), method, box))


def _relief(size, rng):
    """Smooth noise, whose contours are like the edges of tissue."""
    noise = rng.standard_normal((rng.integers(2, 7),) * 2, np.float32)
    return np.asarray(Image.fromarray(noise).resize((size, size), Image.Resampling.BICUBIC))


def _cut_by_glass(image, rng):
    relief = _relief(len(image), rng)
    edge = _quantile(relief, rng.uniform(0.35, 0.9))
    glass = np.clip((relief - edge) * 25, 0, 1)[..., None]
    return (image + glass * (np.float32(rng.uniform(232, 250)) - image)).astype(np.uint8)


def _restained(image, rng):
    """From thin to very thick sections, but never so pale that the nuclei look faded."""
    for _ in range(4):
        changed = restain(
            _deepened(image, np.exp(rng.uniform(-0.45, 0.8))), rng, rng.uniform(0.2, 1.2)
        )
        if _darkest(changed) < max(_darkest(image) + 10, 135):
            return changed
    return image


def _deepened(image, factor):
    """With its optical density multiplied."""
    return (WHITE * (np.arange(1, 257) / WHITE) ** factor).clip(0, 255).astype(np.uint8)[image]


def _darkest(image):
    return float(_quantile(image[..., 1], 0.02))


def _quantile(plane, share):
    some = np.sort(plane[::3, ::3], axis=None)
    return some[int(share * len(some))]


def _faded(image, rng):
    """Even the nuclei become pale."""
    darkest, wanted = min(_darkest(image), 170), rng.uniform(165, 215)
    if rng.random() < 0.5:
        return _deepened(image, np.log(wanted / WHITE) / np.log((darkest + 1) / WHITE))
    contrast = (WHITE - wanted) / (WHITE - darkest)
    return (WHITE + contrast * (image - np.float32(WHITE))).astype(np.uint8)


def _immunostained(image, rng):
    """The haematoxylin remains, with no eosin, and some of the cytoplasm turns brown."""
    dyes = (-np.log((image + np.float32(8)) / 255) @ UNMIX).clip(0)
    brown = dyes[..., 1] * (_relief(len(image), rng) + rng.normal(0, 1)).clip(0, 2.5)
    density = rng.uniform(0.3, 0.8) * dyes[..., :1] * _COUNTERSTAIN + brown[..., None] * _DAB
    return (WHITE * np.exp(-density)).astype(np.uint8)
