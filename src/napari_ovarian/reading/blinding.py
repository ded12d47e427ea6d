"""The one gate between a case and the screen.

The viewer's widgets get a case only from `visible_case`. Until the reader has committed a
diagnosis or chosen to see the answers, what it returns does not contain them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from napari_ovarian.cohorts.rows import Row, listed
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.reading.case_analysis import CaseAnalysis
from napari_ovarian.reading.case_findings import CaseFindings
from napari_ovarian.reading.history import History
from napari_ovarian.reading.records import ModelOpinion
from napari_ovarian.reading.worklist import Case
from napari_ovarian.slides.location import Location
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

CANNOT_OPEN = (
    "{} cannot be opened. The error names the file, so it is hidden until you commit a diagnosis "
    "or press Show answers."
)
_ALLOWED = {
    *("shape", "fingerprint", "pyramid", "needs_pyramid", "prepare", "thumbnail", "picture"),
    *("pixel_size", "mpp", "mpp_source", "set_pixel_size", "known_pixel_size", "recall_pixel_size"),
}


class AnonymousSlide:
    """A slide's pixels and pixel size, without its file name, folder, metadata or label image."""

    def __init__(self, slide: Slide, name: str) -> None:
        self._slide, self.path = slide, Path(name)
        source = slide.source
        self.source = SimpleNamespace(pixel_size=source.pixel_size, remarks=source.remarks)

    def __getattr__(self, name: str) -> Any:
        if name not in _ALLOWED:
            raise AttributeError(f"A slide's {name} is not available during a blind read.")
        return getattr(self._slide, name)


@dataclass(frozen=True)
class VisibleImage:
    name: str  # such as "Slide 2" or "Slide 1, field 3"
    slide: Slide | None  # None if it cannot be opened
    regions: Sequence[Region]
    # The rest stays empty during a blind read.
    analysis: Analysis | None = None
    result_name: str = ""  # the key of the slide's result; only its first image has one
    block: str = ""


@dataclass(frozen=True)
class VisibleCase:
    code: str
    history: History
    images: Sequence[VisibleImage]  # none until the case has been opened
    problems: Sequence[str]
    # The rest stays empty during a blind read.
    own_name: str = ""
    reference: Sequence[str] = ()
    findings: CaseFindings = field(default_factory=CaseFindings)

    @property
    def revealed(self) -> bool:
        return self.history.revealed

    @property
    def mapped(self) -> bool:
        """Whether every slide has a result, which may be provisional."""
        return {image.result_name for image in self.images} - {""} == self.findings.results.keys()


def visible_case(
    case: Case,
    history: History,
    case_analysis: CaseAnalysis | None = None,
    findings: CaseFindings | None = None,
) -> VisibleCase:
    """What a reader with this history may see of a case. Until it is open, it has no analysis."""
    if not history.revealed:
        return _without_answers(case, history, case_analysis)
    return VisibleCase(
        case.blind_name,
        history,
        _images(case_analysis, history) if case_analysis else (),
        [*case_analysis.problems.values(), *case_analysis.remarks] if case_analysis else (),
        case.own_name,
        case.labels,
        findings or CaseFindings(),
    )


def without_path(text: str, path: Location, name: str) -> str:
    return text.replace(str(path.absolute()), name).replace(str(path), name)


def _without_answers(
    case: Case, history: History, case_analysis: CaseAnalysis | None
) -> VisibleCase:
    own = History(
        tuple(entry for entry in history.entries if not isinstance(entry.fact, ModelOpinion))
    )
    images = [
        VisibleImage(image.name, _anonymous(image.slide, case), image.regions)
        for image in (_images(case_analysis, own) if case_analysis else ())
    ]
    unopened = [image.name for image in images if image.slide is None]
    problems = [CANNOT_OPEN.format(listed(unopened))] if unopened else []
    return VisibleCase(case.blind_name, own, images, problems)


def _anonymous(slide: Slide | None, case: Case) -> Slide | None:
    return cast(Slide, AnonymousSlide(slide, case.blind_name)) if slide else None


def _images(case_analysis: CaseAnalysis, history: History) -> list[VisibleImage]:
    regions = case_analysis.regions(history)
    result_names: dict[Row, str] = {
        rows[0]: name for name, rows in case_analysis.case.slides.items()
    }
    return [
        VisibleImage(
            name,
            case_analysis.slides.get(row),
            regions.get(row, ()),
            case_analysis.analyses.get(row),
            result_names.get(row, ""),
            row.block or "",
        )
        for row, name in case_analysis.case.images.items()
    ]
