"""What a few samples of the tissue show: which plane is sharpest, and whether two images agree."""

import numpy as np
from PIL import Image

from napari_ovarian.slides.level import Level, resized_box, tile_box

SAMPLED_TILES, SAMPLES_ACROSS_A_TILE = 64, 48
SPOTS, SPOT_PX = 12, 128
LEAST_STAIN = 12  # the mean of red and blue, less green
AVERAGED_PX = 16  # Averaging over this many pixels hides a difference of focus.
LEAST_CORRELATION = 0.6
THUMBNAIL_DOWNSAMPLE = 16
GOLDEN_RATIO = (1 + 5**0.5) / 2


def sampled_pixels(level: Level) -> tuple[np.ndarray, np.ndarray]:
    """Pixels from all over a level: their positions as fractions of its sides, and their RGB."""
    tiles = level.all_tiles()
    if level.stored is not None:
        tiles = [tile for tile in tiles if level.stored[tile]] or tiles
    positions, colours = [], []
    for tile in _spread(np.array(tiles), SAMPLED_TILES).tolist():
        rows, columns = tile_box(level.shape, level.tile_shape, *tile)
        down, across = (len(span) // SAMPLES_ACROSS_A_TILE + 1 for span in (rows, columns))
        rgb = level.tile(*tile).rgb[: len(rows) : down, : len(columns) : across]
        grid = np.meshgrid(rows[::down], columns[::across], indexing="ij")
        positions.append(np.stack(grid, axis=-1).reshape(-1, 2))
        colours.append(rgb.reshape(-1, 3))
    return np.concatenate(positions) / level.shape, np.concatenate(colours)


def sharpest(planes: list[Level], overview: Level) -> int:
    """The index of the plane with the most fine detail, by Brenner's measure of focus."""
    boxes = _tissue_boxes(overview, planes[0])
    scores = np.zeros(len(planes))
    for index, plane in enumerate(planes):
        for box in boxes:
            green = plane.read(*box).rgb[..., 1].astype(float)
            scores[index] += np.square(green[2:] - green[:-2]).sum()
            scores[index] += np.square(green[:, 2:] - green[:, :-2]).sum()
        plane.forget()
    return int(scores.argmax())


def same_view(larger: list[Level], smaller: list[Level]) -> bool:
    """Whether two pyramids of the same proportions show the same tissue in the same place."""
    theirs = smaller[0]
    ours = [level for level in larger if level.shape >= theirs.shape][-1]
    if ours.shape[1] > THUMBNAIL_DOWNSAMPLE * theirs.shape[1]:
        return True
    ones, others = [], []
    for box in _tissue_boxes(smaller[-1], theirs):
        ones.append(_texture(resized_box(ours, theirs.shape, *box).rgb))
        others.append(_texture(theirs.read(*box).rgb))
    one, other = np.concatenate(ones), np.concatenate(others)
    return bool(one @ other >= LEAST_CORRELATION * (one @ one + other @ other) / 2)


def _tissue_boxes(overview: Level, level: Level) -> list[tuple[range, range]]:
    """Small boxes of a level. Glass has no detail, and pen ink lies above the tissue's plane."""
    positions, colours = sampled_pixels(overview)
    red, green, blue = colours.astype(int).T
    stained = (red + blue - 2 * green > 2 * LEAST_STAIN) & (red > green)
    centres = _spread(positions[stained] if stained.any() else positions, SPOTS) * level.shape
    return [
        level.widened(range(row, row), range(column, column), SPOT_PX // 2)
        for row, column in centres.astype(int).tolist()
    ]


def _spread(items: np.ndarray, count: int) -> np.ndarray:
    """Some items from all over. Equal steps could fall on a single column of an image."""
    return items[np.argsort(np.arange(len(items)) * GOLDEN_RATIO % 1)[:count]]


def _texture(rgb: np.ndarray) -> np.ndarray:
    green = np.asarray(Image.fromarray(rgb[..., 1]).reduce(AVERAGED_PX), float).ravel()
    return green - green.mean()
