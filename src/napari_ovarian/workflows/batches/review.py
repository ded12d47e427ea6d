"""Opening a worklist, with the batch results that there are for it."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from napari_ovarian.cohorts.cohort import Cohort, read_cohort
from napari_ovarian.errors import OvarianError
from napari_ovarian.reading.project import Project
from napari_ovarian.slides.location import Address, Location
from napari_ovarian.workflows.batches.results_folder import ResultsFolder


def open_project(worklist: str | Path, mpp: float | None = None) -> Project:
    """A worklist is a table, a folder of slides, or a folder that `classify` wrote."""
    results = ResultsFolder(Path(worklist).absolute())
    if results.exists():
        return Project(
            _with_later_slides(results.cohort()).with_mpp(mpp), [results.maps], results.model()
        )
    cohort = read_worklist(worklist, mpp)
    near = _results_near(cohort)
    with suppress(OvarianError, IndexError):
        return Project(cohort, [results.maps for results in near], near[0].model())
    return Project(cohort)


def read_worklist(path: str | Path, mpp: float | None = None) -> Cohort:
    """A table or a folder of slides. The log says which of a table's columns were used."""
    cohort = read_cohort(path, mpp=mpp)
    for note in cohort.notes:
        logging.getLogger(__name__).warning(note)
    return cohort


def _with_later_slides(classified: Cohort) -> Cohort:
    """Results may have been written into the slides' own folder, which has gained slides since."""
    folder, known = classified.source, {_place(row.path) for row in classified}
    files = (row.path for row in classified if isinstance(row.path, Path))
    if not any(f.parent.resolve().is_relative_to(folder.resolve()) and f.exists() for f in files):
        return classified
    later = (row for row in read_worklist(folder) if _place(row.path) not in known)
    return replace(classified, rows=(*classified, *later))


def _results_near(cohort: Cohort) -> list[ResultsFolder]:
    """Those of these slides, inside the worklist's folder or next to it; the latest first."""
    base = cohort.source if cohort.source.is_dir() else cohort.source.parent
    slides, found = {_place(row.path) for row in cohort}, []
    for results in map(ResultsFolder, (*base.glob("*/"), *base.parent.glob("*/"))):
        with suppress(OvarianError, OSError):
            if results.exists() and any(_place(row.path) in slides for row in results.cohort()):
                found.append((results.model_path.stat().st_mtime, results))
    return [results for _, results in sorted(found, key=lambda pair: -pair[0])]


def _place(path: Location) -> str:
    return str(path if isinstance(path, Address) else path.resolve())
