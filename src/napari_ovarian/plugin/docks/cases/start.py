"""The first page of the Cases dock: choosing a worklist and naming the reader."""

from qtpy.QtWidgets import QWidget

from napari_ovarian.cohorts.tables.file import SUFFIXES
from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.plugin.docks.cases.controls import NoWheelComboBox
from napari_ovarian.plugin.widgets import file_dialogs
from napari_ovarian.plugin.widgets.basic import Text, button, column, keep_updated, row
from napari_ovarian.text import count_of

INTRODUCTION = (
    "Open a folder of slides, a table that lists them, or a folder of results. For each case, you "
    "record your own diagnosis before you see the model's.\n"
)
SEPARATE = "Each reader has a separate record, and reads without seeing the others' diagnoses."
PRIVATE = "The slides' folder is read-only, so your work is saved on this computer, in {}."


class StartPage(QWidget):
    def __init__(self, worklist: WorklistController) -> None:
        super().__init__()
        self._worklist = worklist
        self.status, self.place = Text(style="heading"), Text(style="small")
        self.reader, self.begin = NoWheelComboBox("Your name"), button("Start", self._begin)
        self.who = QWidget()
        naming = row(self.reader, self.begin, stretch=self.reader)
        column(self.who, naming, Text(SEPARATE, "small"), self.place)
        opening = row(button("Open folder…", self._folder), button("Open table…", self._table))
        column(self, Text(INTRODUCTION), opening, self.status, self.who).addStretch()
        if typed := self.reader.lineEdit():
            typed.returnPressed.connect(self._begin)
        worklist.jobs.ticked.connect(self._update_status)
        keep_updated(self._update, worklist.worklist_changed)

    def _folder(self) -> None:
        if path := file_dialogs.folder_to_open(self, "Open a folder of slides or results"):
            self._worklist.open(path)

    def _table(self) -> None:
        if path := file_dialogs.file_to_open(self, "Open a table of slides", "Table", *SUFFIXES):
            self._worklist.open(path)

    def _begin(self) -> None:
        self._worklist.begin(self.reader.currentText())

    def _update(self) -> None:
        """No name is filled in, since on a shared computer Enter would open another's reads."""
        worklist, folder = self._worklist, self._worklist.private_folder
        self.reader.clear()
        self.reader.addItems(worklist.readers)
        self.reader.setCurrentIndex(-1)
        self.place.set(PRIVATE.format(folder) if folder else "")
        self._update_status()
        if worklist.count and not worklist.reader:
            self.reader.setFocus()

    def _update_status(self) -> None:
        count, opening = self._worklist.count, self._worklist.jobs.running("worklist")
        found = f"{count_of(count, 'case')} found. Who is reading?" if count else ""
        self.status.set("Opening…" if opening else found)
        self.who.setVisible(count > 0 and not opening)
