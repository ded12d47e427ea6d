"""A level on a web server. Its tiles are downloaded many at once, and ahead of the reader."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from napari_ovarian.slides.cache import Pixels, TileCache
from napari_ovarian.slides.level import Level, Shape

AT_ONCE = 24  # tiles that a reader waits for, and as many again ahead of it
AHEAD_TILES, AHEAD_PX = 4, 1024  # The margin around a box is the smaller of the two.
LEAST_AREA = 512 * 512  # Smaller boxes are scattered samples, whose neighbours are not wanted.

DOWNLOADS: TileCache[memoryview] = TileCache(128 << 20)
# There are two pools so that a tile that is needed now never queues behind the margin.
_NOW = ThreadPoolExecutor(AT_ONCE, "download")
_AHEAD = ThreadPoolExecutor(AT_ONCE, "download-ahead")


class RemoteLevel(Level):
    """`download(row, column)` gives a tile's file, and `decode(row, column, file)` its pixels."""

    def __init__(
        self,
        shape: Shape,
        tile_shape: Shape,
        download: Callable[[int, int], bytes],
        decode: Callable[[int, int, bytes], Pixels],
        extent: tuple[float, float],
    ) -> None:
        def pixels(row: int, column: int) -> Pixels:
            return decode(row, column, bytes(self._file(row, column)))

        super().__init__(shape, tile_shape, pixels, extent)
        self._download = download
        self._ahead: list[Future[memoryview]] = []

    def fetch(self, rows: range, columns: range) -> None:
        """A tile that fails here is asked for again when it is read, and raises its error then."""
        needed = self._absent(rows, columns)
        downloads = [_NOW.submit(self._file, *tile) for tile in needed]
        if len(rows) * len(columns) >= LEAST_AREA:
            margin = min(AHEAD_PX, AHEAD_TILES * self.tile_shape[0])
            around = set(self._absent(*self.widened(rows, columns, margin))).difference(needed)
            centre = [
                span[len(span) // 2] / side - 0.5
                for span, side in zip((rows, columns), self.tile_shape, strict=True)
            ]
            self._download_ahead(sorted(around, key=lambda tile: math.dist(tile, centre)))
        try:
            wait(downloads)
        finally:  # After Ctrl-C, the program must not wait for the whole queue.
            for download in downloads:
                download.cancel()

    def forget(self) -> None:
        self._download_ahead([])
        DOWNLOADS.forget(self._owner)
        super().forget()

    def _download_ahead(self, tiles: list[tuple[int, int]]) -> None:
        """These take the place of any that have not been started."""
        for download in self._ahead:
            download.cancel()
        self._ahead = [_AHEAD.submit(self._file, *tile) for tile in tiles]

    def _absent(self, rows: range, columns: range) -> list[tuple[int, int]]:
        tiles = self.tiles_in(rows, columns)
        return [t for t in tiles if not self.has(*t) and (self._owner, *t) not in DOWNLOADS]

    def _file(self, row: int, column: int) -> memoryview:
        key = self._owner, row, column
        return DOWNLOADS.get(key, lambda *tile: memoryview(self._download(*tile)))
