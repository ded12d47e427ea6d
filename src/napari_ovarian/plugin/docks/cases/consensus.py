"""The colleagues' reads of the open case, and the recording of a consensus."""

from qtpy.QtWidgets import QCheckBox, QLineEdit, QWidget

from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.plugin.docks.cases.controls import NoWheelComboBox, SingleClickButton
from napari_ovarian.plugin.docks.cases.diagnosis_form import OTHERS
from napari_ovarian.plugin.widgets.basic import Text, column, row
from napari_ovarian.reading import case_verdicts
from napari_ovarian.reading.colleagues import SharedWork
from napari_ovarian.reading.history import History
from napari_ovarian.reading.records import Consensus

HIDDEN = "Your colleagues' reads of this case appear once you have committed your own."
NOBODY = "No colleague has committed a diagnosis for this case."
DIFFERS = "The consensus differs from your signed diagnosis. You can amend it in the Read tab."


class ConsensusPanel(QWidget):
    def __init__(self, worklist: WorklistController) -> None:
        super().__init__()
        self._worklist = worklist
        self.reads, self.settled, self.remark = Text(), Text(style="heading"), Text(style="warning")
        self.regions = QCheckBox("Show their regions")
        self.diagnosis, self.comment = NoWheelComboBox("Consensus diagnosis"), QLineEdit()
        self.diagnosis.addItems([*SUBTYPES, *OTHERS])
        self.comment.setPlaceholderText("Comment on the consensus (optional)")
        self.comment.setMaxLength(1000)
        self.record = SingleClickButton("Record")
        self._form = QWidget()
        recording = row(self.diagnosis, self.record, stretch=self.diagnosis)
        column(self._form, self.regions, recording, self.comment)
        heading = Text("This case", "heading")
        column(self, heading, self.reads, self._form, self.settled, self.remark)
        self.regions.toggled.connect(worklist.show_others_regions)
        self.diagnosis.editTextChanged.connect(self._update)
        self.comment.returnPressed.connect(self.record.click)
        self.record.clicked.connect(self._record)
        worklist.changed.connect(self._update)
        worklist.case_changed.connect(self._on_case)
        self._clear()

    @property
    def _typed(self) -> str:
        return " ".join(self.diagnosis.currentText().split())

    def _on_case(self) -> None:
        self._worklist.show_others_regions(self.regions.isChecked())
        self._clear()

    def _clear(self) -> None:
        self.diagnosis.setCurrentIndex(-1)
        self.diagnosis.clearEditText()
        self.comment.clear()
        self._update()

    def _record(self) -> None:
        if case := self._worklist.case:
            readers = self._worklist.reader, *case.shared.reads
            comment = self.comment.text().strip()
            if self._worklist.record(
                Consensus(diagnosis=self._typed, comment=comment, readers=readers)
            ):
                self._clear()

    def _update(self) -> None:
        case = self._worklist.case
        own, shared = (case.history, case.shared) if case else (History(), SharedWork())
        reads = {"You": own} if shared.reads else {}
        lines = [_line(name, history) for name, history in (*reads.items(), *shared.reads.items())]
        self.reads.set(*(lines or [NOBODY if own.first else HIDDEN]))
        self.setVisible(case is not None)
        self._form.setVisible(bool(shared.reads))
        self.regions.setVisible(bool(case and any(image.others_regions for image in case.images)))
        self.record.setEnabled(bool(self._typed))
        self.settled.set(shared.consensus_text)
        agreed = shared.consensus[1].diagnosis if shared.consensus else ""
        differs = agreed and own.signed and not case_verdicts.same(agreed, own.signed.diagnosis)
        self.remark.set(DIFFERS if differs else "", *shared.problems)


def _line(reader: str, history: History) -> str:
    reads = (
        f"{words.lower()} {read.diagnosis} ({read.confidence})"
        for words, _, read in history.reads
        if read is history.first or read is history.signed
    )
    return f"{reader}: {'; '.join(reads)}"
