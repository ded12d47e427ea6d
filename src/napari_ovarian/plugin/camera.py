"""napari's camera in a slide's terms: level-0 pixels and magnifications."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from napari.components import ViewerModel
from numpy.typing import ArrayLike
from qtpy.QtCore import QObject, Signal

from napari_ovarian.plugin.slide_state import SlideState

MAGNIFICATIONS = 2, 5, 10, 20, 40
UM_PER_PIXEL_AT_1X = 10  # As with scanners, 20× is 0.5 µm per screen pixel.


class SlideCamera(QObject):
    moved = Signal()
    pointed = Signal(object)  # a position on the slide
    clicked = Signal(object)

    def __init__(self, viewer: ViewerModel, state: SlideState) -> None:
        super().__init__(state)
        self._state, self._camera, self._canvas = state, viewer.scene.camera, viewer.canvas
        for event in self._camera.events.center, self._camera.events.zoom, self._canvas.events.size:
            event.connect(self._on_move)
        viewer.mouse_move_callbacks.append(self._on_point)
        viewer.mouse_drag_callbacks.append(self._on_press)

    def on_slide(self, world: ArrayLike) -> np.ndarray:
        """napari's origin is the first pixel's centre, and ours is its corner."""
        return np.asarray(world)[-2:] / self._pixel + 0.5

    @property
    def view(self) -> shapely.Polygon:
        centre = self.on_slide(self._camera.center)
        reach = np.divide(self._canvas.size, 2 * self._camera.zoom) / self._pixel
        return shapely.box(*(centre - reach), *(centre + reach))

    @property
    def magnification(self) -> float:
        return self._camera.zoom * UM_PER_PIXEL_AT_1X

    def magnify(self, times: float) -> None:
        self._camera.zoom = times / UM_PER_PIXEL_AT_1X

    def centre(self, position: ArrayLike) -> None:
        self._camera.center = tuple((np.asarray(position) - 0.5) * self._pixel)

    def frame(self, outline: shapely.Geometry, share: float = 0.9) -> None:
        """Zoom so that an outline fills this share of the view, up to the highest magnification."""
        first, last = np.reshape(outline.bounds, (2, 2))
        zoom = share * min(np.divide(self._canvas.size, (last - first) * self._pixel))
        self.centre((first + last) / 2)
        self.magnify(min(zoom * UM_PER_PIXEL_AT_1X, MAGNIFICATIONS[-1]))

    @property
    def _pixel(self) -> np.ndarray:
        slide = self._state.slide
        return np.array((slide and slide.pixel_size) or (1.0, 1.0))

    def _on_move(self, event: object) -> None:
        self.moved.emit()

    def _on_point(self, viewer: ViewerModel, event: Any) -> None:
        self.pointed.emit(self.on_slide(event.position))

    def _on_press(self, viewer: ViewerModel, event: Any) -> Iterator[None]:
        """A click is a press that neither drew anything nor moved the slide."""
        start, free = np.array(event.pos), self._camera.mouse_pan and event.button == 1
        yield
        while event.type == "mouse_move":
            free = free and np.abs(event.pos - start).max() < 4
            yield
        if free:
            self.clicked.emit(self.on_slide(event.position))
