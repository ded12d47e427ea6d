"""Choosing a worklist, and saying who reads it."""

from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_ovarian.cohorts.tables import SUFFIXES
from napari_ovarian.plugin import dialogs
from napari_ovarian.plugin.docks.cases.controls import SteadyBox
from napari_ovarian.plugin.docks.cases.desk import Desk
from napari_ovarian.plugin.widgets import (
    HEADING,
    SMALL,
    button,
    column,
    row,
    show_text,
    text_label,
)

INVITATION = (
    "Open a folder of slides, a table that lists them, or the results of an overnight run. You "
    "read each case first, and then see the model's opinion."
)
PRIVATE = "The slides' folder is read-only, so your work is kept on this computer, in {}."


class StartPage(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.folder = button("Open folder…", self._choose_folder)
        self.table = button("Open table…", self._choose_table)
        self.state, self.place = text_label(style=HEADING), text_label(style=SMALL)
        self.reader = SteadyBox("Your name")
        self.begin = button("Start", self._begin)
        self.who = QWidget()
        advice = "Each reader has a separate record, and does not see the others' answers."
        naming = row(self.reader, self.begin)
        naming.setStretchFactor(self.reader, 1)
        column(self.who, naming, text_label(advice, SMALL), self.place)
        layout = column(self, text_label(INVITATION), row(self.folder, self.table))
        layout.addSpacing(12)
        layout.addWidget(self.state)
        layout.addWidget(self.who)
        layout.addStretch()
        if typed := self.reader.lineEdit():
            typed.returnPressed.connect(self._begin)
        desk.worklist_changed.connect(self._follow)
        desk.jobs.ticked.connect(self._follow_opening)
        self._follow()

    def _choose_folder(self) -> None:
        self._open(dialogs.folder_to_open(self, "Open a folder of slides or results"))

    def _choose_table(self) -> None:
        self._open(dialogs.file_to_open(self, "Open a table of slides", "Table", *SUFFIXES))

    def _open(self, path: Path | None) -> None:
        if path:
            self._desk.open(path)

    def _begin(self) -> None:
        self._desk.begin(self.reader.currentText())

    def _follow(self) -> None:
        """No name is filled in, since on a shared computer Enter would open another's reads."""
        project = self._desk.project
        self.reader.clear()
        self.reader.addItems(self._desk.readers)
        self.reader.setCurrentIndex(-1)
        private = project is not None and not project.shared
        show_text(self.place, PRIVATE.format(project.folder) if project and private else "")
        self._follow_opening()
        if project and not self._desk.journal:
            self.reader.setFocus()

    def _follow_opening(self) -> None:
        project, opening = self._desk.project, self._desk.jobs.running("worklist")
        count = len(project.cases) if project else 0
        found = f"{count:,} case{'s' * (count != 1)}. Who is reading?" * bool(count)
        show_text(self.state, "Opening…" if opening else found)
        self.who.setVisible(bool(project) and not opening)
