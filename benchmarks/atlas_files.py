"""The atlas's slides as a scanner would have saved them, for peers that cannot read Deep Zoom."""

from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from napari_ovarian import storage
from napari_ovarian.slides.level import tile_box
from scripts.atlas import CLONES, SLIDES

OVARY = "ovarianserousmicropapillary/HE"
TILE = 256, 256
QUALITY = 75


def scanner_file(name: str) -> Path:
    """An SVS file with JPEG tiles and levels at factors of 4, which is made the first time."""
    path = CLONES / "svs" / f"{name.replace('/', '-')}.svs"
    if not path.exists():
        with (
            SLIDES[name].open() as slide,
            storage.writing(path) as draft,
            tifffile.TiffWriter(draft, bigtiff=True) as tiff,
        ):
            height, width = slide.shape
            options = {
                "description": f"Aperio Image Library\n{width}x{height} JPEG/RGB|MPP = {slide.mpp}",
                "photometric": "rgb",
                "compression": "jpeg",
                "metadata": None,
            }
            for level in slide.source.levels[::2]:
                if max(level.shape) >= 1000:
                    shape = *level.shape, 3
                    tiff.write(_tiles(level), shape=shape, dtype=np.uint8, tile=TILE, **options)
                if level.shape == slide.shape:  # An SVS has its thumbnail second.
                    tiff.write(slide.thumbnail(1024), **options)
    return path


def _tiles(level):
    for place in np.ndindex(*(-(-side // TILE[0]) for side in level.shape)):
        rgb = level.read(*tile_box(level.shape, TILE, *place)).rgb
        padding = [(0, whole - side) for whole, side in zip((*TILE, 3), rgb.shape, strict=True)]
        yield imagecodecs.jpeg8_encode(np.pad(rgb, padding, "edge"), QUALITY, subsampling=(2, 2))
