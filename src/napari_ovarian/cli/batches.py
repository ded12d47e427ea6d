"""How `classify` and `cells` run their slides, and how they end."""

import json
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from napari_ovarian.cli.shared import printable, warn
from napari_ovarian.parallel import Progress

if TYPE_CHECKING:
    from napari_ovarian.workflows.batches.batch_folder import Outcome
    from napari_ovarian.workflows.batches.jobs import Job
    from napari_ovarian.workflows.batches.runner import Runner

Slides = Annotated[
    list[str],
    typer.Argument(
        metavar="SLIDE... | COHORT", help="Slides or Deep Zoom addresses, a table or a folder."
    ),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]


def run_and_tell(
    jobs: Sequence["Job"],
    runner: "Runner[Outcome]",
    overwrite: bool,
    scheduler: str | None,
    progress: Progress,
    as_json: bool,
    tell: Callable[["Outcome"], None],
) -> list["Outcome"]:
    """The results, each of which is told as soon as it comes."""
    from napari_ovarian.workflows.batches.batch import run_batch
    from napari_ovarian.workflows.batches.isolation import reporting_a_crash

    results = []
    with _saving_when_terminated(), ExitStack() as stack:
        if len(jobs) == 1 and not scheduler:  # Only then is the slide read in this process.
            crash = runner.crashed(jobs[0])
            line = f"{json.dumps(crash.to_json())}\n" if as_json else ""
            stack.enter_context(reporting_a_crash(printable(crash.reason), line))
        batch = run_batch(jobs, runner, overwrite, scheduler, progress)
        for result in stack.enter_context(closing(batch)):
            results.append(result)
            tell(result)
    return results


def exit_if_failed(results: Sequence[Any]) -> None:
    if failed := sum(result.status == "failed" for result in results):
        if len(results) > 1:
            warn(f"{failed:,} of {len(results):,} slides failed; the reasons are above.")
        raise typer.Exit(1)


@contextmanager
def _saving_when_terminated() -> Iterator[None]:
    """Slurm ends a job with SIGTERM. Taken as Ctrl-C, it lets the unfinished work be saved."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
