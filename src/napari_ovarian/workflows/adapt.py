"""From another laboratory's model and a few local slides to a model for this laboratory."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

from napari_ovarian.cohorts.cohort import Cohort
from napari_ovarian.errors import OvarianError
from napari_ovarian.evaluation.external import new_to
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.text import listed
from napari_ovarian.training.adapting import adapt_model
from napari_ovarian.training.patches.sample import Sample
from napari_ovarian.training.patches.source_image import labelled_sources
from napari_ovarian.workflows.batches.cluster import mapper_for
from napari_ovarian.workflows.catalogue import load_model
from napari_ovarian.workflows.new_models import check_destination, saved, slides_left_out

_log = logging.getLogger(__name__)


def adapt(
    model: Model | str | Path,
    cohort: Cohort | str | Path,
    out: str | Path | None = None,
    *,
    mpp: float | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    remark: Callable[[str], None] = _log.warning,
    checked: Callable[[str], None] = _log.info,
) -> Model:
    """Fit a model to a few dozen labelled local slides, and write it to `out` if that is given.

    The result's `card.parent` identifies the original, and has its accuracy on these slides. Its
    `card.validation` has the accuracy after adapting, with each patient held out in turn.
    `remark` and `checked` are as for `train`.
    """
    if out is not None:
        check_destination(Path(out))
        if not isinstance(model, Model) and Path(out).resolve() == Path(model).resolve():
            raise OvarianError(f"{out} is the model to be adapted; choose another name.")
    parent = load_model(model, progress)
    sources = labelled_sources(cohort, parent.card.task, mpp, progress, False, checked)
    table = cohort.source if isinstance(cohort, Cohort) else Path(cohort)
    sources, notes = new_to(parent, sources, table)
    with mapper_for(scheduler, progress) as mapper:
        adapted, sample = adapt_model(parent, sources, progress, mapper)
        for sentence in *notes, *slides_left_out(sample), *_cautions(adapted, sample):
            remark(sentence)
        return saved(adapted, sample, out, progress, mapper, remark)


def _cautions(model: Model, sample: Sample) -> Iterator[str]:
    patients, card = sample.used().patients(), model.card
    if absent := [name for name in sample.slide_classes if not patients[name]]:
        yield f"The cohort has no {listed(absent, 'or')}, so that could not be tested here."
    before, after = card.parent, card.validation
    if before and after and after.balanced_accuracy < before.balanced_accuracy:
        yield (
            "The first choice was right less often after adapting than before. With few slides "
            "that can be chance; compare the two models on other slides."
        )
