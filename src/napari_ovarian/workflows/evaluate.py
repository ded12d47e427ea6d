"""Testing a recipe, or a finished model, on patients that it has not seen."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from toolz import groupby

from napari_ovarian.cohorts.cohort import Cohort, read_cohort
from napari_ovarian.errors import OvarianError
from napari_ovarian.evaluation.comparison import compare
from napari_ovarian.evaluation.external import new_to, score_model
from napari_ovarian.evaluation.folds import choose_split
from napari_ovarian.evaluation.results import UNNAMED, Evaluation, EvaluationEntry
from napari_ovarian.evaluation.sweeps import BASELINE, variants
from napari_ovarian.models.card import Task
from napari_ovarian.models.model import Model
from napari_ovarian.models.recipe import Recipe, load_recipe
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.storage import require_writable
from napari_ovarian.training.patches.source_image import labelled_sources
from napari_ovarian.workflows.batches.cluster import mapper_for
from napari_ovarian.workflows.catalogue import load_model
from napari_ovarian.workflows.train import (
    TumourModel,
    checked_task,
    finder_notes,
    tumour_finder,
    with_teacher,
)

AnyRecipe = Recipe | str | Path
_log = logging.getLogger(__name__)


def evaluate(
    cohort: Cohort | str | Path,
    out: str | Path | None = None,
    *,
    recipe: AnyRecipe | Sequence[AnyRecipe] = (),
    model: Model | str | Path | None = None,
    encoder: str | Path | None = None,
    tumour_model: TumourModel = "tissue",
    task: str | None = None,
    split: str | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    dictionary_sizes: Sequence[int] = (),
    train_sizes: Sequence[int] = (),
    mpp: float | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    checked: Callable[[str], None] = _log.info,
) -> Evaluation:
    """Cross-validate one or more recipes, or score a finished `model`, beside the baseline.

    By default that is the recipe "default", for a diagnosis, in 5 folds by patient. `train_sizes`
    are images per class. The page and its tables go into the folder `out`, if that is given.
    `tumour_model` finds the tumour as it does for `train`; a finished model has its own.
    With an `encoder`, as for `train`, each fold is tuned to it on its own training patients.
    `checked` is told what the check of the cohort found, as for `train`.
    """
    asked = [recipe] if isinstance(recipe, AnyRecipe) else list(recipe)
    if model is not None:
        if asked or split or folds or repeats or dictionary_sizes or train_sizes:
            raise OvarianError(
                "A trained model is tested as it is; leave out either --model, or the recipes, the "
                "split and the sizes."
            )
        if tumour_model != "tissue":
            raise OvarianError(
                "A trained model is tested with its own tumour finder; leave out --tumour-model."
            )
        if encoder is not None:
            raise OvarianError(
                "A trained model is tested with its own encoder; leave out --encoder."
            )
        model = load_model(model, progress)
        tumour_model = model.finder.model if model.finder else None
    kind = _task(task, model)
    finder = tumour_finder(tumour_model, kind)
    plan = choose_split(split or "patients", folds, repeats, seed, train_sizes)
    *recipes, baseline = _with_baseline([] if model else asked or ["default"])
    if encoder is not None and not recipes:
        raise OvarianError("The baseline uses no network; name another recipe, or no --encoder.")
    if out is not None:
        from napari_ovarian.exports.evaluation import PAGE, write_evaluation

        require_writable(Path(out, PAGE))
    sweeps = variants([*with_teacher(recipes, encoder, kind, progress), baseline], dictionary_sizes)
    if not isinstance(cohort, Cohort):
        cohort = read_cohort(cohort, mpp=mpp, task=kind, labelled=model is None)
    sources = labelled_sources(
        cohort, kind, mpp, progress, count_classes=model is None, checked=checked
    )

    with mapper_for(scheduler, progress) as mapper:
        if model is None:
            entries = compare(sources, kind, sweeps, plan, finder, progress, mapper)
            notes: list[str] = []
        else:
            sources, notes = new_to(model, sources, cohort.source)
            entries = [score_model(model, sources, progress, mapper)]
            notes += _network_notes(model)
            if model.card.note:
                notes.append(f"The model carries this note: “{model.card.note}”.")
            try:
                entries += compare(sources, kind, sweeps, plan, finder, progress, mapper)
            except OvarianError:
                notes.append(
                    "There is no baseline (colour only), as none could be trained on these slides; "
                    "to see why, run evaluate without --model."
                )
    _name_apart(entries)
    if not cohort.names_patients:
        for entry in entries:
            entry.optimistic.append(UNNAMED)
    notes += _colour_notes(entries) + _sample_notes(entries) + _second_look_notes(entries)
    evaluation = Evaluation(kind, entries, notes)
    if out is not None:
        write_evaluation(Path(out), evaluation, progress)
    return evaluation


def _task(task: str | None, model: Model | None) -> Task:
    kind = checked_task(task or (model.card.task if model else "diagnosis"))
    if model and kind != model.card.task:
        raise OvarianError(f"{model.name} is a {model.card.task} model; leave out --task.")
    return kind


def _with_baseline(asked: Sequence[AnyRecipe]) -> list[Recipe]:
    recipes, baseline = [load_recipe(recipe) for recipe in asked], load_recipe(BASELINE)
    return [*(recipe for recipe in recipes if recipe != baseline), baseline]


def _name_apart(entries: Sequence[EvaluationEntry]) -> None:
    for namesakes in groupby(lambda entry: entry.name, entries).values():
        for number, entry in enumerate(namesakes[1:], start=2):
            entry.name += f" ({number})"


def _colour_notes(entries: Sequence[EvaluationEntry]) -> list[str]:
    """A sentence for each entry whose 95% interval does not lie above the baseline's score."""
    colour = {entry.train_size: entry.score.value for entry in entries if entry.is_baseline}
    notes = []
    for entry in entries:
        value, interval = entry.score
        baseline = colour.get(entry.train_size)
        if entry.is_baseline or value is None or baseline is None:
            continue
        if baseline >= value or (interval and baseline >= interval[0]):
            notes.append(
                f"Colour alone does as well as {entry.name}, within the margin of error: its "
                f"balanced accuracy is {baseline:.2f}, against {value:.2f}. These figures do not "
                "show that the model has learnt more than the stain."
            )
    return notes


