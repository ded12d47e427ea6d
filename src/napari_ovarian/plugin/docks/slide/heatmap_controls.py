"""The controls for how the heatmap is shown."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QLabel, QSlider, QWidget

from napari_ovarian.plugin.layers.heatmap import Heatmap
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets.basic import column, drop_down, keep_updated, row


class HeatmapControls(QWidget):
    def __init__(self, state: SlideState, heatmap: Heatmap, ready: Callable[[], bool]) -> None:
        super().__init__()
        self._state, self._heatmap, self._ready = state, heatmap, ready
        self.visible, self.outlines = QCheckBox("Show"), QCheckBox("Outlines")
        self.visible.setToolTip("Hide or show the heatmap (H)")
        self.outlines.setToolTip("Draw only the borders between classes, to see the nuclei (O)")
        self.what, self.least = drop_down(), QLabel()
        self.what.setToolTip("What the heatmap shows. Press C to step through the classes.")
        self.opacity, self.threshold = (QSlider(Qt.Orientation.Horizontal) for _ in range(2))
        self.opacity.setRange(0, 100)
        self.threshold.setToolTip("Colour only the patches whose class is at least this probable")
        self.least.setMinimumWidth(self.fontMetrics().horizontalAdvance("Probability ≥ 99% "))
        sliders = row("Opacity", self.opacity, self.least, self.threshold)
        column(self, row(self.visible, self.outlines, self.what), sliders)
        self.visible.toggled.connect(lambda on: heatmap.change(visible=on))
        self.outlines.toggled.connect(lambda on: heatmap.change(outlines=on))
        self.opacity.valueChanged.connect(lambda value: heatmap.change(opacity=value / 100))
        self.threshold.valueChanged.connect(lambda value: heatmap.change(threshold=value / 100))
        self.what.activated.connect(self._choose)
        keep_updated(self._update, state.analysis_changed, heatmap.settings_changed)

    def _choose(self, index: int) -> None:
        only = index - 2 if index > 1 else None
        self._heatmap.change(visible=True, left_out=index == 1, only=only)
        if index == 1 and self._ready():
            self._state.prepare()

    def _update(self) -> None:
        settings = self._heatmap.settings
        self.what.clear()
        self.what.addItems(["Most likely class", "Excluded areas"])
        self.what.addItems([f"Probability of {name}" for name in self._state.classes])
        shown = 0 if settings.only is None else settings.only + 2
        self.what.setCurrentIndex(1 if settings.left_out else shown)
        self.visible.setChecked(settings.visible)
        self.outlines.setChecked(settings.outlines)
        self.opacity.setValue(round(100 * settings.opacity))
        self.opacity.setEnabled(not settings.outlines)
        self.threshold.setValue(round(100 * settings.threshold))
        self.least.setText(f"Probability ≥ {self.threshold.value()}%")
        self.setEnabled(not self._state.blind)
