"""Live mode, in which each new view is classified."""

import shapely
from qtpy.QtCore import QObject
from superqt.utils import qdebounced, qthrottled

from napari_ovarian.plugin import mapping
from napari_ovarian.plugin.camera import SlideCamera
from napari_ovarian.plugin.slide_state import SlideState

PAN_MS = 250  # The view is classified again at this interval during a pan.
STILL_MS = 400  # A wide view waits until the slide is still, since it would slow the drawing.


class LiveMapping(QObject):
    def __init__(self, state: SlideState, camera: SlideCamera) -> None:
        super().__init__(state)
        self._state, self._camera = state, camera
        self.on = False
        self._last_view: shapely.Polygon | None = None
        self._classify_soon = qdebounced(self._classify, 0)
        self._classify_when_still = qdebounced(self._classify, STILL_MS)
        self._classify_during_pan = qthrottled(self._classify, PAN_MS, leading=False)
        camera.moved.connect(self._on_move)
        state.slide_changed.connect(self._restart)
        state.model_changed.connect(self._restart)

    def switch(self, on: bool) -> None:
        if on != self.on:
            self.on = self._state.spare_core = on
            if not on:
                self._state.jobs.cancel("view", "wide view")
            self._restart()

    def _restart(self) -> None:
        self._last_view = None
        self._classify_soon()
        if self.on and self._state.result_of("slide") is None:
            self._state.set_subject("view")

    def _on_move(self) -> None:
        if not self.on:
            return
        analysis, view, last = self._state.analysis, self._camera.view, self._last_view
        if analysis is None or mapping.is_wide(analysis, view):
            self._state.jobs.cancel("wide view")
            self._last_view = None
            self._classify_during_pan.cancel()
            self._classify_when_still()
        elif last is None or view.intersection(last).area < view.area / 2:
            self._classify()  # A jump to another place need not wait as a pan does.
        else:
            self._classify_during_pan()

    def _classify(self) -> None:
        slide, view = self._state.slide, self._camera.view
        if self.on and slide and slide.pixel_size and view != self._last_view:
            self._last_view = view
            self._state.classify_view(view)
