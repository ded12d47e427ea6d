"""Legends, tissue colours, and which class a reader would take a pixel for."""

import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab

from napari_ovarian.exports.colours import as_rgb, legend
from napari_ovarian.models.subtypes import SUBTYPES

TISSUES = ("benign epithelium", "stroma", "lymphocytes", "necrosis", "adipose", "mucin", "blood")
LEGENDS = {
    "tissue": ("tumour", *TISSUES),
    "diagnosis": (*SUBTYPES, *TISSUES),
    "released tissue": (
        *("adipose", "background", "complex stroma", "debris"),
        *("lymphocytes", "mucosa", "stroma", "tumour"),
    ),
    "other names": tuple("abcdefghij"),
}
STAINS = {
    "glass": (246, 245, 247),
    "pale H&E": (235, 205, 225),
    "eosin": (225, 90, 160),
    "blood": (200, 40, 70),
    "dark H&E": (110, 50, 130),
    "nucleus": (35, 15, 70),
    "DAB": (120, 70, 30),
    "counterstain": (150, 165, 210),
}


def read_as(pixels, classes):
    """For each pixel, the value of `PatchMap.labels` whose colour in the legend is nearest."""
    colours = np.uint8([as_rgb(colour) for _, colour in legend(classes)])
    seen, keys = np.broadcast_arrays(rgb2lab(np.uint8(pixels))[..., None, :], rgb2lab(colours))
    return deltaE_ciede2000(seen, keys).argmin(axis=-1) + 1
