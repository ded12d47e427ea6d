"""The form in which a reader gives a diagnosis and a confidence."""

from collections.abc import Sequence

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QButtonGroup, QPushButton, QWidget

from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.plugin.docks.cases.controls import NoWheelComboBox
from napari_ovarian.plugin.widgets.basic import column, row
from napari_ovarian.reading.records import CONFIDENCES, Read

OTHERS = "Borderline tumour", "Metastasis", "Mixed carcinoma", "Benign", "Cannot classify"


class DiagnosisForm(QWidget):
    """Nothing is selected in advance."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._subtypes, self._confidences = QButtonGroup(self), QButtonGroup(self)
        self.subtypes = {code: _choice(self._subtypes, code) for code in SUBTYPES}
        for code, choice in self.subtypes.items():
            choice.setToolTip(SUBTYPES[code])
        self.confidences = {c: _choice(self._confidences, c.capitalize()) for c in CONFIDENCES}
        self.other = NoWheelComboBox("Or type another diagnosis")
        column(self, row(*self.subtypes.values()), self.other, row(*self.confidences.values()))
        self._subtypes.buttonClicked.connect(self._on_subtype)
        self._confidences.buttonClicked.connect(self.changed)
        self.other.editTextChanged.connect(self._on_other)

    def read(self, signed: bool) -> Read | None:
        """None until both a diagnosis and a confidence are given."""
        chosen = (code for code, choice in self.subtypes.items() if choice.isChecked())
        diagnosis = next(chosen, None) or " ".join(self.other.currentText().split())
        sure = next((c for c, choice in self.confidences.items() if choice.isChecked()), None)
        if not (diagnosis and sure):
            return None
        return Read(diagnosis=diagnosis, confidence=sure, signed=signed)

    def fill(self, read: Read | None, classes: Sequence[str]) -> None:
        """A model's own `classes` are offered too."""
        self.other.clear()
        self.other.addItems([name for name in (*classes, *OTHERS) if name not in SUBTYPES])
        self.other.setCurrentIndex(-1)
        _clear(self._subtypes)
        _clear(self._confidences)
        if read:
            self.confidences[read.confidence].setChecked(True)
            if read.diagnosis in self.subtypes:
                self.subtypes[read.diagnosis].setChecked(True)
            else:
                self.other.setEditText(read.diagnosis)

    def _on_subtype(self) -> None:
        self.other.setCurrentIndex(-1)
        self.other.clearEditText()
        self.changed.emit()

    def _on_other(self, text: str) -> None:
        if text:
            _clear(self._subtypes)
        self.changed.emit()


def _choice(group: QButtonGroup, text: str) -> QPushButton:
    choice = QPushButton(text)
    choice.setCheckable(True)
    choice.setMinimumWidth(30)
    group.addButton(choice)
    return choice


def _clear(group: QButtonGroup) -> None:
    group.setExclusive(False)
    for choice in group.buttons():
        choice.setChecked(False)
    group.setExclusive(True)
