"""Deep Zoom: `NAME.dzi` describes the tiles in `NAME_files/LEVEL/COLUMN_ROW.FORMAT`."""

import hashlib
import math
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.cache import DAMAGED, Pixels
from napari_ovarian.slides.formats.deepzoom_metadata import Descriptor, calibration, describe
from napari_ovarian.slides.formats.jpeg import is_corrupt
from napari_ovarian.slides.formats.samples import to_pixels
from napari_ovarian.slides.level import Level, Shape, gap, halvings
from napari_ovarian.slides.source import Source, out_of_reach


def open_deepzoom(path: Path) -> Source:
    descriptor = describe(path, path.read_bytes())
    folder = path.with_name(f"{path.stem}_files")
    if not folder.is_dir():
        raise OvarianError(
            f"{path} is a Deep Zoom slide whose tiles are in the folder '{folder.name}', which is "
            "missing; copy that folder next to it."
        )
    properties = folder / "vips-properties.xml"
    tiles = _Tiles(path, folder, descriptor)
    return Source(
        format="Deep Zoom",
        levels=[tiles.level(index) for index in range(len(tiles.shapes))],
        files=[],
        calibration=calibration(properties.read_bytes() if properties.exists() else None),
        layout=tiles.digest,
    )


class _Tiles:
    """Levels are counted from the finest here, and from the coarsest in the folder's names."""

    def __init__(self, path: Path, folder: Path, descriptor: Descriptor) -> None:
        self.path, self.folder, self.descriptor = path, folder, descriptor
        self.shapes = halvings(descriptor.shape)

    def level(self, index: int) -> Level:
        side, (height, width) = self.descriptor.tile_size, self.descriptor.shape
        extent = height / 2**index, width / 2**index
        return Level(self.shapes[index], (side, side), partial(self._decode, index), extent)

    def digest(self) -> bytes:
        """Of the size, the middle of the overview, and the middle of the finest level."""
        digest = hashlib.sha256(repr(tuple(self.descriptor)).encode())
        for index in (len(self.shapes) - 1, 0):
            row, column = (side // 2 // self.descriptor.tile_size for side in self.shapes[index])
            digest.update(self._read(self._name(index, row, column)))
        return digest.digest()

    def _name(self, index: int, row: int, column: int) -> str:
        finest = math.ceil(math.log2(max(self.descriptor.shape)))
        return f"{finest - index}/{column}_{row}.{self.descriptor.format}"

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError as error:
            raise OvarianError(
                f"{self.path} is incomplete: its tile {name} is missing; copy the slide again."
            ) from error
        except OSError as error:
            raise out_of_reach(self.path) from error

    def _decode(self, index: int, row: int, column: int) -> Pixels:
        side, overlap = self.descriptor.tile_size, self.descriptor.overlap
        name = self._name(index, row, column)
        shape: Shape = (
            min(side, self.shapes[index][0] - row * side),
            min(side, self.shapes[index][1] - column * side),
        )
        samples = _samples(self._read(name))
        if samples is None:
            return gap(shape, DAMAGED)
        top, left = min(overlap, row * side), min(overlap, column * side)
        inner = samples[top : top + shape[0], left : left + shape[1]]
        if inner.shape[:2] != shape or max(samples.shape[:2]) > side + 2 * overlap:
            raise OvarianError(
                f"The tile {name} of {self.path} does not have the size that the .dzi file "
                "states; export the slide again."
            )
        return to_pixels(inner, np.iinfo(inner.dtype).max, alpha=inner.shape[2] in (2, 4))


def _samples(data: bytes) -> np.ndarray | None:
    """(height, width, samples), or None if the tile is damaged."""
    try:
        if data.startswith(b"\x89PNG"):
            return np.atleast_3d(imagecodecs.png_decode(data))
        if is_corrupt(data, None):
            return None
        return imagecodecs.jpeg8_decode(data, outcolorspace="RGB")
    except (ValueError, RuntimeError):
        return None
