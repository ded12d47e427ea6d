"""From a labelled cohort to a validated model."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast, get_args

from napari_ovarian.cohorts.cohort import Cohort
from napari_ovarian.errors import OvarianError
from napari_ovarian.features.encoders.pretrained import PretrainedNetwork
from napari_ovarian.models.card import Task
from napari_ovarian.models.model import Model
from napari_ovarian.models.recipe import Recipe, load_recipe
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.text import listed
from napari_ovarian.training.finder import tumour_sample
from napari_ovarian.training.fitting import check_classes, fit_model
from napari_ovarian.training.patches.sample import Sample
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import labelled_sources
from napari_ovarian.workflows.batches.cluster import mapper_for
from napari_ovarian.workflows.model_files import stored_model
from napari_ovarian.workflows.new_models import check_destination, saved, slides_left_out

TumourModel = Model | str | Path | None
_log = logging.getLogger(__name__)


def train(
    cohort: Cohort | str | Path,
    out: str | Path | None = None,
    *,
    task: str = "diagnosis",
    recipe: Recipe | str | Path = "default",
    encoder: str | Path | None = None,
    tumour_model: TumourModel = "tissue",
    mpp: float | None = None,
    keep_pictures: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
    remark: Callable[[str], None] = _log.warning,
    checked: Callable[[str], None] = _log.info,
) -> Model:
    """Train a model, calibrate it on held-out patients, and write it to `out` if that is given.

    `task` is "diagnosis" or "tissue". With `keep_pictures` the model holds a few training
    patches, to show beside similar tissue. The feature vectors are kept on disk, so an interrupted
    run resumes, and training again on the same slides is much faster.

    `encoder` is a pretrained network, by its name on Hugging Face or its folder. The sparse encoder
    is tuned to it, and a diagnosis model gains a second look by it if validation supports that.

    A diagnosis model learns and subtypes only what `tumour_model`, a tissue model, finds to be
    tumour; with "none" it reads all the tissue. `remark` is told of each slide without tumour,
    and if the finder does not suit the cohort. Before the long work, `checked` is told which
    columns were used, and how much of each image is learnt as what.
    """
    task, recipe = checked_task(task), load_recipe(recipe)
    finder = tumour_finder(tumour_model, task)
    if out is not None:
        check_destination(Path(out))
    (recipe,) = with_teacher([recipe], encoder, task, progress)
    sources = labelled_sources(cohort, task, mpp, progress, checked=checked)
    with mapper_for(scheduler, progress) as mapper:
        sample = tumour_sample(Sampler(sources, task, recipe, progress, mapper), finder)
        for sentence in *finder_notes(sample), *slides_left_out(sample):
            remark(sentence)
        check_classes(sample)
        model = fit_model(sample, recipe, progress, mapper, keep_pictures)
        return saved(model, sample, out, progress, mapper, remark)


def with_teacher(
    recipes: Sequence[Recipe], encoder: str | Path | None, task: Task, progress: Progress
) -> list[Recipe]:
    """The recipes, each with this pretrained network as its teacher."""
    if encoder is None:
        return list(recipes)
    for recipe in recipes:
        if task == "tissue" and not recipe.can_be_tuned:
            raise OvarianError(
                f"The recipe {recipe.name} cannot be tuned to a network, and a tissue model takes "
                "no second look; use the default recipe, or leave out --encoder."
            )
    progress("Loading the network", 0, 1)
    teacher = PretrainedNetwork.named(encoder)
    return [recipe.taught_by(teacher, task == "diagnosis") for recipe in recipes]


def tumour_finder(tumour_model: TumourModel, task: Task) -> Model | None:
    """The tissue model that is to find the tumour, if any. An unsuitable one is refused."""
    name = tumour_model.lower() if isinstance(tumour_model, str) else ""
    if tumour_model is None or name == "none" or (name == "tissue" and task == "tissue"):
        return None
    if task == "tissue":
        raise OvarianError("Only a diagnosis model has a tumour finder; leave out --tumour-model.")
    model = stored_model(tumour_model)
    if model.card.task != "tissue":
        raise OvarianError(
            f"{model.name} is a diagnosis model, and cannot serve as a tumour finder; give a "
            "tissue model, or 'none'."
        )
    classes = ", ".join(model.classes)
    if model.card.other_tissues == model.classes:
        raise OvarianError(
            f"The model {model.name} has no tumour class, only {classes}; give a tissue model with "
            "a class named tumour or carcinoma, or 'none'."
        )
    if not model.card.other_tissues:
        raise OvarianError(
            f"The model {model.name} has only classes of tumour ({classes}); give a tissue model "
            "that also knows stroma, or 'none'."
        )
    return model


def finder_notes(sample: Sample) -> list[str]:
    """What the user should know about the tumour finder. These sentences name no slide."""
    if sample.finder_decision.why_not:
        return [f"No tumour finder is used, because {sample.finder_decision.why_not}."]
    if bland := sample.finder_decision.corrected_for:
        return [
            f"The tumour finder found little tumour in the slides of {listed(bland)}, so it "
            "was corrected on this cohort; check the heatmaps of a few such slides."
        ]
    return []


def checked_task(task: str) -> Task:
    if task.lower() not in get_args(Task):
        raise OvarianError(f"There is no task {task!r}; choose diagnosis or tissue.")
    return cast(Task, task.lower())
