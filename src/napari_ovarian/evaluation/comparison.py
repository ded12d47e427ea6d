"""Recipes against each other, on the same folds of one cohort."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_ovarian.cohorts.rows import listed
from napari_ovarian.errors import OvarianError
from napari_ovarian.evaluation.folds import Fold, Split, shares_patients
from napari_ovarian.evaluation.results import BASELINE, Entry
from napari_ovarian.evaluation.sharing import kinship, learns
from napari_ovarian.evaluation.sweeps import dictionary_size, with_dictionary
from napari_ovarian.evaluation.trials import Described, Trial, described, try_afresh
from napari_ovarian.models.card import Task
from napari_ovarian.models.model import Model
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress
from napari_ovarian.training.finding import tumour_sample
from napari_ovarian.training.fitting import check_classes
from napari_ovarian.training.sampling import Sample, Source, with_surroundings
from napari_ovarian.training.scale import choose_geometry

SHARED = "The split puts images of one patient on both sides, so a model can learn the patient."
SEEN = "The bundled encoder was built from some of the test images."
FINDER_SAW = "The tumour finder was trained on some of the test images."
ONE_SITE = "A model can recognise {} by the stain of the site that the slides come from."
BEST = "It is the best of several sizes, chosen by the same test that scores it."


class Workshop(NamedTuple):
    """Where the work runs, and where finished work waits in case the run is interrupted."""

    progress: Progress
    mapper: Mapper
    resuming: Mapper  # the same, for answers that are worth keeping
    here: Mapper  # keeps its answers too, but works in this thread
    briefly: Callable[[], AbstractContextManager[Mapper]]  # keeps them until its own block ends


def variants(recipes: Sequence[Recipe], sizes: Sequence[int]) -> list[list[Recipe]]:
    """Each recipe at each dictionary size. The baseline stays as it is."""
    swept = [bool(sizes and dictionary_size(r) and r.name != BASELINE) for r in recipes]
    if sizes and not any(swept):
        raise OvarianError(
            "None of these recipes has a dictionary to resize; leave out --dictionary-size, or "
            "add a recipe such as psd-spm."
        )
    return [
        [with_dictionary(recipe, size) for size in sorted(set(sizes))] if sweep else [recipe]
        for recipe, sweep in zip(recipes, swept, strict=True)
    ]


def compare(
    sources: Sequence[Source],
    task: Task,
    sweeps: Sequence[Sequence[Recipe]],
    split: Split,
    shop: Workshop,
    tumour_model: Model | None = None,
) -> list[Entry]:
    folds, recipes = split.folds(sources), [recipe for sweep in sweeps for recipe in sweep]
    samples = _samples(sources, task, recipes, shop, tumour_model)
    for sample in set(samples):
        _check_tissue(sample, folds)
    families: dict[Hashable, list[int]] = {}
    for i, (recipe, sample) in enumerate(zip(recipes, samples, strict=True)):
        families.setdefault((sample, kinship(recipe, sample.geometry)), []).append(i)
    trials: list[list[tuple[Fold, Trial]]] = [[] for _ in recipes]
    done, total = 0, len(families) * len(folds)
    shop.progress("Folds", done, total)
    for family in families.values():
        with ExitStack() as stack:
            work = _Family(samples[family[0]], [recipes[i] for i in family], shop, stack)
            for fold, found in zip(folds, shop.here(work, folds), strict=True):
                for place, arrays in found.items():
                    trials[family[int(place)]].append((fold, Trial.from_arrays(arrays)))
                shop.progress("Folds", done := done + 1, total)

    words, shared, entries = split.words(folds), shares_patients(sources, folds), []
    sizes, outcomes = dict.fromkeys(fold.size for fold in folds), zip(samples, trials, strict=True)
    for sweep in sweeps:
        rivals = []
        for recipe, (sample, tried) in zip(sweep, outcomes, strict=False):
            for size in sizes:
                own = [
                    [trial for fold, trial in tried if (fold.repeat, fold.size) == (repeat, size)]
                    for repeat in range(split.repeats)
                ]
                seen = any(trial.encoder_saw_them for repeat in own for trial in repeat)
                reasons, atoms = [SHARED] * shared + [SEEN] * seen, dictionary_size(recipe)
                reasons += finder_saw(sample)
                confounded = sample.used().confounded_with_site()
                if confounded and split.name != "each-site":
                    reasons.append(ONE_SITE.format(listed(confounded)))
                name = recipe.name + f", dictionary {atoms}" * (len(sweep) > 1)
                name += f", {size} per class" * bool(size)
                rivals.append(
                    Entry(recipe.name, words, sample, own, reasons, atoms, size, name=name)
                )
        if len(rivals) > 1:
            best = max(rivals, key=lambda e: e.headline.figures["balanced_accuracy"].value or 0)
            best.optimistic.append(BEST)
        entries += rivals
    return entries


def finder_saw(sample: Sample) -> list[str]:
    finder = sample.finding.finder
    return [FINDER_SAW] if finder and np.isin(sample.images(), finder.model.seen).any() else []


def _samples(
    sources: Sequence[Source],
    task: Task,
    recipes: Sequence[Recipe],
    shop: Workshop,
    tumour_model: Model | None,
) -> list[Sample]:
    """The sample that `train` would draw for each recipe. Equal ones are one object."""
    by_settings: dict[Hashable, Sample] = {}
    by_content: dict[Hashable, Sample] = {}
    samples = []
    for recipe in recipes:
        geometry = choose_geometry(recipe, task, [source.facts for source in sources])
        if (key := (geometry, recipe.megapixels, recipe.seed)) not in by_settings:
            sample = tumour_sample(
                sources, geometry, task, recipe, tumour_model, shop.progress, shop.resuming
            )
            check_classes(sample)
            sample = with_surroundings(sample, recipe, shop.progress, shop.resuming)
            content = (
                geometry,
                sample.source.tobytes(),
                sample.corners.tobytes(),
                sample.areas.tobytes(),
            )
            by_settings[key] = by_content.setdefault(content, sample)
        samples.append(by_settings[key])
    return samples


def _check_tissue(sample: Sample, folds: Sequence[Fold]) -> None:
    """The folds were made of rows, and some rows may have turned out to be bare glass."""
    used = sample.used()
    patients, tested = used.groups("patient"), dict[Hashable, bool]()
    for fold in folds:
        turn = fold.repeat, fold.size
        tested[turn] = tested.get(turn, False) or fold.test[sample.source].any()
    learning = (np.unique(patients[fold.train[used.source]]) for fold in folds)
    if not all(tested.values()) or any(len(some) < 2 for some in learning):
        raise OvarianError(
            "This split leaves too few slides with usable tissue on one of its sides; add slides, "
            "or choose another split or --train-size."
        )


class _Family:
    """Tries kindred recipes on a fold. Its answers are plain arrays, so that they can be kept."""

    def __init__(
        self, sample: Sample, recipes: Sequence[Recipe], shop: Workshop, stack: ExitStack
    ) -> None:
        self.sample, self.recipes, self.shop, self.stack = sample, recipes, shop, stack

    def __call__(self, fold: Fold) -> dict[str, tuple[np.ndarray, ...]]:
        sample, shop = self.sample, self.shop
        if not fold.test[sample.source].any():
            return {}
        if learns(self.recipes[0], sample.geometry):
            trials = try_afresh(sample, self.recipes, fold, shop.progress, shop.mapper)
        else:
            trials = [each.tried(sample, fold) for each in self._described]
        return {str(place): trial.to_arrays() for place, trial in enumerate(trials)}

    @cached_property
    def _described(self) -> list[Described]:
        mapper = self.stack.enter_context(self.shop.briefly())
        vectors = described(self.sample, self.recipes, self.shop.progress, mapper)
        return self.stack.enter_context(vectors)

    def __getstate__(self) -> object:
        """All that its answers depend on, which is how a later run finds them."""
        sample = self.sample
        return (
            [(r.model_dump_json(), kinship(r, sample.geometry)) for r in self.recipes],
            (sample.task, sample.geometry.model_dump_json(), sample.classes, sample.diagnoses),
            [(source.facts.fingerprint, source.facts.pixel_size) for source in sample.sources],
            [sample.groups(column) for column in ("patient", "slide", "site")],
            (sample.source, sample.corners, sample.labels, sample.areas, sample.finds),
            (finder.model.checksum if (finder := sample.finding.finder) else None),
        )
