"""The `train` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_ovarian.cli.shared import (
    EncoderOption,
    Mpp,
    Scheduler,
    TaskOption,
    TumourModelOption,
    print_facts,
    progress_bars,
    say,
    warn,
)

if TYPE_CHECKING:
    from napari_ovarian.models.model import Model


def train(
    cohort: Annotated[
        Path,
        typer.Argument(
            metavar="COHORT",
            help="A table with the columns path, label and patient, or a folder for each label.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    task: TaskOption = "diagnosis",
    recipe: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="A named recipe, or a TOML file.")
    ] = "default",
    encoder: EncoderOption = None,
    tumour_model: TumourModelOption = "tissue",
    keep_pictures: Annotated[
        bool,
        typer.Option(
            "--keep-pictures",
            help="Put a few training patches into the model file, to show beside similar tissue.",
        ),
    ] = False,
    mpp: Mpp = None,
    scheduler: Scheduler = None,
) -> None:
    """Train a model on labelled slides, and validate it on held-out patients.

    If it is interrupted, run it again to resume. Training again on the same slides is much faster.
    """
    from napari_ovarian.workflows.train import train

    remarks: list[str] = []
    with progress_bars() as progress:
        model = train(
            cohort,
            out,
            task=task,
            recipe=recipe,
            encoder=encoder,
            tumour_model=tumour_model,
            mpp=mpp,
            keep_pictures=keep_pictures,
            scheduler=scheduler,
            progress=progress,
            remark=remarks.append,
            checked=warn,
        )
    say_trained(model, remarks, out)


def say_trained(model: "Model", remarks: list[str], out: Path) -> None:
    from napari_ovarian.models.summary import describe

    print_facts(describe(model))
    for remark in remarks:
        warn(remark)
    say(f"Wrote {out}.")
