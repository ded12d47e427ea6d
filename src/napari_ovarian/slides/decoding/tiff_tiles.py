"""The tiles of one TIFF image, decoded directly and without the GIL."""

import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile

from napari_ovarian.slides.cache import DAMAGED, TRANSPARENT, Pixels
from napari_ovarian.slides.decoding.jpeg import decode_jpeg, decode_jpeg2000, is_corrupt
from napari_ovarian.slides.decoding.samples import DECODING_ERRORS, full_scale, to_pixels
from napari_ovarian.slides.decoding.streaming import is_huge
from napari_ovarian.slides.level import (
    FlatLevel,
    Level,
    Shape,
    gap,
    same_proportions,
    tile_box,
    unpadded,
)
from napari_ovarian.slides.source import out_of_reach, truncated, unsupported_variant

JPEG_CODECS = 7, 33007, 34892
APERIO_YCBCR = 33003  # JPEG 2000
YCBCR_CODECS = *JPEG_CODECS, APERIO_YCBCR  # These are converted to RGB as they are decoded.

# What tifffile logs about a damaged file reaches the user as one sentence instead.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def shape_of(page: Any) -> Shape:
    return int(page.keyframe.imagelength), int(page.keyframe.imagewidth)


def require_whole(path: Path, tiff: TiffFile) -> None:
    """Refuse a file that points past its end. tifffile would quietly drop the last images."""
    file, size = tiff.filehandle, tiff.filehandle.size
    for page in tiff.pages:
        ends = np.add(page.dataoffsets[-1:], page.databytecounts[-1:])
        if ends.max(initial=0) > size or max(page.subifds or [0]) >= size:
            raise truncated(path)
    file.seek(tiff.pages.next_page_offset or 0)
    pointer = file.read(tiff.tiff.offsetsize)
    end = int.from_bytes(pointer, "little" if tiff.byteorder == "<" else "big")
    if len(pointer) < tiff.tiff.offsetsize or end >= size:
        raise truncated(path)


def stack_of(path: Path, pages: Sequence[Any]) -> list[list[Level]]:
    """The pages of one scan by level, finest first. Pages of one size are its focal planes."""
    stack = [
        [
            Tiles(path, [page], depth)
            for page in pages
            if shape_of(page) == shape
            for depth in range(page.imagedepth)
        ]
        for shape in sorted(set(map(shape_of, pages)), reverse=True)
    ]
    white = stack[-1][0].full_scale()
    return [[plane.level(white) for plane in planes] for planes in stack]


