"""The classifier stage of adapting: a change to the last layer, as large as local patients support.

The change is a logistic regression on a few principal components, added to the model's own scores.
It decides only among the classes that the local slides show, and leaves the others' scores alone.
"""

from typing import NamedTuple

import numpy as np

from napari_ovarian.cohorts.checks import FEWEST_PATIENTS
from napari_ovarian.models.classifiers import Classifier, log_softmax
from napari_ovarian.models.model import Model
from napari_ovarian.models.novelty import principal_axes
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.training.classifier import (
    FOLDS,
    FittedClassifier,
    balanced_weights,
    fit_sharpness,
    validation_folds,
)
from napari_ovarian.training.patches.sample import Sample
from napari_ovarian.training.scores import clearly_lower
from napari_ovarian.training.splits import patient_folds

COMPONENTS, AXIS_PATCHES = 128, 500
PENALTIES = 1.0, 1e-2, 1e-3, 1e-4, 1e-5  # The first changes little but the classes' offsets.
OFFSET_PENALTY = 6.0  # divided by the number of patients; it holds the offsets with the first


class _Examples(NamedTuple):
    x: np.ndarray  # the components, and then a 1
    logits: np.ndarray
    labels: np.ndarray
    patients: np.ndarray

    def take(self, index: np.ndarray) -> "_Examples":
        return _Examples(*(values[index] for values in self))


def update_classifier(
    model: Model, sample: Sample, vectors: np.ndarray, progress: Progress = silent
) -> FittedClassifier:
    """From vectors (n, length). Each fold also decides for itself how much to change."""
    sharpness, count = model.card.sharpness, len(sample.classes)
    patients, scale = sample.groups("patient"), model.novelty_detector.learnt["scale"]
    inputs, logits = model.classifier.last_inputs(vectors), model.classifier.scores(vectors)
    input_scale = scale if inputs is vectors else np.float32(1)

    def without(fold: np.ndarray) -> Classifier:
        counts = sample.take(~fold).patients().values()
        shown = np.flatnonzero([number >= FEWEST_PATIENTS for number in counts])
        if len(shown) < 2:
            return model.classifier
        kept = ~fold & np.isin(sample.labels, shown)
        centre = inputs[kept].mean(axis=0)
        x = (inputs[kept] - centre) * input_scale
        axes, variances = principal_axes(x[:: len(x) // AXIS_PATCHES + 1], COMPONENTS)
        axes = axes / np.sqrt(variances.sum())
        examples = _Examples(
            np.pad(x @ axes, ((0, 0), (0, 1)), constant_values=1),
            logits[kept][:, shown] * sharpness,
            np.searchsorted(shown, sample.labels[kept]),
            patients[kept],
        )
        gain, weights = _regression(examples, _best_penalty(examples))
        if model.card.screens:  # Softer scores would let glass and other stains through.
            gain, weights = 1.0, weights / gain
        change = np.zeros((len(weights), logits.shape[1]))
        change[:, shown] = weights / sharpness
        matrix = np.reshape(input_scale, (-1, 1)) * axes @ change[:-1]
        return model.classifier.updated(gain, matrix, change[-1] - centre @ matrix)

    folds, by_site = validation_folds(sample, model.card.recipe.seed)
    held_out = np.empty((len(sample), count), np.float32)
    for done, test in enumerate(folds):
        progress("Validating on held-out patients", done, len(folds))
        scores = without(test).scores(vectors[test])[:, :count]
        held_out[test] = np.exp(log_softmax(scores * sharpness))
    final = without(np.zeros(len(sample), bool))
    return FittedClassifier(final, sharpness, scale, folds, by_site, held_out, without)


def patient_losses(logits: np.ndarray, labels: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Each patient's part of the balanced log loss. Mere overconfidence costs nothing."""
    weights = balanced_weights(labels, patients)
    logs = log_softmax(logits * fit_sharpness(logits, labels, weights, len(labels)))
    losses = -weights * logs[np.arange(len(labels)), labels]
    return np.bincount(np.unique(patients, return_inverse=True)[1], losses)


def _best_penalty(examples: _Examples) -> float:
    """The first, unless another is clearly better on held-out patients."""
    _, logits, labels, patients = examples
    changed = np.empty((len(PENALTIES), *logits.shape))
    for test in patient_folds(labels, patients, FOLDS, 0):
        for k, penalty in enumerate(PENALTIES):
            gain, weights = _regression(examples.take(~test), penalty)
            changed[k, test] = gain * logits[test] + examples.x[test] @ weights
    losses = np.array([patient_losses(one, labels, patients) for one in changed])
    best = int(losses.sum(axis=1).argmin())
    return PENALTIES[best if clearly_lower(losses[best], losses[0]) else 0]


def _regression(examples: _Examples, penalty: float) -> tuple[float, np.ndarray]:
    """The factor for the model's own logits, and the weights (components + 1, classes) to add."""
    from scipy.optimize import minimize

    x, logits, labels, patients = examples
    shares, targets = balanced_weights(labels, patients), np.eye(logits.shape[1])[labels]
    penalties = np.full((x.shape[1], 1), penalty)
    penalties[-1] = min(penalty, OFFSET_PENALTY / len(set(patients)))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights = values[1:].reshape(x.shape[1], -1)
        logs = log_softmax(values[0] * logits + x @ weights)
        errors = shares[:, None] * (np.exp(logs) - targets)
        total = (penalties * weights**2).sum() - shares @ np.vecdot(targets, logs)
        return total, np.append((errors * logits).sum(), x.T @ errors + 2 * penalties * weights)

    size = x.shape[1] * logits.shape[1]
    start, bounds = np.append(1.0, np.zeros(size)), [(0.25, 1)] + [(None, None)] * size
    values = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 60}).x
    return float(values[0]), values[1:].reshape(x.shape[1], -1)
