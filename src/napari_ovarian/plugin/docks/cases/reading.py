"""Reading one case: commit, see the answers, sign, and report."""

from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QPlainTextEdit, QWidget

from napari_ovarian.exports.report import unsigned_remark
from napari_ovarian.plugin.docks.cases.answer import AnswerForm
from napari_ovarian.plugin.docks.cases.controls import OnceButton
from napari_ovarian.plugin.docks.cases.desk import Desk
from napari_ovarian.plugin.docks.cases.findings import Findings
from napari_ovarian.plugin.docks.cases.reporting import Reporting
from napari_ovarian.plugin.docks.cases.verdicts import Answers, SlideStrip
from napari_ovarian.plugin.widgets import (
    HEADING,
    SMALL,
    button,
    column,
    row,
    scrolling,
    show_text,
    text_label,
)
from napari_ovarian.reading.records import Look, Read

COMMIT = "Commit records your own read, which cannot be changed, and then shows the answers."
_STYLE = """
    QPlainTextEdit { border: 1px solid gray; }
    QPushButton:checked { background: #0072B2; color: white; }
    QPushButton:focus { text-decoration: underline; }
"""


class ReadingPage(QWidget):
    def __init__(self, desk: Desk, findings: Findings) -> None:
        super().__init__()
        self._desk = desk
        self._filled_for: object = None
        self.state, self.heading = text_label(), text_label(style=HEADING)
        self.slides, self.answers = SlideStrip(desk, findings), Answers(desk, findings)
        self.form, self.reads = AnswerForm(), text_label(style=SMALL)
        self.commit = OnceButton("Commit")
        self.commit.clicked.connect(self._commit)
        self.look = button("Look early", self._look, "Show the answers now. That is recorded.")
        self.notes = QPlainTextEdit()
        self.notes.setPlaceholderText("Notes, which stay out of the report")
        self.notes.setTabChangesFocus(True)
        self.notes.setFixedHeight(46)
        self.reporting = Reporting(desk, findings)
        self.setStyleSheet(_STYLE)
        self.body, page = QWidget(), QWidget()
        # The form comes first, so that it stays under the mouse when the answers appear.
        column(
            page,
            *(self.heading, self.form, row(self.commit, self.look), self.reads),
            *(self.slides, self.answers),
        ).addStretch()
        column(self.body, scrolling(page), self.notes, self.reporting)
        page.setContentsMargins(0, 0, 0, 0)
        layout = column(self, self.state, self.body)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.setAlignment(self.state, Qt.AlignmentFlag.AlignTop)
        self.form.changed.connect(self._follow_form)
        self.notes.textChanged.connect(self._type_note)
        desk.case_changed.connect(self._follow_case)
        desk.changed.connect(self._follow)
        self._follow_case()

    def hideEvent(self, event: QEvent | None) -> None:
        self._desk.save()

    def _commit(self) -> None:
        if read := self.form.answer(signed=self._desk.revealed):
            self._record(read)

    def _look(self) -> None:
        self._record(Look())

    def _record(self, fact: Read | Look) -> None:
        self.setFocus()  # or it would fall from a spent button into the notes, with the next keys
        if self._desk.record(fact) and self.commit.isEnabled():
            self.commit.setFocus()

    def _type_note(self) -> None:
        if (text := self.notes.toPlainText()) != self._desk.note:
            self._desk.type_note(text)

    def _follow_case(self) -> None:
        desk = self._desk
        waiting = "Opening the case…" if desk.case else "Press Next, or choose a case in the List."
        show_text(self.state, "" if desk.workup else waiting)
        self.body.setVisible(desk.workup is not None)
        self.notes.setPlainText(desk.note)
        # What is half filled in stays when the case opens again under another model.
        if desk.workup and self._filled_for != (desk.journal, desk.case):
            self._filled_for = desk.journal, desk.case
            self.form.start_from(desk.history.latest, desk.model.card.diagnoses)
        self._follow()

    def _follow(self) -> None:
        history = self._desk.history
        self.heading.setText("Your final diagnosis" if history.revealed else "Your diagnosis")
        self.commit.setText("Amend" if history.signed else "Sign" if history.revealed else "Commit")
        self.look.setVisible(not history.revealed)
        lines = [
            f"{words}: {read.diagnosis}, {read.confidence}" for words, _, read in history.reads
        ]
        if history.looked_early:
            lines.insert(0, "You looked early.")
        if history.unsigned_changes:
            lines.append(f"{unsigned_remark(history)} Press Amend to sign.")
        self.reads.setText("\n".join(lines) or COMMIT)
        self._follow_form()

    def _follow_form(self) -> None:
        desk = self._desk
        read = self.form.answer(signed=desk.revealed)
        seen = bool(desk.workup and desk.workup.slides)
        signature = desk.history.signature
        changed = (
            signature is None
            or (read, desk.case_model.checksum) != (signature.fact, signature.model)
            or bool(desk.history.unsigned_changes)
        )
        self.commit.setEnabled(seen and read is not None and changed)
