"""Reading a view: its tiles are decoded on every core, and those around it ahead of a pan."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import cores
from napari_ovarian.slides.cache import DAMAGED, Pixels
from napari_ovarian.slides.display import LevelArray
from napari_ovarian.slides.level import Level, gap

CHUNK = 256  # napari rounds a view out to whole chunks, and reads nothing while a pan stays inside.
PREFETCH_DELAY_S = 0.05  # The frame that was asked for is drawn first.

OnError = Callable[[OvarianError], None]

_DECODERS = ThreadPoolExecutor(cores(), "decode")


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


class ViewReader(LevelArray):
    def __init__(self, level: Level, on_error: OnError | None = None) -> None:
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
        for _ in _DECODERS.map(lambda tile: level.tile(*tile), missing):
            pass
        pixels = level.assemble(rows, columns, level.tile)
        PREFETCHER.around(level, rows, columns)
        return pixels
