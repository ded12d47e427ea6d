"""What a user does to a napari window, and what they can read in it."""

import numpy as np
from qtpy.QtCore import QEvent, QPoint, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication, QComboBox, QLabel, QTableWidget, QWidget

from napari_ovarian.plugin.widgets import Bars

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def add_dock(viewer, name):
    return viewer.window.add_plugin_dock_widget("napari-ovarian", name)[1]


def canvas(station):
    return station.viewer.window._qt_viewer.canvas.native


def on_screen(station, position):
    """The point of the canvas that shows a level-0 (row, column)."""
    first, last = np.reshape(station.microscope.view.bounds, (2, 2))
    y, x = (position - first) / (last - first) * station.viewer.canvas.size
    return QPoint(round(x), round(y))


def point(station, position):
    QTest.qWait(40)  # napari drops moves that come too quickly
    QTest.mouseMove(canvas(station), on_screen(station, position))
    QTest.qWait(40)


def drag(station, *positions):
    """With one position, a click."""
    point(station, positions[0])
    QTest.mousePress(canvas(station), LEFT, PLAIN, on_screen(station, positions[0]))
    for position in positions[1:]:
        point(station, position)
    QTest.mouseRelease(canvas(station), LEFT, PLAIN, on_screen(station, positions[-1]))
    QTest.qWait(20)


def press(station, keys):
    station.window.activateWindow()
    assert QTest.qWaitForWindowActive(station.window)
    canvas(station).setFocus()
    QTest.keySequence(canvas(station), QKeySequence(keys))


def choose(box, text):
    box.setCurrentIndex(index := box.findText(text))
    assert index >= 0
    box.activated.emit(index)


def readable(parent):
    """All text in a widget, on whichever tab, with its tooltips."""
    texts = []
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    for widget in parent.findChildren(QWidget):
        texts.append(widget.toolTip())
        if isinstance(widget, QLabel | QAbstractButton):
            texts.append(widget.text())
        elif isinstance(widget, QComboBox):
            texts.append(widget.currentText())
        elif isinstance(widget, Bars):
            texts += [f"{bar.name} {bar.value} {bar.area}" for bar in widget.bars]
        elif isinstance(widget, QTableWidget):
            items = widget.findItems("", Qt.MatchFlag.MatchContains)
            texts += [f"{item.text()} {item.toolTip()}" for item in items if item]
    return "\n".join(filter(None, texts))
