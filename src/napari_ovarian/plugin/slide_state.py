"""A pane's slide and model, and the results that follow from them and its drawings.

It has no widgets and needs no window.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import shapely
from qtpy.QtCore import QObject, Signal
from superqt.utils import qthrottled

from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.result import Result, region_findings
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, cores
from napari_ovarian.plugin import mapping
from napari_ovarian.plugin.drawings import Drawings, Subject
from napari_ovarian.plugin.jobs import Jobs, error_message
from napari_ovarian.reading.blinding import AnonymousSlide, without_path
from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

# The jobs that fill the map, most urgent first. Each pauses for those before it, except that
# the second look goes on while the slide is mapped.
MAPPING_JOBS = "prepare", "view", "regions", "sample", "wide view", "slide", "second look"
REPAINT_MS = 200


class SlideState(Drawings):
    """Changing the slide or the model cancels every job, so that no stale result arrives.

    An anonymous slide is never classified, so during a blind read there is no result to show.
    """

    slide_changed = Signal()
    model_changed = Signal()
    analysis_changed = Signal()
    map_changed = Signal()
    result_changed = Signal()  # of the slide, the view or a region
    message = Signal(str)

    _whole: Result | None
    _view: Result | None
    _by_outline: dict[shapely.Geometry, Result]

    def __init__(self, model: Model, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.jobs.failed.connect(self._on_failure)
        self.jobs.ticked.connect(qthrottled(self._on_tick, REPAINT_MS, leading=False))
        self.model = model
        self.slide: Slide | None = None
        self.name = ""
        self.spare_core = False  # whether one core is left free for drawing
        self._reset(None)

    @property
    def blind(self) -> bool:
        return isinstance(self.slide, AnonymousSlide)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes of the heatmap, which include those of a tumour finder."""
        return self.analysis.map.classes if self.analysis else self.model.card.map_classes

    @property
    def result(self) -> Result | None:
        """The slide's result, with those of its regions."""
        found = filter(None, map(self.result_of, range(len(self.regions))))
        return self._whole and replace(self._whole, slide=self.name, regions=list(found))

    def result_of(self, subject: Subject) -> Result | None:
        if not isinstance(subject, int):
            return self._whole if subject == "slide" else self._view
        region = self.regions[subject]
        found = None if region.excluded else self._by_outline.get(region.outline)
        return found and replace(found, slide=self.name, name=self.title(subject))

    def error_message(self, error: Exception) -> str:
        """It calls the slide by the name on screen, not by its path."""
        text = error_message(error)
        if self.blind:
            return "This slide cannot be read. The reason is hidden during a blind read."
        return without_path(text, self.slide.path, self.name) if self.slide else text

    def load(
        self,
        slide: Slide | None,
        name: str = "",
        analysis: Analysis | None = None,
        regions: Sequence[Region] = (),
        marks: Sequence[Mark] = (),
    ) -> None:
        """Replace the slide. An analysis of another slide, or by another model, is ignored."""
        self.slide, self.name = slide, name
        self._start_with(regions, marks)
        self._restart(analysis, self.slide_changed)

    def reveal(self, slide: Slide, analysis: Analysis | None) -> None:
        """Replace an anonymous slide with the slide itself."""
        self.slide = slide
        self._restart(analysis)

    def set_model(self, model: Model) -> None:
        if model is not self.model:
            self.model = model
            self._restart(None, self.model_changed)

    def prepare(self) -> None:
        """Find the tissue without classifying it."""
        self._when_ready("prepare", lambda _: None)

    def classify_view(self, view: shapely.Polygon) -> None:
        """Classify a box in level-0 pixels. A wide one is previewed, and yields to other work."""

        def begin(analysis: Analysis) -> None:
            box, decisive = mapping.with_edge_cells(analysis, view), self._decisive()
            wide, previews, workers = mapping.is_wide(analysis, view), self.previews, self._workers

            def work(progress: Progress) -> Result:
                if wide:
                    mapping.preview(analysis, box, previews, workers, progress)
                mapping.map_view(analysis, box, workers, progress)
                return region_findings(analysis, Region(box), decisive)

            def then(result: Result) -> None:
                self._view = result if decisive == self._decisive() else None

            self.jobs.cancel("view", "wide view")
            self._run("wide view" if wide else "view", work, then)

        self._when_ready("view", begin)

    def classify_regions(self) -> None:
        def begin(analysis: Analysis) -> None:
            included = [region.outline for region in self.regions if not region.excluded]
            new = [outline for outline in included if outline not in self._by_outline]
            work = partial(mapping.map_regions, analysis, new, self._decisive(), self._workers)
            self._run("regions", work, self._by_outline.update)

        self._when_ready("regions", begin)

    def classify_slide(self, centre: mapping.Centre | None = None) -> None:
        """Give a provisional verdict from an even sample, and then map it all from `centre`."""

        def begin(analysis: Analysis) -> None:
            def then(result: Result) -> None:
                self._show_whole(result)
                work = partial(mapping.map_slide, analysis, centre, self._workers)
                self._run("slide", work, lambda _: None)

            self.jobs.cancel("slide")
            about = analysis, self._decisive(), self.name
            work = partial(mapping.sample, *about, self.previews, self._workers)
            self._run("sample", work, then)

        self._when_ready("slide", begin)

    def cancel(self) -> None:
        """Stop classifying, and keep what has been mapped."""
        self._waiting.clear()
        self.jobs.cancel(*MAPPING_JOBS)
        self.map_changed.emit()
        self.result_changed.emit()  # It may have said that a second look was coming.

    def _reset(self, analysis: Analysis | None) -> None:
        self.jobs.cancel()
        self.analysis = analysis
        if analysis:
            analysis.follow(self.regions)
        self.previews: deque[mapping.Preview] = deque()  # They wait here until they are drawn.
        self._waiting: dict[str, Callable[[Analysis], None]] = {}
        self._forget_results()

    def _forget_results(self) -> None:
        self._whole, self._view, self._by_outline = None, None, {}

    def _restart(self, analysis: Analysis | None, *signals: Any) -> None:
        self._reset(analysis if analysis and self._fits(analysis) else None)
        self.message.emit("")
        for signal in *signals, self.analysis_changed, self.result_changed:
            signal.emit()
        self._update_results()

    def _fits(self, analysis: Analysis) -> bool:
        slide, model = self.slide, analysis.model
        return (
            slide is not None
            and not self.blind
            and (analysis.slide is slide or analysis.slide.fingerprint == slide.fingerprint)
            and analysis.map.grid.pixel_size == slide.pixel_size
            and (model is self.model or model.checksum == self.model.checksum)
        )

    def _on_regions(self, before: Sequence[Region]) -> None:
        if self._decisive(before) != self._decisive():
            self._forget_results()
            self.jobs.cancel("final result", "second look")
            if self.jobs.running("sample", "slide"):
                self.classify_slide()
        self.jobs.cancel("regions")
        if self.analysis and self.analysis.follow(self.regions):
            self.analysis_changed.emit()  # Some of the heatmap now has another class.
        super()._on_regions(before)
        self.result_changed.emit()
        self._update_results()

    def _update_results(self) -> None:
        if self.regions and self.slide and self.slide.pixel_size:
            self.classify_regions()
        else:
            self._finish_result()

    def _decisive(self, among: Sequence[Region] | None = None) -> list[Region]:
        """The regions that change other results, by excluding tissue or overruling the finder."""
        return [
            Region(region.outline, label=region.label, excluded=region.excluded)
            for region in (self.regions if among is None else among)
            if region.excluded or (region.label and self.model.finder)
        ]

    @property
    def _workers(self) -> int:
        return max(1, cores() - 1) if self.spare_core else cores()

    def _when_ready(self, name: str, begin: Callable[[Analysis], None]) -> None:
        slide, model = self.slide, self.model
        if self.analysis is not None:
            begin(self.analysis)
        elif slide is not None and not self.blind:
            self._waiting[name] = begin
            if not self.jobs.running("prepare"):
                self.jobs.start("prepare", lambda _: Analysis(slide, model), self._on_prepared)

    def _on_prepared(self, analysis: Analysis) -> None:
        self.analysis, waiting, self._waiting = analysis, self._waiting, {}
        analysis.follow(self.regions)
        self.analysis_changed.emit()
        for begin in waiting.values():
            begin(analysis)

    def _run(self, name: str, work: Callable[[Progress], Any], keep: Callable[[Any], None]) -> None:
        def then(answer: Any) -> None:
            keep(answer)
            self._finish_result()
            self.map_changed.emit()
            self.result_changed.emit()

        self.jobs.start(name, work, then, after=MAPPING_JOBS[: MAPPING_JOBS.index(name)])

    def _show_whole(self, result: Result) -> None:
        """The engine's verdict is shown at once, and is replaced when a second look comes."""

        def then(result: Result) -> None:
            self._whole = result
            self._finish_result()
            self.result_changed.emit()

        self._whole = result
        self.jobs.cancel("second look")
        if self.analysis and result.second_look and not result.second_look_patches:
            given = self.analysis, self._decisive(), self.name, self._workers
            work = partial(mapping.second_look, *given)
            self.jobs.start("second look", work, then, after=("view", "regions", "sample"))

    def _finish_result(self) -> None:
        """The slide gets its final result once its map is complete, whichever job completed it."""
        analysis, decisive, name = self.analysis, self._decisive(), self.name

        def then(result: Result | None) -> None:
            if result:
                self._show_whole(result)
                self.result_changed.emit()

        if analysis and (self._whole is None or self._whole.provisional):
            self.jobs.start(
                "final result", lambda _: mapping.final_result(analysis, decisive, name), then
            )

    def _on_tick(self) -> None:
        if self.jobs.running(*MAPPING_JOBS):
            self.map_changed.emit()

    def _on_failure(self, job: str, error: Exception) -> None:
        if job == "prepare":
            self._waiting.clear()
        self.message.emit(self.error_message(error))
