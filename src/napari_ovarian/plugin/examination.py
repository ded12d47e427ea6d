"""One slide under one model: what has been asked, and what has been found. It needs no window."""

import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import shapely
from qtpy.QtCore import QObject, Signal

from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.result import Result, region_findings
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, cores
from napari_ovarian.plugin import passes
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.slides.location import Location
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

# The jobs that fill the map, most urgent first. Each pauses for those before it.
ENGINE = "prepare", "view", "regions", "sample", "survey", "slide"
REPAINT_S = 0.2

Subject = Literal["slide", "view"] | int  # or the index of a region


class Examination(QObject):
    """Changing the slide or the model cancels every job, so no late answer can land."""

    slide_changed = Signal()
    model_changed = Signal()
    analysis_changed = Signal()
    map_changed = Signal()
    regions_changed = Signal()  # by an edit; never by opening or closing a slide
    result_changed = Signal()  # of the slide, the view or a region
    subject_changed = Signal()
    blind_changed = Signal()
    message = Signal(str)

    _whole: Result | None
    _view: Result | None
    _by_outline: dict[shapely.Geometry, Result]

    def __init__(self, model: Model, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.jobs.failed.connect(self._failed)
        self.jobs.ticked.connect(self._tick)
        self.model = model
        self.slide: Slide | None = None
        self.name = ""
        self.regions: tuple[Region, ...] = ()
        self.subject: Subject = "slide"  # what the dock reports on
        self.spare_core = False
        self._blind = False
        self._history: deque[tuple[Region, ...]] = deque(maxlen=100)
        self._repainted = 0.0
        self._start_afresh(None)

    @property
    def blind(self) -> bool:
        """While on, whatever shows this examination hides the model's opinion and all paths."""
        return self._blind

    @blind.setter
    def blind(self, blind: bool) -> None:
        if blind != self._blind:
            self._blind = blind
            self.blind_changed.emit()

    @property
    def result(self) -> Result | None:
        """The slide's, with its regions'. It is there when blind too, so that it can be saved."""
        found = filter(None, map(self._region_result, range(len(self.regions))))
        return self._whole and replace(self._whole, slide=self.name, regions=list(found))

    def shown(self, subject: Subject) -> Result | None:
        """A result that may be shown."""
        if self._blind:
            return None
        if isinstance(subject, int):
            return self._region_result(subject)
        return self._whole if subject == "slide" else self._view

    def title(self, subject: Subject) -> str:
        if isinstance(subject, int):
            return self.regions[subject].name or f"Region {subject + 1}"
        return "Whole slide" if subject == "slide" else "Last view"

    def without_paths(self, text: str) -> str:
        return without_path(text, self.slide.path, self.name) if self.slide else text

    def examine(
        self,
        slide: Slide | None,
        name: str = "",
        analysis: Analysis | None = None,
        regions: Sequence[Region] = (),
    ) -> None:
        """Forget the previous slide. An analysis of another slide or model is not used."""
        self.slide, self.name, self.regions, self.subject = slide, name, tuple(regions), "slide"
        self._history.clear()
        self._start_afresh(analysis if analysis and self._fits(analysis) else None)
        self._resume(self.slide_changed)

    def set_model(self, model: Model) -> None:
        if model is not self.model:
            self.model = model
            self._start_afresh(None)
            self._resume(self.model_changed)

    def set_subject(self, subject: Subject) -> None:
        if subject != self.subject:
            self.subject = subject
            self.subject_changed.emit()

    def set_regions(self, regions: Sequence[Region]) -> None:
        if tuple(regions) != self.regions:
            self._history.append(self.regions)
            self._take_regions(tuple(regions))

    def change_region(self, index: int, **changes: Any) -> None:
        regions = list(self.regions)
        regions[index] = replace(regions[index], **changes)
        self.set_regions(regions)

    def delete_subject(self) -> None:
        if isinstance(self.subject, int):
            self.set_regions([r for i, r in enumerate(self.regions) if i != self.subject])

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def undo(self) -> None:
        if self._history:
            self._take_regions(self._history.pop())

    def prepare(self) -> None:
        """Find the tissue, and classify none of it."""
        self._when_ready("prepare", lambda _: None)

    def classify_view(self, view: shapely.Polygon) -> None:
        """A box in level-0 pixels. A wide one is sketched first, and gives way to other work."""

        def begin(analysis: Analysis) -> None:
            cells, decisive = passes.touching(analysis, view), self._decisive()
            near, sketches, workers = passes.is_near(analysis, view), self.sketches, self._workers()

            def work(progress: Progress) -> Result:
                if not near:
                    passes.sketch_view(analysis, cells, sketches, workers, progress)
                passes.map_view(analysis, cells, workers, progress)
                return region_findings(analysis, Region(cells), decisive)

            def then(result: Result) -> None:
                self._view = result if decisive == self._decisive() else None

            self.jobs.cancel("view", "survey")
            self._run("view" if near else "survey", work, then)

        self._when_ready("view", begin)

    def classify_regions(self) -> None:
        def begin(analysis: Analysis) -> None:
            decisive, workers = self._decisive(), self._workers()
            outlines = [r.outline for r in self.regions if not r.excluded]
            outlines = [outline for outline in outlines if outline not in self._by_outline]

            def work(progress: Progress) -> dict[shapely.Geometry, Result]:
                found: dict[shapely.Geometry, Result] = {}
                for outline in outlines:
                    progress("Mapping regions", len(found), len(outlines))
                    steps = analysis.fill(analysis.pending(outline), workers)
                    passes.run(steps, "Mapping regions", progress)
                    found[outline] = region_findings(analysis, Region(outline), decisive)
                return found

            self._run("regions", work, self._by_outline.update)

        self._when_ready("regions", begin)

    def classify_slide(self, centre: passes.Centre | None = None) -> None:
        """A provisional verdict from an even sample, and then the whole map from `centre`."""

        def begin(analysis: Analysis) -> None:
            decisive, name, workers = self._decisive(), self.name, self._workers()

            def finish(progress: Progress) -> None:
                passes.run(analysis.fill(None, workers, centre), "Mapping the slide", progress)

            def sampled(result: Result) -> None:
                self._whole = result
                self._run("slide", finish, lambda _: None)

            self.jobs.cancel("slide")
            self._run(
                "sample", lambda p: passes.first_look(analysis, decisive, name, workers, p), sampled
            )

        self._when_ready("slide", begin)

    def cancel(self) -> None:
        """Stop classifying. What has been mapped stays."""
        self._waiting.clear()
        self.jobs.cancel(*ENGINE)
        self.map_changed.emit()

    def _start_afresh(self, analysis: Analysis | None) -> None:
        self.jobs.cancel()
        self.analysis = analysis
        if analysis:
            analysis.follow(self.regions)
        self.sketches: deque[passes.Sketch] = deque()  # until they are painted
        self._waiting: dict[str, Callable[[Analysis], None]] = {}
        self._forget_results()

    def _forget_results(self) -> None:
        self._whole, self._view, self._by_outline = None, None, {}

    def _resume(self, changed: Any) -> None:
        self.message.emit("")
        for signal in changed, self.analysis_changed, self.result_changed:
            signal.emit()
        self._follow_regions()

    def _fits(self, analysis: Analysis) -> bool:
        slide, model = self.slide, analysis.model
        return (
            slide is not None
            and (analysis.slide is slide or analysis.slide.fingerprint == slide.fingerprint)
            and analysis.map.grid.pixel_size == slide.pixel_size
            and (model is self.model or model.checksum == self.model.checksum)
        )

    def _take_regions(self, regions: tuple[Region, ...]) -> None:
        decisive = self._decisive()
        if isinstance(self.subject, int) and len(regions) < len(self.regions):
            self.subject = "slide"
        self.regions = regions
        if decisive != self._decisive():
            self._forget_results()
            self.jobs.cancel("judge")
            if self.jobs.running("sample", "slide"):
                self.classify_slide()
        self.jobs.cancel("regions")
        if self.analysis and self.analysis.follow(regions):
            self.analysis_changed.emit()  # cells that were painted have another class now
        self.regions_changed.emit()
        self.result_changed.emit()
        self._follow_regions()

    def _follow_regions(self) -> None:
        if self.regions and self.slide and self.slide.pixel_size:
            self.classify_regions()
        else:
            self._judge()

    def _region_result(self, index: int) -> Result | None:
        region = self.regions[index]
        found = None if region.excluded else self._by_outline.get(region.outline)
        return found and replace(found, slide=self.name, name=self.title(index))

    def _decisive(self) -> list[Region]:
        """The regions that change other results, by exclusion or by overruling a finder."""
        return [
            Region(region.outline, label=region.label, excluded=region.excluded)
            for region in self.regions
            if region.excluded or (region.label and self.model.finder)
        ]

    def _workers(self) -> int:
        return max(1, cores() - self.spare_core)

    def _when_ready(self, name: str, begin: Callable[[Analysis], None]) -> None:
        slide, model = self.slide, self.model
        if self.analysis is not None:
            begin(self.analysis)
        elif slide is not None:
            self._waiting[name] = begin
            if not self.jobs.running("prepare"):
                self.jobs.start("prepare", lambda _: Analysis(slide, model), self._prepared)

    def _prepared(self, analysis: Analysis) -> None:
        self.analysis, waiting, self._waiting = analysis, self._waiting, {}
        analysis.follow(self.regions)
        self.analysis_changed.emit()
        for begin in waiting.values():
            begin(analysis)

    def _run(self, name: str, work: Callable[[Progress], Any], keep: Callable[[Any], None]) -> None:
        def then(answer: Any) -> None:
            keep(answer)
            self._judge()
            self.map_changed.emit()
            self.result_changed.emit()

        if not self.jobs.running(*ENGINE):  # short work is drawn once, when it is done
            self._repainted = time.monotonic()
        self.jobs.start(name, work, then, after=ENGINE[: ENGINE.index(name)])

    def _judge(self) -> None:
        """However the map came to be whole, the slide then gets its final result."""
        analysis, decisive, name = self.analysis, self._decisive(), self.name

        def then(result: Result | None) -> None:
            if result:
                self._whole = result
                self.result_changed.emit()

        if analysis and (self._whole is None or self._whole.provisional):
            self.jobs.start("judge", lambda _: passes.final_result(analysis, decisive, name), then)

    def _tick(self) -> None:
        if self.jobs.running(*ENGINE) and time.monotonic() - self._repainted > REPAINT_S:
            self._repainted = time.monotonic()
            self.map_changed.emit()

    def _failed(self, job: str, error: Exception) -> None:
        if job == "prepare":
            self._waiting.clear()
        self.message.emit(self.without_paths(explained(error)))


def without_path(text: str, path: Location, name: str) -> str:
    return text.replace(str(path.absolute()), name).replace(str(path), name)


def explained(error: Exception) -> str:
    if isinstance(error, OvarianError):
        return str(error)
    logging.getLogger(__name__).error("A job failed", exc_info=error)
    return f"That failed unexpectedly ({type(error).__name__}); the log has the details."
