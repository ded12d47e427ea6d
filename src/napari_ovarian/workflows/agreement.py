"""Agreement between the readers of a worklist, its models and its reference labels."""

from pathlib import Path

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress, silent, threaded
from napari_ovarian.reading import consensus
from napari_ovarian.reading.agreement import Agreement, measure
from napari_ovarian.reading.consensus import Difference
from napari_ovarian.reading.journal import Journal
from napari_ovarian.reading.project import Project
from napari_ovarian.reading.worklist import Case
from napari_ovarian.workflows.batches.review import open_project

REFERENCES = "labels", "consensus"


def agreement(
    worklist: Project | str | Path,
    reader: str | None = None,
    progress: Progress = silent,
    reference: str = "labels",
) -> Agreement:
    """Over all cases, or only those in which one `reader` has committed a diagnosis."""
    if reference not in REFERENCES:
        raise OvarianError(f"There is no reference {reference!r}; choose labels or consensus.")
    return measure(*_read(worklist, reader, progress), reference == "consensus")


def differences(
    worklist: Project | str | Path, reader: str | None = None, progress: Progress = silent
) -> list[Difference]:
    """The cases on which readers differ, among those that `agreement` covers."""
    cases, journals = _read(worklist, reader, progress)
    return consensus.differences({case: [j.history(case) for j in journals] for case in cases})


def _read(
    worklist: Project | str | Path, reader: str | None, progress: Progress
) -> tuple[list[Case], list[Journal]]:
    project = worklist if isinstance(worklist, Project) else open_project(worklist)
    journals, cases = project.journals(), project.cases
    if not journals:
        raise OvarianError(
            f"No one has read {project.source} yet; open it with `napari-ovarian view`, or give "
            "the table or folder that the readers opened."
        )
    if reader is not None:
        own = project.journal(reader)
        cases = [case for case in cases if own.history(case).first]
    for done, _ in enumerate(threaded(Case.identify, cases), start=1):
        progress("Finding the slides", done, len(cases))
    if reader is not None:
        cases = [case for case in cases if own.history(case).first]  # now by their content
    return cases, journals
