"""The patch that the user has selected, and its outline on the slide."""

import shapely
from napari.qt import QtViewer
from qtpy.QtCore import Signal

from napari_ovarian.diagnosis.evidence import EvidencePatch
from napari_ovarian.plugin.camera import SlideCamera
from napari_ovarian.plugin.layers.heatmap import Heatmap
from napari_ovarian.plugin.layers.outlines import Outlines
from napari_ovarian.plugin.slide_state import SlideState


class SelectedPatch(Outlines):
    changed = Signal()

    def __init__(
        self, qt_viewer: QtViewer, state: SlideState, camera: SlideCamera, heatmap: Heatmap
    ) -> None:
        super().__init__(qt_viewer, state, "patch")
        self._camera, self._heatmap = camera, heatmap
        self.patch: EvidencePatch | None = None
        self._refill_below = 0.0  # Below this magnification, `go_to`'s outlines are filled again.
        state.analysis_changed.connect(self._on_analysis)
        camera.moved.connect(self._on_move)
        heatmap.settings_changed.connect(self._on_settings)

    def select(self, patch: EvidencePatch | None) -> None:
        self.patch = patch
        if patch is None or self.state.slide is None:
            self.slot.clear()
        else:
            if self.layer is None:
                self.make("Selected patch")
            self.draw([_box(patch) & shapely.box(0, 0, *self.state.slide.shape)])
            self.layer.editable = False
        self.changed.emit()

    def go_to(self, patch: EvidencePatch) -> None:
        """Zoom to a patch, and show the heatmap as outlines until the user zooms out again."""
        self.select(patch)
        self._camera.frame(_box(patch), 0.4)
        if not self._heatmap.settings.outlines:
            self._refill_below = self._camera.magnification / 3
            self._heatmap.change(outlines=True)

    def _on_move(self) -> None:
        if self._camera.magnification < self._refill_below:
            self._heatmap.change(outlines=False)

    def _on_settings(self) -> None:
        if not self._heatmap.settings.outlines:
            self._refill_below = 0.0

    def _on_analysis(self) -> None:
        self.select(None)
        if self._refill_below:  # Outlines that the user chose are kept.
            self._heatmap.change(outlines=False)


def _box(patch: EvidencePatch) -> shapely.Polygon:
    top, left, height, width = patch.box
    return shapely.box(top, left, top + height, left + width)
