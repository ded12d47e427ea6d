"""What an evaluation found."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.diagnosis.aggregation import Patches, aggregate
from napari_ovarian.diagnosis.verdict import Verdict, judge
from napari_ovarian.evaluation.figures import Figure, Predictions, as_json, verdict_figures
from napari_ovarian.evaluation.sweeps import BASELINE, dictionary_size
from napari_ovarian.evaluation.trials import Trial
from napari_ovarian.models.card import Card, Task
from napari_ovarian.models.classifiers import log_softmax
from napari_ovarian.training.patches.sample import Role, Sample

# The reasons why a figure may be higher than it would be for new patients.
SHARED = "Some patients have images in both the training set and the test set."
UNNAMED = "Not every patient is named, so some may be in both the training set and the test set."
SEEN = "The bundled encoder was built from some of the test images."
FINDER_SAW = "The tumour finder was trained on some of the test images."
ONE_SITE = "A model can recognise {} by the stain of the site that the slides come from."
BEST = "This is the best of several sizes, and was chosen by the same test that scores it."


class HeldOutSlide(NamedTuple):
    row: Row  # the first of its rows
    repeat: int
    truth: str
    probabilities: dict[str, float]  # with all classes equally likely beforehand
    verdict: Verdict  # what a user would be told
    places: np.ndarray  # of its patches in the sample
    patches: Patches

    @property
    def likeliest(self) -> str:
        return max(self.probabilities, key=lambda name: self.probabilities[name])


@dataclass(eq=False)
class EvaluationEntry:
    """One recipe at one size, or one finished model: a line of the comparison."""

    name: str  # unique in its evaluation
    split: str  # in words
    sample: Sample = field(repr=False)
    trials: Sequence[Sequence[Trial]] = field(repr=False)  # by repeat, then by fold
    optimistic: list[str]  # the reasons why its figures are too good
    train_size: int | None = None
    model: str | None = None
    # By slide, the verdict and the log probabilities from all its tissue, not only the sample.
    classified: Mapping[str, tuple[Verdict, np.ndarray]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        trials, finder = list(chain(*self.trials)), self.sample.finder_decision.finder
        recipe = trials[0].card.recipe
        self.recipe, self.dictionary_size = recipe.name, dictionary_size(recipe)
        self.is_baseline = recipe.name == BASELINE and not self.model
        if any(trial.encoder_saw_them for trial in trials):
            self.optimistic.append(SEEN)
        if finder and any(finder.model.has_seen(source.facts) for source in self.sample.sources):
            self.optimistic.append(FINDER_SAW)
        places = np.concatenate([trial.places for trial in trials])
        used = self.sample.roles[places] == Role.USED
        self.index = places[used]  # where each patch of `patch` is in the sample
        tested = self.sample.take(self.index)
        found = np.concatenate([trial.probabilities for trial in trials])[used]
        self.patch = Predictions(tested.classes, tested.labels, found, tested.groups("patient"))

    @cached_property
    def slides(self) -> list[HeldOutSlide]:
        """The tested slides that have one class throughout."""
        return [slide for repeat in range(len(self.trials)) for slide in self._slides(repeat)]

    @cached_property
    def slide(self) -> Predictions:
        classes = self.sample.slide_classes
        found = np.array([list(slide.probabilities.values()) for slide in self.slides])
        return Predictions(
            classes,
            np.array([classes.index(slide.truth) for slide in self.slides], np.intp),
            found.reshape(-1, len(classes)),
            self.sample.groups("patient")[[slide.places[0] for slide in self.slides]],
        )

    @cached_property
    def verdicts(self) -> dict[str, Figure]:
        """How the verdicts went; empty for a tissue model."""
        if self.sample.task != "diagnosis":
            return {}
        verdicts, truths = [s.verdict for s in self.slides], [s.truth for s in self.slides]
        return verdict_figures(verdicts, truths, self.slide.patients)

    @cached_property
    def calls(self) -> dict[str, dict[str, int]]:
        """For each diagnosis that was called: how many calls were "made", and were "right"."""
        made = Counter(slide.verdict.diagnosis for slide in self.slides)
        right = Counter(s.truth for s in self.slides if s.verdict.diagnosis == s.truth)
        called = filter(made.get, self.sample.diagnoses)
        return {name: {"made": made[name], "right": right[name]} for name in called}

    @property
    def headline(self) -> Predictions:
        """What the model is for: slides for a diagnosis, else patches."""
        return self.slide if self.sample.task == "diagnosis" else self.patch

    @property
    def score(self) -> Figure:
        return self.headline.figures["balanced_accuracy"]

    def to_json(self) -> dict[str, Any]:
        settings = ("recipe", "name", "model", "split", "dictionary_size", "train_size")
        return {key: getattr(self, key) for key in settings} | {
            "task": self.sample.task,
            "baseline": self.is_baseline,
            "optimistic": bool(self.optimistic),
            "optimistic_because": self.optimistic,
            "patch": self.patch.to_json(),
            "slide": self.slide.to_json(),
            "verdicts": as_json(self.verdicts) if self.verdicts else None,
            "calls": self.calls,
        }

    def _slides(self, repeat: int) -> Iterator[HeldOutSlide]:
        """A slide whose images lie in several folds is judged by the model of its first."""
        trials = self.trials[repeat]
        index = np.concatenate([trial.places for trial in trials])
        cards = [trial.card for trial in trials for _ in trial.places]
        tested = self.sample.take(index)
        pooled = Patches.joined(
            (one.probabilities, one.novelty, self.sample.areas[one.places]) for one in trials
        )
        names, diagnostic = tested.slide_classes, tested.diagnostic
        for own, k in tested.by_slide():
            card, roles = cards[own[0]], tested.roles[own]
            roles[roles == Role.OUTSIDE] = Role.USED
            if card.finder:  # It keeps stroma and the like out of a verdict.
                roles[~diagnostic[tested.labels[own]] & (roles == Role.USED)] = Role.OTHER
            verdict = judge(_as_mapped(pooled.take(own), roles, card), card)
            if (roles == Role.USED).any():  # Otherwise the other tissue has to serve.
                own = own[roles == Role.USED]
            patches = pooled.take(own)
            logs = aggregate(patches, diagnostic, card.novelty_limit, card.aggregator).logs
            row = tested.sources[tested.source[own[0]]].row
            verdict, logs = self.classified.get(row.slide, (verdict, logs))
            shares = dict(zip(names, np.exp(log_softmax(logs)).tolist(), strict=True))
            yield HeldOutSlide(row, repeat, names[k], shares, verdict, index[own], patches)


def _as_mapped(patches: Patches, roles: np.ndarray, card: Card) -> Patches:
    """The patches as a heatmap holds them: those without tumour have another class."""
    if not card.finder:
        return patches
    shares = np.pad(patches.probabilities, ((0, 0), (0, len(card.map_classes) - len(card.classes))))
    shares[roles != Role.USED] = np.eye(shares.shape[1])[card.diagnostic.argmin()]
    conditions = [roles == Role.OTHER, roles == Role.UNFAMILIAR]
    return Patches(shares, np.select(conditions, [0, np.inf], patches.novelty), patches.areas)


class Evaluation(list[EvaluationEntry]):
    """Its entries in the order asked for, with the baseline last."""

    def __init__(self, task: Task, entries: list[EvaluationEntry], notes: list[str]) -> None:
        super().__init__(entries)
        self.task, self.unit = task, "slide" if task == "diagnosis" else "patch"
        self.notes = notes  # what was left out, and other caveats; they name no one

    @property
    def reasons(self) -> list[str]:
        """Why any of the figures is optimistic, each reason once."""
        return list(dict.fromkeys(reason for entry in self for reason in entry.optimistic))

    def mark(self, entry: EvaluationEntry) -> str:
        """The label for an entry's figures. Its numbers refer to `reasons`, counting from 1."""
        numbers = ", ".join(str(self.reasons.index(reason) + 1) for reason in entry.optimistic)
        return f"optimistic ({numbers})" if numbers else ""
