"""Reports of a worklist's cases, or of one slide."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from napari_ovarian.cohorts.cohort import Cohort, is_cohort
from napari_ovarian.cohorts.rows import Row
from napari_ovarian.errors import CannotWrite, OvarianError
from napari_ovarian.exports.report import case_name, write_report
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.reading.case_analysis import CaseAnalysis
from napari_ovarian.reading.history import History
from napari_ovarian.reading.journal import Journal
from napari_ovarian.reading.loose_regions import loose_history
from napari_ovarian.reading.project import Project
from napari_ovarian.reading.unmatched import unmatched_remark
from napari_ovarian.reading.worklist import Case, code_of
from napari_ovarian.slides.location import Address, Location, location
from napari_ovarian.slides.opening import slide_location
from napari_ovarian.storage import home
from napari_ovarian.text import listed
from napari_ovarian.workflows.batches.review import open_project
from napari_ovarian.workflows.catalogue import load_model


def report(
    source: str | Path,
    out: str | Path,
    *,
    model: Model | str | Path | None = None,
    reader: str | None = None,
    case: str | None = None,
    mpp: float | None = None,
    progress: Progress = silent,
) -> Iterator[Path | OvarianError | str]:
    """Write a page for each case into `out`, and yield its path, any problem and any remark.

    Once a worklist has a reader, only the cases whose answers that reader has seen are reported.
    `case` picks one case of a worklist by its name or code, or gives a lone slide its name.
    A lone slide is reported with what was drawn on it on this computer.
    """
    if in_worklist := is_cohort(source):
        project = open_project(source, mpp)
        journal, cases = _journal(project, reader), _cases(project, case)
        if journal and case is None and (remark := unmatched_remark(journal, progress)):
            yield remark
    else:
        project = _lone_slide(slide_location(source).absolute(), case, mpp)
        journal, cases = _journal(project, reader) if reader else None, project.cases
    if journal:
        asked, cases = len(cases), [one for one in cases if _is_revealed(journal, one)]
        if not cases:
            raise OvarianError(
                f"{journal.reader} has no blind read of these slides, and a report would show the "
                f"answers; record a diagnosis first, with `napari-ovarian view {location(source)}`."
            )
        if hidden := asked - len(cases):
            yield f"Cases left out because {journal.reader} has not read them yet: {hidden:,}."
    chosen = load_model(model or project.model(journal) or "tissue", progress)
    for number, one in enumerate(cases):
        progress("Writing reports", number, len(cases))
        history = journal.history(one) if journal else History()
        if not (journal or in_worklist):
            history = next(map(loose_history, one.opened()), history)
        signed_with = project.signed_model(history, chosen)
        if model and signed_with is not chosen:
            yield f"{case_name(one, history)} is reported with the model that it was signed with."
        with CaseAnalysis(project, one, signed_with, history) as case_analysis:
            yield from map(OvarianError, case_analysis.problems.values())
            yield from (f"{case_name(one, history)}: {remark}" for remark in case_analysis.remarks)
            if case_analysis.analyses or history.reads or not case_analysis.problems:
                path = Path(out, file_name(one, history, journal.reader if journal else ""))
                if case_analysis.problems:  # It must not take the place of a report of every slide.
                    path = path.with_stem(f"{path.stem}-incomplete")
                case_analysis.fill(
                    case_analysis.unfinished, progress if len(cases) == 1 else silent
                )
                if journal:  # Without a reader, there is no review folder to keep the maps in.
                    with suppress(CannotWrite):
                        case_analysis.save()
                write_report(path, case_analysis, history)
                yield path


def file_name(case: Case, history: History, reader: str) -> str:
    """With a code, since two cases may have one name, and two folders a file of one name."""
    code = code_of(f"{case.code} {case.review_folder}")
    words = (case_name(case, history)[:60], reader[:30], code[:10])
    return re.sub(r"\W+", "-", " ".join(words)).strip("-") + ".html"


def _lone_slide(path: Location, name: str | None, mpp: float | None) -> Project:
    row = Row(1, path, case=name, slide=str(path), mpp=mpp)
    # An address has no folder for its maps, so they are kept in napari-ovarian's own.
    source = home() / path.name if isinstance(path, Address) else path.parent
    return Project(Cohort(source, (row,), names_patients=False))


def _journal(project: Project, reader: str | None) -> Journal | None:
    if reader and (journal := project.journal(reader)).entries:
        return journal
    journals = project.journals()
    if reader is None and len(journals) < 2:
        return next(iter(journals), None)
    if not journals:
        raise OvarianError(f"No one has read {project.source} yet; leave out --reader.")
    names = listed(repr(journal.reader) for journal in journals)
    raise OvarianError(f"{project.source} was read by {names}; choose one with --reader.")


def _cases(project: Project, name: str | None) -> list[Case]:
    if name is None:
        return project.cases
    wanted = {name.casefold(), f"case {name.casefold()}"}
    found = [c for c in project.cases if wanted & {c.own_name.casefold(), c.blind_name.casefold()}]
    if not found:
        raise OvarianError(
            f"{project.source} has no case {name!r}; give a name or code that the Cases dock shows."
        )
    return found


def _is_revealed(journal: Journal, case: Case) -> bool:
    case.identify()
    return journal.history(case).revealed
