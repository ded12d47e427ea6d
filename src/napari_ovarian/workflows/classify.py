"""Classifying a slide, or any number of them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.workflows.batch import STAGE, run_batch
from napari_ovarian.workflows.catalogue import load_model
from napari_ovarian.workflows.examining import Examiner
from napari_ovarian.workflows.jobs import Input, Job, Regions, is_many, jobs_from, rows_of
from napari_ovarian.workflows.results_folder import ResultsFolder
from napari_ovarian.workflows.runs import finish, running

HEATMAPS = ("png", "geojson", "ome.tif")
_SPELLINGS = {"tif": "ome.tif", "tiff": "ome.tif", "ome.tiff": "ome.tif", "ome-tiff": "ome.tif"}


def classify(
    slides: Input | Iterable[Input],
    model: Model | str | Path = "tissue",
    *,
    out: str | Path | None = None,
    regions: Regions = (),
    quick: bool = False,
    mpp: float | None = None,
    heatmaps: Sequence[str] = HEATMAPS,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Any:
    """The `Result` of one slide or, for a list or a cohort, a list with one for each slide.

    One slide that cannot be classified raises an `OvarianError`; in a list its status is "failed".
    Only a single slide's result holds its patch maps, and not if it comes from a cluster.

    `out` is a folder for the tables and `heatmaps`, from which an interrupted run resumes.
    `overwrite` lets the run replace finished results of another model, or of other settings.
    `regions`, or a file of them, each get a verdict too; excluded ones take no part in any.
    `quick` samples the tissue until the verdict is settled, and marks it provisional.
    """
    single = isinstance(slides, Input)
    inputs = [slides] if isinstance(slides, Input) else list(slides)
    jobs = jobs_from(inputs, regions, mpp)
    with prepared(jobs, load_model(model, progress), out, quick, heatmaps, overwrite) as examiner:
        if not single or is_many(inputs[0]):
            return list(run_batch(jobs, examiner, scheduler, progress))
        if scheduler:
            (result,) = run_batch(jobs, examiner, scheduler, progress)
            return _unless_failed(result)
        result = examiner(jobs[0], lambda share: progress(STAGE, round(1000 * share), 1000))
        if examiner.out:
            finish(examiner.out, rows_of(jobs), examiner.model, [result.slide])
        return result


@contextmanager
def prepared(
    jobs: Sequence[Job],
    model: Model,
    out: str | Path | None,
    quick: bool,
    heatmaps: Sequence[str],
    overwrite: bool,
) -> Iterator[Examiner]:
    """Check the settings and begin the folder, before any long work."""
    named = (heatmaps if isinstance(heatmaps, str) else ",".join(heatmaps)).lower()
    formats = {_SPELLINGS.get(name, name) for name in named.replace(",", " ").split()} - {"none"}
    if unknown := formats.difference(HEATMAPS):
        raise OvarianError(
            f"There is no heatmap format {min(unknown)!r}; choose among {', '.join(HEATMAPS)}, "
            "or none."
        )
    if out is None:
        yield Examiner(model, quick)
        return
    folder = ResultsFolder(Path(out).absolute())
    with running(folder, rows_of(jobs), model, overwrite) as left_out:
        yield Examiner(model, quick, folder, tuple(sorted(formats)), left_out)


def _unless_failed(result: Result) -> Result:
    if result.status == "failed":
        raise OvarianError(result.reason)
    return result
