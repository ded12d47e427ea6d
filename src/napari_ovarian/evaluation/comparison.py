"""Cross-validating several recipes on the same folds of one cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from napari_ovarian.errors import OvarianError
from napari_ovarian.evaluation.folds import Fold, Split, shares_patients
from napari_ovarian.evaluation.results import BEST, ONE_SITE, SHARED, EvaluationEntry
from napari_ovarian.evaluation.sweeps import dictionary_size
from napari_ovarian.evaluation.trials import Trial, try_fold
from napari_ovarian.models.card import Task
from napari_ovarian.models.model import Model
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress
from napari_ovarian.text import listed
from napari_ovarian.training.finder import tumour_sample
from napari_ovarian.training.fitting import check_classes
from napari_ovarian.training.patches.sample import Sample
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import SourceImage


def compare(
    sources: Sequence[SourceImage],
    task: Task,
    sweeps: Sequence[Sequence[Recipe]],
    split: Split,
    tumour_model: Model | None,
    progress: Progress,
    mapper: Mapper,
) -> list[EvaluationEntry]:
    """An entry for each recipe and training size. A sweep is one recipe at several sizes."""
    folds = split.folds(sources)
    recipes, samples = [recipe for sweep in sweeps for recipe in sweep], []
    for recipe in recipes:  # These come first, so that an error does not wait for the long work.
        sample = tumour_sample(Sampler(sources, task, recipe, progress, mapper), tumour_model)
        check_classes(sample)
        _check_tissue(sample, folds)
        samples.append(sample)
    done, shared = count(1), shares_patients(sources, folds)

    def entries(recipe: Recipe, sample: Sample, is_swept: bool) -> Iterator[EvaluationEntry]:
        atoms, confounded = dictionary_size(recipe), sample.used().confounded_with_site()
        for size in dict.fromkeys(fold.size for fold in folds):
            trials: list[list[Trial]] = [[] for _ in range(split.repeats)]
            for fold in (fold for fold in folds if fold.size == size):
                if fold.test[sample.source].any():
                    trials[fold.repeat].append(try_fold(sample, recipe, fold, progress, mapper))
                progress("Folds", next(done), len(recipes) * len(folds))
            reasons = [SHARED] if shared else []
            if confounded and split.name != "each-site":
                reasons.append(ONE_SITE.format(listed(confounded)))
            name = f"{recipe.name}, dictionary {atoms}" if is_swept else recipe.name
            name = f"{name}, {size} per class" if size else name
            if recipe.teacher and recipe.can_be_tuned:
                name = f"{name}, tuned to {recipe.teacher.name}"
            yield EvaluationEntry(name, split.description(folds), sample, trials, reasons, size)

    found = []
    for sweep in sweeps:
        rivals = [
            one for recipe in sweep for one in entries(recipe, samples.pop(0), len(sweep) > 1)
        ]
        if len(rivals) > 1:
            max(rivals, key=lambda entry: entry.score.value or 0).optimistic.append(BEST)
        found += [entry for rival in rivals for entry in (rival, *_with_second_look(rival))]
    return found


def _with_second_look(engine: EvaluationEntry) -> Iterator[EvaluationEntry]:
    """An entry for the verdicts that a user with the network gets, if any fold kept it."""
    kept = [bool(trial.card.second_look) for repeat in engine.trials for trial in repeat]
    if any(kept):
        trials = [
            [p for one in repeat for p in one.after_second_look()] for repeat in engine.trials
        ]
        split = f"{engine.split}; validation kept the second look in {sum(kept)} of {len(kept)}"
        name = f"{engine.name}, with a second look"
        entry = replace(engine, name=name, split=split, trials=trials, optimistic=[])
        # The heatmap stays the engine's.
        entry.index, entry.patch, entry.optimistic = (
            engine.index,
            engine.patch,
            [*engine.optimistic],
        )
        yield entry


def _check_tissue(sample: Sample, folds: Sequence[Fold]) -> None:
    """The folds were made of rows, and some rows may have turned out to be bare glass."""
    used = sample.used()
    patients = used.groups("patient")
    trainable = all(len(set(patients[fold.train[used.source]])) > 1 for fold in folds)
    tested = {(fold.repeat, fold.size) for fold in folds if fold.test[sample.source].any()}
    if not trainable or tested != {(fold.repeat, fold.size) for fold in folds}:
        raise OvarianError(
            "This split leaves too few slides with usable tissue for training or for testing; add "
            "slides, or choose another split or --train-size."
        )
