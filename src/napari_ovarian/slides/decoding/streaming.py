"""Flat images too large for memory, which libvips reads from top to bottom."""

import math
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np

from napari_ovarian import storage
from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.slides.cache import Pixels
from napari_ovarian.slides.decoding.samples import full_scale, to_pixels
from napari_ovarian.slides.decoding.spool import TILE, Spool
from napari_ovarian.slides.level import Level, Shape, halvings
from napari_ovarian.slides.source import MOST_FLAT_PIXELS, Source, unreadable

MOST_INTERLACED_PIXELS = 250_000_000  # These have to be decoded whole.
STRIP = 8  # rows fetched at once, so that a very wide image needs little besides its band
DTYPES = {"uchar": np.uint8, "ushort": np.uint16, "float": np.float32}


def is_huge(shape: Shape) -> bool:
    return math.prod(shape) > MOST_FLAT_PIXELS


def bands(path: Path) -> Iterator[np.ndarray]:
    """The image as uint8 RGB on white, `TILE` rows at a time."""
    import pyvips

    def load() -> pyvips.Image:
        source = pyvips.Source.new_from_file(str(path))  # libvips reads brackets as options.
        return pyvips.Image.new_from_source(source, "", access="sequential", fail_on="error")

    try:
        image = load()
        if image.get_typeof("interlaced") and image.width * image.height > MOST_INTERLACED_PIXELS:
            raise OvarianError(
                f"{path} is interlaced or progressive, and too large to read as such; save it "
                "again without interlacing."
            )
        dtype = DTYPES[image.format]
        white = 255 if dtype is np.uint8 else full_scale(np.array([load()[:3].max()], dtype))
        region, width, alpha = pyvips.Region.new(image), image.width, image.hasalpha()
        for top in range(0, image.height, TILE):
            band = np.empty((min(TILE, image.height - top), width, 3), np.uint8)
            for row in range(0, len(band), STRIP):
                strip = band[row : row + STRIP]
                samples = np.frombuffer(region.fetch(0, top + row, width, len(strip)), dtype)
                strip[:] = to_pixels(samples.reshape(len(strip), width, -1), white, alpha).rgb
            yield band
            del band, strip
    except (pyvips.Error, KeyError) as error:
        raise unreadable(path, error) from error


class TemporaryPyramid:
    """Levels in a temporary file, which is written on first use and deleted on closing."""

    def __init__(self, path: Path, shape: Shape) -> None:
        self._path, self._shape = path, shape
        self._spool: Spool | None = None
        self._lock = threading.Lock()

    def levels(self) -> list[Level]:
        return [
            Level(shape, (TILE, TILE), partial(self._decode, level))
            for level, shape in enumerate(halvings(self._shape))
        ]

    def make(self, progress: Progress = silent) -> Spool:
        folder = storage.home()  # The system's temporary folder may be in memory.
        with self._lock:
            if self._spool is None:
                try:
                    folder.mkdir(parents=True, exist_ok=True)
                    self._spool = Spool(self._shape, bands(self._path), folder, progress)
                except OSError as error:
                    raise OvarianError(
                        f"{self._path} needs room for a temporary pyramid in {folder} "
                        f"({error.strerror}); free some space, or use `napari-ovarian convert`."
                    ) from error
            return self._spool

    def close(self) -> None:
        if self._spool:
            self._spool.close()
        self._spool = None

    def _decode(self, level: int, row: int, column: int) -> Pixels:
        return Pixels(imagecodecs.jpeg8_decode(self.make().tile(level, row, column)))


def streamed(source: Source, shape: Shape) -> Source:
    """A huge flat image's source, with a temporary pyramid for its levels."""
    pyramid = TemporaryPyramid(source.files[0], shape)
    return replace(source, levels=pyramid.levels(), prepare=pyramid.make, close=pyramid.close)
