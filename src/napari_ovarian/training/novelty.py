"""The novelty stage: learning which tissue is familiar, and where the limit lies."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from napari_ovarian.models.novelty import NoveltyDetector
from napari_ovarian.parallel import Progress
from napari_ovarian.training.classifier import AXIS_PATCHES

FAMILIAR_PATCHES = 0.99  # the share of held-out patches that count as familiar


class FittedNovelty(NamedTuple):
    detector: NoveltyDetector
    limit: float
    held_out: np.ndarray  # each patch's novelty, to a detector that had not seen its patient
    without: Callable[[np.ndarray], NoveltyDetector]  # fits it again without the patches of a fold


def fit_novelty(
    vectors: np.ndarray, scale: np.ndarray, folds: Sequence[np.ndarray], progress: Progress
) -> FittedNovelty:
    """From vectors (n, versions, length), so that another stain or compression is familiar too."""

    def without(fold: np.ndarray) -> NoveltyDetector:
        index = np.flatnonzero(~fold)[:: (~fold).sum() // AXIS_PATCHES + 1]
        return NoveltyDetector().fit(vectors[index].reshape(-1, vectors.shape[2]), scale)

    held_out = np.empty(len(vectors), np.float32)
    for done, test in enumerate(folds):
        progress("Calibrating", done, len(folds))
        held_out[test] = without(test).transform(vectors[test, 0])[0]
    detector = without(np.zeros(len(vectors), bool))
    return FittedNovelty(detector, novelty_limit(held_out, FAMILIAR_PATCHES), held_out, without)


def novelty_limit(held_out: np.ndarray, share: float) -> float:
    """The novelty that this share of new cases should stay under. Few cases leave more room."""
    quantile = np.quantile(held_out, share, method="higher")
    return float(quantile * (1 + 0.2 / ((1 - share) * len(held_out))))
