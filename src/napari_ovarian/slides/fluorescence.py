"""Fluorescence that a scanner has stored as plain RGB."""

import numpy as np


def is_fluorescence(rgb: np.ndarray) -> bool:
    """Whether (n, 3) pixels show fluorescence: lights in the dark, in colours that no stain has."""
    lit = rgb[rgb.max(axis=1) > 30].astype(np.int16)
    if not 0.002 * len(rgb) < len(lit) < 0.85 * len(rgb):
        return False
    red, green, blue = lit.T
    stained = (red > green - 10) & (blue > green - 15) & (3 * red > blue) & (8 * blue > red)
    return bool((stained | (lit.min(axis=1) > 120)).mean() < 0.4)
