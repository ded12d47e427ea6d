"""Redoing some stages of a finished diagnosis model, on slides that are new to it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from napari_ovarian.cohorts.rows import Labels
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.text import listed
from napari_ovarian.training.classifier import FittedClassifier, validation_folds
from napari_ovarian.training.finder import fit_finder
from napari_ovarian.training.fitting import check_classes, model_from, training_vectors
from napari_ovarian.training.novelty import FittedNovelty
from napari_ovarian.training.sample import FinderDecision, Sample, classes_of
from napari_ovarian.training.sampling import Sampler
from napari_ovarian.training.source_image import SourceImage

Stage = Literal["finder", "classifier", "novelty", "aggregation", "calibration"]


def refit(
    model: Model,
    sources: Sequence[SourceImage],
    stages: Collection[Stage],
    progress: Progress = silent,
    mapper: Mapper = threaded,
) -> Model:
    """A copy with these stages fitted anew. The calibration always is, as it validates the rest."""
    card, recipe, decision = model.card, model.card.recipe, None
    if card.calibration is None:
        raise OvarianError(f"{model.name} is a tissue model; give a diagnosis model.")
    if any(model.has_seen(source.facts) for source in sources):
        raise OvarianError(f"{model.name} was trained on some of these slides; leave them out.")
    sampler = Sampler(sources, card.task, recipe, progress, mapper, card.geometry)
    if "finder" in stages and model.finder:
        decision = fit_finder(sampler, model.finder.model)
        if decision.why_not:
            raise OvarianError(f"The tumour finder cannot be refitted, because {decision.why_not}.")
    whole = sample_for(model, sampler, decision)
    check_classes(whole, card.classes if "classifier" in stages else card.diagnoses)
    sample, vectors = training_vectors(whole, recipe, model.extractors, progress, mapper)

    # These patients are new to the model, so its own predictions are held-out ones.
    classifier, detector = model.classifier, model.novelty_detector
    held_out, novelty, *_ = model.predict(vectors[:, 0])
    kept: dict[str, Any] = {}
    changes: dict[str, Any] = {"note": card.note, "credit": card.credit}
    if "classifier" not in stages:
        folds, scale = validation_folds(sample, recipe.seed)[0], detector.learnt["scale"]
        kept["classifier"] = FittedClassifier(
            classifier, card.sharpness, scale, folds, False, held_out, lambda _: classifier
        )
        changes["training"] = card.training
    if "novelty" not in stages:
        kept["novelty"] = FittedNovelty(detector, card.novelty_limit, novelty, lambda _: detector)
    if "aggregation" not in stages:
        kept["aggregator"] = card.calibration.aggregator
    if decision is None:
        changes |= {"finder": card.finder, "no_finder_because": card.no_finder_because}
    new = model_from(sample, vectors, recipe, model.extractors, progress, mapper, whole, **kept)
    seen = np.union1d(model.seen, new.seen)
    likenesses = np.unique(np.vstack([model.likenesses, new.likenesses]), axis=0)
    return replace(new, card=new.card.model_copy(update=changes), seen=seen, likenesses=likenesses)


def sample_for(model: Model, sampler: Sampler, decision: FinderDecision | None = None) -> Sample:
    """A sample with the model's classes and, by default, its tumour finder."""
    card, sources, spelt = model.card, sampler.sources, Labels(model.card.task)
    known = {spelt(name): k for k, name in enumerate(card.classes)}
    needed = {label for source in sources for label in _needed_classes(source, card.task)}
    if lacking := sorted(repr(label) for label in needed if spelt(label) not in known):
        raise OvarianError(
            f"The cohort has {listed(lacking)}, which the model {model.name} lacks; leave out "
            f"those rows, or relabel them as {listed(card.classes, 'or')}."
        )
    searched, decision = set(map(spelt, card.diagnoses)), decision or FinderDecision(model.finder)
    diagnoses = tuple(name for name in classes_of(sources) if spelt(name) in searched)
    sample = sampler.draw(decision, diagnoses)
    labels = np.array([known.get(spelt(name), -1) for name in sample.classes])[sample.labels]
    sample = replace(sample, classes=card.classes, diagnoses=card.diagnoses, labels=labels)
    return sample.take(labels >= 0)


def _needed_classes(source: SourceImage, task: str) -> list[str]:
    """A model need not know the stroma or necrosis that is drawn beside a diagnosis."""
    if task != "diagnosis" or not source.row.label:
        return source.labels
    return [label for label in source.labels if label == source.row.label or label in SUBTYPES]
