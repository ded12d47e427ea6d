"""The colour of a slide's bare glass, which is the colour of the light that it was imaged in."""

import numpy as np

GLASS = 243.0  # the brightness of glass in a usual scan
SAMPLES = 100_000


def glass_colour(rgb: np.ndarray) -> np.ndarray | None:
    """The colour of the smooth, bright pixels of a low-power image, or None if it has no glass."""
    stride = 1 + int(np.sqrt(rgb.size / 3 / SAMPLES))
    here = rgb[::stride, :-1:stride].astype(np.int16)
    if not here.size:
        return None
    red, green, blue = np.moveaxis(here, -1, 0)
    darkest = np.minimum(np.minimum(red, green), blue)
    brightest = np.maximum(np.maximum(red, green), blue)
    scanned = darkest < 253  # Pure white is a scanner's padding.
    smooth = scanned & (np.abs(green - rgb[::stride, 1::stride, 1]) <= 1)
    pinkness, least = (red + blue) / 2 - green, max(16, 0.02 * green.size)

    glass = smooth & (darkest > 160) & (brightest - darkest < 45) & (np.abs(pinkness) <= 10)
    if glass.sum() < least:
        # In a dim or coloured light, glass differs from ink in that nothing is brighter.
        glass = smooth & (darkest > 50) & (2 * darkest > brightest) & (pinkness < 0.12 * green)
        if glass.any():
            glass &= green > 0.9 * np.percentile(green[scanned], 98)
        # Pink glass differs from mucin and colloid in that it surrounds the tissue.
        pink = glass & (pinkness > 0.04 * green)
        border = np.concatenate([pink[0], pink[-1], pink[:, 0], pink[:, -1]])
        if border.mean() < 0.4 or pink.sum() < 400:
            glass &= ~pink
    if glass.sum() < least:
        return None
    return np.median(here[glass & (green >= np.median(green[glass]))], axis=0)


def light_colour(rgb: np.ndarray) -> np.ndarray:
    """The colour of the glass, or an estimate of it for an image that is all tissue."""
    if (glass := glass_colour(rgb)) is not None:
        return glass
    stride = 1 + int(np.sqrt(rgb.size / 3 / SAMPLES))
    pixels = rgb[::stride, ::stride].reshape(-1, 3)
    palest = pixels[pixels[:, 1] >= np.percentile(pixels[:, 1], 99)].mean(axis=0)
    red, green, blue = palest
    # H&E is never yellow, so yellow in the palest tissue comes from a warm lamp.
    if green > blue + 8 > 60 and red >= green:
        return palest * max(1, 0.75 * GLASS / red)
    # Tissue is colourful wherever it is dark, so dark grey comes from a dim lamp.
    if 50 < palest.max() < 200 and palest.min() > 0.7 * palest.max():
        return np.full(3, 1.05 * palest.max())
    return np.full(3, GLASS)
