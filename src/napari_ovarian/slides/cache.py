"""The cache of decoded tiles, which the viewer and the analysis share."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np

TRANSPARENT, DAMAGED = 1, 2  # values of `Pixels.gaps`; 0 is a pixel that the file holds

Key = tuple[object, int, int]  # owner, row, column


class Pixels(NamedTuple):
    """Pixels that are missing or damaged are white in `rgb`, and `gaps` then says which."""

    rgb: np.ndarray
    gaps: np.ndarray | None = None

    @property
    def nbytes(self) -> int:
        return self.rgb.nbytes + (0 if self.gaps is None else self.gaps.nbytes)


Tile = TypeVar("Tile", Pixels, memoryview)  # decoded, or as it was downloaded


class TileCache(Generic[Tile]):
    """A least-recently-used cache. A tile that several threads ask for is decoded only once."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.nbytes = 0
        self._tiles: OrderedDict[Key, Tile] = OrderedDict()
        self._tile_locks: WeakValueDictionary[Key, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def __contains__(self, key: Key) -> bool:
        return key in self._tiles

    def get(self, key: Key, make: Callable[[int, int], Tile]) -> Tile:
        with self._lock:
            tile_lock = self._tile_locks.setdefault(key, threading.Lock())
        with tile_lock:
            with self._lock:
                if key in self._tiles:
                    self._tiles.move_to_end(key)
                    return self._tiles[key]
            tile = make(*key[1:])
            self._keep(key, tile)
            return tile

    def _keep(self, key: Key, tile: Tile) -> None:
        with self._lock:
            self._tiles[key] = tile
            self.nbytes += tile.nbytes
            while self.nbytes > self.capacity:
                self.nbytes -= self._tiles.popitem(last=False)[1].nbytes

    def forget(self, owner: object) -> None:
        with self._lock:
            for key in [key for key in self._tiles if key[0] is owner]:
                self.nbytes -= self._tiles.pop(key).nbytes


TILES: TileCache[Pixels] = TileCache(256 << 20)
