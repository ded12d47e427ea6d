"""The classifier stage. Its settings are chosen on patients that it has not seen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from napari_ovarian.models.classifiers import Classifier, TrainingSet, log_softmax
from napari_ovarian.models.novelty import principal_axes
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.training.patches.sample import Sample
from napari_ovarian.training.splits import patient_folds, site_folds

FOLDS = 5
DIMENSIONS = 1024  # Longer vectors are classified by their leading principal components.
UNREDUCED = 3072  # Up to this length they are reduced only if that loses nothing, with few patches.
AXIS_PATCHES = 4000  # that the components are found from
SHIFT_PATCHES = 4000  # whose degraded copies show a classifier what to ignore


@dataclass(frozen=True)
class FittedClassifier:
    classifier: Classifier
    sharpness: float
    scale: np.ndarray  # of each entry of the vectors
    folds: list[np.ndarray]
    by_site: bool
    held_out: np.ndarray  # each patch's probabilities, from the fold that left its patient out
    without: Callable[[np.ndarray], Classifier]  # fits it again without the patches of a fold


def fit_classifier(
    sample: Sample, vectors: np.ndarray, recipe: Recipe, progress: Progress = silent
) -> FittedClassifier:
    """From vectors (n, versions, length), of which only the first version is ever tested."""
    part, patients = recipe.classifier, sample.groups("patient")
    centre, scale, axes = _space(vectors, part.standardise)
    x = _projected(vectors[:, : recipe.augmentation.training_versions], centre, scale, axes)
    learnt = _spread_within_slides(x, _slide_groups(sample), part.slide_consistency)
    some = sample.fair_share(SHIFT_PATCHES, recipe.seed)
    shifts = _projected(
        recipe.augmentation.shifts(vectors[some]), np.zeros_like(centre), scale, axes
    )
    targets = np.eye(len(sample.classes), dtype=bool)[sample.labels]

    def fits(kept: np.ndarray, penalties: tuple[float, ...]) -> Iterator[Classifier]:
        weights = balanced_weights(sample.labels[kept], patients[kept])
        _, versions, length = x.shape
        training_set = TrainingSet(
            learnt[kept].reshape(-1, length),
            targets[kept].repeat(versions, axis=0),
            weights.repeat(versions) / versions,
            shifts[kept[some]].reshape(-1, length),
        )
        return part.fits(training_set, penalties)

    folds, by_site = validation_folds(sample, recipe.seed)
    scores = np.empty((len(part.penalties), *targets.shape), np.float32)
    for done, test in enumerate(folds):
        progress("Validating on held-out patients", done, len(folds) + 1)
        scores[:, test] = [fit.scores(x[test, 0]) for fit in fits(~test, part.penalties)]
    best = int(np.argmin([_loss(sample, candidate) for candidate in scores]))
    progress("Validating on held-out patients", len(folds), len(folds) + 1)

    def without(fold: np.ndarray) -> Classifier:
        (classifier,) = fits(~fold, part.penalties[best : best + 1])
        matrix = np.diag(scale) if axes is None else scale[:, None] * axes
        classifier.absorb(matrix, -centre @ matrix)
        return classifier

    weights = balanced_weights(sample.labels, patients)
    sharpness = fit_sharpness(scores[best], sample.labels, weights, len(sample))
    held_out = np.exp(log_softmax(scores[best] * np.float32(sharpness)))
    classifier = without(np.zeros(len(sample), bool))
    return FittedClassifier(classifier, sharpness, scale, folds, by_site, held_out, without)


def balanced_weights(labels: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Classes weigh the same. A patient's weight is the square root of their patch count."""
    _, group, counts = np.unique(
        patients * (labels.max() + 1) + labels, return_inverse=True, return_counts=True
    )
    weights = counts[group] ** -0.5
    weights /= np.bincount(labels, weights)[labels]
    return weights / weights.sum()


