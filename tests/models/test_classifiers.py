import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from napari_ovarian.models.classifiers import (
    LeastSquaresSvm,
    LinearSvm,
    Perceptron,
    RbfSvm,
    TrainingSet,
)
from napari_ovarian.models.novelty import NoveltyDetector, principal_axes

rng = np.random.default_rng(0)
LABELS = np.arange(90) % 3
X = (np.eye(6)[LABELS] + rng.normal(0, 0.2, (90, 6))).astype("f4")
TARGETS, WEIGHTS = np.eye(4, dtype=bool)[LABELS], rng.dirichlet(np.full(90, 5))


def test_least_squares_equals_scikit_learns_ridge():
    (fit,) = LeastSquaresSvm().fits(TrainingSet(X, TARGETS, WEIGHTS), [0.01])
    expected = Ridge(0.01).fit(X, 2.0 * TARGETS - 1, WEIGHTS).predict(X)
    np.testing.assert_allclose(fit.scores(X), expected, atol=1e-4)


def test_the_rbf_arrays_score_as_scikit_learn_does():
    (fit,) = RbfSvm().fits(TrainingSet(X, TARGETS, WEIGHTS), [0.01])
    expected = SVC(C=50, gamma=0.5).fit(X, TARGETS[:, 1], WEIGHTS).decision_function(X)
    np.testing.assert_allclose(fit.scores(X)[:, 1], expected, atol=5e-3)


@pytest.mark.parametrize("kind", [LeastSquaresSvm, LinearSvm, RbfSvm, Perceptron])
def test_a_projection_folds_in_and_an_absent_class_never_wins(kind):
    matrix, offset = rng.normal(size=(6, 6)).astype("f4") / 2, np.ones(6, "f4")
    (fit,) = kind().fits(TrainingSet(X @ matrix + offset, TARGETS, WEIGHTS), [1e-4])
    before = fit.scores(X @ matrix + offset)
    fit.absorb(matrix, offset)
    np.testing.assert_allclose(fit.scores(X), before, atol=5e-3)
    assert (before.argmax(axis=1) == LABELS).mean() > 0.9
    assert (before.argmax(axis=1) < 3).all()


def test_a_perceptron_learns_a_class_with_two_opposite_appearances():
    x = np.random.default_rng(0).normal(0, 0.7, (1200, 2)).astype("f4")
    alike = x[:, 0] * x[:, 1] > 0
    data = TrainingSet(x[:1000], alike[:1000, None] == [False, True], np.full(1000, 1e-3))
    (fit,) = Perceptron().fits(data, [1e-5])
    assert (fit.scores(x[1000:]).argmax(axis=1) == alike[1000:]).mean() > 0.9


@pytest.mark.parametrize("shape", [(200, 30), (40, 1100), (1100, 1100)])
def test_principal_axes_find_a_planted_direction_at_any_shape(shape):
    x = rng.normal(0, 0.05, shape).astype("f4")
    x[:, 7] += rng.normal(0, 3, len(x))
    axes, variances = principal_axes(x - x.mean(axis=0), 4)
    assert abs(axes[7, 0]) > 0.99
    assert variances[0] == pytest.approx(x[:, 7].var(), rel=0.02)


def test_novelty_sees_a_step_in_a_direction_that_training_never_took():
    x = rng.normal(size=(800, 10)).astype("f4") @ rng.normal(size=(10, 200)).astype("f4")
    x += rng.normal(0, 0.1, x.shape)
    detector = NoveltyDetector().fit(x[:600], np.ones(200, "f4"))
    usual = detector.transform(x[600:])[0]
    strange = detector.transform(x[600:] + rng.normal(0, 0.6, (200, 200)).astype("f4"))[0]
    assert strange.min() > usual.max()


def test_consistency_moves_the_decision_from_a_fragile_clue_to_a_sturdy_one():
    rng = np.random.default_rng(0)
    signs = np.repeat([-1, 1], 200)[:, None]
    x = (signs + rng.normal(0, [0.2, 0.5], (400, 2))).astype("f4")
    degraded = x * np.float32([0, 1])
    data = TrainingSet(x, signs == [-1, 1], np.full(400, 1 / 400), degraded - x)
    plain, steady = (next(LeastSquaresSvm(consistency=s).fits(data, [1e-4])) for s in (0, 6))
    assert np.abs(plain.scores(degraded) - plain.scores(x)).mean() > 0.5
    assert np.abs(steady.scores(degraded) - steady.scores(x)).mean() < 0.05
    assert (steady.scores(degraded).argmax(1) == (signs[:, 0] > 0)).mean() > 0.95


def test_shifts_far_larger_than_the_vectors_still_give_a_fit():
    rng = np.random.default_rng(0)
    x, shifts = rng.normal(0, 0.05, (40, 400)).astype("f4"), rng.normal(0, 9, (5, 400)).astype("f4")
    data = TrainingSet(x, np.eye(2, dtype=bool).repeat(20, 0), np.full(40, 1 / 40), shifts)
    (fit,) = LeastSquaresSvm(consistency=8).fits(data, [1e-6])
    assert (fit.scores(x).argmax(1) == data.targets.argmax(1)).mean() > 0.9
