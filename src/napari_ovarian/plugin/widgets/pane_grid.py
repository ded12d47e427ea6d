"""The layout of the panes in the middle of the window, each under the name of its slide."""

from collections.abc import Sequence
from weakref import ref

from qtpy.QtCore import QObject, Qt, Signal
from qtpy.QtGui import QMouseEvent, QResizeEvent
from qtpy.QtWidgets import QFrame, QGridLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from napari_ovarian.plugin.widgets.basic import Text, button, column, row, tooltip

# The row, column and number of rows of each pane, by the number of panes
PLACES = {
    1: [(0, 0, 1)],
    2: [(0, 0, 1), (0, 1, 1)],
    3: [(0, 0, 2), (0, 1, 1), (1, 1, 1)],
    4: [(0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 1)],
}
ACTIVE = "PaneTitle, QLabel {background: #0072B2; color: white;}"


class PaneTitle(QFrame):
    pressed = Signal(int)
    closed = Signal(int)

    def __init__(self, parent: QWidget, index: int) -> None:
        super().__init__(parent)
        self._index, self._name, self.label = index, "", QLabel()
        self.label.setTextFormat(Qt.TextFormat.PlainText)
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.close_button = button("×", lambda: self.closed.emit(index), "Close this slide")
        self.close_button.setStyleSheet("padding: 0; min-height: 16px; min-width: 18px;")
        self.remark = Text()
        self.remark.setWordWrap(False)
        self.remark.setStyleSheet("background: #E69F00; color: black; padding: 0 4px;")
        column(self, row(self.label, self.remark, self.close_button, stretch=self.label), margin=2)
        self.close_button.setVisible(index > 0)
        self.setFixedHeight(22)

    def set(self, name: str, active: bool) -> None:
        self._name = name
        self.setToolTip(tooltip(name))
        if bool(self.styleSheet()) != active:
            self.setStyleSheet(ACTIVE if active else "")
        self.resizeEvent(None)

    def set_remark(self, text: str) -> None:
        self.remark.set(text)
        self.resizeEvent(None)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """The slides of a case differ at the ends of their names."""
        room = self.width() - 30 - (self.remark.sizeHint().width() if self.remark.text() else 0)
        middle = Qt.TextElideMode.ElideMiddle
        self.label.setText(self.fontMetrics().elidedText(self._name, middle, room))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self.pressed.emit(self._index)


class PaneGrid(QObject):
    """napari's canvas keeps its parent, since a new one could cost it its graphics context."""

    chosen = Signal(int)
    closed = Signal(int)

    def __init__(self, first: QWidget) -> None:
        holder = first.parentWidget()
        outer = holder.layout() if holder else None
        assert holder is not None and outer is not None
        super().__init__(holder)
        self._outer, self._views = outer, list[ref[QWidget]]()
        self._bar: QWidget | None = None
        self._grid, self._column = QGridLayout(), QVBoxLayout()
        self._grid.setHorizontalSpacing(4)
        self._grid.setVerticalSpacing(0)
        self._column.setSpacing(0)
        self._column.addLayout(self._grid, 1)
        outer.addLayout(self._column)  # type: ignore[attr-defined]
        self.titles = [PaneTitle(holder, index) for index in range(len(PLACES))]
        for title in self.titles:
            title.pressed.connect(self.chosen)
            title.closed.connect(self.closed)
        self.arrange([first], [""], 0)

    def add_bar(self, bar: QWidget) -> None:
        """It lies below the panes, and is shown only while there are several."""
        self._bar = bar
        self._column.addWidget(bar)
        bar.hide()

    def arrange(self, views: Sequence[QWidget], names: Sequence[str], active: int) -> None:
        for index, name in enumerate(names):
            self.titles[index].set(name, index == active)
        if list(views) == (before := [view() for view in self._views]):
            return
        self._outer.setEnabled(False)  # Each change of size would draw every slide again.
        for widget in *before, *self.titles:
            if widget is not None and widget not in views:
                widget.hide()
        self._views, count = list(map(ref, views)), len(views)
        for view, title, (line, side, lines) in zip(
            views, self.titles, PLACES[count], strict=False
        ):
            self._grid.addWidget(title, 2 * line, side)  # This also takes it from its old place.
            self._grid.addWidget(view, 2 * line + 1, side, 2 * lines - 1, 1)
            view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            view.setMinimumSize(200, 200)
            title.setVisible(count > 1)
            view.show()
        for index, used in enumerate([True, count > 1]):
            self._grid.setColumnStretch(index, used)
        for index, used in (1, True), (3, count > 2):
            self._grid.setRowStretch(index, used)
        if self._bar:
            self._bar.setVisible(count > 1)
        self._outer.setEnabled(True)
        self._outer.activate()
