"""Whether a section is stained with H&E, judged by its colours at low power.

An immunostain has a haematoxylin counterstain and no eosin. So the test is for a lack of eosin,
and not for brown, which pigment also gives. docs/tissue.md says where the limits come from.
"""

from typing import Literal

import numpy as np

SAMPLES = 50_000
LEAST_PIXELS = 16


def recognise_stain(
    rgb: np.ndarray, light: np.ndarray, tissue: np.ndarray
) -> Literal["H&E", "other", "unknown"]:
    """The stain of the pixels in a mask, given the colour of the light."""
    stride = 1 + int(np.sqrt(np.count_nonzero(tissue) / SAMPLES))
    pixels = rgb[::stride, ::stride][tissue[::stride, ::stride]]
    densities = np.log((light + 1) / (pixels + 1.0))
    densities = densities[densities.mean(axis=1) > 0.08]  # Paler pixels have no reliable hue.
    if len(densities) < LEAST_PIXELS:
        return "unknown"
    density = densities.mean(axis=1)
    # How much more red, and how much more blue, passes than green, for any strength of stain.
    redness, blueness = (densities[:, 1] - densities[:, [0, 2]].T) / density
    eosin = redness + 0.4 * blueness  # Mixtures of haematoxylin and DAB are all near 0.15.
    purple = redness + blueness > 0.5

    no_eosin = np.mean(purple & (eosin > 0.3)) < 0.15
    brown = np.mean((density > 0.3) & (blueness < 0) & (redness < 0.7))
    brown_on_blue = brown > 0.01 and np.mean(purple & (eosin > 0.5)) < 0.1
    # A red chromogen is dense beside a pale counterstain. In H&E the densest parts are blue.
    bluish, dense = blueness > redness, density > 0.6
    counterstain = np.mean(bluish & (density < 0.3) & (eosin < 0.6))
    red = np.mean(dense & ~bluish & (blueness > 0.3))
    red_on_blue = counterstain > 0.15 and red > max(0.05, 10 * np.mean(dense & bluish))
    red_on_blue &= len(density) >= 1000  # A few fat cells and a capillary can look the same.
    return "other" if no_eosin or brown_on_blue or red_on_blue else "H&E"


def is_textured(green: np.ndarray, mask: np.ndarray) -> bool:
    """Whether pixels in a mask differ along their rows, as in tissue and not in ink or glass."""
    steps = np.abs(np.diff(green.astype(np.int16)))[mask[:, 1:]]
    return len(steps) >= LEAST_PIXELS and bool(np.median(steps) >= 4)
