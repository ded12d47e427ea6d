"""Deep Zoom: `NAME.dzi` describes the tiles in `NAME_files/LEVEL/COLUMN_ROW.FORMAT`."""

import hashlib
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np
from defusedxml import ElementTree

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import threaded
from napari_ovarian.slides.cache import DAMAGED, Pixels
from napari_ovarian.slides.decoding.jpeg import is_corrupt
from napari_ovarian.slides.decoding.samples import to_pixels
from napari_ovarian.slides.deepzoom_folders import TILES_ENDING, is_descriptor
from napari_ovarian.slides.level import Level, Shape, gap, halvings, same_proportions, tile_box
from napari_ovarian.slides.location import Address, Location
from napari_ovarian.slides.pixel_size import UNSTATED, PixelSize, stated
from napari_ovarian.slides.remote_level import RemoteLevel
from napari_ovarian.slides.source import JPEG, PNG, AccessDenied, Source, unreadable

FORMATS = "jpeg", "jpg", "png"
LARGEST_TILE, LARGEST_SIDE = 8192, 2_000_000  # pixels
MOST_BYTES = 1_000_000  # of a .dzi file
PROPERTIES = "vips-properties.xml"
PLACEHOLDER_PER_MM = 1.0  # libvips writes this resolution when it knows none.
SAMPLED_TILES = 4  # The fingerprint reads this many of the overview and of the finest level.

# This returns a file by its name within `NAME_files`, or None if there is no such file.
Read = Callable[[str], bytes | None]


class Descriptor(NamedTuple):
    shape: Shape
    tile_size: int
    overlap: int
    format: str  # the extension of the tiles


def open_deepzoom(path: Location) -> Source:
    content, read = _on_server(path) if isinstance(path, Address) else _in_folder(path)
    descriptor = _describe(path, content)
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
        pixel_size=_pixel_size(properties, descriptor.shape),
        unfit="a greyscale image" if first is not None and first.shape[2] < 3 else None,
        layout=pyramid.digest,
    )


def _in_folder(path: Path) -> tuple[bytes, Read]:
    folder = path.absolute().with_name(path.stem + TILES_ENDING)
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if not folder.is_dir():
        _describe(path, content)  # If it is no Deep Zoom file at all, that is the cause to name.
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


def _describe(path: Location, content: bytes) -> Descriptor:
    if _is_web_page(content):
        raise OvarianError(
            f"{path} is a web page, such as a login or error page, and not a Deep Zoom file; "
            "check the address that it came from."
        )
    if len(content) > MOST_BYTES:
        raise unreadable(path, "it is far too large for a .dzi file")
    try:
        image = ElementTree.fromstring(content)
        (size,) = image.findall("{*}Size")
        found = Descriptor(
            (int(size.attrib["Height"]), int(size.attrib["Width"])),
            int(image.attrib["TileSize"]),
            int(image.get("Overlap", 0)),
            image.attrib["Format"],
        )
    except (SyntaxError, ValueError, KeyError) as error:
        raise unreadable(path, "it does not describe a Deep Zoom image") from error
    if found.format.lower() not in FORMATS:
        raise OvarianError(
            f"{path} has tiles in the format {found.format[:20]!r}; export it with JPEG or PNG "
            "tiles."
        )
    if not 0 <= found.overlap <= found.tile_size <= LARGEST_TILE or found.tile_size < 1:
        raise unreadable(path, f"tiles of {found.tile_size} pixels that overlap by {found.overlap}")
    if not all(1 <= side <= LARGEST_SIDE for side in found.shape):
        raise unreadable(path, f"a size of {found.shape[1]} × {found.shape[0]} pixels")
    return found


def _is_web_page(content: bytes) -> bool:
    return re.search(rb"<(!doctype html|html|head|body)\b", content[:1024].lower()) is not None


