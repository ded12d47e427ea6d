"""The stages of fitting, in order: classifier, novelty, aggregation, calibration, second look.

The tumour finder comes before them, since it decides which patches are sampled. Each stage gives
what it has fitted, with its results on held-out patients, from which the later stages learn.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from napari_ovarian.diagnosis.aggregation import Patches
from napari_ovarian.errors import OvarianError
from napari_ovarian.features.augmentation import NO_AUGMENTATION
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.models.aggregators import Aggregator
from napari_ovarian.models.card import MOST_CLASSES, Card
from napari_ovarian.models.classifiers import log_softmax
from napari_ovarian.models.model import Finder, Model, identities
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.slides.identity.likeness import stacked
from napari_ovarian.text import listed
from napari_ovarian.training.calibration import (
    HeldOutCases,
    calibrate,
    choose_aggregator,
    held_out_cases,
)
from napari_ovarian.training.card_facts import finder_facts, training_data, validation
from napari_ovarian.training.classifier import FittedClassifier, fit_classifier
from napari_ovarian.training.examples import choose_examples
from napari_ovarian.training.extraction import (
    extract,
    fit_extractors,
    stream_vectors,
    vector_length,
)
from napari_ovarian.training.novelty import FittedNovelty, fit_novelty
from napari_ovarian.training.patches.sample import Role, Sample
from napari_ovarian.training.second_look import with_second_look

MOST_BYTES = 600e6  # of vectors; fitting holds a few copies of them


def fit_model(
    sample: Sample,
    recipe: Recipe,
    progress: Progress = silent,
    mapper: Mapper = threaded,
    keep_pictures: bool = False,
) -> Model:
    extractors = fit_extractors(sample.used(), recipe, progress, mapper)
    learnt, vectors = training_vectors(sample, recipe, extractors, progress, mapper)
    return model_from(
        learnt,
        vectors,
        recipe,
        extractors,
        progress,
        mapper,
        sample,
        keep_pictures,
        second_look=True,
    )


def check_classes(sample: Sample, needed: Sequence[str] = ()) -> None:
    """Each class, or each that is `needed`, must have a patient to learn from and one to test."""
    if len(sample.classes) > MOST_CLASSES:
        raise OvarianError(f"The cohort has over {MOST_CLASSES} classes; check its label column.")
    patients = sample.used().patients()
    if too_few := [repr(name) for name in needed or sample.classes if patients[name] < 2]:
        raise OvarianError(
            f"Fewer than two patients have usable tissue of {listed(too_few)} in patches of "
            f"{sample.geometry.patch_um:.0f} µm; add slides, or draw larger regions."
        )


def training_vectors(
    sample: Sample,
    recipe: Recipe,
    extractors: Sequence[Extractor],
    progress: Progress,
    mapper: Mapper,
) -> tuple[Sample, np.ndarray]:
    """As many of the used, undamaged patches as fit in memory, with their vectors."""
    augmentation = recipe.augmentation
    learnt = augmentation.training_versions
    versions = learnt + (augmentation.versions - learnt) / 3  # The rest are held only once.
    patch_bytes = 4 * versions * vector_length(extractors, sample.geometry)
    sample = sample.used().thinned(int(MOST_BYTES / patch_bytes), recipe.seed)
    vectors = extract(sample, extractors, augmentation, recipe.seed, progress, mapper)
    if not (undamaged := np.isfinite(vectors[:, 0, 0])).all():
        present = [name for name, count in sample.patients().items() if count > 1]
        sample, vectors = sample.take(undamaged), vectors[undamaged]
        check_classes(sample, present)
    return sample, vectors


def model_from(
    sample: Sample,
    vectors: np.ndarray,
    recipe: Recipe,
    extractors: tuple[Extractor, ...],
    progress: Progress = silent,
    mapper: Mapper = threaded,
    whole: Sample | None = None,
    keep_pictures: bool = False,
    *,
    classifier: FittedClassifier | None = None,
    novelty: FittedNovelty | None = None,
    aggregator: Aggregator | None = None,
    second_look: bool = False,
) -> Model:
    """Fit each stage that is not given, and then calibrate.

    `whole` is the sample as it was drawn, with the patches that are not learnt from.
    """
    whole = whole or sample
    classifier = classifier or fit_classifier(sample, vectors, recipe, progress)
    learnt = vectors[:, : recipe.augmentation.training_versions]
    novelty = novelty or fit_novelty(learnt, classifier.scale, classifier.folds, progress)
    patches = Patches(classifier.held_out.copy(), novelty.held_out, sample.areas)
    finder, calibration, judged = sample.finder_decision.finder, None, sample
    if diagnoses := sample.diagnoses:
        if finder:  # It will keep stroma and the like out of a verdict.
            other = ~sample.diagnostic[sample.labels]
            patches.probabilities[other] = np.eye(len(sample.classes))[sample.labels[other]]
        # A verdict is of the whole slide, so the tissue outside the regions is validated too.
        outside, patients = whole.take(whole.roles == Role.OUTSIDE), sample.groups("patient")
        for fold in classifier.folds:
            if tested := outside.take(np.isin(outside.groups("patient"), patients[fold])):
                stream = stream_vectors(tested, extractors, NO_AUGMENTATION, 0, progress, mapper)
                found = _predicted(stream, tested.areas, classifier, novelty, fold)
                undamaged = np.isfinite(found.novelty)
                judged = judged.joined(tested.take(undamaged))
                patches = Patches.joined([patches, found.take(undamaged)])
        cases = held_out_cases(judged, patches, recipe.seed)
        evidence = HeldOutCases(cases, diagnoses, sample.diagnostic, novelty.limit)
        aggregator = aggregator or choose_aggregator(evidence, recipe.aggregation)
        calibration = calibrate(evidence, aggregator, sample.confounded_with_site())
    card = Card(
        task=sample.task,
        classes=sample.classes,
        diagnoses=diagnoses,
        geometry=sample.geometry,
        recipe=recipe,
        sharpness=classifier.sharpness,
        novelty_limit=novelty.limit,
        training=training_data(sample, whole),
        validation=validation(judged, classifier, patches, novelty.limit, aggregator),
        calibration=calibration,
        finder=finder_facts(sample.finder_decision),
        no_finder_because=sample.finder_decision.why_not,
    )
    facts = [sample.sources[index].facts for index in np.unique(whole.source)]
    model = Model(
        card,
        extractors,
        classifier.classifier,
        novelty.detector,
        choose_examples(sample, vectors[:, 0], novelty.detector, keep_pictures),
        np.unique(identities(one.fingerprint for one in facts)),
        finder=finder and _without_pictures(finder),
        likenesses=stacked(sorted({one.likeness for one in facts})),  # sorted, to hide the labels
    )
    return with_second_look(model, judged, patches, progress, mapper) if second_look else model


def _predicted(
    stream: Iterable[np.ndarray],
    areas: np.ndarray,
    classifier: FittedClassifier,
    novelty: FittedNovelty,
    fold: np.ndarray,
) -> Patches:
    """For more patches of a fold's patients, by stages that were fitted without that fold."""
    score, transform = classifier.without(fold).scores, novelty.without(fold).transform
    batches = [(score(vectors[:, 0]), transform(vectors[:, 0])[0]) for vectors in stream]
    scores, novelties = map(np.concatenate, zip(*batches, strict=True))
    return Patches(np.exp(log_softmax(scores * classifier.sharpness)), novelties, areas)


def _without_pictures(finder: Finder) -> Finder:
    """They are never shown, and whoever shares the model would not expect it to hold them."""
    examples = finder.model.examples
    examples = examples._replace(pictures=examples.pictures[:, :0])
    return finder._replace(model=replace(finder.model, examples=examples))
