"""A slide's levels as the dask arrays that napari and its plugins expect."""

from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np

from napari_ovarian.slides.display import LevelArray
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.view_reader import CHUNK, OnError, ViewReader

MOST_VIEW_PIXELS = 1 << 25  # A larger box is not a view, and is read chunk by chunk.


def view_levels(slide: Slide, on_error: OnError | None = None) -> list[da.Array]:
    """With `on_error`, a tile that cannot be read is reported to it and is shown as damaged."""
    return [_ViewLevel.of(ViewReader(level, on_error)) for level in slide.pyramid]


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
