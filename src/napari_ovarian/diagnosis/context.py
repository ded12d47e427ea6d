"""Some classes are told apart by the tissue around a patch, as they are at low power."""

import numpy as np

from napari_ovarian.diagnosis.patch_map import PatchMap, State
from napari_ovarian.features.pooling import merge_windows
from napari_ovarian.models.card import Context
from napari_ovarian.slides.tissue.morphology import dilate

Window = tuple[slice, slice]
Places = tuple[np.ndarray, ...]  # rows and columns


def window_around(cells: np.ndarray, reach: int, shape: tuple[int, ...]) -> Window:
    """The box of cells (n, 2) and of those within reach of them, inside a map of this shape."""
    top, left = np.maximum(cells.min(axis=0) - reach, 0).tolist()
    bottom, right = np.minimum(cells.max(axis=0) + reach + 1, shape).tolist()
    return slice(top, bottom), slice(left, right)


def within_reach(cells: np.ndarray, reach: int, shape: tuple[int, ...]) -> np.ndarray:
    """The cells (n, 2), and all that form their context."""
    window = window_around(cells, reach, shape)
    corner = [axis.start for axis in window]
    mask = np.zeros([axis.stop - axis.start for axis in window], bool)
    mask[tuple((cells - corner).T)] = True
    return np.argwhere(dilate(mask, reach)) + corner


def in_context(
    patch_map: PatchMap, cells: np.ndarray, context: Context
) -> tuple[Places, np.ndarray]:
    """The classified cells that new cells (n, 2) may change, and their probabilities.

    Those of the context's classes are divided as they are nearby. Their sum is kept, so other
    classes do not change. Pending and unfamiliar cells have no say.
    """
    reach, classes = context.reach, np.isin(patch_map.classes, context.classes)
    corners, size = cells.min(axis=0, keepdims=True), np.ptp(cells, axis=0) + 1
    if (size + 4 * reach).prod() > len(cells) * (1 + 4 * reach) ** 2:
        corners, size = cells, np.ones(2, int)  # Scattered cells each get a box of their own.
    down, across = (np.arange(-2 * reach, side + 2 * reach)[:, None] for side in size)
    rows, columns = np.broadcast_arrays(corners[:, 0] + down[:, None], corners[:, 1] + across)
    height, width = patch_map.state.shape
    at = rows.clip(0, height - 1), columns.clip(0, width - 1)
    known = (at[0] == rows) & (at[1] == columns) & (patch_map.state[at] > State.PENDING)
    votes = np.zeros((*known.shape, classes.sum()), np.float32)
    votes[known] = _votes(patch_map, (rows[known], columns[known]), classes)
    inner = np.s_[reach:-reach, reach:-reach]
    changed = rows[inner][known[inner]], columns[inner][known[inner]]
    nearby = merge_windows(votes, 2 * reach + 1)[known[inner]]
    return changed, _divided(patch_map.probabilities[changed], classes, nearby)


def among_samples(
    patch_map: PatchMap, cells: np.ndarray, context: Context, span: int
) -> np.ndarray:
    """As `in_context`, for scattered cells (n, 2) whose surroundings are not classified yet.

    The nearest of them stand in for the surroundings, as many as would cover those without overlap.
    """
    classes, at = np.isin(patch_map.classes, context.classes), tuple(cells.T)
    count = round(((2 * context.reach + 1) / span) ** 2)
    votes = _votes(patch_map, at, classes)
    nearest = (np.square(cells - cell).sum(axis=1).argsort(kind="stable")[:count] for cell in cells)
    pooled = np.array([votes[some].sum(axis=0) for some in nearest])
    return _divided(patch_map.probabilities[at], classes, pooled)


def _votes(patch_map: PatchMap, where: Places, classes: np.ndarray) -> np.ndarray:
    weights = (patch_map.state[where] == State.MAPPED) * patch_map.tissue[where]
    return patch_map.probabilities[where][..., classes] * weights[..., None]


def _divided(probabilities: np.ndarray, classes: np.ndarray, votes: np.ndarray) -> np.ndarray:
    probabilities, votes = probabilities.copy(), votes + np.float32(1e-12)
    total = probabilities[..., classes].sum(axis=-1, keepdims=True)
    probabilities[..., classes] = total * votes / votes.sum(axis=-1, keepdims=True)
    return probabilities
