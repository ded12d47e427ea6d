"""The `cells` command."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_ovarian.cli.batches import Out, Slides, exit_if_failed, run_and_tell
from napari_ovarian.cli.shared import Json, Mpp, Scheduler, print_json, progress_bars, say, warn
from napari_ovarian.percentages import as_percent
from napari_ovarian.text import area_text

if TYPE_CHECKING:
    from napari_ovarian.cells.figures import CellFigures
    from napari_ovarian.cells.result import CellResult
    from napari_ovarian.cohorts.rows import Row


def cells(
    slides: Slides,
    out: Out,
    regions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Annotations of the slide. Each gets its own figures."),
    ] = None,
    min_tumour: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            help="Propose an area to dissect, with at least this much tumour.",
        ),
    ] = None,
    min_cells: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Propose an area with at least this many cells.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace counts that were made with other settings.")
    ] = False,
    mpp: Mpp = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Count the nuclei of H&E slides, and give the percentage that are tumour.

    With --min-tumour or --min-cells it proposes an area to dissect, writes a sheet to print, and
    ranks each case's slides. The one that is not given is taken as 30% or 5,000 cells.

    A slide that cannot be counted is reported, and the others are still counted. After an
    interruption, run the same command to resume.
    """
    from napari_ovarian.cells.content import TumourContent
    from napari_ovarian.cells.ranking import case_rankings
    from napari_ovarian.workflows.batches.jobs import jobs_from
    from napari_ovarian.workflows.count_cells import cell_runner

    jobs = jobs_from(slides, regions or (), mpp)
    with progress_bars() as progress:
        runner = cell_runner(out, min_tumour, min_cells)
        tell = partial(_say_result, as_json=as_json)
        results = run_and_tell(jobs, runner, overwrite, scheduler, progress, as_json, tell)
    counted = any(result.figures for result in results)
    if counted and not as_json:
        for ranking in case_rankings([job.row for job in jobs], results):
            _say_ranking(ranking)
        say(f"{TumourContent.caveat}\nFor research use only.\nThe results are in {out}.")
    exit_if_failed(results)
    if not counted:
        raise typer.Exit(1)


def _say_result(result: "CellResult", as_json: bool) -> None:
    if as_json:
        print_json(result.to_json())
    elif result.figures:
        say(f"{result.slide}: {_in_words(result.figures)}")
        for number, region in enumerate(result.regions, start=1):
            if region.figures:
                say(f"  {region.name or f'Region {number}'}: {_in_words(region.figures)}")
        if result.dissection:
            say(f"  Area to dissect: {result.dissection.summary}")
        if result.dissection_sheet:
            say(f"  Its sheet: {result.dissection_sheet}")
    if not result.figures:
        warn(result.reason)
    for remark in result.remarks:
        warn(f"{result.slide}: {remark}")


def _say_ranking(ranking: list[tuple["Row", "CellResult"]]) -> None:
    if len(ranking) > 1:
        case = ranking[0][0].case
        say(f"The slides{f' of {case}' if case else ''}, from the best area to the worst:")
        for rank, (row, result) in enumerate(ranking, start=1):
            assert result.dissection
            name = f"Block {row.block}, {row.slide}" if row.block else row.slide
            say(f"  {rank}. {name}: {result.dissection.adequacy}")


def _in_words(figures: "CellFigures") -> str:
    if figures.tumour_share is None or figures.tumour_share_interval is None:
        return "no nuclei were found."
    low, high = figures.tumour_share_interval
    words = (
        f"{figures.total:,} nuclei in {area_text(figures.area_mm2)} mm² of tissue, of which "
        f"{as_percent(figures.tumour_share)} are tumour (90% interval {low:.0%} to {high:.0%})."
    )
    if figures.necrosis_share is not None:
        words += f" Necrosis is {as_percent(figures.necrosis_share)} of the area."
    densities = figures.lymphocytes_per_mm2.items()
    if parts := [f"{value:,.0f} in {name}" for name, value in densities if value is not None]:
        words += f" Lymphocytes per mm²: {' and '.join(parts)}."
    return words
