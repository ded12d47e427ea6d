"""Which immunostains would help, and what they showed."""

from functools import partial

from qtpy.QtWidgets import QFormLayout, QWidget

from napari_ovarian.cohorts.rows import listed
from napari_ovarian.plugin.docks.cases.controls import SteadyBox
from napari_ovarian.plugin.docks.cases.desk import Desk
from napari_ovarian.plugin.docks.cases.findings import Findings
from napari_ovarian.plugin.widgets import HEADING, WARNING, column, show_text, text_label
from napari_ovarian.reading import second_opinion, stains
from napari_ovarian.reading.records import Stain

HIDDEN = "Advice on stains appears once you have committed a diagnosis."
UNSIGNED = "These are not the results that you signed. To sign them, press Amend on the Read tab."
NOTHING = "There is no differential between subtypes for these stains to separate."


class StainsPage(QWidget):
    def __init__(self, desk: Desk, findings: Findings) -> None:
        super().__init__()
        self._desk, self._findings = desk, findings
        self.heading, self.advice = text_label(style=HEADING), text_label()
        self.unsigned = text_label(style=WARNING)
        self.unusual, form = text_label(style=WARNING), QFormLayout()
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.results: dict[str, SteadyBox] = {}
        for marker, results in stains.RESULTS.items():
            box = self.results[marker] = SteadyBox()
            box.addItems(["not done", *results])
            box.activated.connect(partial(self._record, marker))
            form.addRow(marker, box)
        layout = column(
            self,
            *(text_label("Results", HEADING), form, self.unsigned, self.unusual),
            *(self.heading, self.advice),
            text_label(f"{stains.CAVEAT} Results never change the model's verdict."),
        )
        layout.setSpacing(8)
        layout.addStretch()
        findings.changed.connect(self._follow)
        self._follow()

    def _record(self, marker: str, index: int) -> None:
        result = self.results[marker].itemText(index) if index else ""
        if result != self._desk.history.stains.get(marker, ""):
            self._desk.record(Stain(marker=marker, result=result))
        self._follow()

    def _follow(self) -> None:
        history = self._desk.history
        self.setEnabled(self._desk.workup is not None)
        for marker, box in self.results.items():
            box.setCurrentIndex(max(0, box.findText(history.stains.get(marker, ""))))
        unsigned = history.stains != history.as_signed.stains
        show_text(self.unsigned, UNSIGNED if unsigned else "")
        own = [history.latest.diagnosis] if history.latest else []
        names = dict.fromkeys([*own, *second_opinion.named(self._findings.verdicts.values())])
        differential = [name for name in names if name in stains.USUAL]
        advice = stains.separating(differential)
        show_text(self.heading, f"To separate {listed(differential)}" if advice else "")
        lines = "\n\n".join(f"{marker}: usually {usual}." for marker, usual in advice.items())
        self.advice.setText(lines or (NOTHING if history.revealed else HIDDEN))
        show_text(self.unusual, "\n".join(stains.unusual(own[0], history.stains)) if own else "")