def _pixel_size(content: bytes | None, shape: Shape) -> PixelSize:
    """The scanner's pixel size where libvips copied it, or else libvips's own resolution."""
    if content is None or _is_web_page(content):
        return UNSTATED
    try:
        entries = ElementTree.fromstring(content).findall(".//{*}property")
    except (SyntaxError, ValueError):
        return PixelSize(None, f"unknown: {PROPERTIES} cannot be read")
    numbers = {}
    for entry in entries:
        with suppress(ValueError):
            numbers[entry.findtext("{*}name")] = float(entry.findtext("{*}value", ""))

    # libvips keeps the scanner's pixel size unchanged when it reads a coarser level or resizes.
    level = f"openslide.level[{numbers.get('slide-level', 0):g}]"
    if _is_resized(shape, numbers.get(f"{level}.height"), numbers.get(f"{level}.width")):
        return PixelSize(None, f"unknown: {PROPERTIES} describes the scan before it was resized")
    downsample = numbers.get(f"{level}.downsample", 1)
    sides = []
    for axis in "yx":
        per_mm = numbers.get(f"{axis}res", 0)
        from_resolution = 1000 / per_mm if per_mm > PLACEHOLDER_PER_MM else 0
        sides.append(downsample * numbers.get(f"openslide.mpp-{axis}", from_resolution))
    return stated(sides[0], sides[1], PROPERTIES)


def _is_resized(shape: Shape, height: float | None, width: float | None) -> bool:
    """Whether it has the scan's proportions at another size. A cropped part rarely does."""
    if not height or not width or shape == (height, width):
        return False
    return same_proportions(shape, (int(height), int(width)))


class _Pyramid:
    """Levels are counted from the finest here, and from the coarsest in the folders' names."""

    def __init__(self, path: Location, descriptor: Descriptor, read: Read) -> None:
        self.path, self.descriptor, self.read = path, descriptor, read

    def level(self, index: int) -> Level:
        shape, tile_shape = self._shape(index), (self.descriptor.tile_size,) * 2
        extent = self.descriptor.shape[0] / 2**index, self.descriptor.shape[1] / 2**index
        file, decode = partial(self.file, index), partial(self._decode, index)
        if isinstance(self.path, Address):
            return RemoteLevel(shape, tile_shape, file, decode, extent)
        return Level(shape, tile_shape, lambda y, x: decode(y, x, file(y, x)), extent)

    def file(self, index: int, row: int, column: int) -> bytes:
        name = self._name(index, row, column)
        data = self.read(name)
        if data is not None and data.startswith((PNG, JPEG)):
            return data
        if data is None:
            fault = "is missing"
        elif _is_web_page(data):
            fault = "is a web page, not an image"
        else:
            fault = "is not a JPEG or PNG image"
        remedy = "tell the site's owner" if isinstance(self.path, Address) else "copy it again"
        raise OvarianError(f"{self.path} is incomplete: its tile {name} {fault}; {remedy}.")

    def digest(self) -> bytes:
        """A hash of the description, an overview, and a few of the finest tiles."""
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

    def _shape(self, index: int) -> Shape:
        height, width = self.descriptor.shape
        return math.ceil(height / 2**index), math.ceil(width / 2**index)

    def _tile_counts(self, index: int) -> list[int]:
        return [math.ceil(side / self.descriptor.tile_size) for side in self._shape(index)]

    def _name(self, index: int, row: int, column: int) -> str:
        finest = (max(self.descriptor.shape) - 1).bit_length()
        return f"{finest - index}/{column}_{row}.{self.descriptor.format}"

    def _decode(self, index: int, row: int, column: int, data: bytes) -> Pixels:
        side, overlap = self.descriptor.tile_size, self.descriptor.overlap
        rows, columns = tile_box(self._shape(index), (side, side), row, column)
        shape = len(rows), len(columns)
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
    """An array of (height, width, samples), or None if the tile is damaged."""
    try:
        if data.startswith(PNG):
            return np.atleast_3d(imagecodecs.png_decode(data))
        return None if is_corrupt(data, None) else np.atleast_3d(imagecodecs.jpeg8_decode(data))
    except (ValueError, RuntimeError):
        return None