def _space(
    vectors: np.ndarray, standardise: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The centre, the scale that gives a mean squared length of 1, and axes for long vectors."""
    some = vectors[:: len(vectors) // AXIS_PATCHES + 1, 0]
    centre = some.mean(axis=0)
    some = some - centre
    variances = np.einsum("ij,ij->j", some, some) / len(some) + np.float32(1e-12)
    scale = (variances + 0.01 * variances.mean()) ** -0.5 if standardise else np.ones_like(centre)
    scale /= np.sqrt(variances @ scale**2)
    if len(centre) <= (UNREDUCED if len(some) > DIMENSIONS else DIMENSIONS):
        return centre, scale, None
    some *= scale
    return centre, scale, principal_axes(some, DIMENSIONS)[0]


def _projected(
    vectors: np.ndarray, centre: np.ndarray, scale: np.ndarray, axes: np.ndarray | None
) -> np.ndarray:
    if axes is None:
        x = vectors - centre
        x *= scale
        return x
    matrix = scale[:, None] * axes
    flat = vectors.reshape(-1, len(centre)) @ matrix - centre @ matrix
    return flat.reshape(*vectors.shape[:2], axes.shape[1])


def _slide_groups(sample: Sample) -> np.ndarray:
    """Numbers from 0, each for the patches of one class in one slide."""
    keys = sample.groups("slide") * len(sample.classes) + sample.labels
    return np.unique(keys, return_inverse=True)[1]


def _spread_within_slides(x: np.ndarray, groups: np.ndarray, cost: float) -> np.ndarray:
    """Each patch moved away from its slide's mean, so that a classifier ignores their differences.

    A cohort has few patients but many patches, and what varies among the patches of one slide
    says nothing about its diagnosis.
    """
    if not cost:
        return x
    x = x.copy()
    for group in range(groups.max() + 1):
        means = x[own := groups == group].mean(axis=1, keepdims=True)
        x[own] += (np.sqrt(1 + cost) - 1) * (means - means.mean(axis=0))
    return x


def validation_folds(sample: Sample, seed: int) -> tuple[list[np.ndarray], bool]:
    """By site where the other sites can teach every class, since that is the harder test."""
    patients = sample.groups("patient")
    if all(source.row.site for source in sample.sources):
        folds = site_folds(patients, sample.groups("site"))
        folds = [np.logical_or.reduce(folds[i::FOLDS]) for i in range(min(FOLDS, len(folds)))]
        if all(t.mean() <= 0.6 and set(sample.labels[~t]) == set(sample.labels) for t in folds):
            return folds, True
    return patient_folds(sample.labels, patients, FOLDS, seed), False


def _loss(sample: Sample, scores: np.ndarray) -> float:
    """The held-out log loss of what the model is for: slides for a diagnosis, else patches."""
    labels, patients = sample.labels, sample.groups("patient")
    if sample.task == "diagnosis":
        _, first, group, counts = np.unique(_slide_groups(sample), True, True, True)
        means = np.zeros((len(first), scores.shape[1]))
        np.add.at(means, group, scores / counts[group, None])
        scores, labels, patients = means, labels[first], patients[first]
    weights = balanced_weights(labels, patients)
    logs = log_softmax(scores * fit_sharpness(scores, labels, weights, len(labels)))
    return float(-weights @ logs[np.arange(len(labels)), labels])


def fit_sharpness(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray, count: int) -> float:
    """The factor that makes held-out scores into log probabilities, given `count` examples."""
    from scipy.optimize import minimize_scalar

    targets = soft_targets(truth, scores.shape[1], count)
    found = minimize_scalar(
        lambda log: -weights @ np.vecdot(targets, log_softmax(scores * np.exp(log))),
        bounds=(-3, 4),
        options={"xatol": 1e-2},
    )
    return float(np.exp(found.x))


def soft_targets(truth: np.ndarray, classes: int, count: int) -> np.ndarray:
    """Platt's targets: so few examples cannot show certainty, even if all were right."""
    doubt = 1 / (count + 2)
    return np.eye(classes)[truth] * (1 - doubt) + doubt / classes
