"""Dask arrays for a viewer, whose tiles are decoded on every core and ahead of a pan."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import threaded
from napari_ovarian.slides.cache import DAMAGED, Pixels
from napari_ovarian.slides.display import LevelArray
from napari_ovarian.slides.level import Level, gap
from napari_ovarian.slides.slide import Slide

CHUNK = 256  # napari rounds a view out to whole chunks, and reads nothing while a pan stays inside.
MOST_VIEW_PIXELS = 1 << 25  # A larger box is not a view, and is read chunk by chunk.
PREFETCH_DELAY_S = 0.05  # The frame that was asked for is drawn first.

OnError = Callable[[OvarianError], None]


def view_levels(slide: Slide, on_error: OnError | None = None) -> list[da.Array]:
    """With `on_error`, a tile that cannot be read is reported to it and is shown as damaged."""
    return [_ViewLevel.of(_ViewReader(level, on_error)) for level in slide.pyramid]


class _View(da.Array):
    """A dask array that `np.asarray` reads without dask's scheduler, which is slow to start."""

    read: Callable[[], np.ndarray]

    def __array__(self, dtype: Any = None, copy: bool | None = None, **_: Any) -> np.ndarray:
        return np.asarray(self.read(), dtype)


class _ViewLevel(_View):
    """A dask array that reads a screen-sized box in one task, rather than one for each chunk.

    napari turns off the fusion of tasks, and a jump takes twice as long with a task for each chunk.
    """

    reader: LevelArray

    @classmethod
    def of(cls, reader: LevelArray) -> "_ViewLevel":
        meta = np.empty((0, 0, 0), np.uint8)
        plain = da.from_array(reader, (CHUNK, CHUNK, 3), name=False, fancy=False, meta=meta)
        level = cls(plain.dask, plain.name, plain.chunks, meta=meta)
        level.reader, level.read = reader, reader.__array__
        return level

    def __getitem__(self, key: Any) -> da.Array:
        box = np.index_exp[key]
        if len(box) == 2 and all(isinstance(part, slice) for part in box):
            rows, columns = (range(size)[part] for size, part in zip(self.shape, box, strict=False))
            if 0 < len(rows) * len(columns) * abs(rows.step * columns.step) <= MOST_VIEW_PIXELS:
                name, chunks = f"view-{uuid4().hex}", ((len(rows),), (len(columns),), (3,))
                read = partial(self.reader.__getitem__, box)
                view = _View({(name, 0, 0, 0): (read,)}, name, chunks, self.dtype)
                view.read = read
                return view
        return super().__getitem__(key)


class Prefetcher:
    """Decodes the tiles around the latest view on one thread, and drops older requests."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "prefetch")
        self._stale = threading.Event()

    def cancel(self) -> None:
        self._stale.set()

    def around(self, level: Level, rows: range, columns: range) -> None:
        self.cancel()
        self._stale = threading.Event()
        wider = level.widened(rows, columns, CHUNK)
        self._thread.submit(self._fetch, level, level.tiles_in(*wider), self._stale)

    def wait(self) -> None:
        """Wait until the tiles that were asked for are decoded."""
        self._thread.submit(int).result()

    @staticmethod
    def _fetch(level: Level, tiles: list[tuple[int, int]], stale: threading.Event) -> None:
        stale.wait(PREFETCH_DELAY_S)
        for tile in tiles:
            if stale.is_set():
                return
            level.tile(*tile)


PREFETCHER = Prefetcher()


class _ViewReader(LevelArray):
    def __init__(self, level: Level, on_error: OnError | None) -> None:
        super().__init__(level)
        self._on_error = on_error

    def read(self, rows: range, columns: range) -> Pixels:
        try:
            return self._read(rows, columns)
        except OvarianError as error:
            if self._on_error is None:
                raise
            self._on_error(error)
            return self.level.assemble(rows, columns, self._tile_or_gap)

    def _tile_or_gap(self, row: int, column: int) -> Pixels:
        try:
            return self.level.tile(row, column)
        except OvarianError:
            return gap(self.level.tile_shape, DAMAGED)

    def _read(self, rows: range, columns: range) -> Pixels:
        PREFETCHER.cancel()
        level = self.level
        level.fetch(rows, columns)
        missing = [tile for tile in level.tiles_in(rows, columns) if not level.has(*tile)]
        if len(missing) > 1:
            for _ in threaded(lambda tile: level.tile(*tile), missing):
                pass
        pixels = level.assemble(rows, columns, level.tile)
        PREFETCHER.around(level, rows, columns)
        return pixels
