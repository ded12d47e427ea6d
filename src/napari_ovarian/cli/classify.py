"""The `classify` command."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_ovarian.cli.batches import Out, Slides, exit_if_failed, run_and_tell
from napari_ovarian.cli.shared import (
    MODEL_HELP,
    Json,
    Mpp,
    Scheduler,
    print_json,
    progress_bars,
    say,
    warn,
)
from napari_ovarian.percentages import as_percent
from napari_ovarian.text import area_text

if TYPE_CHECKING:
    from napari_ovarian.diagnosis.result import Result


def classify(
    slides: Slides,
    out: Out,
    model: Annotated[str, typer.Option(metavar="FILE|NAME", help=MODEL_HELP)] = "tissue",
    regions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Annotations of the slide. Each gets its own verdict."),
    ] = None,
    quick: Annotated[
        bool,
        typer.Option("--quick", help="Classify a sample of the tissue, for a provisional verdict."),
    ] = False,
    heatmaps: Annotated[
        str,
        typer.Option(metavar="FORMATS", help="The heatmaps' file formats, or 'none'."),
    ] = "png,geojson,ome.tif",
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace the results of another model or settings."),
    ] = False,
    mpp: Mpp = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Classify slides, and write their heatmaps and verdicts.

    A slide that cannot be read is reported, and the others are still classified. After an
    interruption, run the same command to resume.
    """
    from napari_ovarian.exports.summary import disagreeing
    from napari_ovarian.workflows.batches.jobs import jobs_from
    from napari_ovarian.workflows.catalogue import load_model
    from napari_ovarian.workflows.classify import runner_for

    jobs = jobs_from(slides, regions or (), mpp)
    with progress_bars() as progress:
        runner = runner_for(load_model(model, progress), out, quick, heatmaps)
        tell = partial(say_result, as_json=as_json, explain=len(jobs) == 1)
        results = run_and_tell(jobs, runner, overwrite, scheduler, progress, as_json, tell)

    for job, disagrees in zip(jobs, disagreeing([j.row for j in jobs], results), strict=True):
        if disagrees:
            case = job.row.case or job.row.patient
            warn(f"The verdict on {job.row.slide} disagrees with that on another slide of {case}.")
    if not as_json:
        say_caveats(results)
        say(f"The results are in {out}.")
    exit_if_failed(results)


def say_result(result: "Result", as_json: bool = False, explain: bool = True) -> None:
    if as_json:
        print_json(result.to_json())
    elif result.status != "failed":
        _say_verdict("", result.slide, result, explain)
        for number, region in enumerate(result.regions, start=1):
            _say_verdict("  ", region.name or f"Region {number}", region, explain=False)
    if result.status == "failed":
        warn(result.reason)
    for remark in result.remarks:
        warn(f"{result.slide}: {remark}")


def say_caveats(results: list["Result"]) -> None:
    """Once each, rather than for each slide."""
    caveats = [f"About the model: {result.note}." for result in results if result.note]
    caveats += [result.premise for result in results]
    caveats += [result.reason for result in results if result.status == "mapped"]
    if any(result.status != "failed" for result in results):
        say("\n".join(filter(None, dict.fromkeys([*caveats, "For research use only."]))))


def _say_verdict(indent: str, name: str, result: "Result", explain: bool) -> None:
    words = f"{result.headline}, on {area_text(result.area_mm2)} mm² of tissue"
    if result.provisional:
        words += " (provisional: from a sample)"
    parts = [f"{name} {as_percent(part)}" for name, part in result.shares.items() if part > 0.005]
    if parts:
        words += f": {', '.join(parts)}"
    if explain and result.reason and result.status != "mapped":
        words += f". {result.reason}"
    say(f"{indent}{name}: {words}")
    for caution in filter(None, [*result.cautions, result.second_look]):
        say(f"{indent}  {caution}")
