"""The layers that a case leaves behind, which the next one may use again.

napari takes about a tenth of a second to add a layer and half of that to remove one. So they are
made invisible at once, and those that are not used again are removed one at a time.
"""

from typing import Any

from napari.components import LayerList
from napari.layers import Layer
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QWidget
from superqt.utils import qdebounced

from napari_ovarian.plugin.slide_state import SlideState

SPARE = "spare"  # This key of a layer's metadata says what it was used for.
REUSING = "reuse"  # the job that is about to take a spare layer


class SpareLayers(QObject):
    def __init__(self, layers: LayerList, canvas: QWidget, state: SlideState) -> None:
        super().__init__(state)
        self._layers, self._canvas, self._state = layers, canvas, state
        self._expecting = False
        self._draw_soon = qdebounced(self._draw, 0)
        state.analysis_changed.connect(self._remove_soon)  # It follows any cancelling of jobs.

    def expect_slide(self, expecting: bool) -> None:
        """While the next case is opening, none is removed."""
        self._expecting = expecting
        self._remove_soon()

    def keep(self, layer: Layer, use: str) -> None:
        layer.metadata, layer.opacity = {SPARE: use}, 0
        self._draw_later()

    def has(self, use: str) -> bool:
        return any(layer.metadata[SPARE] == use for layer in self._spare)

    def take(self, use: str) -> Any:
        """A layer that was used for this, if there is one. The caller must fill it."""
        layer = next((one for one in self._layers if one.metadata.get(SPARE) == use), None)
        if layer is not None:
            layer.metadata, layer.opacity = {}, 1
            self._draw_later()
        return layer

    @property
    def _spare(self) -> list[Layer]:
        return [layer for layer in self._layers if SPARE in layer.metadata]

    def _draw_later(self) -> None:
        """Keys and clicks are answered between changing a layer and drawing it."""
        self._canvas.setUpdatesEnabled(False)
        self._draw_soon()

    def _draw(self) -> None:
        self._canvas.setUpdatesEnabled(True)

    def _remove_soon(self) -> None:
        if self._spare and not self._expecting:
            self._state.jobs.start("tidy", lambda _: None, self._remove_one)

    def _remove_one(self, answer: None) -> None:
        wanted = self._expecting or self._state.jobs.running("paint", REUSING)
        if self._spare and not wanted:
            self._layers.remove(self._spare[-1])
        self._remove_soon()
