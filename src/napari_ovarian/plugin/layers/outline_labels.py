"""The labels of outlines. napari's own text has no background, and is lost on dark tissue."""

from collections.abc import Sequence

import numpy as np
from napari.qt import QtViewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel

STYLE = "color: #101010; background: #F4F4F4; border: 1px solid #606060; font-size: 9pt;"
LONGEST = 60  # characters


class OutlineLabels:
    def __init__(self, qt_viewer: QtViewer) -> None:
        self._viewer, self._canvas = qt_viewer.viewer, qt_viewer.canvas.native
        self.labels: list[QLabel] = []
        self._anchors = np.empty((0, 2))
        camera = self._viewer.scene.camera.events
        for event in camera.zoom, camera.center, self._viewer.canvas.events.size:
            event.connect(self.move)

    def show(self, texts: Sequence[str], anchors: Sequence[np.ndarray]) -> None:
        """Each text is shown above its anchor, which is in napari's world coordinates."""
        while len(self.labels) > len(texts):
            label = self.labels.pop()
            label.hide()
            label.deleteLater()
        while len(self.labels) < len(texts):
            label = QLabel(self._canvas)
            label.setTextFormat(Qt.TextFormat.PlainText)
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            label.setStyleSheet(STYLE)
            label.lower()
            self.labels.append(label)
        for label, text in zip(self.labels, texts, strict=True):
            label.setText(text if len(text) <= LONGEST else f"{text[:LONGEST]}…")
            label.adjustSize()
        self._anchors = np.reshape(anchors, (-1, 2))
        self.move()

    def move(self, event: object = None) -> None:
        if not self.labels:
            return
        (height, width), camera = self._viewer.canvas.size, self._viewer.scene.camera
        offsets = (self._anchors - camera.center[-2:]) * camera.zoom
        for label, (y, x) in zip(self.labels, offsets + np.divide((height, width), 2), strict=True):
            label.setVisible(bool(0 <= y <= height and 0 <= x <= width))
            if not label.isHidden():
                left = np.clip(x - label.width() / 2, 0, width - label.width())
                label.move(round(left), max(0, round(y) - label.height() - 2))
