"""Coarse levels that agree with the finest about which parts of a slide were scanned."""

from functools import partial

import numpy as np

from napari_ovarian.slides.cache import DAMAGED, TRANSPARENT, Pixels
from napari_ovarian.slides.level import Level, gap, resized_box, tile_box

# A file that lacks fewer of its tiles than this has lost them. One that lacks more skips its glass.
LOST_SHARE = 0.1


def lost_tiles(finest: Level) -> int:
    if finest.stored is None:
        return 0
    empty = int((~finest.stored).sum())
    return empty if empty < LOST_SHARE * finest.stored.size else 0


def repaired(levels: list[Level]) -> list[Level]:
    """Coarse tiles that are empty or damaged are rebuilt, and none shows what level 0 lacks."""
    finest, lost = levels[0], lost_tiles(levels[0]) > 0
    result = [finest]
    for level in levels[1:]:
        if finest.stored is not None and level.stored is not None:
            decode = partial(_decode, level, result[-1], finest, lost)
            level = Level(level.shape, level.tile_shape, decode, level.extent)
        result.append(level)
    return result


def _decode(level: Level, finer: Level, finest: Level, lost: bool, row: int, column: int) -> Pixels:
    assert level.stored is not None and finest.stored is not None
    box = tile_box(level.shape, level.tile_shape, row, column)
    down, across = (
        np.minimum((np.array(span) + 0.5) * size / extent, size - 1).astype(int) // side
        for span, extent, size, side in zip(
            box, level.extent, finest.shape, finest.tile_shape, strict=True
        )
    )
    beneath = finest.stored[down[0] : down[-1] + 1, across[0] : across[-1] + 1]
    if not beneath.any():
        return gap(level.tile_shape, TRANSPARENT)
    rgb, gaps = tile = level.decode(row, column)
    unusable = not level.stored[row, column] or (gaps is not None and gaps.max() == DAMAGED)
    # In Aperio's files, the coarser tiles above a lost tile are sometimes corrupt throughout.
    if unusable or (lost and not beneath.all()):
        return resized_box(finer, level.shape, *box)
    if beneath.all():
        return tile
    empty = ~finest.stored[np.ix_(down, across)]
    within = np.s_[: len(down), : len(across)]
    gaps = np.where(empty, TRANSPARENT, 0 if gaps is None else gaps[within]).astype(np.uint8)
    return Pixels(np.where(empty[..., None], np.uint8(255), rgb[within]), gaps)
