"""The classifier stage, on vectors whose structure is known."""

import numpy as np

from napari_ovarian.models.classifiers import LeastSquaresSvm, TrainingSet
from napari_ovarian.training.classifier import _spread_within_slides


def test_slide_consistency_is_a_penalty_on_differences_within_a_slide():
    rng, slides = np.random.default_rng(0), np.arange(60) // 5
    x = rng.normal(size=(60, 1, 4)).astype(np.float32)
    targets, weights = np.eye(2, dtype=bool)[slides % 2], np.full(60, 1 / 60)
    differences = x[:, 0] - x.reshape(12, 5, 4).mean(axis=1)[slides]
    spread = TrainingSet(_spread_within_slides(x, slides, 3)[:, 0], targets, weights)
    penalised = TrainingSet(x[:, 0], targets, weights, differences)
    (found,) = LeastSquaresSvm().fits(spread, [1e-3])
    (expected,) = LeastSquaresSvm(consistency=3).fits(penalised, [1e-3])
    np.testing.assert_allclose(found.scores(x[:, 0]), expected.scores(x[:, 0]), atol=1e-4)
