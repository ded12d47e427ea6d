"""The options and the output that commands share. Users' text is never read as markup."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

import typer

from napari_ovarian.cli.progress import ProgressLog, progress_bar
from napari_ovarian.parallel import Progress

Mpp = Annotated[
    float | None,
    typer.Option(
        help="The pixel size in microns: about 0.5 at 20×, 0.25 at 40×. For one slide it "
        "replaces the file's value, and for several it fills in only those that are unknown."
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on the dask cluster at this address."),
]
Json = Annotated[
    bool, typer.Option("--json", help="Print the output as JSON, one object on each line.")
]
TaskOption = Annotated[
    str,
    typer.Option(
        metavar="diagnosis|tissue",
        help="Whether the labels are diagnoses or types of tissue.",
    ),
]
TumourModelOption = Annotated[
    str,
    typer.Option(
        metavar="MODEL|none",
        help="The tissue model that finds the tumour to subtype, or 'none' to read all the tissue.",
    ),
]
EncoderOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FOLDER",
        help="A pretrained network to learn from and to take a second look, such as Midnight or "
        "facebook/dinov2-small. It needs the deep extra.",
    ),
]
MODEL_HELP = "A model file, 'tissue' (built in; no diagnosis) or 'demo' (for synthetic slides)."


def say(text: object) -> None:
    print(printable(text), flush=True)


def warn(text: object) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def printable(text: object) -> str:
    """Without the control characters by which a file's name could drive the terminal."""
    return "".join(c if c.isprintable() or c in "\n\xa0" else "?" for c in str(text))


def print_json(content: object) -> None:
    print(json.dumps(content, default=str), flush=True)


def print_facts(facts: Mapping[str, object]) -> None:
    width = max(map(len, facts))
    for heading, text in facts.items():
        say(f"{heading:<{width}}  {text}")


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """In aligned columns, never wrapped or cut. None is an empty cell."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    lines = [
        header,
        *(["" if (v := row.get(k)) is None else str(v) for k in header] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(str.ljust, line, widths)).rstrip())


def progress_bars() -> AbstractContextManager[Progress]:
    """A bar on a terminal, or lines if standard error is a log."""
    return progress_bar() if sys.stderr.isatty() else nullcontext(ProgressLog())
