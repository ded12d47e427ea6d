"""What the colour of a low-power pixel shows: stained tissue, glass, ink or black background.

Haematoxylin and eosin both absorb green most, so tissue has more red and blue than green. That
excess is called pinkness here. Glass, dust and black ink have none.
"""

import numba
import numpy as np
from numba.extending import register_jitable

from napari_ovarian.slides.tissue.glass import GLASS

BLACK_BELOW = 12  # in every channel
FAINT_WITHIN = 25  # of the glass's brightness

CLEAR, BLACK, INK = 0, 1, 2
TINTED = 3  # faint and smooth: mucin, or a film of stain on the glass
FAINT = 4  # faint, but darker than its neighbours: the membranes of fat, or a JPEG halo
STAINED = 5  # This and all that follow are dense enough to be tissue.
RED = 6  # blood, or thin red ink
DULL = 7  # dark for the colour that it has, as at the side of a stroke of black ink
VERY_DULL = 8  # as in the middle of such a stroke


def classify_colours(rgb: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """One of those values for each pixel of 8 µm or more. `gain` scales the glass to `GLASS`."""
    out = np.empty(rgb.shape[:2], np.uint8)
    _classify(rgb, gain, out)
    return out


@numba.njit(nogil=True, cache=True)
def _classify(rgb: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    height, width = out.shape
    for i in range(height):
        above, below = max(i - 1, 0), min(i + 1, height - 1)
        for j in range(width):
            red, green, blue = (
                rgb[i, j, 0] * gain[0],
                rgb[i, j, 1] * gain[1],
                rgb[i, j, 2] * gain[2],
            )
            if green > GLASS - 3 or min(rgb[i, j, 0], rgb[i, j, 1], rgb[i, j, 2]) >= 253:
                out[i, j] = INK if green - min(red, blue) > 35 else CLEAR
                continue
            ink = _is_ink(red, green, blue)
            if green < 170:
                out[i, j] = _dense(red, green, blue, ink, True)
                continue
            left, right = max(j - 1, 0), min(j + 1, width - 1)
            around = rgb[above, j, 1], rgb[below, j, 1], rgb[i, left, 1], rgb[i, right, 1]
            lightest, darkest = max(around) * gain[1], min(around) * gain[1]
            if green <= GLASS - FAINT_WITHIN or ink:
                out[i, j] = _dense(red, green, blue, ink, lightest - green > 4)
            else:
                out[i, j] = _faint(red, green, blue, lightest, darkest)


@register_jitable
def _faint(red: float, green: float, blue: float, lightest: float, darkest: float) -> int:
    """`lightest` and `darkest` are the green of the pixel's neighbours."""
    pinkness = (red + blue) / 2 - green
    if darkest < 150 and max(red, blue) > GLASS + 0.5:
        return CLEAR  # No stain adds light, but compression does beside a dark edge.
    # A membrane lies between clear spaces. In a tinted film, small differences are noise.
    stands_out = lightest - green > 4 + 0.7 * max(0.0, GLASS - 2 - lightest)
    if stands_out and (pinkness > 4.5 or (pinkness > 1.5 and green < GLASS - 5)):
        return FAINT
    return TINTED if pinkness > 4.5 else CLEAR


@register_jitable
def _dense(red: float, green: float, blue: float, ink: bool, stands_out: bool) -> int:
    brightest, pinkness = max(red, green, blue), (red + blue) / 2 - green
    if brightest < BLACK_BELOW:
        return BLACK
    if ink:
        return INK
    if red > 2.5 * max(green, blue) or red - max(green, blue) > 85:
        return RED
    if brightest < 135 and pinkness < 0.25 * brightest + 20 and blue > green - 2:
        return VERY_DULL if brightest < 100 and pinkness < 0.25 * brightest + 12 else DULL
    if brightest - min(red, green, blue) < 0.14 * (GLASS - green):
        return CLEAR  # Grey is dust, a bubble or the edge of the coverslip.
    if pinkness > 0.08 * (GLASS - green) + (0 if stands_out else 2.5):
        return STAINED
    return STAINED if stands_out and red - blue > 12 else CLEAR  # brown pigment or chromogen


@register_jitable
def _is_ink(red: float, green: float, blue: float) -> bool:
    brightest = max(red, green, blue)
    chroma = brightest - min(red, green, blue)
    return (
        (chroma < 14 and brightest < 140)  # black
        or brightest < 28  # black over dense tissue
        or (green - red > 10 and green - red > 0.25 * (blue - green))  # green, turquoise, blue
        or (blue - max(red, green) > 70 and red - green < 0.25 * (blue - green))  # deep blue
        or (green - blue > 35 and (blue < 0.55 * green or red - green < 10))  # yellow, not brown
        or red - max(green, blue) > 145  # a red more vivid than blood
    )
