"""Combining a slide's patches into one result: a weighted geometric mean of their probabilities."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from napari_ovarian.models.aggregators import Aggregator
from napari_ovarian.models.classifiers import log_softmax

_FLOOR = 1e-3  # so that no single patch can veto a class
_NOVEL_SHARE = 0.25  # Tissue is as unfamiliar as its most unfamiliar quarter.


class Patches(NamedTuple):
    probabilities: np.ndarray  # (n, classes)
    novelty: np.ndarray
    areas: np.ndarray  # the usable tissue, in mm², that each stands for

    @staticmethod
    def joined(parts: Iterable[Sequence[np.ndarray]]) -> "Patches":
        return Patches(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, index: np.ndarray) -> "Patches":
        return Patches(*(values[index] for values in self))


class Aggregate(NamedTuple):
    logs: np.ndarray  # the logarithm of the geometric mean, for each diagnosis
    area: float  # of the tissue that took part
    novelty: float


def tumour(probabilities: np.ndarray, diagnostic: np.ndarray) -> np.ndarray:
    """Which patches show one of the diagnoses, rather than a class such as stroma."""
    if diagnostic.all():
        return np.ones(len(probabilities), bool)
    return diagnostic[probabilities.argmax(axis=1)] & (probabilities[:, diagnostic].sum(1) > 0.5)


def diagnosis_logs(probabilities: np.ndarray, diagnostic: np.ndarray) -> np.ndarray:
    """Each patch's log probabilities among the diagnoses alone."""
    return log_softmax(np.log(np.maximum(probabilities[:, diagnostic], _FLOOR)))


def aggregate(
    patches: Patches,
    diagnostic: np.ndarray,
    novelty_limit: float,
    aggregator: Aggregator | None = None,
) -> Aggregate:
    """Pool the patches of tumour that are familiar, or all of them if none is.

    A patch counts by its area, times the weight that the aggregator gives it.
    """
    patches = patches.take(tumour(patches.probabilities, diagnostic))
    if not len(patches.areas):
        return Aggregate(log_softmax(np.zeros(diagnostic.sum())), 0.0, 0.0)
    order = np.argsort(patches.novelty)
    below = np.cumsum(patches.areas[order])
    novelty = patches.novelty[order[np.searchsorted(below, (1 - _NOVEL_SHARE) * below[-1])]]
    if (familiar := patches.novelty <= novelty_limit).any():
        patches = patches.take(familiar)
    logs = diagnosis_logs(patches.probabilities, diagnostic)
    weights = patches.areas * aggregator.weights(logs) if aggregator else patches.areas
    return Aggregate(weights @ logs / weights.sum(), float(patches.areas.sum()), float(novelty))
