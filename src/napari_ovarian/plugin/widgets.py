"""Small widgets that the docks share. What they are given is shown as text, never as markup."""

import html
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from qtpy.QtCore import QEvent, QRect, QSize, Qt, Signal
from qtpy.QtGui import QColor, QIcon, QImage, QPainter, QPixmap
from qtpy.QtWidgets import (
    QComboBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from napari_ovarian.plugin.jobs import Jobs

RESEARCH_USE = "For research use only, not patient care."
HEADING = "font-weight: bold;"
SMALL = "font-size: 8pt;"
WARNING = "border-left: 3px solid #E69F00; padding-left: 4px;"


def text_label(text: str = "", style: str = "") -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setStyleSheet(style)
    label.setMinimumWidth(1)  # a long word must not widen the dock
    return label


def show_text(label: QLabel, text: str) -> None:
    """An empty label takes no room."""
    label.setText(text)
    label.setVisible(bool(text))


def tooltip(text: str) -> str:
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tooltip(tip))
    made.clicked.connect(lambda *_: action())
    return made


def chooser() -> QComboBox:
    """One that long names cannot widen."""
    box = QComboBox()
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    box.setMinimumContentsLength(6)
    return box


def row(*parts: QWidget | QLayout | str) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts)


def column(parent: QWidget, *parts: QWidget | QLayout | str) -> QVBoxLayout:
    return _filled(QVBoxLayout(parent), parts)


def _filled(layout: Any, parts: Sequence[QWidget | QLayout | str]) -> Any:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        if isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(QLabel(part) if isinstance(part, str) else part)
    return layout


def scrolling(page: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(page)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    page.setContentsMargins(4, 4, 4, 4)
    return area


def pixmap(rgb: np.ndarray) -> QPixmap:
    height, width = rgb.shape[:2]
    data = rgb.tobytes()
    return QPixmap.fromImage(QImage(data, width, height, 3 * width, QImage.Format.Format_RGB888))


class Bar(NamedTuple):
    name: str
    colour: str  # may be ""
    share: float | None = None  # None for a plain legend
    value: str = ""
    area: str = ""  # in a column of its own, after the value


class Bars(QWidget):
    """A legend, with a bar and a figure for each class."""

    ROOMY = 9  # more lines than this are set small and close, to fit a laptop's screen

    def __init__(self) -> None:
        super().__init__()
        self.bars: list[Bar] = []
        self.setFixedHeight(0)

    def show_bars(self, bars: Sequence[Bar]) -> None:
        self.bars = list(bars)
        if (style := SMALL if len(bars) > self.ROOMY else "") != self.styleSheet():
            self.setStyleSheet(style)
            self.ensurePolished()
        self.setFixedHeight(len(bars) * self._line)
        self.update()

    @property
    def _line(self) -> int:
        return self.fontMetrics().height() + (0 if len(self.bars) > self.ROOMY else 2)

    def paintEvent(self, event: QEvent | None) -> None:
        painter, line, metrics = QPainter(self), self._line, self.fontMetrics()
        names = max((metrics.horizontalAdvance(bar.name) for bar in self.bars), default=0)
        values = max((metrics.horizontalAdvance(bar.value) for bar in self.bars), default=0)
        areas = max(
            (metrics.horizontalAdvance(f"  {b.area}") for b in self.bars if b.area), default=0
        )
        names = min(names, self.width() - values - areas - line - 50)
        start, middle = line + names + 10, Qt.AlignmentFlag.AlignVCenter
        room = self.width() - start - values - areas - 8
        for i, bar in enumerate(self.bars):
            top, colour = i * line, QColor(bar.colour)
            if bar.colour:
                _block(painter, QRect(0, top + 1, line - 2, line - 2), colour)
            name = metrics.elidedText(bar.name, Qt.TextElideMode.ElideRight, names + 2)
            painter.drawText(QRect(line + 2, top, names + 4, line), middle, name)
            if bar.share is not None:
                painter.fillRect(start, top + 4, room, line - 8, QColor(128, 128, 128, 50))
                _block(painter, QRect(start, top + 3, round(room * bar.share), line - 6), colour)
            for text, end in (bar.value, self.width() - areas), (bar.area, self.width()):
                painter.drawText(
                    QRect(0, top, end, line), middle | Qt.AlignmentFlag.AlignRight, text
                )
        painter.end()


def _block(painter: QPainter, box: QRect, colour: QColor) -> None:
    """With a rim, so that any colour shows in both themes."""
    painter.fillRect(box, QColor("#909090"))
    if box.width() > 2:
        painter.fillRect(box.adjusted(1, 1, -1, -1), colour)


class Gallery(QWidget):
    """Thumbnails with captions. A click gives the item that a thumbnail stands for."""

    chosen = Signal(object)
    SIDE = 64

    def __init__(self, columns: int = 4) -> None:
        super().__init__()
        self.buttons: list[QToolButton] = []
        self._columns, self._grid = columns, _filled(QGridLayout(self), ())
        self._grid.setSpacing(2)
        self._grid.setColumnStretch(columns, 1)

    def show_pictures(self, pictures: Sequence[tuple[np.ndarray, str, object]]) -> None:
        """Each is an RGB picture, its caption, and its item."""
        for old in self.buttons:
            self._grid.removeWidget(old)
            old.hide()
            old.deleteLater()
        self.buttons = []
        for i, (rgb, caption, item) in enumerate(pictures):
            one = QToolButton()
            one.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            one.setStyleSheet(f"QToolButton {{{SMALL} padding: 0; border: 0;}}")
            one.setIcon(QIcon(pixmap(rgb)))
            one.setIconSize(QSize(self.SIDE, self.SIDE))
            one.setFixedWidth(self.SIDE + 6)
            one.setText(caption.replace("&", "&&"))
            one.setToolTip(tooltip(caption))
            one.setCursor(Qt.CursorShape.PointingHandCursor)
            one.clicked.connect(lambda *_, item=item: self.chosen.emit(item))
            self._grid.addWidget(one, *divmod(i, self._columns))
            self.buttons.append(one)


class Busy(QWidget):
    """The progress of the first running job among some, and Cancel."""

    def __init__(
        self, jobs: Jobs, names: Sequence[str], cancel: Callable[[], object], keep_room: bool = True
    ) -> None:
        super().__init__()
        self._jobs, self._names, self._next = jobs, names, 0.0
        self.bar, self.cancel = QProgressBar(), button("Cancel", cancel)
        self.bar.setAlignment(Qt.AlignmentFlag.AlignCenter)
        column(self, row(self.bar, self.cancel))
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(keep_room)
        self.setSizePolicy(policy)
        self.hide()
        jobs.ticked.connect(self._follow)

    def _follow(self) -> None:
        report = next(filter(None, map(self._jobs.progress, self._names)), None)
        if report and time.monotonic() < self._next:
            return
        self._next = time.monotonic() + 0.25 * bool(report)  # each change redraws the window
        self.setVisible(report is not None)
        if report:
            stage, done, total = report
            self.bar.setFormat(f"{stage}: %p%" if stage else "Getting ready…")
            self.bar.setValue(100 * done // max(total, 1))
