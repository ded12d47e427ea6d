"""Counting the cells of a slide, or of any number of them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.workflows.batches.batch import run_batch
from napari_ovarian.workflows.batches.cell_runner import CellRunner
from napari_ovarian.workflows.batches.cells_folder import CellsFolder
from napari_ovarian.workflows.batches.dissection import minimums_from
from napari_ovarian.workflows.batches.jobs import Input, Regions, is_many, jobs_from
from napari_ovarian.workflows.model_files import bundled_tissue_model


def count_cells(
    slides: Input | Iterable[Input],
    *,
    out: str | Path | None = None,
    regions: Regions = (),
    mpp: float | None = None,
    min_tumour: float | None = None,
    min_cells: int | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Any:
    """The `CellResult` of one slide or, for a list or a cohort, a list with one for each slide.

    One slide that cannot be counted raises an `OvarianError`; in a list its status says why.
    Only a single slide's result holds its nuclei, and not if it comes from a cluster.

    `out` is a folder for the tables and QuPath's detections, from which an interrupted run resumes.
    `overwrite` lets the run replace finished counts that were made with other settings.
    `regions`, or a file of them, each get their own figures; excluded ones take no part in any.
    With `min_tumour` (a percentage) or `min_cells`, a result's `dissection` is its best area for
    them, and `out` gets a sheet to print. `rank_blocks` then orders the results of a case.
    """
    single = isinstance(slides, Input) and not is_many(slides)
    jobs = jobs_from([slides] if isinstance(slides, Input) else slides, regions, mpp)
    runner = replace(cell_runner(out, min_tumour, min_cells), keep_arrays=single and not scheduler)
    results = list(run_batch(jobs, runner, overwrite, scheduler, progress))
    if single and not results[0].figures:
        raise OvarianError(results[0].reason)
    return results[0] if single else results


def cell_runner(
    out: str | Path | None, min_tumour: float | None = None, min_cells: int | None = None
) -> CellRunner:
    folder = None if out is None else CellsFolder(Path(out).absolute())
    return CellRunner(
        model=bundled_tissue_model(), out=folder, minimums=minimums_from(min_tumour, min_cells)
    )
