"""The last stage: a classifier on the network's vectors, kept only if it improves the verdicts."""

from dataclasses import replace

import numpy as np

from napari_ovarian.diagnosis.aggregation import Patches, tumour
from napari_ovarian.diagnosis.second_look import weighed
from napari_ovarian.features.encoders.pretrained import pooled
from napari_ovarian.models.card import Card, SecondLook
from napari_ovarian.models.classifiers import log_softmax
from napari_ovarian.models.model import SECOND_CLASSIFIER, Model
from napari_ovarian.parallel import Mapper, Progress
from napari_ovarian.training.calibration import (
    HeldOutCases,
    calibrate,
    held_out_cases,
    slide_losses,
)
from napari_ovarian.training.card_facts import validation
from napari_ovarian.training.classifier import FittedClassifier, fit_classifier
from napari_ovarian.training.network_maps import slide_ranks, stream_maps
from napari_ovarian.training.patches.sample import Role, Sample

PATCHES = 32  # of each slide
LEAST_PATCHES, MOST_IN_ALL = 24, 8000  # A large cohort gives fewer of each slide.
WEIGHTS = 0.3, 0.5, 0.8  # of the network against the engine, among which validation chooses
LEAST_GAIN = 0.005  # in log loss; a smaller one is not worth the wait
NO_GAIN = "it did not clearly improve the verdicts on held-out patients"


def with_second_look(
    model: Model, sample: Sample, held_out: Patches, progress: Progress, mapper: Mapper
) -> Model:
    """The model with a second look, or with the reason why it has none.

    `held_out` is the engine's result for each patch of the sample, with its patient left out.
    """
    card = model.card
    if card.recipe.teacher is None or card.aggregator is None:
        return model
    count = int(np.clip(MOST_IN_ALL // len(set(sample.groups("slide"))), LEAST_PATCHES, PATCHES))
    read, vectors = read_patches_of_tumour(sample, held_out, card, count, progress, mapper)
    if not (fitted := _fit(sample.take(read), vectors, card, progress)):
        return _without(model, "too few patients had tumour for it to learn from")
    fit, probabilities = fitted

    alone, *both = (
        weighed_by_slide(sample, held_out, read, probabilities, weight) for weight in (0, *WEIGHTS)
    )
    losses = [slide_losses(_slides(sample, one, card), card.aggregator) for one in (alone, *both)]
    gains = losses[0] - np.array(losses[1:])
    if not is_clear_gain(gains[best := gains.mean(axis=1).argmax()]):
        return _without(model, NO_GAIN)
    slides = _slides(sample, both[best], card)
    facts = SecondLook(
        patches=count,
        weight=WEIGHTS[best],
        sharpness=fit.sharpness,
        calibration=calibrate(slides, card.aggregator, sample.confounded_with_site()),
        validation=validation(sample, fit, both[best], card.novelty_limit, card.aggregator),
    )
    card = card.model_copy(update={"second_look": facts})
    return replace(model, card=card, second_classifier=fit.classifier)


def is_clear_gain(gains: np.ndarray) -> bool:
    """Whether the slides' log losses fell by more than their standard error."""
    return bool(gains.mean() > max(gains.std() / np.sqrt(len(gains)), LEAST_GAIN))


def read_patches_of_tumour(
    sample: Sample, patches: Patches, card: Card, count: int, progress: Progress, mapper: Mapper
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of at most `count` patches of each slide, and the network's vectors of them."""
    judged = np.isin(sample.roles, (Role.USED, Role.OUTSIDE))
    familiar = patches.novelty <= card.novelty_limit
    allowed = judged & familiar & tumour(patches.probabilities, sample.diagnostic)
    read = np.flatnonzero(slide_ranks(sample, allowed) < count)
    if not (len(read) and card.recipe.teacher):
        return read, np.empty((0, 0), np.float32)
    stream = stream_maps(sample.take(read), card.recipe.teacher, progress, mapper)
    vectors = np.concatenate([pooled(maps) for maps in stream])
    undamaged = np.isfinite(vectors[:, 0])
    return read[undamaged], vectors[undamaged]


def weighed_by_slide(
    sample: Sample, patches: Patches, read: np.ndarray, probabilities: np.ndarray, weight: float
) -> Patches:
    """Each slide's patches, weighed with the network's probabilities for those that it read."""
    shares, slides = patches.probabilities.copy(), sample.groups("slide")
    for slide in np.unique(slides[read]):
        own, seen = slides == slide, slides[read] == slide
        opinion = probabilities[seen], sample.areas[read[seen]]
        shares[own] = weighed(patches.take(own), sample.diagnostic, opinion, weight).probabilities
    return patches._replace(probabilities=shares)


def _fit(
    read: Sample, vectors: np.ndarray, card: Card, progress: Progress
) -> tuple[FittedClassifier, np.ndarray] | None:
    """The classifier, and its probabilities for each patch with that patient left out."""
    learnt = (read.roles == Role.USED) & read.diagnostic[read.labels]
    labels = (np.cumsum(read.diagnostic) - 1)[read.labels]
    training = replace(read, classes=read.diagnoses, labels=labels).take(learnt)
    if min(training.patients().values()) < 2:
        return None
    plain = card.recipe.model_copy(
        update={"classifier": SECOND_CLASSIFIER, "stain_augmentations": 0}
    )
    fit = fit_classifier(training, vectors[learnt, None], plain, progress)
    scores, patients = fit.classifier.scores(vectors), read.groups("patient")
    for fold in fit.folds:
        tested = np.isin(patients, patients[learnt][fold])
        scores[tested] = fit.without(fold).scores(vectors[tested])
    return fit, np.exp(log_softmax(scores * fit.sharpness))


def _slides(sample: Sample, patches: Patches, card: Card) -> HeldOutCases:
    """Whole slides only, since regions get no second look."""
    slides = [case for case in held_out_cases(sample, patches, card.recipe.seed) if case.whole]
    return HeldOutCases(slides, sample.diagnoses, sample.diagnostic, card.novelty_limit)


def _without(model: Model, because: str) -> Model:
    return replace(model, card=model.card.model_copy(update={"no_second_look_because": because}))
