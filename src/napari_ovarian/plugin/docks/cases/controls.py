"""Controls that cannot record something by an accidental scroll or double click."""

from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QComboBox, QPushButton, QSizePolicy


class NoWheelComboBox(QComboBox):
    """The wheel scrolls the page, and never changes the choice. A `hint` makes it editable."""

    def __init__(self, hint: str = "") -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setEditable(bool(hint))
        if typed := self.lineEdit():
            self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            typed.setCompleter(None)  # It would complete "Ann" to "Anna".
            typed.setPlaceholderText(hint)
            typed.setMaxLength(200)

    def wheelEvent(self, event: QEvent | None) -> None:
        if event:
            event.ignore()


class SingleClickButton(QPushButton):
    """A double click is one click, since the first may have changed what the button does."""

    def mouseDoubleClickEvent(self, event: QEvent | None) -> None:
        pass
