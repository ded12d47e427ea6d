"""The `evaluate` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_ovarian.cli.shared import (
    EncoderOption,
    Json,
    Mpp,
    Scheduler,
    TumourModelOption,
    print_json,
    print_table,
    progress_bars,
    say,
    warn,
)

if TYPE_CHECKING:
    from napari_ovarian.evaluation.results import Evaluation


def evaluate(
    cohort: Annotated[Path, typer.Argument(help="A table of labelled slides, or a folder.")],
    model: Annotated[
        str | None, typer.Option(help="Test this trained model on the slides that are new to it.")
    ] = None,
    recipe: Annotated[
        list[str] | None,
        typer.Option(help="A recipe's name or TOML file; repeat it to compare several."),
    ] = None,
    encoder: EncoderOption = None,
    tumour_model: TumourModelOption = "tissue",
    task: Annotated[
        str | None,
        typer.Option(
            help="What the labels are: diagnosis (the default) or tissue. Not needed with --model."
        ),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(
            help="How to divide the cohort for training and testing: patients (the default), "
            "each-patient, each-site, halves, per-class or tiles."
        ),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(help="The number of cross-validation folds: by default 5, or 10 for tiles."),
    ] = None,
    repeats: Annotated[
        int | None,
        typer.Option(
            help="How many times to repeat the split: by default 3 for halves, 10 for per-class."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="The random seed that decides the split.")] = 0,
    dictionary_size: Annotated[
        list[int] | None,
        typer.Option(help="The size of the recipe's dictionary; repeat it to compare sizes."),
    ] = None,
    train_size: Annotated[
        list[int] | None,
        typer.Option(help="Training images per class; repeat it to compare sizes."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the evaluation page (HTML) and its tables.")
    ] = None,
    mpp: Mpp = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Test recipes, or a trained model, on patients that they have not seen."""
    from napari_ovarian.workflows import evaluate as workflow

    with progress_bars() as progress:
        evaluation = workflow.evaluate(
            cohort,
            out,
            recipe=recipe or (),
            model=model,
            encoder=encoder,
            tumour_model=tumour_model,
            task=task,
            split=split,
            folds=folds,
            repeats=repeats,
            seed=seed,
            dictionary_sizes=dictionary_size or (),
            train_sizes=train_size or (),
            mpp=mpp,
            scheduler=scheduler,
            progress=progress,
            checked=warn,
        )
    if json:
        for entry in evaluation:
            print_json(entry.to_json())
    else:
        _show(evaluation)
    tell = warn if json else say
    for number, reason in enumerate(evaluation.reasons, 1):
        tell(f"Optimistic ({number}): {reason}")
    for note in evaluation.notes:
        tell(note)
    if out is not None:
        from napari_ovarian.exports.evaluation import PAGE

        tell(f"The evaluation page is {out / PAGE}")
    elif not json:
        say("For a page with confusion matrices, curves and the worst errors, add --out FOLDER.")


def _show(evaluation: "Evaluation") -> None:
    from napari_ovarian.evaluation.figures import SCORES, VERDICTS

    for entry in evaluation:
        mark = f"; {evaluation.mark(entry).upper()}" if entry.optimistic else ""
        say(f"{entry.name}: {entry.split}{mark}")
        units = {"slide": entry.slide, "patch": entry.patch}
        print_table(
            [
                {"First choice": title}
                | {
                    f"Per {unit} ({len(tested.truth):,})": str(tested.figures[name])
                    for unit, tested in units.items()
                }
                for name, title in SCORES.items()
            ]
        )
        if entry.verdicts:
            found = entry.verdicts.items()
            print_table([{"Verdicts": VERDICTS[name], "Per slide": str(f)} for name, f in found])
        say("")
    say("The ranges in brackets are 95% confidence intervals. For research use only.")
