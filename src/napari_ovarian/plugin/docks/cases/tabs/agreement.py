"""The Agreement tab, for the cases whose answers this reader has already seen."""

from html import escape

from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QTextBrowser

from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.plugin.widgets.matrix import matrix_html
from napari_ovarian.reading.agreement import Agreement

EMPTY = "Diagnoses that you commit are compared here with the model, the reference and colleagues."
SCOPE = "This compares blind reads, and only for the cases whose answers you have seen."


class AgreementTab(QTextBrowser):
    def __init__(self, worklist: WorklistController) -> None:
        super().__init__()
        self._worklist = worklist
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        worklist.worklist_changed.connect(self.clear)

    def showEvent(self, event: QEvent | None) -> None:
        self.setPlainText("Calculating…")
        self._worklist.measure_agreement(self._show)

    def _show(self, found: Agreement | None) -> None:
        if found is None:
            return self.setPlainText(EMPTY)
        parts = [f"<p>{SCOPE if found.comparisons else EMPTY} {found.left_out}</p>"]
        for pair in found.comparisons:
            parts.append(
                f"<p><b>{escape(pair.first)}</b> (rows) and <b>{escape(pair.second)}</b><br>"
                f"{pair.summary}</p>{matrix_html(pair.classes, pair.confusion)}"
            )
        parts.append(f"<p><b>Diagnoses changed before signing</b><br>{found.changes_summary}</p>")
        for change in found.changes:
            words = f"{change.reader}, {change.case}: {change.first} to {change.signed}"
            parts.append(f"<p>{escape(words)}</p>")
        self.setHtml("".join(parts))
