"""The Stains tab: which immunostains would help, and their results."""

from functools import partial

from qtpy.QtWidgets import QFormLayout, QWidget

from napari_ovarian.cohorts.rows import listed
from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.plugin.docks.cases.controls import NoWheelComboBox
from napari_ovarian.plugin.widgets.basic import Text, column, keep_updated
from napari_ovarian.reading import second_opinion, stains
from napari_ovarian.reading.history import History
from napari_ovarian.reading.records import Stain

HIDDEN = "Suggested immunostains appear once you have committed a diagnosis."
UNSIGNED = "These results differ from those that you signed. To sign them, press Amend (Read tab)."
NOTHING = "No immunostain is suggested, because none in this panel would narrow the differential."


class StainsTab(QWidget):
    def __init__(self, worklist: WorklistController) -> None:
        super().__init__()
        self._worklist = worklist
        self.heading, self.advice = Text(style="heading"), Text()
        self.unsigned, self.unusual = Text(style="warning"), Text(style="warning")
        form = QFormLayout()
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.results: dict[str, NoWheelComboBox] = {}
        for marker, results in stains.RESULTS.items():
            box = self.results[marker] = NoWheelComboBox()
            box.addItems(["not done", *results])
            box.activated.connect(partial(self._record, marker))
            form.addRow(marker, box)
        layout = column(
            self,
            *(Text("Immunostain results", "heading"), form, self.unsigned, self.unusual),
            *(self.heading, self.advice),
            Text(f"{stains.CAVEAT} These results do not change the model's verdict."),
        )
        layout.setSpacing(8)
        layout.addStretch()
        keep_updated(self._update, worklist.changed)

    def _record(self, marker: str, index: int) -> None:
        case, result = self._worklist.case, self.results[marker].itemText(index) if index else ""
        if case and result != case.history.stains.get(marker, ""):
            self._worklist.record(Stain(marker=marker, result=result))
        self._update()

    def _update(self) -> None:
        case = self._worklist.case
        history = case.history if case else History()
        self.setEnabled(case is not None)
        for marker, box in self.results.items():
            box.setCurrentIndex(max(0, box.findText(history.stains.get(marker, ""))))
        self.unsigned.set(UNSIGNED if history.stains != history.as_signed.stains else "")
        own = [history.latest.diagnosis] if history.latest else []
        by_model = second_opinion.named(case.findings.results.values()) if case else []
        differential = [name for name in dict.fromkeys([*own, *by_model]) if name in stains.USUAL]
        advice = stains.separating(differential)
        self.heading.set(f"To separate {listed(differential)}" if advice else "")
        lines = "\n\n".join(f"{marker}: {usual}" for marker, usual in advice.items())
        self.advice.set(lines or (NOTHING if history.revealed else HIDDEN))
        self.unusual.set(*(stains.unusual(own[0], history.stains) if own else ()))
