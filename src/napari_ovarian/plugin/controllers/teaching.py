"""Teaching a tissue model from labelled regions, again after each correction."""

from collections import Counter
from collections.abc import Callable
from copy import copy

from qtpy.QtCore import QObject, Signal

from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, serial_blas
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide


class TeachingController(QObject):
    changed = Signal()

    def __init__(self, state: SlideState, show_heatmap: Callable[[], None]) -> None:
        super().__init__(state)
        self._state, self._show_heatmap = state, show_heatmap
        self.jobs = Jobs(self)  # They go on when another slide is opened.
        self.active = False
        self.examples: dict[str, tuple[Slide, list[Region]]] = {}  # by the slide's fingerprint
        self.model: Model | None = None
        self.problem = ""
        self.jobs.failed.connect(self._on_failure)
        state.regions_changed.connect(self._on_regions)
        state.slide_changed.connect(self._on_slide)
        state.model_changed.connect(self._on_model)

    @property
    def classes(self) -> Counter[str]:
        """The number of regions of each class."""
        regions = (region for _, drawn in self.examples.values() for region in drawn)
        return Counter(region.label for region in regions if region.label and not region.excluded)

    def set_active(self, active: bool) -> None:
        if active == self.active:
            return
        self.active = active
        if active:
            self._collect_examples()
            self._learn()
        else:
            self.jobs.cancel()
            self.changed.emit()

    def forget(self) -> None:
        """Forget the examples and the model. The regions stay on their slides."""
        self.examples, self.model, self.problem = {}, None, ""
        self.set_active(False)
        self.changed.emit()

    def _collect_examples(self) -> bool:
        """Take the open slide's labelled regions, and return whether they have changed."""
        slide = self._state.slide
        if slide is None or slide.pixel_size is None:
            return False
        drawn = [
            Region(region.outline, "", region.label, region.excluded)
            for region in self._state.regions
            if region.label or region.excluded
        ]
        if not any(region.label for region in drawn):
            return self.examples.pop(slide.fingerprint, None) is not None
        kept, before = self.examples.get(slide.fingerprint, (None, None))
        if kept is None or kept.pixel_size != slide.pixel_size:
            kept, before = copy(slide), None  # A worklist would close the original.
        self.examples[slide.fingerprint] = kept, drawn
        return drawn != before

    def _learn(self) -> None:
        examples, self.problem = list(self.examples.values()), ""
        enough = len(self.classes) > 1

        def work(progress: Progress) -> Model | None:
            from napari_ovarian.workflows.teach import teach  # It loads while the user draws.

            with serial_blas():  # More threads would slow the drawing.
                return teach(examples) if enough else None

        if enough:
            self._state.jobs.cancel("wide view")  # That map is about to be replaced.
        self.jobs.start("teach", work, self._on_learnt)
        self.changed.emit()

    def _on_learnt(self, model: Model | None) -> None:
        if model is not None:
            self.model = model
            self._state.set_model(model)
            self._classify_view()
        self.changed.emit()

    def _classify_view(self) -> None:
        state = self._state
        if state.model is self.model and state.slide and state.slide.pixel_size:
            self._show_heatmap()

    def _on_regions(self) -> None:
        if self.active and self._collect_examples():
            self._learn()

    def _on_slide(self) -> None:
        if self._state.blind:
            self.set_active(False)
        elif self.active:
            self._on_regions()
            self._classify_view()

    def _on_model(self) -> None:
        """Teaching must not replace a model that the user has chosen."""
        if self._state.model is not self.model:
            self.set_active(False)

    def _on_failure(self, job: str, error: Exception) -> None:
        self.problem = self._state.error_message(error)
        self.changed.emit()
