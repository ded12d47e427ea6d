"""A pyramid of JPEG tiles in a temporary file, built from the top row down."""

import math
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from napari_ovarian.parallel import Progress, silent, threaded
from napari_ovarian.slides.level import Shape, halvings

TILE = 256
QUALITY = 92
SUBSAMPLING = 1, 1  # Colour keeps its resolution, since a nucleus may be only a few pixels wide.


class Spool:
    """`bands` are uint8 RGB, `TILE` rows each. Memory grows with the width alone."""

    def __init__(
        self, shape: Shape, bands: Iterable[np.ndarray], folder: Path, progress: Progress = silent
    ) -> None:
        self.shapes = halvings(shape)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._lock = threading.Lock()
        self._places: list[list[tuple[int, int]]] = [[] for _ in self.shapes]
        self._waiting: list[list[np.ndarray]] = [[] for _ in self.shapes]
        self._rows = [0 for _ in self.shapes]
        try:
            for band in bands:
                self._add(0, band)
                del band  # Otherwise two bands would be in memory while the next is read.
                progress("Converting", self._rows[0], shape[0])
        except BaseException:
            self.close()
            raise

    def tile(self, level: int, row: int, column: int) -> bytes:
        across = math.ceil(self.shapes[level][1] / TILE)
        return self._read(*self._places[level][row * across + column])

    def tiles(self, level: int) -> Iterator[bytes]:
        return (self._read(*place) for place in self._places[level])

    def close(self) -> None:
        self._file.close()

    def _read(self, offset: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(count)

    def _add(self, level: int, rows: np.ndarray) -> None:
        waiting = self._waiting[level]
        waiting.append(rows)
        self._rows[level] += len(rows)
        if self._rows[level] % TILE and self._rows[level] < self.shapes[level][0]:
            return
        band = np.concatenate(waiting) if len(waiting) > 1 else rows
        waiting.clear()
        tiles = (band[:, left : left + TILE] for left in range(0, band.shape[1], TILE))
        halves = []
        for data, half in threaded(_encode_and_halve, tiles):
            self._places[level].append((self._file.tell(), self._file.write(data)))
            halves.append(half)
        if level + 1 < len(self.shapes):
            self._add(level + 1, np.concatenate(halves, axis=1))


def _encode_and_halve(rgb: np.ndarray) -> tuple[bytes, np.ndarray]:
    whole = np.pad(rgb, [(0, TILE - len(rgb)), (0, TILE - rgb.shape[1]), (0, 0)], mode="edge")
    data = imagecodecs.jpeg8_encode(whole, level=QUALITY, subsampling=SUBSAMPLING)
    return bytes(data), np.asarray(Image.fromarray(rgb).reduce(2))
