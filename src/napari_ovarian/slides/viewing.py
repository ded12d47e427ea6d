"""Levels for a viewer: decoded on every core, and a little ahead of the user."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import threaded
from napari_ovarian.slides.cache import DAMAGED, Pixels
from napari_ovarian.slides.display import LevelArray
from napari_ovarian.slides.level import Level, gap
from napari_ovarian.slides.slide import Slide

CHUNK = 256  # napari rounds a view out to whole chunks, and reads nothing while a pan stays inside
PATIENCE_S = 0.05  # the frame that was asked for is drawn first

OnError = Callable[[OvarianError], None]


def view_levels(slide: Slide, on_error: OnError | None = None) -> list[LevelArray]:
    """A view costs the same on any size of slide: there is no task graph to build.

    With `on_error`, a tile that cannot be read is reported to it and is shown as damaged.
    """
    return [_ViewArray(level, on_error) for level in slide.pyramid]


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
        """Until what was asked for is decoded."""
        self._thread.submit(int).result()

    @staticmethod
    def _fetch(level: Level, tiles: list[tuple[int, int]], stale: threading.Event) -> None:
        stale.wait(PATIENCE_S)
        for tile in tiles:
            if stale.is_set():
                return
            level.tile(*tile)


PREFETCHER = Prefetcher()


class _ViewArray(LevelArray):
    chunks = CHUNK, CHUNK, 3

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
