"""What a user does to a napari window, and what they can read in it."""

from qtpy.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDropEvent, QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication, QComboBox, QLabel, QTableWidget, QWidget

from napari_ovarian.plugin.widgets.legend import Legend

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def add_dock(viewer, name):
    """Of the Review dock, it returns the first pane's page."""
    dock = viewer.window.add_plugin_dock_widget("napari-ovarian", name)[1]
    return dock.page if name == "Review" else dock


def on_screen(pane, position):
    """The point of the canvas that shows a level-0 (row, column)."""
    y, x = pane.camera.on_screen(position)
    return QPoint(round(x), round(y))


def point(pane, position):
    QTest.qWait(40)  # napari drops moves that come too quickly
    QTest.mouseMove(pane.canvas, on_screen(pane, position))
    QTest.qWait(40)


def drag(pane, *positions):
    """With one position, a click."""
    point(pane, positions[0])
    QTest.mousePress(pane.canvas, LEFT, PLAIN, on_screen(pane, positions[0]))
    for position in positions[1:]:
        point(pane, position)
    QTest.mouseRelease(pane.canvas, LEFT, PLAIN, on_screen(pane, positions[-1]))
    QTest.qWait(20)


def press(pane, keys):
    pane.window.activateWindow()
    assert QTest.qWaitForWindowActive(pane.window)
    pane.canvas.setFocus()
    QTest.keySequence(pane.canvas, QKeySequence(keys))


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
        elif isinstance(widget, Legend):
            texts += [f"{bar.name} {bar.value} {bar.area}" for bar in widget.entries]
        elif isinstance(widget, QTableWidget):
            items = widget.findItems("", Qt.MatchFlag.MatchContains)
            texts += [f"{item.text()} {item.toolTip()}" for item in items if item]
    return "\n".join(filter(None, texts))


def drop(pane, *paths):
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    plain = Qt.DropAction.CopyAction, files, Qt.MouseButton.LeftButton, Qt.KeyboardModifier(0)
    pane.widget.dropEvent(QDropEvent(QPointF(9, 9), *plain))
