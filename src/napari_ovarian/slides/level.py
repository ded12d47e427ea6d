"""One level of a pyramid: tiles that are decoded on demand, and the boxes cut from them."""

import math
import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from PIL import Image

from napari_ovarian.slides.cache import TILES, TRANSPARENT, Pixels

Shape = tuple[int, int]
TILE = 256  # the side of the tiles that are computed here
TOP_SIDE = 512  # the longest side of a pyramid's coarsest level


def halvings(shape: Shape) -> list[Shape]:
    """The shapes of a full pyramid."""
    shapes = [shape]
    while max(shapes[-1]) > TOP_SIDE:
        shapes.append((math.ceil(shapes[-1][0] / 2), math.ceil(shapes[-1][1] / 2)))
    return shapes


def same_proportions(one: Shape, other: Shape) -> bool:
    """Whether one image may be a reduced copy of the other, allowing a pixel for rounding."""
    return abs(one[0] * other[1] - one[1] * other[0]) <= max(sum(one), sum(other))


def gap(shape: Shape, kind: int) -> Pixels:
    """A tile that the file lacks or that cannot be decoded."""
    return Pixels(
        np.broadcast_to(np.uint8(255), (*shape, 3)), np.broadcast_to(np.uint8(kind), shape)
    )


def on_white(rgba: np.ndarray, premultiplied: bool = False) -> Pixels:
    """Lay a tile on white, since dropping its alpha would turn empty areas black."""
    size = rgba.shape[1], len(rgba)
    image = Image.fromarray(rgba)
    if premultiplied:
        image = Image.frombytes("RGBa", size, image.tobytes()).convert("RGBA")
    if rgba[..., 3].min() == 255:
        return Pixels(np.asarray(image.convert("RGB")))
    white = Image.new("RGB", size, "white")
    white.paste(image, mask=image)
    return Pixels(np.asarray(white), (rgba[..., 3] < 128) * np.uint8(TRANSPARENT))


