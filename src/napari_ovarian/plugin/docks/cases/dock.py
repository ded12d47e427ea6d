"""The dock in which a worklist is read."""

from pathlib import Path

import napari
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QStackedWidget, QTabWidget, QWidget

from napari_ovarian.plugin.docks.cases.agreement import AgreementPage
from napari_ovarian.plugin.docks.cases.desk import Desk
from napari_ovarian.plugin.docks.cases.findings import Findings
from napari_ovarian.plugin.docks.cases.reading import ReadingPage
from napari_ovarian.plugin.docks.cases.stains import StainsPage
from napari_ovarian.plugin.docks.cases.start import StartPage
from napari_ovarian.plugin.docks.cases.worklist import WorklistPage
from napari_ovarian.plugin.widgets import (
    HEADING,
    WARNING,
    button,
    column,
    row,
    scrolling,
    show_text,
    text_label,
)
from napari_ovarian.plugin.workstation import Workstation

LONGEST_MESSAGE = 600  # characters; a faulty table can have a thousand problems


class CasesDock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.desk = desk = Desk.of(Workstation.of(napari_viewer))
        self.findings = Findings(desk, self)
        self.start, self.worklist = StartPage(desk), WorklistPage(desk)
        self.reading = ReadingPage(desk, self.findings)
        self.stains, self.agreement = StainsPage(desk, self.findings), AgreementPage(desk)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.worklist, "List")
        self.tabs.addTab(self.reading, "Read")
        self.tabs.addTab(scrolling(self.stains), "Stains")
        self.tabs.addTab(self.agreement, "Agreement")
        self.title = text_label(style=HEADING)
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.previous = button("Back", lambda: desk.step(-1), "The previous case (Page Up)")
        self.next = button("Next", lambda: desk.step(1), "The next case (Page Down)")
        for key, mover in ("PgUp", self.previous), ("PgDown", self.next):
            shortcut = QShortcut(QKeySequence(key), self)
            shortcut.activated.connect(mover.click)
        heading, working = row(self.previous, self.title, self.next), QWidget()
        heading.setStretchFactor(self.title, 1)
        column(working, heading, self.tabs)
        self.pages = QStackedWidget()
        self.pages.addWidget(scrolling(self.start))
        self.pages.addWidget(working)
        self.message = text_label(style=WARNING)
        self.message.hide()
        column(self, self.message, self.pages).setContentsMargins(4, 2, 4, 2)
        self.setSizePolicy(self.tabs.sizePolicy())

        self.worklist.chosen.connect(self._read)
        desk.message.connect(self._say)
        desk.worklist_changed.connect(self._follow_worklist)
        desk.case_changed.connect(self._follow)
        self._follow_worklist()

    def open(self, path: str | Path, mpp: float | None = None) -> None:
        """A table, a folder of slides or a folder of results. The reader is asked for next."""
        self.desk.open(path, mpp)

    def _read(self) -> None:
        self.tabs.setCurrentIndex(1)

    def _say(self, text: str) -> None:
        show_text(self.message, text[:LONGEST_MESSAGE] + "…" * (len(text) > LONGEST_MESSAGE))

    def _follow_worklist(self) -> None:
        self.pages.setCurrentIndex(self.desk.journal is not None)
        self._read()
        self._follow()
        if self.desk.project and (holder := self.parentWidget()):
            holder.raise_()  # its tab may be behind another

    def _follow(self) -> None:
        project, journal, case = self.desk.project, self.desk.journal, self.desk.case
        if project and journal and case:
            place = f"{project.cases.index(case) + 1} of {len(project.cases):,}"
            self.title.setText(f"{case.blind_name}\n{place} · {journal.reader[:12]}")
        else:
            self.title.setText("No case is open")
        self.previous.setEnabled(bool(case and self.desk.neighbour(-1)))
        self.next.setEnabled(self.desk.neighbour(1) is not None)
