"""Sampling new slides for a finished model: with its patches, classes and tumour finder."""

from dataclasses import replace

import numpy as np

from napari_ovarian.cohorts.rows import Labels
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.text import listed
from napari_ovarian.training.patches.sample import FinderDecision, Sample, classes_of
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import SourceImage


def sample_for(model: Model, sampler: Sampler) -> Sample:
    card, sources, spelt = model.card, sampler.sources, Labels(model.card.task)
    known = {spelt(name): k for k, name in enumerate(card.classes)}
    needed = {label for source in sources for label in _needed_classes(source, card.task)}
    if lacking := sorted(repr(label) for label in needed if spelt(label) not in known):
        raise OvarianError(
            f"The cohort has {listed(lacking)}, which the model {model.name} lacks; leave out "
            f"those rows, or relabel them as {listed(card.classes, 'or')}."
        )
    searched, decision = set(map(spelt, card.diagnoses)), FinderDecision(model.finder)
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
