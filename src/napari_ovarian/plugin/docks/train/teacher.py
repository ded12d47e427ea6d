"""Learning from labelled regions, again after each correction."""

from collections import Counter
from copy import copy

from qtpy.QtCore import QObject, Signal

from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, serial_blas
from napari_ovarian.plugin.examination import explained
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide


class Teacher(QObject):
    changed = Signal()

    @classmethod
    def of(cls, station: Workstation) -> "Teacher":
        """Lessons outlive the dock."""
        return station.findChild(cls) or cls(station)

    def __init__(self, station: Workstation) -> None:
        super().__init__(station)
        self._station = station
        self.jobs = Jobs(self)  # its own, since a lesson holds for the next slide too
        self.active = False
        self.lessons: dict[str, tuple[Slide, list[Region]]] = {}  # by fingerprint
        self.model: Model | None = None
        self.problem = ""
        self.jobs.failed.connect(self._failed)
        station.regions_changed.connect(self._take_lesson)
        station.slide_changed.connect(self._on_slide)
        station.model_changed.connect(self._stop_for_others)
        station.blind_changed.connect(self._stop_for_others)

    @property
    def classes(self) -> Counter[str]:
        """How many regions each has."""
        regions = (region for _, drawn in self.lessons.values() for region in drawn)
        return Counter(region.label for region in regions if region.label and not region.excluded)

    def set_active(self, active: bool) -> None:
        if active == self.active:
            return
        self.active = active
        if active:
            self._note_lesson()
            self._learn()
        else:
            self.jobs.cancel()
            self.changed.emit()

    def forget(self) -> None:
        """The lessons, that is. Regions stay on their slides."""
        self.lessons, self.model, self.problem = {}, None, ""
        self.set_active(False)
        self.changed.emit()

    def _take_lesson(self) -> None:
        if self.active and self._note_lesson():
            self._learn()

    def _note_lesson(self) -> bool:
        slide = self._station.slide
        if slide is None or slide.pixel_size is None:
            return False
        drawn = [
            Region(region.outline, "", region.label, region.excluded)
            for region in self._station.regions
            if region.label or region.excluded
        ]
        if not any(region.label for region in drawn):
            return self.lessons.pop(slide.fingerprint, None) is not None
        kept, before = self.lessons.get(slide.fingerprint, (None, None))
        if kept is None or kept.pixel_size != slide.pixel_size:
            kept, before = copy(slide), None  # with its own handle, since a worklist closes slides
        self.lessons[slide.fingerprint] = kept, drawn
        return drawn != before

    def _on_slide(self) -> None:
        if self.active:
            self._take_lesson()
            self._map_view()

    def _learn(self) -> None:
        lessons, self.problem = list(self.lessons.values()), ""
        enough = len(self.classes) > 1

        def work(progress: Progress) -> Model | None:
            from napari_ovarian.workflows.teach import teach  # slow, so loaded while the user draws

            with serial_blas():  # its threads would only fight the drawing
                return teach(lessons) if enough else None

        if enough:
            self._station.jobs.cancel("survey")  # its map is about to be replaced
        self.jobs.start("teach", work, self._learnt)
        self.changed.emit()

    def _learnt(self, model: Model | None) -> None:
        if model is not None:
            self.model = model
            self._station.set_model(model)
            self._map_view()
        self.changed.emit()

    def _map_view(self) -> None:
        station = self._station
        if station.model is self.model and station.slide and station.slide.pixel_size:
            station.heatmap.change(visible=True, left_out=False)
            station.classify_view(station.microscope.view)

    def _stop_for_others(self) -> None:
        """A blind read, or a model that the user chose, must not be overridden by a lesson."""
        if self._station.blind or self._station.model is not self.model:
            self.set_active(False)

    def _failed(self, job: str, error: Exception) -> None:
        self.problem = self._station.without_paths(explained(error))
        self.changed.emit()
