"""Agreement, over the cases whose answers this reader has already seen."""

from html import escape

from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QTextBrowser

from napari_ovarian.plugin.docks.cases.desk import Desk
from napari_ovarian.plugin.matrix import matrix_html
from napari_ovarian.reading.agreement import Agreement
from napari_ovarian.workflows.agreement import agreement

EMPTY = (
    "Commit some diagnoses, and they are compared here with the model, the reference and others."
)
SCOPE = "Blind reads, on the cases whose answers you have seen."


class AgreementPage(QTextBrowser):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        desk.worklist_changed.connect(self._forget)

    def showEvent(self, event: QEvent | None) -> None:
        project, journal = self._desk.project, self._desk.journal
        if not (project and journal and journal.entries):
            self.setPlainText(EMPTY)
            return
        self.setPlainText("Counting…")
        reader = journal.reader
        self._desk.jobs.start("agreement", lambda p: agreement(project, reader, p), self._show)

    def _forget(self) -> None:
        self._desk.jobs.cancel("agreement")
        self.clear()

    def _show(self, found: Agreement) -> None:
        parts = [f"<p>{SCOPE if found.comparisons else EMPTY} {found.left_out}</p>"]
        for pair in found.comparisons:
            parts.append(
                f"<p><b>{escape(pair.first)}</b> (rows) and <b>{escape(pair.second)}</b><br>"
                f"{pair.summary}</p>{matrix_html(pair.classes, pair.confusion)}"
            )
        parts.append(f"<p><b>Changes of mind</b><br>{found.changes_summary}</p>")
        for change in found.changes:
            words = f"{change.reader}, {change.case}: {change.first} to {change.signed}"
            parts.append(f"<p>{escape(words)}</p>")
        self.setHtml("".join(parts))
