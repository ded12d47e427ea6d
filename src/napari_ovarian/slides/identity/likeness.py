"""A perceptual hash, which recognises a slide in another format or at another JPEG quality.

It is the signs of 256 random sums of the tissue's texture (Charikar's SimHash, 2002). A model file
may hold it, since no picture can be recovered from so few bits.
"""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from napari_ovarian.slides.level import Level

BYTES = 32
UNKNOWN = bytes(BYTES)  # It resembles nothing.
MOST_DIFFERING_BITS = 48  # of 256; unrelated images differ in about half
SIDE = 128  # of the square to which the tissue is reduced
DIMMEST_GLASS = 225  # An image with nothing as bright is all tissue.
GLASS_MARGIN = 12  # grey levels below the glass at which tissue starts to count
LEAST_TEXTURE = 0.1  # Below this there is only glass and noise.
CONTRAST = 2.0  # grey levels; a stronger edge counts no more, so that outlines do not dominate


def likeness(pyramid: Sequence[Level]) -> bytes:
    """From levels at every factor of 2. An image with no texture gives `UNKNOWN`."""
    from scipy.ndimage import gaussian_filter

    whole = gaussian_filter(_grey(pyramid, (0, 1), (0, 1)), 1.5)
    grey = _grey(pyramid, *_middle_of_tissue(whole))
    detail = _without_patterns(gaussian_filter(grey, 1.5) - gaussian_filter(grey, 3))
    texture = np.tanh(detail / CONTRAST)
    if texture.std() < LEAST_TEXTURE:
        return UNKNOWN
    # These bytes are the same in every release, which NumPy's generators do not promise.
    random = np.frombuffer(hashlib.shake_128(b"likeness").digest(2 * SIDE**2), np.uint8)
    sums, signs = random[: SIDE**2], random[SIDE**2 :] % 2 * 2.0 - 1
    return np.packbits(np.bincount(sums, signs * texture.ravel(), 8 * BYTES) > 0).tobytes()


def stacked(likenesses: Sequence[bytes]) -> np.ndarray:
    """As uint8 (n, BYTES), which is how a model file holds them."""
    return np.frombuffer(b"".join(likenesses), np.uint8).reshape(-1, BYTES)


def resembles(one: bytes, others: np.ndarray) -> np.ndarray:
    """Which of the `stacked` likenesses are of the same image as this one."""
    differing = np.bitwise_count(others.view(np.uint64) ^ np.frombuffer(one, np.uint64))
    return (differing.sum(axis=1) <= MOST_DIFFERING_BITS) & any(one)


def originals(fingerprints: Sequence[str], likenesses: Sequence[bytes]) -> list[str]:
    """For each image, the fingerprint of the first image that it is a copy of, or else its own."""
    found, all_of_them = list(fingerprints), stacked(likenesses)
    for index, one in enumerate(likenesses):
        if len(earlier := np.flatnonzero(resembles(one, all_of_them[:index]))):
            found[index] = found[earlier[0]]
    return found


def _middle_of_tissue(grey: np.ndarray) -> list[tuple[float, float]]:
    """Its rows and columns, as shares of the slide's. Unlike a bounding box, moments are stable."""
    glass = max(float(np.quantile(grey, 0.95)), DIMMEST_GLASS)
    darkness = np.maximum(glass - GLASS_MARGIN - grey, 0) + 1e-6
    places, spans = (np.arange(SIDE) + 0.5) / SIDE, []
    for weights in darkness.sum(axis=1), darkness.sum(axis=0):
        centre = np.average(places, weights=weights)
        reach = max(1.5 * np.average((places - centre) ** 2, weights=weights) ** 0.5, 0.5 / SIDE)
        spans.append((max(centre - reach, 0), min(centre + reach, 1)))
    return spans


def _without_patterns(detail: np.ndarray) -> np.ndarray:
    """Cap the strongest frequencies, since stripes and straight edges recur on other slides."""
    spectrum = np.fft.rfft2(detail)
    cap = np.quantile(abs(spectrum), 0.97) + 1e-6
    return np.fft.irfft2(spectrum * cap / np.maximum(abs(spectrum), cap))


def _grey(pyramid: Sequence[Level], *spans: tuple[float, float]) -> np.ndarray:
    """A part of the slide as a square, from a level so fine that its own blur does not matter."""
    for level in reversed(pyramid):
        (top, bottom), (left, right) = np.multiply(spans, np.reshape(level.extent, (2, 1)))
        if (bottom - top) * (right - left) >= (4 * SIDE) ** 2:
            break
    y, x = int(top), int(left)
    rgb = level.read(range(y, math.ceil(bottom)), range(x, math.ceil(right))).rgb
    box = left - x, top - y, right - x, bottom - y
    image = Image.fromarray(rgb).convert("F")
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box))
