"""Deep Zoom: `NAME.dzi` describes the tiles in `NAME_files/LEVEL/COLUMN_ROW.FORMAT`."""

import hashlib
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count, product
from pathlib import Path

import imagecodecs
import numpy as np

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import threaded
from napari_ovarian.slides.cache import DAMAGED, Pixels
from napari_ovarian.slides.decoding.jpeg import is_corrupt
from napari_ovarian.slides.decoding.samples import to_pixels
from napari_ovarian.slides.level import Level, Shape, gap, halvings
from napari_ovarian.slides.location import Address, Location
from napari_ovarian.slides.readers.deepzoom_folders import TILES_ENDING, is_descriptor
from napari_ovarian.slides.readers.deepzoom_metadata import (
    MOST_BYTES,
    PROPERTIES,
    Descriptor,
    calibration,
    describe,
    is_web_page,
)
from napari_ovarian.slides.remote_level import RemoteLevel
from napari_ovarian.slides.source import JPEG, PNG, AccessDenied, Source

SAMPLED_TILES = 4  # for the fingerprint: of the overview at most, and of the finest level

# Gives a file by its name within `NAME_files`, or None if there is no such file.
Read = Callable[[str], bytes | None]


def open_deepzoom(path: Location) -> Source:
    content, read = _on_server(path) if isinstance(path, Address) else _in_folder(path)
    descriptor = describe(path, content)
    pyramid = _Pyramid(path, descriptor, read)
    levels = [pyramid.level(index) for index in range(len(halvings(descriptor.shape)))]
    # One tile shows at once whether the tiles are there at all, and whether they are in colour.
    first = _samples(pyramid.file(len(levels) - 1, 0, 0))
    properties = None
    with suppress(AccessDenied):
        properties = read(PROPERTIES)
    return Source(
        format="Deep Zoom",
        levels=levels,
        files=[],
        calibration=calibration(properties, descriptor.shape),
        unfit="a greyscale image" if first is not None and first.shape[2] < 3 else None,
        layout=pyramid.digest,
    )


def _in_folder(path: Path) -> tuple[bytes, Read]:
    folder = path.absolute().with_name(path.stem + TILES_ENDING)
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if not folder.is_dir():
        describe(path, content)  # If it is no Deep Zoom file at all, that is the cause to name.
        raise OvarianError(
            f"{path} is a Deep Zoom slide whose tiles are in the folder '{folder.name}', which is "
            "missing; copy that folder next to it."
        )

    def read(name: str) -> bytes | None:
        try:
            return (folder / name).read_bytes()
        except OSError as error:
            if isinstance(error, FileNotFoundError) and folder.is_dir():
                return None
            raise OvarianError(
                f"{path} cannot be read at {name} ({error.strerror}); check its drive and its "
                "permissions."
            ) from error

    return content, read


def _on_server(address: Address) -> tuple[bytes, Read]:
    from napari_ovarian.slides.web import Server

    server = Server(address)
    if not is_descriptor(address):
        raise OvarianError(
            f"{address} is not the address of a Deep Zoom slide; give the one that ends in .dzi, "
            "or download the slide first."
        )
    if (content := server.get(address.url)) is None:
        raise OvarianError(f"{address} was not found on the server; check the address.")
    folder = address.url.rpartition(".")[0] + TILES_ENDING
    return content, lambda name: server.get(f"{folder}/{name}")


class _Pyramid:
    """Levels are counted from the finest here, and from the coarsest in the folders' names."""

    def __init__(self, path: Location, descriptor: Descriptor, read: Read) -> None:
        self.path, self.descriptor, self.read = path, descriptor, read

    def level(self, index: int) -> Level:
        shape, tile_shape = self._shape(index), (self.descriptor.tile_size,) * 2
        file, decode = partial(self.file, index), partial(self._decode, index)
        if isinstance(self.path, Address):
            return RemoteLevel(shape, tile_shape, file, decode, self._extent(index))

        def pixels(row: int, column: int) -> Pixels:
            return decode(row, column, file(row, column))

        return Level(shape, tile_shape, pixels, self._extent(index))

    def file(self, index: int, row: int, column: int) -> bytes:
        name = self._name(index, row, column)
        data = self.read(name)
        if data is not None and data.startswith((PNG, JPEG)):
            return data
        if data is None:
            fault = "is missing"
        elif is_web_page(data):
            fault = "is a web page, not an image"
        else:
            fault = "is not a JPEG or PNG image"
        remedy = "tell whoever publishes it" if isinstance(self.path, Address) else "copy it again"
        raise OvarianError(f"{self.path} is incomplete: its tile {name} {fault}; {remedy}.")

    def digest(self) -> bytes:
        """Of the description, an overview of the whole slide, and a few of the finest tiles."""
        overview = next(i for i in count() if math.prod(self._tile_counts(i)) <= SAMPLED_TILES)
        tiles = list(product([overview], *map(range, self._tile_counts(overview))))
        rows, columns = self._tile_counts(0)
        parts = SAMPLED_TILES + 1
        tiles += [(0, rows * n // parts, columns * n // parts) for n in range(1, parts)]
        digest = hashlib.sha256(repr(tuple(self.descriptor)).encode())
        # A missing tile is reported by whatever needs its pixels, so the rest can still be viewed.
        for data in threaded(self.read, [self._name(*tile) for tile in tiles], len(tiles)):
            digest.update(data or b"")
        return digest.digest()

    def _extent(self, index: int) -> tuple[float, float]:
        height, width = self.descriptor.shape
        return height / 2**index, width / 2**index

    def _shape(self, index: int) -> Shape:
        height, width = self._extent(index)
        return math.ceil(height), math.ceil(width)

    def _tile_counts(self, index: int) -> list[int]:
        return [math.ceil(side / self.descriptor.tile_size) for side in self._shape(index)]

    def _name(self, index: int, row: int, column: int) -> str:
        finest = (max(self.descriptor.shape) - 1).bit_length()
        return f"{finest - index}/{column}_{row}.{self.descriptor.format}"

    def _decode(self, index: int, row: int, column: int, data: bytes) -> Pixels:
        side, overlap = self.descriptor.tile_size, self.descriptor.overlap
        height, width = self._shape(index)
        shape = min(side, height - row * side), min(side, width - column * side)
        if (samples := _samples(data)) is None:
            return gap(shape, DAMAGED)
        top, left = (overlap if place else 0 for place in (row, column))
        inner = samples[top : top + shape[0], left : left + shape[1]]
        if inner.shape[:2] != shape or max(samples.shape[:2]) > side + 2 * overlap:
            raise OvarianError(
                f"{self.path} does not match its tiles: {self._name(index, row, column)} is not of "
                "the size that it states; export the slide again."
            )
        return to_pixels(inner, np.iinfo(inner.dtype).max, alpha=inner.shape[2] in (2, 4))


def _samples(data: bytes) -> np.ndarray | None:
    """(height, width, samples), or None if the tile is damaged."""
    try:
        if data.startswith(PNG):
            return np.atleast_3d(imagecodecs.png_decode(data))
        return None if is_corrupt(data, None) else np.atleast_3d(imagecodecs.jpeg8_decode(data))
    except (ValueError, RuntimeError):
        return None
