"""Agreement between the readers of a worklist, its models and its reference labels."""

from pathlib import Path

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress, silent, threaded
from napari_ovarian.reading.agreement import Agreement, measure
from napari_ovarian.reading.project import Project
from napari_ovarian.reading.worklist import Case
from napari_ovarian.workflows.review import open_project


def agreement(
    worklist: Project | str | Path, reader: str | None = None, progress: Progress = silent
) -> Agreement:
    """Over all cases, or only those whose answers one `reader` has already seen."""
    project = worklist if isinstance(worklist, Project) else open_project(worklist)
    journals, cases = project.journals(), project.cases
    if not journals:
        raise OvarianError(
            f"No one has read {project.source} yet; open it with `napari-ovarian view`, or give "
            "the table or folder that the readers opened."
        )
    if reader is not None:
        own = project.journal(reader)
        cases = [case for case in cases if own.history(case).revealed]
    for done, _ in enumerate(threaded(Case.identify, cases), start=1):
        progress("Finding the slides", done, len(cases))
    if reader is not None:
        cases = [case for case in cases if own.history(case).revealed]  # now by their content
    return measure(cases, journals)
