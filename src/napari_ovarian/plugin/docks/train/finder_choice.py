"""The choice of the model that finds the tumour for a diagnosis model."""

from pathlib import Path

from qtpy.QtWidgets import QHBoxLayout, QWidget

from napari_ovarian.models.file import SUFFIX
from napari_ovarian.models.model import Model
from napari_ovarian.plugin import dialogs
from napari_ovarian.plugin.docks.train.teacher import Teacher
from napari_ovarian.plugin.widgets import chooser

BUNDLED, TAUGHT = "The bundled tissue model", "The model that you taught"
NONE, FILE = "None: read all the tissue", "A model file…"


class FinderChoice(QWidget):
    def __init__(self, teacher: Teacher) -> None:
        super().__init__()
        self._teacher = teacher
        self.box = chooser()
        self.box.setToolTip("The new model learns and subtypes only the tumour that this one finds")
        for words, name in (BUNDLED, "tissue"), (NONE, "none"), (FILE, None):
            self.box.addItem(words, name)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.box)
        self.box.activated.connect(self._ask_for_file)
        teacher.changed.connect(self._follow)
        self._follow()

    @property
    def chosen(self) -> Model | str | Path | None:
        return self._teacher.model if self.box.currentText() == TAUGHT else self.box.currentData()

    def _follow(self) -> None:
        """A taught model is on offer for as long as there is one."""
        place = self.box.findText(TAUGHT)
        if self._teacher.model and place < 0:
            self.box.insertItem(1, TAUGHT)
        elif not self._teacher.model and place >= 0:
            if place == self.box.currentIndex():
                self.box.setCurrentText(BUNDLED)
            self.box.removeItem(place)

    def _ask_for_file(self, index: int) -> None:
        if self.box.itemText(index) != FILE:
            return
        if path := dialogs.file_to_open(self, "Choose a tissue model", "Models", SUFFIX):
            self.box.insertItem(index, path.name, path)
        self.box.setCurrentIndex(index if path else 0)
