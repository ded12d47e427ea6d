"""A still picture of the whole slide, which an empty window shows until napari can draw it.

napari's first layer, and the dask arrays in it, take several times as long as reading the slide.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import napari
import numpy as np
from napari.qt import QtViewer
from qtpy.QtCore import QEvent, QEventLoop, QObject, QRectF, QSizeF, Qt, QTimer
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QApplication, QWidget

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.napari_internals import main_qt_viewer
from napari_ovarian.plugin.widgets.basic import pixmap
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.view_reader import ViewReader

MOST_PIXELS = 1400  # along the longest side
FILL = 0.95  # the share of the canvas that napari gives to a slide


@contextmanager
def preview(viewer: napari.Viewer | None, slide: Slide | None) -> Iterator[None]:
    """The picture stays until the window is next idle after the block, by when there is a layer."""
    picture, view = None, viewer and main_qt_viewer(viewer)
    welcoming = view and view.show_welcome_screen and not view.viewer.layers
    if view and welcoming and slide and not slide.needs_pyramid:
        with suppress(OvarianError):  # The layer will say what cannot be read.
            picture = Preview(view, slide)
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    try:
        yield
    finally:
        if picture:
            QTimer.singleShot(0, picture.remove)


class Preview(QWidget):
    def __init__(self, view: QtViewer, slide: Slide) -> None:
        level = next(level for level in slide.pyramid if max(level.shape) <= MOST_PIXELS)
        picture = pixmap(np.asarray(ViewReader(level)))  # The layer reuses the decoded tiles.
        super().__init__(canvas := view.canvas.native)
        self._view, self._picture = weakref.ref(view), picture
        view.show_welcome_screen = False  # It would come to the front whenever a dock is added.
        self._sides = QSizeF(*np.multiply(slide.shape, slide.pixel_size or 1.0)[::-1])
        self._background = QColor.fromRgbF(*view.viewer.canvas.background_color)
        canvas.installEventFilter(self)
        self.resize(canvas.size())
        self.show()

    def remove(self) -> None:
        if view := self._view():
            view.show_welcome_screen = True
        self.hide()
        self.deleteLater()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.resize(watched.size())
        return False

    def paintEvent(self, event: QEvent | None) -> None:
        whole, painter = QRectF(self.rect()), QPainter(self)
        place = QRectF(whole)
        place.setSize(self._sides.scaled(FILL * whole.size(), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(whole.center())
        painter.fillRect(whole, self._background)
        painter.setRenderHint(painter.RenderHint.SmoothPixmapTransform)
        painter.drawPixmap(place, self._picture, QRectF(self._picture.rect()))
        painter.end()
