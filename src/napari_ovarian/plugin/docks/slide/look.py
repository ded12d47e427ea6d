"""How the heatmap is shown."""

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QCheckBox, QLabel, QSlider, QWidget

from napari_ovarian.plugin.layers.heatmap import map_classes
from napari_ovarian.plugin.widgets import chooser, column, row
from napari_ovarian.plugin.workstation import Workstation


class LookControls(QWidget):
    def __init__(self, station: Workstation) -> None:
        super().__init__()
        self._station = station
        self.visible, self.what = QCheckBox("Show"), chooser()
        self.visible.setToolTip("Hide or show the heatmap (H)")
        self.outlines = QCheckBox("Outlines")
        self.outlines.setToolTip("Draw only the borders between classes, to see the nuclei (O)")
        self.what.setToolTip("C steps through the classes")
        self.opacity, self.threshold = (QSlider(Qt.Orientation.Horizontal) for _ in range(2))
        self.opacity.setRange(0, 100)
        self.threshold.setRange(0, 99)
        self.threshold.setToolTip("Leave clear the fields whose class is less probable than this")
        self.least = QLabel()
        self.least.setMinimumWidth(self.fontMetrics().horizontalAdvance("Confidence ≥ 99% "))
        sliders = row("Opacity", self.opacity, self.least, self.threshold)
        column(self, row(self.visible, self.outlines, self.what), sliders)
        self._follow()
        for box in self.visible, self.outlines:
            box.toggled.connect(self._apply)
        for slider in self.opacity, self.threshold:
            slider.valueChanged.connect(self._apply)
        self.what.activated.connect(self._choose)
        for signal in station.analysis_changed, station.blind_changed, station.heatmap.look_changed:
            signal.connect(self._follow)

    def _apply(self) -> None:
        self._station.heatmap.change(
            visible=self.visible.isChecked(),
            outlines=self.outlines.isChecked(),
            opacity=self.opacity.value() / 100,
            threshold=self.threshold.value() / 100,
        )

    def _choose(self, index: int) -> None:
        station, only = self._station, index - 2 if index > 1 else None
        station.heatmap.change(visible=True, left_out=index == 1, only=only)
        if index == 1 and station.ready():
            station.prepare()

    def _follow(self) -> None:
        station, look = self._station, self._station.heatmap.look
        controls = self.visible, self.outlines, self.what, self.opacity, self.threshold
        blockers = [QSignalBlocker(control) for control in controls]
        self.what.clear()
        self.what.addItems(["Likeliest class", "What was left out, and why"])
        self.what.addItems([f"Probability of {name}" for name in map_classes(station)])
        self.what.setCurrentIndex(1 if look.left_out else 0 if look.only is None else look.only + 2)
        self.visible.setChecked(look.visible)
        self.outlines.setChecked(look.outlines)
        self.opacity.setValue(round(100 * look.opacity))
        self.threshold.setValue(round(100 * look.threshold))
        self.least.setText(f"Confidence ≥ {look.threshold:.0%}")
        for control, blocker in zip(controls, blockers, strict=True):
            blocker.unblock()
            control.setEnabled(not station.blind)
        self.opacity.setEnabled(not station.blind and not look.outlines)
