"""What the colour of a low-power pixel says: haematoxylin and eosin, glass, ink or nothing.

Both stains absorb green most, so tissue of any depth has more red and blue than green, while
glass, dust and black ink are neutral and coloured inks leave that wedge of colours.
"""

import numba
import numpy as np

CLEAR, STAINED, BLOOD_RED, INKED, BLACK = range(5)
BLACK_BELOW = 12  # in every channel
GLASS = 243.0  # what the slide's own glass is scaled to


def appearance(rgb: np.ndarray) -> np.ndarray:
    """One of the five appearances for each pixel of about 8 µm or more."""
    return _judge(rgb, GLASS / _glass_colour(rgb))


def _glass_colour(rgb: np.ndarray) -> np.ndarray:
    """The brighter of the smooth, unstained pixels; neutral if the image shows no glass."""
    stride = 1 + int(np.sqrt(rgb.size / 300_000))
    here = rgb[::stride, :-1:stride].reshape(-1, 3).astype(np.int16)
    beside = rgb[::stride, 1::stride].reshape(-1, 3)
    red, green, blue = here.T
    darkest = np.minimum(np.minimum(red, green), blue)
    glass = here[
        (np.abs(green - beside[:, 1]) <= 1)
        & (darkest > 160)
        & (darkest < 253)  # pure white is a scanner's padding
        & (np.maximum(np.maximum(red, green), blue) - darkest < 45)
        & (np.abs(red + blue - 2 * green) <= 20)
    ]
    if len(glass) < max(16, 0.02 * len(here)):
        return np.full(3, GLASS)
    return np.median(glass[glass[:, 1] >= np.median(glass[:, 1])], axis=0)


@numba.njit(nogil=True, cache=True)
def _judge(rgb: np.ndarray, gain: np.ndarray) -> np.ndarray:
    height, width = rgb.shape[:2]
    out = np.empty((height, width), np.uint8)
    for i in range(height):
        above, below = max(i - 1, 0), min(i + 1, height - 1)
        for j in range(width):
            red, green = rgb[i, j, 0] * gain[0], rgb[i, j, 1] * gain[1]
            blue = rgb[i, j, 2] * gain[2]
            stain = (red + blue) / 2 - green
            if max(red, green, blue) < BLACK_BELOW:
                out[i, j] = BLACK
            elif min(rgb[i, j, 0], rgb[i, j, 1], rgb[i, j, 2]) >= 253:
                out[i, j] = CLEAR
            elif _is_ink(red, green, blue):
                out[i, j] = INKED
            elif red > 2.5 * max(green, blue):
                out[i, j] = BLOOD_RED
            elif stain > 10 or (stain > 4.5 and green < GLASS - 3):
                out[i, j] = STAINED
            elif stain > 1.5 and green < GLASS - 5:  # a membrane of fat, if it stands out
                around = max(
                    rgb[above, j, 1],
                    rgb[below, j, 1],
                    rgb[i, max(j - 1, 0), 1],
                    rgb[i, min(j + 1, width - 1), 1],
                )
                out[i, j] = STAINED if around * gain[1] - green > 4 else CLEAR
            else:
                out[i, j] = CLEAR
    return out


@numba.njit(nogil=True, cache=True)
def _is_ink(red: float, green: float, blue: float) -> bool:
    brightest = max(red, green, blue)
    chroma = brightest - min(red, green, blue)
    return (
        (chroma < 14 and brightest < 140)  # black
        or brightest < 28  # black over dense tissue
        or (green - red > 10 and green - red > 0.25 * (blue - green))  # green, turquoise, blue
        or (blue - max(red, green) > 70 and red - green < 0.25 * (blue - green))  # deep blue
        or green - blue > 35  # yellow, orange, olive
        or red - max(green, blue) > 145  # a red more vivid than blood
    )


def glows(rgb: np.ndarray) -> bool:
    """Whether (n, 3) pixels show fluorescence: lights in the dark, in colours that no stain has."""
    lit = rgb[rgb.max(axis=1) > 30].astype(np.int16)
    if not 0.002 * len(rgb) < len(lit) < 0.85 * len(rgb):
        return False
    red, green, blue = lit.T
    stained = (red > green - 10) & (blue > green - 15) & (3 * red > blue) & (8 * blue > red)
    return bool((stained | (lit.min(axis=1) > 120)).mean() < 0.4)