def _network_notes(model: Model) -> list[str]:
    """Whether a finished model's figures include its second look."""
    if not (model.card.second_look and (network := model.card.recipe.teacher)):
        return []
    try:
        network.load()
    except OvarianError as error:
        return [f"The model was tested without its second look. {error}"]
    return [f"The figures for slides include the model's second look by {network.name}."]


def _second_look_notes(entries: Sequence[EvaluationEntry]) -> list[str]:
    notes = []
    for entry in entries:
        cards = [trial.card for repeat in entry.trials for trial in repeat]
        if not entry.model and all(card.no_second_look_because for card in cards):
            because = cards[0].no_second_look_because
            notes.append(f"{entry.name}: no fold kept a second look, because {because}.")
    return notes


def _sample_notes(entries: Sequence[EvaluationEntry]) -> list[str]:
    """Each recipe has patches of its own size, so a note may apply to only some of them."""
    names: dict[str, list[str]] = {}
    for entry in entries:
        sample = entry.sample
        counts = {
            "Slides with too little tumour for a subtype": len(sample.without_tumour),
            "Slides left out because they have no usable tissue": len(sample.without_tissue()),
            "Slides left out because they look like immunostains": len(sample.immunostains),
        }
        if sample.task == "diagnosis":
            mixed = len(set(sample.groups("slide"))) - len(list(sample.by_slide()))
            counts["Slides scored only by patch, since they have no single diagnosis"] = mixed
        for note in finder_notes(sample) + [f"{what}: {n:,}." for what, n in counts.items() if n]:
            names.setdefault(note, []).append(entry.name)
    return [
        note if len(some) == len(entries) else f"{', '.join(some)}: {note}"
        for note, some in names.items()
    ]
