"""A corner of the canvas: where the view is, what has been seen, the objectives and the ruler."""

from functools import partial

import numpy as np
from qtpy.QtCore import QEvent, QRectF, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPen, QPixmap
from qtpy.QtWidgets import QFrame, QWidget

from napari_ovarian.plugin.jobs import delay
from napari_ovarian.plugin.microscope import MAGNIFICATIONS
from napari_ovarian.plugin.widgets import SMALL, button, column, pixmap, row, text_label
from napari_ovarian.plugin.workstation import Workstation

SIZE = 184, 120
SEEN_FROM = 4  # magnification; below it, a reader has only glanced
UNSEEN = 0.65  # the brightness of what has not been seen
LINGER_MS = 250  # a view that only flew past has not been seen


class Overview(QFrame):
    @classmethod
    def of(cls, station: Workstation) -> "Overview":
        canvas = station.viewer.window._qt_viewer.canvas.native
        return canvas.findChild(cls) or cls(station, canvas)

    def __init__(self, station: Workstation, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._station = station
        self.map = Map(station)
        self.objectives = {
            times: button(f"{times}×", partial(station.microscope.magnify, times), f"Key {key}")
            for key, times in enumerate(MAGNIFICATIONS, 1)
        }
        self.ruler = button("Ruler", station.toggle_ruler, "Drag on the slide to measure (M)")
        self.ruler.setCheckable(True)
        self.zoom, self.readout = text_label(), text_label()
        self.zoom.setFixedWidth(32)
        self.readout.setWordWrap(False)
        self.fold = button("▴", self._fold, "Hide or show the overview")
        self.fold.setFixedWidth(18)
        for one in (*self.objectives.values(), self.ruler, self.fold):
            one.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        last = row(self.zoom, self.readout, self.ruler)
        last.setStretch(1, 1)
        objectives = row(*self.objectives.values(), self.fold)
        objectives.setSpacing(2)
        column(self, objectives, last, self.map).setContentsMargins(3, 3, 3, 3)
        self.setStyleSheet(f"* {{{SMALL}}} QPushButton {{padding: 2px; min-height: 12px;}}")
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setFixedWidth(SIZE[0] + 6)
        self.move(6, 6)
        station.slide_changed.connect(self._follow)
        station.microscope.moved.connect(self._follow_zoom)
        station.ruler.changed.connect(self._follow_ruler)
        self._follow()

    def _follow(self) -> None:
        slide = self._station.slide
        self.map.start()
        for objective in self.objectives.values():
            objective.setEnabled(bool(slide and slide.pixel_size))
        self._follow_zoom()
        self.setVisible(slide is not None)
        self.adjustSize()

    def _fold(self) -> None:
        self.map.setVisible(self.map.isHidden())
        self.fold.setText("▾" if self.map.isHidden() else "▴")
        self.adjustSize()

    def _follow_zoom(self) -> None:
        slide, times = self._station.slide, self._station.microscope.magnification
        text = f"{times:.1f}×" if times < 9.95 else f"{times:.0f}×"
        self.zoom.setText(text if slide and slide.pixel_size else "")

    def _follow_ruler(self) -> None:
        self.ruler.setChecked(self._station.ruler.in_use)


class Map(QWidget):
    def __init__(self, station: Workstation) -> None:
        super().__init__()
        self._station = station
        self._rgb: np.ndarray | None = None
        self._picture = QPixmap()
        self._box = QRectF()
        self.seen: np.ndarray = np.zeros((1, 1), bool)
        self._lingering = delay(self, self._mark_seen)
        self.setToolTip(f"Click or drag to move. What you have seen from {SEEN_FROM}× is bright.")
        station.microscope.moved.connect(self._moved)
        station.model_changed.connect(self._fetch)

    def start(self) -> None:
        self._rgb, self._picture = None, QPixmap()
        if slide := self._station.slide:
            height, width = np.multiply(slide.shape, slide.pixel_size or 1)
            fit = min(SIZE[0] / width, SIZE[1] / height)
            height, width = max(1, round(height * fit)), max(1, round(width * fit))
            self._box = QRectF((SIZE[0] - width) // 2, max(0, 12 - height) // 2, width, height)
            self.setFixedSize(SIZE[0], max(height, 12))
            self._fetch()

    def _fetch(self) -> None:
        slide, size = self._station.slide, 2 * round(max(self._box.width(), self._box.height()))
        if slide and self._rgb is None:
            self._station.jobs.start("overview", lambda _: slide.thumbnail(size), self._take)

    def _take(self, rgb: np.ndarray) -> None:
        self._rgb, self.seen = rgb, np.zeros(rgb.shape[:2], bool)
        self._mark_seen()

    def _moved(self) -> None:
        self._lingering.start(LINGER_MS)
        self.update()

    def _shares(self) -> np.ndarray:
        """The view's top left and bottom right, as shares of the slide."""
        slide = self._station.slide
        corners = np.reshape(self._station.microscope.view.bounds, (2, 2))
        return np.clip(corners / (slide.shape if slide else 1), 0, 1)

    def _mark_seen(self) -> None:
        slide = self._station.slide
        if self._rgb is None or slide is None:
            return
        if slide.pixel_size and self._station.microscope.magnification >= SEEN_FROM:
            first, last = self._shares() * self.seen.shape
            (top, left), (bottom, right) = first.astype(int), np.ceil(last).astype(int)
            self.seen[top:bottom, left:right] = True
        light = np.where(self.seen, 1, UNSEEN)[..., None]
        self._picture = pixmap((self._rgb * light).astype(np.uint8))
        self.update()

    def paintEvent(self, event: QEvent | None) -> None:
        painter, box = QPainter(self), self._box
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawPixmap(box.toRect(), self._picture)
        (top, left), (bottom, right) = self._shares() * (box.height(), box.width())
        painter.setPen(QPen(QColor("#0072B2"), 2))
        painter.drawRect(QRectF(box.x() + left, box.y() + top, right - left, bottom - top))
        painter.end()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event and (slide := self._station.slide):
            at, box = event.position() - self._box.topLeft(), self._box
            shares = np.clip([at.y() / box.height(), at.x() / box.width()], 0, 1)
            self._station.microscope.centre(shares * slide.shape)

    mouseMoveEvent = mousePressEvent
