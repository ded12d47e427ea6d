"""The classifier stage, on vectors whose structure is known."""

import numpy as np
import pytest

from napari_ovarian.models.classifiers import LeastSquaresSvm, TrainingSet
from napari_ovarian.training.classifier import _spread_within_slides
from napari_ovarian.training.classifier_update import PENALTIES, _Examples, _regression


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


@pytest.mark.parametrize(("patients", "least", "most"), [(30, 0.1, 0.6), (600, 0.7, 1.1)])
def test_adapting_removes_more_of_a_bias_the_more_patients_show_it(patients, least, most):
    labels = np.arange(patients) % 2
    evidence = np.random.default_rng(0).normal(2 * labels - 1, 2**0.5)
    logits = np.stack([np.zeros(patients), evidence + 1], axis=1)
    examples = _Examples(np.ones((patients, 1)), logits, labels, np.arange(patients))
    gain, (offsets,) = _regression(examples, PENALTIES[0])
    assert least < (offsets[0] - offsets[1]) / gain < most
