"""Classifying a slide, or any number of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.workflows.batches.batch import run_batch
from napari_ovarian.workflows.batches.job_runner import JobRunner
from napari_ovarian.workflows.batches.jobs import Input, Regions, is_many, jobs_from
from napari_ovarian.workflows.batches.results_folder import ResultsFolder
from napari_ovarian.workflows.catalogue import load_model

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
    single = isinstance(slides, Input) and not is_many(slides)
    jobs = jobs_from([slides] if isinstance(slides, Input) else slides, regions, mpp)
    runner = runner_for(load_model(model, progress), out, quick, heatmaps)
    runner = replace(runner, keep_arrays=single and not scheduler)
    results = list(run_batch(jobs, runner, overwrite, scheduler, progress))
    if single and results[0].status == "failed":
        raise OvarianError(results[0].reason)
    return results[0] if single else results


def runner_for(
    model: Model, out: str | Path | None, quick: bool, heatmaps: Sequence[str]
) -> JobRunner:
    named = (heatmaps if isinstance(heatmaps, str) else ",".join(heatmaps)).lower()
    formats = {_SPELLINGS.get(name, name) for name in named.replace(",", " ").split()} - {"none"}
    if unknown := formats.difference(HEATMAPS):
        raise OvarianError(
            f"There is no heatmap format {min(unknown)!r}; choose among {', '.join(HEATMAPS)}, "
            "or none."
        )
    folder = None if out is None else ResultsFolder(Path(out).absolute())
    return JobRunner(model=model, out=folder, quick=quick, heatmaps=tuple(sorted(formats)))
