"""Small widgets that the docks share. Their text is never taken for markup."""

import html
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

STYLES = {
    "plain": "",
    "heading": "font-weight: bold;",
    "headline": "font-weight: bold; font-size: 13pt;",
    "small": "font-size: 8pt;",
    "warning": "border-left: 3px solid #E69F00; padding-left: 4px;",
}


class Text(QLabel):
    """A wrapping label of plain text, which takes no room while it is empty."""

    def __init__(self, text: str = "", style: str = "plain") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setStyleSheet(STYLES[style])
        self.setMinimumWidth(1)  # A long word must not widen the dock.
        if not text:
            self.hide()

    def set(self, *lines: str) -> None:
        self.setText("\n".join(filter(None, lines)))
        self.setVisible(any(lines))


def keep_updated(update: Callable[[], object], *signals: Any) -> None:
    """Call `update` now, and whenever one of the signals is emitted."""
    for signal in signals:
        signal.connect(update)
    update()


def tooltip(text: str) -> str:
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tooltip(tip))
    made.clicked.connect(lambda *_: action())
    return made


def drop_down(box: QComboBox | None = None) -> QComboBox:
    """A drop-down list that long names cannot widen."""
    box = QComboBox() if box is None else box
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    box.setMinimumContentsLength(6)
    return box


def row(*parts: QWidget | QLayout | str, stretch: QWidget | None = None) -> QHBoxLayout:
    layout = _filled(QHBoxLayout(), parts)
    if stretch:
        layout.setStretchFactor(stretch, 1)
    return layout


def column(parent: QWidget, *parts: QWidget | QLayout | str, margin: int = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(parent), parts, margin)


def _filled(layout: Any, parts: Sequence[QWidget | QLayout | str], margin: int = 0) -> Any:
    layout.setContentsMargins(margin, margin, margin, margin)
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
    area.setFrameShape(area.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    page.setContentsMargins(4, 4, 4, 4)
    return area


def pixmap(rgb: np.ndarray) -> QPixmap:
    height, width = rgb.shape[:2]
    data = rgb.tobytes()
    return QPixmap.fromImage(QImage(data, width, height, 3 * width, QImage.Format.Format_RGB888))
