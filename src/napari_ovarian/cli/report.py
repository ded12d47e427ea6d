"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from napari_ovarian.cli.shared import Mpp, progress_bars, say, warn


def report(
    source: Annotated[
        str, typer.Argument(help="A slide, a table, a folder of slides, or a folder of results.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the reports.")],
    model: Annotated[
        str | None,
        typer.Option(
            help="The model for unsigned cases. By default, that of the review or the results."
        ),
    ] = None,
    reader: Annotated[
        str | None, typer.Option(help="The reader to report on, if there are several.")
    ] = None,
    case: Annotated[
        str | None,
        typer.Option(help="Report only this case, or give a single slide this name."),
    ] = None,
    mpp: Mpp = None,
) -> None:
    """Write a printable report of each case, with a summary to paste into the laboratory system."""
    from napari_ovarian.workflows import report as workflow

    failed = False
    with progress_bars() as progress:
        for outcome in workflow.report(
            source, out, model=model, reader=reader, case=case, mpp=mpp, progress=progress
        ):
            (say if isinstance(outcome, Path) else warn)(outcome)
            failed |= isinstance(outcome, Exception)
    raise typer.Exit(int(failed))
