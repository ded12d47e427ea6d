"""The one gate between a case and the screen.

The viewer's widgets get a case only from `visible_case`. Until the reader has committed a
diagnosis or chosen to see the answers, what it returns does not contain them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.reading.case_analysis import CaseAnalysis
from napari_ovarian.reading.case_findings import CaseFindings
from napari_ovarian.reading.colleagues import SharedWork, case_stains
from napari_ovarian.reading.history import History
from napari_ovarian.reading.records import ModelOpinion, Stain
from napari_ovarian.reading.worklist import UNNAMED_STAIN, Case, block_name
from napari_ovarian.slides.location import Location
from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.text import listed

CANNOT_OPEN = (
    "{} cannot be opened. The error names the file, so it is hidden until you commit a diagnosis "
    "or press Show answers."
)
NO_H_AND_E = (
    "This case has no H&E slide to read blind. Press Show answers to see its other stains. In the "
    "table, an immunostain needs the same case as its H&E slide."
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
    marks: Sequence[Mark] = ()
    # The rest stays empty during a blind read.
    analysis: Analysis | None = None
    result_name: str = ""  # the key of the slide's result; only its first image has one
    block: str = ""
    stain: str = ""  # empty for H&E
    file_name: str = ""
    # Each colleague's regions, by reader, once both have committed.
    others_regions: Mapping[str, Sequence[Region]] = field(default_factory=dict)

    @property
    def marker(self) -> str:
        """The stain's name, if the table gives one."""
        return "" if self.stain == UNNAMED_STAIN else self.stain

    @property
    def title(self) -> str:
        """Its name, with what else may be shown: its block, and a stain that is not H&E."""
        block = f" ({self.block})" if self.block else ""
        stain = self.marker or f"not H&E ({self.file_name})"
        return f"{self.name}{block}: {stain}" if self.stain else f"{self.name}{block}"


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
    shared: SharedWork = field(default_factory=SharedWork)

    @property
    def stains(self) -> dict[str, Stain]:
        """The case's immunostain results by marker, whoever recorded them."""
        return case_stains(self.history, self.shared)

    @property
    def stain_results(self) -> dict[str, str]:
        return {marker: stain.result for marker, stain in self.stains.items()}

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
    shared: SharedWork | None = None,
) -> VisibleCase:
    """What a reader with this history may see of a case. Until it is open, it has no analysis."""
    if not history.revealed:
        return _without_answers(case, history, case_analysis)
    shared = shared or SharedWork()
    return VisibleCase(
        case.blind_name,
        history,
        _images(case_analysis, history, shared) if case_analysis else (),
        [*case_analysis.problems.values(), *case_analysis.remarks] if case_analysis else (),
        case.own_name,
        case.labels,
        findings or CaseFindings(),
        shared,
    )


def without_path(text: str, path: Location, name: str) -> str:
    return text.replace(str(path.absolute()), name).replace(str(path), name)


def _without_answers(
    case: Case, history: History, case_analysis: CaseAnalysis | None
) -> VisibleCase:
    own = History(
        tuple(entry for entry in history.entries if not isinstance(entry.fact, ModelOpinion))
    )
    names = set(case.blind_images.values()) if case_analysis else set()
    images = [
        VisibleImage(image.name, _anonymous(image.slide, case), image.regions, image.marks)
        for image in (_images(case_analysis, own, SharedWork()) if case_analysis else ())
        if image.name in names
    ]
    unopened = [image.name for image in images if image.slide is None]
    problems = [CANNOT_OPEN.format(listed(unopened))] if unopened else []
    if case_analysis and not images:
        problems.append(NO_H_AND_E)
    return VisibleCase(case.blind_name, own, images, problems)


def _anonymous(slide: Slide | None, case: Case) -> Slide | None:
    return cast(Slide, AnonymousSlide(slide, case.blind_name)) if slide else None


def _images(
    case_analysis: CaseAnalysis, history: History, shared: SharedWork
) -> list[VisibleImage]:
    case, regions, images = case_analysis.case, case_analysis.regions(history), []
    result_names: dict[Row, str] = {
        rows[0]: name for name, rows in case.slides.items() if rows[0] not in case_analysis.unread
    }
    for row, name in case.images.items():
        slide = case_analysis.slides.get(row)
        theirs = {
            who: read.regions(slide.fingerprint) for who, read in shared.reads.items() if slide
        }
        image = VisibleImage(
            name,
            slide,
            regions.get(row, ()),
            history.marks(slide.fingerprint) if slide else (),
            case_analysis.analyses.get(row),
            result_names.get(row, ""),
            block_name(row),
            case.stains.get(row, ""),
            row.path.name,
            {reader: drawn for reader, drawn in theirs.items() if drawn},
        )
        images.append(image)
    return images
