"""The levels for display: one at every factor of 2, in sRGB, with damage marked.

Pillow does the shrinking, so that a first picture never waits for numba.
"""

import io
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from napari_ovarian.slides.cache import DAMAGED, Pixels
from napari_ovarian.slides.level import Level, derived, halvings, resized

HATCH = np.array([[70, 70, 70], [240, 200, 60]], np.uint8)
HATCH_PX = 12

Recolour = Callable[[np.ndarray], np.ndarray]


def display_levels(stored: list[Level], profile: bytes | None) -> list[Level]:
    """Stored levels where the file has them; the others are made from the nearest finer one."""
    levels = [stored[0]]
    for shape in halvings(stored[0].shape)[1:]:
        longest = max(shape)
        near = [one for one in stored if abs(max(one.shape) - longest) <= max(1, 0.02 * longest)]
        finer = [one for one in (*stored, levels[-1]) if max(one.shape) > longest]
        levels.append(near[0] if near else resized(min(finer, key=lambda one: one.shape), shape))
    recolour = _to_srgb(profile)
    return [_recoloured(level, recolour) for level in levels] if recolour else levels


def shown(pixels: Pixels, top: int = 0, left: int = 0) -> np.ndarray:
    """Draw stripes over the damaged pixels, in place."""
    if pixels.gaps is not None:
        rows, columns = np.nonzero(pixels.gaps == DAMAGED)
        pixels.rgb[rows, columns] = HATCH[(rows + top + columns + left) // HATCH_PX % 2]
    return pixels.rgb


class LevelArray:
    """A level that dask and napari can slice like an array of uint8 RGB."""

    dtype = np.dtype(np.uint8)
    ndim = 3

    def __init__(self, level: Level) -> None:
        self.level = level
        self.shape = (*level.shape, 3)
        self.size = math.prod(self.shape)

    def read(self, rows: range, columns: range) -> Pixels:
        return self.level.read(rows, columns)

    def __getitem__(self, key: Any) -> np.ndarray:
        parts = (*np.index_exp[key], slice(None), slice(None))
        spans, picks = [], []
        for size, part in zip(self.level.shape, parts, strict=False):
            wanted = range(size)[part]
            if isinstance(wanted, int):
                spans.append(range(wanted, wanted + 1))
            else:
                ends = sorted((wanted[0], wanted[-1])) if wanted else (0, -1)
                spans.append(range(ends[0], ends[1] + 1))
            picks.append(0 if isinstance(wanted, int) else slice(None, None, wanted.step))
        rgb = shown(self.read(*spans), spans[0].start, spans[1].start)
        return rgb[picks[0], picks[1], parts[2]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


def _recoloured(level: Level, recolour: Recolour) -> Level:
    def make(rows: range, columns: range) -> Pixels:
        rgb, gaps = level.read(rows, columns)
        return Pixels(recolour(rgb), gaps)

    return derived(level.shape, make)


def _to_srgb(profile: bytes | None) -> Recolour | None:
    """The transform of an ICC profile, or None if it is absent, unusable or changes nothing."""
    if not profile:
        return None
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            "RGB",
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # Its cache is not thread-safe.
        )
    except ImageCms.PyCMSError:
        return None

    def recolour(rgb: np.ndarray) -> np.ndarray:
        return np.asarray(transform.apply(Image.fromarray(rgb)))

    probe = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    return recolour if np.abs(recolour(probe) - probe.astype(int)).max() > 1 else None