class Level:
    """`decode(row, column)` gives one tile, which may reach past the level's edge.

    `extent` is the slide's size in this level's pixels. It is less than the shape where the last
    row or column lies partly beyond the slide. `stored` says which tiles the file holds, if the
    reader knows that. `decode_reduced(factor, row, column)` gives a JPEG tile at a smaller size.
    """

    def __init__(
        self,
        shape: Shape,
        tile_shape: Shape,
        decode: Callable[[int, int], Pixels],
        extent: tuple[float, float] | None = None,
        stored: np.ndarray | None = None,
        decode_reduced: Callable[[int, int, int], Pixels] | None = None,
    ) -> None:
        self.shape = shape
        self.extent = extent or shape
        self.tile_shape = tile_shape
        self.stored = stored
        self.decode = decode
        self.decode_reduced = decode_reduced
        self._owner = object()  # With `self` as the key, cached tiles would keep a file open.

    def tile(self, row: int, column: int) -> Pixels:
        return TILES.get((self._owner, row, column), self.decode)

    def has(self, row: int, column: int) -> bool:
        """Whether a tile is decoded already."""
        return (self._owner, row, column) in TILES

    def tiles_in(self, rows: range, columns: range) -> list[tuple[int, int]]:
        down, across = (
            range(span.start // side, math.ceil(span.stop / side))
            for span, side in zip((rows, columns), self.tile_shape, strict=True)
        )
        return list(product(down, across))

    def all_tiles(self) -> list[tuple[int, int]]:
        return self.tiles_in(*map(range, self.shape))

    def widened(self, rows: range, columns: range, margin: int) -> tuple[range, range]:
        """A box with a margin, as far as the level reaches."""
        down, across = (
            range(max(0, span.start - margin), min(size, span.stop + margin))
            for span, size in zip((rows, columns), self.shape, strict=True)
        )
        return down, across

    def fetch(self, rows: range, columns: range) -> None:
        """Download the tiles of a box together, if they are on a server."""

    def read(self, rows: range, columns: range) -> Pixels:
        """A fresh copy of a box that lies within the level."""
        self.fetch(rows, columns)
        return self.assemble(rows, columns, self.tile)

    def bands(self, height: int) -> Iterator[Pixels]:
        """The whole level from top to bottom, `height` rows at a time."""
        rows, columns = map(range, self.shape)
        return (self.read(rows[top : top + height], columns) for top in rows[::height])

    def assemble(self, rows: range, columns: range, get: Callable[[int, int], Pixels]) -> Pixels:
        """A box from the tiles that `get(row, column)` gives."""
        rgb = np.empty((len(rows), len(columns), 3), np.uint8)
        gaps, (height, width) = None, self.tile_shape
        for row, column in self.tiles_in(rows, columns):
            tile = get(row, column)
            to_rows, from_rows = overlap(rows, row * height, height)
            to_columns, from_columns = overlap(columns, column * width, width)
            rgb[to_rows, to_columns] = tile.rgb[from_rows, from_columns]
            if tile.gaps is not None:
                if gaps is None:
                    gaps = np.zeros(rgb.shape[:2], np.uint8)
                gaps[to_rows, to_columns] = tile.gaps[from_rows, from_columns]
        return Pixels(rgb, gaps)

    def forget(self) -> None:
        TILES.forget(self._owner)


class FlatLevel(Level):
    """An image without tiles. It is decoded whole on first use, and held outside the cache."""

    def __init__(self, shape: Shape, decode: Callable[[], Pixels]):
        super().__init__(shape, shape, lambda row, column: decode())
        self._whole: Pixels | None = None
        self._lock = threading.Lock()

    def tile(self, row: int, column: int) -> Pixels:
        with self._lock:
            if self._whole is None:
                self._whole = self.decode(0, 0)
            return self._whole

    def has(self, row: int, column: int) -> bool:
        return self._whole is not None

    def forget(self) -> None:
        self._whole = None


def tile_box(shape: Shape, tile_shape: Shape, row: int, column: int) -> tuple[range, range]:
    """The rows and columns of a tile, as far as its level reaches."""
    (height, width), (down, across) = shape, tile_shape
    return range(height)[row * down :][:down], range(width)[column * across :][:across]


def derived(
    shape: Shape, make: Callable[[range, range], Pixels], extent: tuple[float, float] | None = None
) -> Level:
    """A level that no file holds. `make(rows, columns)` computes a box of it."""
    tile = TILE, TILE
    return Level(shape, tile, lambda *place: make(*tile_box(shape, tile, *place)), extent)


def unpadded(shape: Shape, downsample: float) -> tuple[Shape, tuple[float, float]]:
    """The shape and extent of a reduced level, without any padding that the file adds to it."""
    extent = shape[0] / downsample, shape[1] / downsample
    return (math.ceil(extent[0]), math.ceil(extent[1])), extent


def with_reduced(stored: list[Level]) -> list[Level]:
    """A file's levels, and between its first two, those that decoding the first can give."""
    finest, *coarser = stored
    levels = [finest]
    for factor in 2, 4, 8:
        shape, extent = unpadded(finest.shape, factor)
        (down, more_down), (across, more) = (divmod(side, factor) for side in finest.tile_shape)
        is_needed = not coarser or max(shape) > 1.1 * max(coarser[0].shape)
        if finest.decode_reduced and is_needed and not (more_down or more):
            decode = partial(finest.decode_reduced, factor)
            levels.append(Level(shape, (down, across), decode, extent))
    return levels + coarser


def resized(finer: Level, shape: Shape) -> Level:
    return derived(shape, partial(resized_box, finer, shape))


def resized_box(finer: Level, shape: Shape, *spans: range) -> Pixels:
    """A box of a level stretched to exactly `shape`, which is how napari places a level."""
    (top, bottom), (left, right) = (
        (span.start * old / new, span.stop * old / new)
        for span, old, new in zip(spans, finer.shape, shape, strict=True)
    )
    y, x = math.floor(top), math.floor(left)
    rgb, gaps = finer.read(range(y, math.ceil(bottom)), range(x, math.ceil(right)))
    size, box = (len(spans[1]), len(spans[0])), (left - x, top - y, right - x, bottom - y)
    if gaps is not None:
        gaps = np.asarray(Image.fromarray(gaps).resize(size, Image.Resampling.NEAREST, box))
    return Pixels(np.asarray(Image.fromarray(rgb).resize(size, Image.Resampling.BOX, box)), gaps)


def overlap(span: range, origin: int, length: int) -> tuple[slice, slice]:
    """What a span shares with an image along one axis, as a slice of each."""
    start = max(span.start, origin)
    stop = max(start, min(span.stop, origin + length))
    return slice(start - span.start, stop - span.start), slice(start - origin, stop - origin)
