"""Controls on which a slip of the hand cannot put something on record."""

from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QComboBox, QPushButton, QSizePolicy


class SteadyBox(QComboBox):
    """The wheel scrolls the page, and never changes the choice. With a `hint`, one may type."""

    def __init__(self, hint: str = "") -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setEditable(bool(hint))
        if typed := self.lineEdit():
            self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            typed.setCompleter(None)  # or Ann would be taken for Anna
            typed.setPlaceholderText(hint)
            typed.setMaxLength(200)

    def wheelEvent(self, event: QEvent | None) -> None:
        if event:
            event.ignore()


class OnceButton(QPushButton):
    """A double click is one click, since the first may have changed what the button does."""

    def mouseDoubleClickEvent(self, event: QEvent | None) -> None:
        pass
