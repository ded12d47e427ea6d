"""Fitting a classifier whose settings are chosen on patients that it has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_ovarian.cohorts.checks import is_loose_field
from napari_ovarian.diagnosis.aggregation import Patches
from napari_ovarian.diagnosis.calibration import Case, fit_sharpness
from napari_ovarian.models.classifiers import Classifier, Lesson, log_softmax
from napari_ovarian.models.familiarity import principal_axes
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.training.sampling import Sample
from napari_ovarian.training.splits import patient_folds, site_folds

FOLDS = 5
DIMENSIONS = 1024  # longer vectors are classified by their leading principal components
WHOLE = 3072  # but up to this length, only if there are so few patches that this loses nothing
AXIS_PATCHES = 4000  # that the components are found from
DRIFT_PATCHES = 4000  # whose worn copies show a classifier what to ignore


@dataclass(frozen=True)
class Fit:
    classifier: Classifier
    sharpness: float
    scale: np.ndarray  # of each entry of the vectors
    folds: list[np.ndarray]
    by_site: bool
    held_out: np.ndarray  # each patch's probabilities, from the fold that left its patient out

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        return np.exp(log_softmax(self.classifier.scores(vectors) * self.sharpness))


def fit_classifier(
    sample: Sample, vectors: np.ndarray, recipe: Recipe, progress: Progress = silent
) -> Fit:
    """From vectors (n, versions, length), of which only the first version is ever tested."""
    part, patients = recipe.classifier, sample.groups("patient")
    centre, scale, axes = _space(vectors, part.standardise)
    x = _projected(vectors[:, : recipe.copies.taught], centre, scale, axes)
    some = sample.fair_share(DRIFT_PATCHES, recipe.seed)
    drifts = _projected(recipe.copies.drifts(vectors[some]), np.zeros_like(centre), scale, axes)
    targets = np.eye(len(sample.classes), dtype=bool)[sample.labels]

    def fits(kept: np.ndarray, penalties: tuple[float, ...]) -> Iterator[Classifier]:
        weights = balanced_weights(sample.labels[kept], patients[kept])
        _, versions, length = x.shape
        lesson = Lesson(
            x[kept].reshape(-1, length),
            targets[kept].repeat(versions, axis=0),
            weights.repeat(versions) / versions,
            drifts[kept[some]].reshape(-1, length),
        )
        return part.fits(lesson, penalties)

    folds, by_site = _folds(sample, recipe.seed)
    scores = np.empty((len(part.penalties), *targets.shape), np.float32)
    for done, test in enumerate(folds):
        progress("Validating on held-out patients", done, len(folds) + 1)
        scores[:, test] = [fit.scores(x[test, 0]) for fit in fits(~test, part.penalties)]
    best = int(np.argmin([_loss(sample, candidate) for candidate in scores]))
    progress("Validating on held-out patients", len(folds), len(folds) + 1)
    classifier = next(fits(np.ones(len(sample), bool), part.penalties[best : best + 1]))
    matrix = np.diag(scale) if axes is None else scale[:, None] * axes
    classifier.absorb(matrix, -centre @ matrix)

    weights = balanced_weights(sample.labels, patients)
    sharpness = fit_sharpness(scores[best], sample.labels, weights, len(sample))
    held_out = np.exp(log_softmax(scores[best] * np.float32(sharpness)))
    return Fit(classifier, sharpness, scale, folds, by_site, held_out)


def balanced_weights(labels: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Classes weigh the same, and a patient's weight grows as the root of their patches."""
    _, group, counts = np.unique(
        patients * (labels.max() + 1) + labels, return_inverse=True, return_counts=True
    )
    weights = counts[group] ** -0.5
    weights /= np.bincount(labels, weights)[labels]
    return weights / weights.sum()


def _space(
    vectors: np.ndarray, standardise: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The centre, the scale that gives a mean squared length of 1, and axes if there must be."""
    some = vectors[:: len(vectors) // AXIS_PATCHES + 1, 0]
    centre = some.mean(axis=0)
    some = some - centre
    variances = np.einsum("ij,ij->j", some, some) / len(some) + np.float32(1e-12)
    scale = (variances + 0.01 * variances.mean()) ** -0.5 if standardise else np.ones_like(centre)
    scale /= np.sqrt(variances @ scale**2)
    if len(centre) <= (WHOLE if len(some) > DIMENSIONS else DIMENSIONS):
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


def _folds(sample: Sample, seed: int) -> tuple[list[np.ndarray], bool]:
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
        keys = sample.groups("slide") * len(sample.classes) + labels
        _, first, group, counts = np.unique(keys, True, True, True)
        means = np.zeros((len(first), scores.shape[1]))
        np.add.at(means, group, scores / counts[group, None])
        scores, labels, patients = means, labels[first], patients[first]
    weights = balanced_weights(labels, patients)
    logs = log_softmax(scores * fit_sharpness(scores, labels, weights, len(labels)))
    return float(-weights @ logs[np.arange(len(labels)), labels])


def slides_of(sample: Sample) -> Iterator[tuple[np.ndarray, int]]:
    """The patches of each slide that has one diagnosis, and its index among the diagnoses."""
    diagnoses, slides = sample.diagnoses or sample.classes, sample.groups("slide")
    order = np.argsort(slides, kind="stable")
    for index in np.split(order, np.flatnonzero(np.diff(slides[order])) + 1):
        named = {sample.classes[label] for label in set(sample.labels[index])} & set(diagnoses)
        if len(named) == 1:
            yield index, diagnoses.index(named.pop())


def _evidence(sample: Sample) -> Iterator[tuple[np.ndarray, int, int]]:
    """The slides that show how far a diagnosis can be trusted, each with its patient.

    Loose fields may all be of one patient, who is then on both sides of every fold. So they count
    as one patient, and only for a diagnosis that has nothing else.
    """
    patients, slides = sample.groups("patient"), list(slides_of(sample))
    loose = np.array([is_loose_field(*source) for source in sample.sources])[sample.source]
    supported = {truth for index, truth in slides if not loose[index[0]]}
    for index, truth in slides:
        if not loose[index[0]]:
            yield index, truth, int(patients[index[0]])
        elif truth not in supported:
            yield index, truth, -1 - truth


def held_out_cases(sample: Sample, patches: Patches, seed: int) -> list[Case]:
    """Each slide whole, and parts of it from one patch up, as stand-ins for drawn regions."""
    rng, cases = np.random.default_rng(seed), []
    patch_area = (sample.geometry.patch_um / 1e3) ** 2
    for index, truth, patient in _evidence(sample):
        cases.append(Case(patches.take(index), truth, patient, whole=True))
        for count in (1, 1, 2, 4, 16):
            if count < len(index):
                centre = rng.choice(index)
                distances = np.abs(sample.corners[index] - sample.corners[centre]).max(axis=1)
                elsewhere = sample.source[index] != sample.source[centre]
                part = patches.take(index[np.lexsort((distances, elsewhere))[:count]])
                if count == 1:
                    part = part._replace(areas=np.minimum(part.areas, patch_area))
                cases.append(Case(part, truth, patient, whole=False))
    return cases
