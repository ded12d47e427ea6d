"""The stain stage of adapting: making a laboratory's colours look like those that a model knows.

The correction mixes the optical densities of red, green and blue, so glass stays white. It has
nine numbers and uses no labels, so a few slides are enough to fit it.
"""

from functools import partial

import numpy as np

from napari_ovarian.features.augmentation import CROP_PX
from napari_ovarian.features.restaining import remixed
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.model import Model
from napari_ovarian.models.novelty import principal_axes
from napari_ovarian.parallel import Mapper, Progress, threaded
from napari_ovarian.training.patches.patch_pixels import read_patches
from napari_ovarian.training.patches.sample import Sample

PATCHES = 80
ROUNDS, NUDGE = 4, 0.06  # Pixels are bytes, so a smaller nudge would measure only their rounding.
PENALTY = 1e-3  # on a squared change of the mix
LEAST_VARIANCE = 3e-3  # that any axis is taken to have; the training vectors have 1 in all


def corrected(geometry: Geometry, mix: np.ndarray | None) -> Geometry:
    rows = None if mix is None else tuple(map(tuple, mix.tolist()))
    return geometry.model_copy(update={"stain_correction": rows})


def fit_stain_correction(
    model: Model, sample: Sample, progress: Progress, mapper: Mapper
) -> np.ndarray:
    """The mix (3, 3) that brings the sample's mean vector nearest to that of the model's training.

    It is found by Gauss-Newton steps, with derivatives from finite differences.
    """
    sample = sample.take(sample.fair_share(PATCHES, 0)).read_with(corrected(sample.geometry, None))
    views = read_patches(sample, model.margins, mapper)
    if model.card.recipe.augmentation.cropped:  # Crops then have the vectors of whole patches.
        sides = (CROP_PX + 2 * margin for margin in model.margins)
        views = [view[:, :side, :side] for view, side in zip(views, sides, strict=True)]
    centre, scale = (model.novelty_detector.learnt[name] for name in ("centre", "scale"))

    def vectors(change: np.ndarray) -> np.ndarray:
        mix = np.eye(3) + change.reshape(3, 3)
        columns = [
            extractor.transform_batch([remixed(image, mix) for image in view])
            for extractor, view in zip(model.extractors, views, strict=True)
        ]
        return (np.hstack(columns) - centre) * scale

    change = np.zeros(9)
    current = vectors(change)
    for done in range(ROUNDS):
        progress("Matching the stain", done, ROUNDS)
        errors = partial(_errors, *principal_axes(current - current.mean(axis=0), PATCHES))
        error, nudged = errors(current, change), change + NUDGE * np.eye(9)
        slopes = (np.array([*map(errors, threaded(vectors, nudged), nudged)]) - error) / NUDGE
        trials = change - np.outer([0.5, 1, 2], np.linalg.lstsq(slopes.T, error)[0])
        tried = [*threaded(vectors, trials)]
        sizes = np.linalg.norm([*map(errors, tried, trials)], axis=1)
        if sizes[best := sizes.argmin()] >= np.linalg.norm(error):
            break
        change, current = trials[best], tried[best]
    return np.round(np.eye(3) + change.reshape(3, 3), 4)


def _errors(
    axes: np.ndarray, variances: np.ndarray, vectors: np.ndarray, change: np.ndarray
) -> np.ndarray:
    """The mean vector, shortened along the axes on which the tissue itself varies; and the penalty.

    A few slides differ from the training slides along those axes whatever their stain.
    """
    mean, kept = vectors.mean(axis=0), np.sqrt(LEAST_VARIANCE / (LEAST_VARIANCE + variances))
    return np.concatenate([mean - axes @ ((1 - kept) * (mean @ axes)), PENALTY**0.5 * change])
