"""Adapting a finished model to another laboratory, by the stages that a few dozen slides support.

The encoder, the tumour finder and the aggregator are kept. The stain is corrected only if the local
patients' labels do not speak against that.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from napari_ovarian.diagnosis.aggregation import Patches
from napari_ovarian.diagnosis.verdict import judge
from napari_ovarian.errors import OvarianError
from napari_ovarian.features.augmentation import NO_AUGMENTATION
from napari_ovarian.models.model import Model
from napari_ovarian.models.parent import Outcomes, Parent, Stage
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.text import count_of
from napari_ovarian.training.card_facts import validation
from napari_ovarian.training.classifier import FittedClassifier
from napari_ovarian.training.classifier_update import patient_losses, update_classifier
from napari_ovarian.training.extraction import extract, vector_length
from napari_ovarian.training.fitting import MOST_BYTES, model_from
from napari_ovarian.training.novelty import FAMILIAR_PATCHES, FittedNovelty, novelty_limit
from napari_ovarian.training.patches.model_sampling import sample_for
from napari_ovarian.training.patches.sample import Sample
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import SourceImage
from napari_ovarian.training.scores import clearly_lower
from napari_ovarian.training.splits import patient_folds
from napari_ovarian.training.stain_correction import corrected, fit_stain_correction

LEAST_PATIENTS = 4  # Each half of them corrects the other's stain.
CORRECTED = "The stain is corrected to match the laboratory that trained the original model"

Reading = tuple[Sample, np.ndarray]  # patches, and their vectors


def adapt_model(
    parent: Model,
    sources: Sequence[SourceImage],
    progress: Progress = silent,
    mapper: Mapper = threaded,
) -> tuple[Model, Sample]:
    """The adapted model, and the sample that it was adapted to. The slides must be new to it."""
    reader = _Reader(sources, progress, mapper)
    whole = reader.draw(parent)
    sample, vectors = before = reader.read(parent, reader.usable(parent, whole))
    model = parent
    # A tissue model's mean vector is of all its classes, so it says little about some of them.
    if parent.card.diagnoses or all(sample.patients().values()):
        stained, redrawn, after = reader.with_stain_corrected(parent, sample)
        if not clearly_lower(*_losses(parent, before, after)):
            model, whole, (sample, vectors) = stained, redrawn, after
    card, detector = model.card, model.novelty_detector
    classifier = update_classifier(model, sample, vectors, progress)
    novelties = detector.transform(vectors)[0]
    limit = max(card.novelty_limit, novelty_limit(novelties, FAMILIAR_PATCHES))
    new = model_from(
        *(sample, vectors[:, None], card.recipe, model.extractors, progress, mapper, whole),
        classifier=classifier,
        novelty=FittedNovelty(detector, limit, novelties, lambda _: detector),
        aggregator=card.aggregator,
    )
    redone: dict[Stage, bool] = {
        "stain": model is not parent,
        "classifier": classifier.classifier is not parent.classifier,
        "novelty": limit > card.novelty_limit,
        "calibration": bool(card.diagnoses),
    }
    kept = "note", "credit", "colour", "screens", "context", "finder", "no_finder_because"
    changes: dict[str, Any] = {name: getattr(card, name) for name in kept}
    changes["parent"] = _parent(parent, *before, classifier, tuple(filter(redone.get, redone)))
    return replace(
        new,
        card=new.card.model_copy(update=changes),
        examples=parent.examples,
        seen=np.union1d(parent.seen, new.seen),
        likenesses=np.unique(np.vstack([parent.likenesses, new.likenesses]), axis=0),
    ), whole


class _Reader:
    """Reads the local slides as one model or another would."""

    def __init__(self, sources: Sequence[SourceImage], progress: Progress, mapper: Mapper) -> None:
        self.sources, self.progress, self.mapper = sources, progress, mapper

    def draw(self, model: Model) -> Sample:
        card = model.card
        how = card.task, card.recipe, self.progress, self.mapper, card.geometry
        return sample_for(model, Sampler(self.sources, *how))

    def usable(self, model: Model, whole: Sample) -> Sample:
        """As many of the used patches as fit in memory."""
        used, length = whole.used(), vector_length(model.extractors, whole.geometry)
        counts = used.patients()
        classes = sum(counts[name] > 0 for name in used.slide_classes)
        if (patients := len(set(used.groups("patient")))) < LEAST_PATIENTS or classes < 2:
            tissue = "tumour" if model.finder else "usable tissue"
            raise OvarianError(
                f"Adapting needs at least {LEAST_PATIENTS} new patients, with at least two labels "
                f"among them. In patches of {whole.geometry.patch_um:.0f} µm, {tissue} was found "
                f"for {count_of(patients, 'patient')} with {count_of(classes, 'label')}; add "
                "slides, or check their pixel size."
            )
        return used.thinned(int(MOST_BYTES / length / 16), model.card.recipe.seed)

    def read(self, model: Model, sample: Sample) -> Reading:
        """The undamaged patches, and their vectors."""
        how = NO_AUGMENTATION, 0, self.progress, self.mapper
        vectors = extract(sample, model.extractors, *how)[:, 0]
        undamaged = np.isfinite(vectors[:, 0])
        return sample.take(undamaged), vectors[undamaged]

    def with_stain_corrected(self, parent: Model, first: Sample) -> tuple[Model, Sample, Reading]:
        """The model with a correction, its whole sample, and the usable patches with vectors.

        Each patient's vectors come from a correction that was fitted to other patients.
        """
        model = _with_correction(parent, self._stain_correction(parent, first, 0))
        whole = self.draw(model)
        sample = self.usable(model, whole)
        halves: list[Reading] = []
        for test in patient_folds(sample.labels, sample.groups("patient"), 2, 0):
            mix = self._stain_correction(parent, sample.take(~test), 1 + len(halves))
            half = sample.take(test).read_with(corrected(sample.geometry, mix))
            halves.append(self.read(parent, half))
        joined = reduce(Sample.joined, (half for half, _ in halves)).read_with(sample.geometry)
        return model, whole, (joined, np.vstack([vectors for _, vectors in halves]))

    def _stain_correction(self, parent: Model, sample: Sample, fitted: int) -> np.ndarray:
        """One of the three fits, which share a progress bar."""

        def progress(stage: str, done: int, total: int) -> None:
            self.progress(stage, fitted * total + done, 3 * total)

        return fit_stain_correction(parent, sample, progress, self.mapper)


def _with_correction(model: Model, mix: np.ndarray) -> Model:
    """Its tumour finder shares its pixels, and so gets the same correction."""
    changes = {"geometry": corrected(model.card.geometry, mix), "colour": CORRECTED}
    card = model.card.model_copy(update=changes)
    finder = model.finder and model.finder._replace(model=_with_correction(model.finder.model, mix))
    return replace(model, card=card, finder=finder)


def _losses(model: Model, *readings: Reading) -> list[np.ndarray]:
    """For each way of reading the slides, the loss of each patient whom all of them include."""
    shared = reduce(np.intersect1d, (sample.groups("patient") for sample, _ in readings))
    losses = []
    for sample, vectors in readings:
        these = np.isin(patients := sample.groups("patient"), shared)
        scores = model.classifier.scores(vectors[these])[:, : len(sample.classes)]
        losses.append(patient_losses(scores, sample.labels[these], patients[these]))
    return losses


def _parent(
    parent: Model,
    sample: Sample,
    vectors: np.ndarray,
    fit: FittedClassifier,
    redone: tuple[Stage, ...],
) -> Parent:
    card, verdicts = parent.card, None
    patches = Patches(*parent.predict(vectors)[:2], sample.areas)
    fit = replace(fit, held_out=patches.probabilities)
    before = validation(sample, fit, patches, card.novelty_limit, card.aggregator)
    if card.diagnoses:
        tumour_only = card.model_copy(update={"finder": None})  # as the sample is
        given = [(judge(patches.take(index), tumour_only), k) for index, k in sample.by_slide()]
        verdicts = Outcomes(
            unfamiliar=sum(verdict.status == "unfamiliar" for verdict, _ in given),
            calls=sum(verdict.status == "called" for verdict, _ in given),
            right_calls=sum(verdict.diagnosis == card.diagnoses[k] for verdict, k in given),
        )
    return Parent(
        checksum=parent.checksum,
        training_slides=card.training.slides,
        redone=redone,
        tested=sum(map(sum, before.confusion)),
        balanced_accuracy=before.balanced_accuracy,
        interval=before.interval,
        verdicts=verdicts,
    )
