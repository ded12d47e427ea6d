"""The scores of pooled predictions, each with its interval over patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from napari_ovarian.diagnosis.verdict import Verdict
from napari_ovarian.training import scores

SCORES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "kappa": "Kappa",
}
VERDICTS = {
    "called": "Called",
    "calls_right": "Correct calls",
    "holds_truth": "Reference diagnosis included",
    "differential_length": "Diagnoses per differential",
    "unfamiliar": "Unfamiliar",
    "insufficient": "Too little tissue or tumour",
}


class Figure(NamedTuple):
    value: float | None = None  # None where nothing can be measured
    interval: tuple[float, float] | None = None  # 95%

    @property
    def centre(self) -> str:
        return "–" if self.value is None else f"{self.value:z.2f}"

    @property
    def range(self) -> str:
        ends = [f"{end:z.2f}" for end in self.interval or ()]
        return (" to " if "-" in "".join(ends) else "–").join(ends)

    def __str__(self) -> str:
        return f"{self.centre} ({self.range})" if self.interval else self.centre


@dataclass(frozen=True, eq=False)
class Predictions:
    """Of held-out patches or slides, from all folds. One that was tested twice is here twice."""

    classes: tuple[str, ...]
    truth: np.ndarray
    probabilities: np.ndarray  # (n, classes), with all classes equally likely beforehand
    patients: np.ndarray

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    def confusion(self, weights: np.ndarray | None = None) -> np.ndarray:
        return scores.confusion(self.truth, self.predicted, len(self.classes), weights)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        curves = [
            scores.area_under_curve(self.truth == k, self.probabilities[:, k])
            for k in np.unique(self.truth)
        ]

        def auc(weights: np.ndarray) -> float:
            areas = [area for curve in curves if not np.isnan(area := curve(weights))]
            return sum(areas) / (len(areas) or np.nan)

        measures: dict[str, Callable[[np.ndarray], float]] = {
            "accuracy": lambda weights: scores.accuracy(self.confusion(weights)),
            "balanced_accuracy": lambda weights: scores.balanced_accuracy(self.confusion(weights)),
            "auc": auc,
            "kappa": lambda weights: scores.kappa(self.confusion(weights)),
        }
        return {
            name: _bounded(_measured(score, self.patients), self.patients)
            for name, score in measures.items()
        }

    def to_json(self) -> dict[str, Any]:
        counts = {"count": len(self.truth), "patients": len(set(self.patients))}
        matrix = {"classes": list(self.classes), "confusion": self.confusion().tolist()}
        return as_json(self.figures) | counts | matrix


def verdict_figures(
    verdicts: Sequence[Verdict], truths: Sequence[str], patients: np.ndarray
) -> dict[str, Figure]:
    """Those of VERDICTS. "holds_truth" is of the slides given a call or a differential."""
    status = np.array([verdict.status for verdict in verdicts], str)
    pairs = zip(verdicts, truths, strict=True)
    held = np.array([truth in (v.diagnosis, *v.differential) for v, truth in pairs], bool)
    called, every = status == "called", np.ones(len(status), bool)
    parts = {
        "called": (called, every),
        "calls_right": (held, called),
        "holds_truth": (held, called | (status == "differential")),
        "unfamiliar": (status == "unfamiliar", every),
        "insufficient": (status == "insufficient", every),
    }
    figures = {
        name: _bounded(_mean(these, among, patients), patients[among], floor=0)
        for name, (these, among) in parts.items()
    }
    lengths = np.array([len(verdict.differential) for verdict in verdicts])
    figures["differential_length"] = _mean(lengths, status == "differential", patients)
    return {name: figures[name] for name in VERDICTS}


def as_json(figures: dict[str, Figure]) -> dict[str, Any]:
    intervals = {name: f.interval and list(f.interval) for name, f in figures.items()}
    return {name: figure.value for name, figure in figures.items()} | {"intervals": intervals}


def _mean(values: np.ndarray, among: np.ndarray, patients: np.ndarray) -> Figure:
    values = values[among].astype(float)
    return _measured(lambda weights: float(weights @ values / weights.sum()), patients[among])


def _measured(score: Callable[[np.ndarray], float], patients: np.ndarray) -> Figure:
    if not len(patients) or np.isnan(value := score(np.ones(len(patients)))):
        return Figure()
    return Figure(value, scores.interval(score, patients) if len(set(patients)) > 1 else None)


def _bounded(figure: Figure, patients: np.ndarray, floor: float | None = None) -> Figure:
    """Resampling a perfect score only repeats it, so that gets the exact binomial bound."""
    bound = scores.perfect_bound(patients)
    if figure.interval and figure.value == 1:
        return Figure(1.0, (bound, 1.0))
    if figure.interval and figure.value == floor:
        return Figure(0.0, (0.0, 1 - bound))
    return figure
