"""Samples of any depth and number become 8-bit RGB."""

import numpy as np

from napari_ovarian.slides.cache import Pixels
from napari_ovarian.slides.level import on_white

DECODING_ERRORS = ValueError, RuntimeError, LookupError, TypeError


def full_scale(samples: np.ndarray) -> float:
    """The value of white. Cameras put 10, 12 or 14 bits into 16-bit samples."""
    if samples.dtype == np.uint8:
        return 255
    brightest = float(np.nan_to_num(samples[..., :3].max()))
    if samples.dtype.kind in "bf" and brightest < 2:  # Processing may overshoot 1.
        return 1
    return next((2**n - 1 for n in (8, 10, 12, 14, 16) if brightest < 2**n), brightest)


def to_pixels(
    samples: np.ndarray, white: float, alpha: bool, premultiplied: bool = False
) -> Pixels:
    """The last of a pixel's samples may be alpha. A single sample is shown as grey."""
    if samples.dtype != np.uint8:
        scaled = np.empty(samples.shape, np.uint8)
        for top in range(0, len(samples), 256):  # A whole image of floats would be too large.
            band = np.nan_to_num(samples[top : top + 256] * np.float32(255 / white) + 0.5)
            scaled[top : top + 256] = band.clip(0, 255)
        samples = scaled
    colours = samples.shape[2] - alpha
    if colours != 3:
        order = [0, 1, 2] if colours > 3 else [0, colours - 1, 0]
        samples = samples[..., order + [-1] * alpha]
    return on_white(samples, premultiplied) if alpha else Pixels(samples)
