"""The tiles of one TIFF level, decoded directly and without the GIL."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffPageSeries

from napari_ovarian.slides.cache import DAMAGED, TRANSPARENT, Pixels
from napari_ovarian.slides.level import FlatLevel, Level, gap
from napari_ovarian.slides.readers.jpeg import is_corrupt
from napari_ovarian.slides.readers.samples import full_scale, to_pixels
from napari_ovarian.slides.readers.streaming import is_huge
from napari_ovarian.slides.source import out_of_reach, truncated, unreadable

JPEG_CODECS = 7, 33007, 34892
DECODING_ERRORS = ValueError, RuntimeError, LookupError, TypeError


class Tiles:
    """Tiles or strips, from the first focal plane and time point."""

    def __init__(self, path: Path, series: TiffPageSeries) -> None:
        self.path = path
        self.page: Any = series.keyframe
        page = self.page
        self.shape = int(page.imagelength), int(page.imagewidth)
        self.tile_shape = (
            (int(page.tilelength), int(page.tilewidth))
            if page.is_tiled
            else (int(min(page.rowsperstrip, page.imagelength)), self.shape[1])
        )
        if is_huge(self.tile_shape) or min(*self.shape, *self.tile_shape) < 1:
            raise unreadable(path, f"tiles of {self.tile_shape[1]} × {self.tile_shape[0]} pixels")
        self.across = math.ceil(self.shape[1] / self.tile_shape[1])
        self.count = math.ceil(self.shape[0] / self.tile_shape[0]) * self.across
        # A part is a page and the index of its first tile: one for RGB, three for planar RGB.
        self.parts: list[tuple[Any, int]]
        if page.samplesperpixel == 1 and "C" in series.axes:
            apart = math.prod(series.shape[series.axes.index("C") + 1 : -2])
            self.parts = [(series[c * apart], 0) for c in range(min(3, series.sizes["channel"]))]
        else:
            self.parts = [(page, plane * self.count) for plane in range(min(4, page.shaped[0]))]
        for part, first in self.parts:
            listed = min(len(part.dataoffsets), len(part.databytecounts)) if part else 0
            if listed < first + self.count:
                raise truncated(path)
            if part.dataoffsets[-1] + part.databytecounts[-1] > part.parent.filehandle.size:
                raise truncated(path)
        # tifffile makes this on first use, and moves the file's position without taking its lock.
        self._decoder: Any = page.decode

    def level(self, white: float) -> Level:
        level = Level(self.shape, self.tile_shape, partial(self._decode, white))
        if self.page.is_tiled or is_huge(self.shape):
            return level

        def whole() -> Pixels:
            pixels = level.read(*map(range, self.shape))
            level.forget()
            return pixels

        return FlatLevel(self.shape, whole)

    def full_scale(self) -> float:
        """The value of white, from tiles all over the level."""
        if self.page.dtype == np.uint8:
            return 255
        scales = []
        for index in range(0, self.count, self.count // 256 + 1):
            try:
                if (samples := self._samples(index)) is not None:
                    scales.append(full_scale(samples))
            except DECODING_ERRORS:
                continue
        return max(scales, default=65535)

    def _decode(self, white: float, row: int, column: int) -> Pixels:
        try:
            samples = self._samples(row * self.across + column)
            if samples is None:
                return gap(self.tile_shape, TRANSPARENT)
            if self.page.photometric == PHOTOMETRIC.PALETTE:
                palette = (self.page.colormap.T >> 8).astype(np.uint8)
                return Pixels(palette.take(samples[..., 0], axis=0))
        except DECODING_ERRORS:
            return gap(self.tile_shape, DAMAGED)
        extra = tuple(self.page.extrasamples)
        premultiplied = extra == (EXTRASAMPLE.ASSOCALPHA,)
        alpha = premultiplied or extra == (EXTRASAMPLE.UNASSALPHA,)
        return to_pixels(samples, white, alpha and samples.shape[2] > 1, premultiplied)

    def _samples(self, index: int) -> np.ndarray | None:
        """(height, width, samples), or None where the scanner stored no tile."""
        planes = []
        for part, first in self.parts:
            data = self._bytes(part, first + index)
            if data is None:
                return None
            if self.page.compression in JPEG_CODECS and is_corrupt(data, part.jpegtables):
                raise ValueError("corrupt JPEG data")
            samples, *_ = self._decoder(
                data, first + index, jpegtables=part.jpegtables, _fullsize=self.page.is_tiled
            )
            planes.append(samples[0])
        return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)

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
