"""The `agreement` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from napari_ovarian.cli.shared import Json, print_json, print_table, progress_bars, say, warn


def agreement(
    worklist: Annotated[Path, typer.Argument(help="The table or folder that the readers opened.")],
    reference: Annotated[
        str,
        typer.Option(
            metavar="labels|consensus",
            help="The reference diagnoses: the worklist's labels, or the readers' consensus.",
        ),
    ] = "labels",
    json: Json = False,
) -> None:
    """Compare the readers' blind diagnoses with each other, the model and the reference."""
    from napari_ovarian.reading.agreement import SHARED_REFERENCE
    from napari_ovarian.reading.unmatched import unmatched_remark
    from napari_ovarian.workflows import agreement as workflow
    from napari_ovarian.workflows.batches.review import open_project

    project = open_project(worklist)
    with progress_bars() as progress:
        found = workflow.agreement(project, progress=progress, reference=reference.lower())
    differences = workflow.differences(project)
    for remark in filter(None, map(unmatched_remark, project.journals())):
        warn(remark)
    if json:
        print_json(asdict(found) | {"differences": [asdict(one) for one in differences]})
        if reference.lower() == "consensus":
            warn(SHARED_REFERENCE)
        return
    for pair in found.comparisons:
        say(f"{pair.first} (rows) and {pair.second} (columns)\n{pair.summary}")
        if pair.classes:
            print_table(
                [
                    {"": name} | dict(zip(pair.classes, counts, strict=True))
                    for name, counts in zip(pair.classes, pair.confusion, strict=True)
                ]
            )
        say("")
    if not found.comparisons:
        say("No blind read can yet be compared with another read, a model or the reference.")
    if reference.lower() == "consensus":
        say(SHARED_REFERENCE)
    say(f"Cases on which readers differ: {len(differences):,}.")
    for one in differences:
        say(f"  {one.case}. {one.summary}")
    say(found.changes_summary)
    if found.changes:
        print_table([{k.title(): v for k, v in asdict(one).items()} for one in found.changes])
    say(found.left_out)
