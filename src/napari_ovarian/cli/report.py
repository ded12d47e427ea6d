"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from napari_ovarian.cli.shared import Mpp, progress_bars, say, warn


def report(
    source: Annotated[
        str, typer.Argument(help="A slide, a table, a folder of slides, or classify's results.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the pages.")],
    model: Annotated[
        str | None, typer.Option(help="By default the review's or the results', else 'tissue'.")
    ] = None,
    reader: Annotated[
        str | None, typer.Option(help="Whose reads and regions, if there are several readers.")
    ] = None,
    case: Annotated[
        str | None, typer.Option(help="Only the case of this name; or the name for a lone slide.")
    ] = None,
    mpp: Mpp = None,
) -> None:
    """Write a printable page for each case, with a short text for the laboratory system."""
    from napari_ovarian.workflows import report as workflow

    failed = False
    with progress_bars() as progress:
        for outcome in workflow.report(
            source, out, model=model, reader=reader, case=case, mpp=mpp, progress=progress
        ):
            (say if isinstance(outcome, Path) else warn)(outcome)
            failed |= isinstance(outcome, Exception)
    raise typer.Exit(int(failed))