class Tiles:
    """The tiles or strips of one image, which has one page or a page for each channel."""

    def __init__(self, path: Path, pages: Sequence[Any], depth: int = 0) -> None:
        self.path = path
        self.page = page = pages[0].keyframe
        if page.compression not in TIFF.DECOMPRESSORS:
            raise unsupported_variant(path, "the TIFF", f"compression {int(page.compression)}")
        self.shape = shape_of(page)
        self.tile_shape = (
            (int(page.tilelength), int(page.tilewidth))
            if page.is_tiled
            else (int(min(page.rowsperstrip, page.imagelength)), self.shape[1])
        )
        if is_huge(self.tile_shape) or min(*self.shape, *self.tile_shape) < 1:
            detail = f"tiles of {self.tile_shape[1]} × {self.tile_shape[0]} pixels"
            raise unsupported_variant(path, "the TIFF", detail)
        self.across = math.ceil(self.shape[1] / self.tile_shape[1])
        self.count = math.ceil(self.shape[0] / self.tile_shape[0]) * self.across
        # A part is a page and the index of its first tile: one for RGB, three for planar RGB.
        self.parts = [
            (each, (sample * page.imagedepth + depth) * self.count)
            for each in pages
            for sample in range(min(4, page.shaped[0]))
        ]
        for part, first in self.parts:
            if min(len(part.dataoffsets), len(part.databytecounts)) < first + self.count:
                raise truncated(path)
            if part.dataoffsets[-1] + part.databytecounts[-1] > part.parent.filehandle.size:
                raise truncated(path)
        # The tiles of an NDPI file are pieces of one JPEG image, with no markers of their own.
        self._is_jpeg = page.compression in JPEG_CODECS and not page.jpegheader
        self._is_rgb = page.photometric == PHOTOMETRIC.RGB and page.shaped[-1] == 3
        is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.shaped[-1] == 3
        self._is_colour_jpeg = (
            self._is_jpeg and (self._is_rgb or is_ycbcr) and page.dtype == np.uint8
        )
        # tifffile makes this on first use, and moves the file's position without taking its lock.
        self._decoder: Any = page.decode

    def level(self, white: float, finest: Shape | None = None) -> Level:
        """With the shape of the finest level, padding to whole tiles is recognised and cut off."""
        shape, extent = self.shape, None
        whole_tiles = self.page.is_tiled and not np.mod(shape, self.tile_shape).any()
        if finest and whole_tiles and not same_proportions(finest, shape):
            downsample = 2 ** math.ceil(math.log2(np.divide(finest, shape).max()))
            shape, extent = unpadded(finest, downsample)
        part, first = self.parts[0]
        stored = np.array(part.databytecounts[first : first + self.count], bool)
        decode = partial(self._decode, white)
        stored = stored.reshape(-1, self.across)
        reduced = self._decode_reduced if self._is_colour_jpeg and self.page.is_tiled else None
        level = Level(shape, self.tile_shape, decode, extent, stored, reduced)
        if self.page.is_tiled or is_huge(shape):
            return level
        return FlatLevel(shape, lambda: level.assemble(range(shape[0]), range(shape[1]), decode))

    def full_scale(self) -> float:
        """The value of white, from tiles all over the level."""
        if self.page.dtype == np.uint8:
            return 255
        scales = []
        for index in range(0, self.count, self.count // 256 + 1):
            with suppress(*DECODING_ERRORS):
                if (samples := self._samples(index)) is not None:
                    scales.append(full_scale(samples))
        return max(scales, default=65535)

    def _decode(self, white: float, row: int, column: int) -> Pixels:
        try:
            samples = self._samples(row * self.across + column)
            if samples is None:
                return gap(self.tile_shape, TRANSPARENT)
            if self.page.photometric == PHOTOMETRIC.PALETTE:
                palette = self.page.colormap.T  # It should have 16 bits, but some have 8.
                palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
                return Pixels(palette.take(samples[..., 0], axis=0))
        except DECODING_ERRORS:
            return gap(self.tile_shape, DAMAGED)
        extra = tuple(self.page.extrasamples)
        premultiplied = extra == (EXTRASAMPLE.ASSOCALPHA,)
        alpha = premultiplied or extra == (EXTRASAMPLE.UNASSALPHA,)
        return to_pixels(samples, white, alpha and samples.shape[2] > 1, premultiplied)

    def _decode_reduced(self, factor: int, row: int, column: int) -> Pixels:
        (part, first), index = self.parts[0], row * self.across + column
        shape = self.tile_shape[0] // factor, self.tile_shape[1] // factor
        if (data := self._bytes(part, first + index)) is None:
            return gap(shape, TRANSPARENT)
        try:
            rgb = decode_jpeg(data, self._is_rgb, part.jpegtables, factor)
            return Pixels(self._large_enough(rgb, index, factor))
        except DECODING_ERRORS:
            return gap(shape, DAMAGED)

    def _samples(self, index: int) -> np.ndarray | None:
        """(height, width, samples), or None where the scanner stored no tile."""
        planes = []
        for part, first in self.parts:
            data = self._bytes(part, first + index)
            if data is None:
                return None
            planes.append(self._decompress(data, part, first + index))
        return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)

    def _decompress(self, data: bytes, part: Any, index: int) -> np.ndarray:
        page = self.page
        if page.compression == APERIO_YCBCR:
            samples = decode_jpeg2000(data, tagged_ycbcr=True)
        elif self._is_jpeg and self._is_rgb:
            samples = decode_jpeg(data, tagged_rgb=True, tables=part.jpegtables)
        elif self._is_jpeg and is_corrupt(data, part.jpegtables):
            raise ValueError("corrupt JPEG data")
        else:
            tables = {"jpegtables": part.jpegtables, "jpegheader": page.jpegheader}
            return self._decoder(data, index, _fullsize=page.is_tiled, **tables)[0][0]
        return self._large_enough(samples, index)

    def _large_enough(self, samples: np.ndarray, index: int, factor: int = 1) -> np.ndarray:
        rows, columns = tile_box(self.shape, self.tile_shape, *divmod(index, self.across))
        if factor * len(samples) < len(rows) or factor * samples.shape[1] < len(columns):
            raise ValueError("a tile of the wrong size")
        return samples

    def _bytes(self, part: Any, index: int) -> bytes | None:
        offset, count = part.dataoffsets[index], part.databytecounts[index]
        if not (offset and count):
            return None
        file = part.parent.filehandle
        if file.closed:
            raise out_of_reach(self.path)
        try:
            with file.lock:
                file.seek(min(offset, file.size))
                return file.read(min(count, file.size))
        except (OSError, ValueError) as error:
            raise out_of_reach(self.path) from error
