"""A legend, with a bar and a figure for each class."""

from collections.abc import Sequence
from typing import NamedTuple

from qtpy.QtCore import QEvent, QRect, Qt
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import QWidget


class LegendEntry(NamedTuple):
    name: str
    colour: str  # may be ""
    share: float | None = None  # None for a plain legend
    value: str = ""
    area: str = ""  # in a column of its own, after the value


class Legend(QWidget):
    ROOMY = 9  # More lines than this are set in small type, to fit a laptop's screen.

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[LegendEntry] = []
        self.setFixedHeight(0)

    def set_entries(self, entries: Sequence[LegendEntry]) -> None:
        self.entries = list(entries)
        if (style := "font-size: 8pt;" if len(entries) > self.ROOMY else "") != self.styleSheet():
            self.setStyleSheet(style)
            self.ensurePolished()
        self.setFixedHeight(len(entries) * self._line)
        self.update()

    @property
    def _line(self) -> int:
        return self.fontMetrics().height() + (0 if len(self.entries) > self.ROOMY else 2)

    def paintEvent(self, event: QEvent | None) -> None:
        painter, line, metrics = QPainter(self), self._line, self.fontMetrics()
        names = max((metrics.horizontalAdvance(entry.name) for entry in self.entries), default=0)
        values = max((metrics.horizontalAdvance(entry.value) for entry in self.entries), default=0)
        areas = max(
            (metrics.horizontalAdvance(f"  {b.area}") for b in self.entries if b.area), default=0
        )
        names = min(names, self.width() - values - areas - line - 50)
        start, middle = line + names + 10, Qt.AlignmentFlag.AlignVCenter
        room = self.width() - start - values - areas - 8
        for i, entry in enumerate(self.entries):
            top, colour = i * line, QColor(entry.colour)
            if entry.colour:
                _block(painter, QRect(0, top + 1, line - 2, line - 2), colour)
            name = metrics.elidedText(entry.name, Qt.TextElideMode.ElideRight, names + 2)
            painter.drawText(QRect(line + 2, top, names + 4, line), middle, name)
            if entry.share is not None:
                painter.fillRect(start, top + 4, room, line - 8, QColor(128, 128, 128, 50))
                _block(painter, QRect(start, top + 3, round(room * entry.share), line - 6), colour)
            for text, end in (entry.value, self.width() - areas), (entry.area, self.width()):
                painter.drawText(
                    QRect(0, top, end, line), middle | Qt.AlignmentFlag.AlignRight, text
                )
        painter.end()


def _block(painter: QPainter, box: QRect, colour: QColor) -> None:
    """It has a grey border, so that any colour shows in both themes."""
    painter.fillRect(box, QColor("#909090"))
    if box.width() > 2:
        painter.fillRect(box.adjusted(1, 1, -1, -1), colour)
