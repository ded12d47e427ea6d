"""The `adapt` command."""

from pathlib import Path
from typing import Annotated

import typer

from napari_ovarian.cli.shared import Mpp, Scheduler, progress_bars, warn
from napari_ovarian.cli.train import say_trained


def adapt(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model from another laboratory.")],
    cohort: Annotated[
        Path,
        typer.Argument(
            metavar="COHORT", help="A few dozen of your own labelled slides, listed as for train."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The new model file to write.")],
    mpp: Mpp = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit another laboratory's model to your own slides.

    It reports the accuracy before and after, on held-out patients of your cohort.
    """
    from napari_ovarian.workflows.adapt import adapt

    remarks: list[str] = []
    with progress_bars() as progress:
        adapted = adapt(
            model,
            cohort,
            out,
            mpp=mpp,
            scheduler=scheduler,
            progress=progress,
            remark=remarks.append,
            checked=warn,
        )
    say_trained(adapted, remarks, out)
