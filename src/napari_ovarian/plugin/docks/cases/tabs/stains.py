"""The Stains tab: which immunostains would help, and their results."""

from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QFormLayout, QWidget

from napari_ovarian.plugin.controllers.panes import Panes
from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.plugin.docks.cases.controls import NoWheelComboBox
from napari_ovarian.plugin.docks.cases.settings_dialog import SettingsDialog
from napari_ovarian.plugin.docks.cases.stain_dialog import StainDialog
from napari_ovarian.plugin.widgets.basic import Text, button, column, keep_updated, row
from napari_ovarian.reading import case_verdicts
from napari_ovarian.reading.blinding import VisibleCase
from napari_ovarian.reading.colleagues import stain_remarks
from napari_ovarian.reading.history import History
from napari_ovarian.reading.records import Stain
from napari_ovarian.reading.settings.panel import StainPanel
from napari_ovarian.text import listed

HIDDEN = "Suggested immunostains, and any that the case has, appear once you have committed."
UNSIGNED = "These results differ from those that you signed. To sign them, press Amend (Read tab)."
NOTHING = "No immunostain is suggested, because none in this panel would narrow the differential."
MEASURE = "The percentage of the tissue's area that is DAB-positive, on the immunostain in view"


class StainsTab(QWidget):
    """It lists the first-line markers, and any that is prompted, scanned, recorded or added."""

    def __init__(self, worklist: WorklistController, panes: Panes) -> None:
        super().__init__()
        self._worklist, self._panes = worklist, panes
        self.results: dict[str, NoWheelComboBox] = {}
        self._details: dict[str, Text] = {}
        self._added: list[str] = []
        self.heading, self.advice, self.further = Text(style="heading"), Text(), Text(style="small")
        self.unsigned, self.unusual, self.prompts = (Text(style="warning") for _ in range(3))
        self.caveat, self.add = Text(style="small"), NoWheelComboBox("Add a marker")
        self.measure = button("Measure DAB…", self._measure, MEASURE)
        self.edit = button("Edit panel…", self._edit)
        self._form = QFormLayout()
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.setVerticalSpacing(3)
        layout = column(
            self,
            *(Text("Immunostain results", "heading"), self._form, self.add),
            *(row(self.measure, self.edit), self.unsigned, self.unusual, self.prompts),
            *(self.heading, self.advice, self.further, self.caveat),
        )
        layout.setSpacing(8)
        layout.addStretch()
        self.add.activated.connect(self._add)
        if typed := self.add.lineEdit():
            typed.returnPressed.connect(self._add)
        worklist.changed.connect(self._update)
        worklist.case_changed.connect(self._on_case)
        keep_updated(self._on_panel, worklist.settings.changed)

    def showEvent(self, event: QEvent | None) -> None:
        self._worklist.look_for_colleagues()

    @property
    def _panel(self) -> StainPanel:
        return self._worklist.settings.panel

    def _on_case(self) -> None:
        self._keep_only([marker.name for marker in self._panel.markers if marker.first_line])
        self.add.clearEditText()
        self._update()

    def _keep_only(self, markers: list[str]) -> None:
        for marker in [marker for marker in self.results if marker not in markers]:
            self._form.removeRow(self.results.pop(marker))
            self._form.removeRow(self._details.pop(marker))
        self._added = []

    def _on_panel(self) -> None:
        self._keep_only([])
        self.add.clear()
        self.add.addItems([marker.name for marker in self._panel.markers if not marker.first_line])
        self.add.setCurrentIndex(-1)
        self._update()

    def _add(self) -> None:
        if typed := self.add.currentText().strip():
            self._added.append(name := self._panel.marker(typed).name)
            self.add.setCurrentIndex(-1)
            self.add.clearEditText()
            self._update()
            self.results[name].setFocus()

    def _list(self, marker: str) -> None:
        box = self.results[marker] = NoWheelComboBox()
        box.addItems(["not done", *self._panel.marker(marker).choices])
        box.activated.connect(self._record)
        name, self._details[marker] = Text(marker), Text(style="small")
        name.setFixedWidth(104)
        self._form.addRow(name, box)
        self._form.addRow(self._details[marker])
        self._details[marker].hide()
        self.setTabOrder([self, *self.results.values()][-2], box)
        self.setTabOrder(box, self.add)

    def _record(self, index: int) -> None:
        marker = next(name for name, box in self.results.items() if box is self.sender())
        case, result = self._worklist.case, self.results[marker].itemText(index) if index else ""
        if case and result != case.stain_results.get(marker, ""):
            earlier = case.stains.get(marker)
            dab = earlier.dab if earlier and result else None
            self._worklist.record(Stain(marker=marker, result=result, dab=dab))
        self._update()

    def _update(self) -> None:
        panel, is_open = self._panel, self._worklist.case is not None
        case = self._worklist.case or VisibleCase("", History(), (), ())
        history, results = case.history, case.stain_results
        own = [history.latest.diagnosis] if history.latest else []
        differential = [*own, *case_verdicts.named(case.findings.results.values())]
        prompts = panel.prompted(differential, results)
        self.setEnabled(is_open)
        self.measure.setVisible(any(image.stain for image in case.images))
        self._show_results(case, [marker for prompt in prompts for marker in prompt.markers])
        changed = history.stain_records != history.as_signed.stain_records
        self.unsigned.set(
            self._worklist.settings.problems.get(StainPanel, ""),
            UNSIGNED if changed else "",
            *stain_remarks(history, case.shared),
            *case.shared.problems,
        )
        self.unusual.set(*(panel.unusual(own[0], results) if own else ()))
        self.prompts.set("\n\n".join(prompt.advice for prompt in prompts))
        first, further = (panel.separating(differential, line) for line in (True, False))
        self.heading.set(
            f"To separate {listed(panel.covered(differential))}" if first or further else ""
        )
        nothing = "" if prompts or further else NOTHING if history.revealed else HIDDEN
        self.advice.set("\n\n".join(f"{name}: {usual}" for name, usual in first.items()) or nothing)
        self.further.set(*(f"Also {name}: {usual}" for name, usual in further.items()))
        self.caveat.set(f"{panel.caveat} These results do not change the model's verdict.".strip())

    def _show_results(self, case: VisibleCase, prompted: list[str]) -> None:
        panel, stains = self._panel, case.stains
        first_line = [marker.name for marker in panel.markers if marker.first_line]
        scanned = [panel.marker(image.marker).name for image in case.images if image.marker]
        for marker in *first_line, *scanned, *stains, *prompted, *self._added:
            if marker not in self.results:
                self._list(marker)
        for marker, box in self.results.items():
            stain = stains.get(marker)
            if stain and box.findText(stain.result) < 0:  # The panel has been edited since.
                box.addItem(stain.result)
            box.setCurrentIndex(box.findText(stain.result) if stain else 0)
            self._details[marker].set(stain.details if stain else "")

    def _measure(self) -> None:
        """On the active pane's immunostain, else on any in view, else on the case's first."""
        worklist, panes, case = self._worklist, self._panes, self._worklist.case
        stained = [
            i for i, one in enumerate(case.images if case else ()) if one.stain and one.slide
        ]
        if not (case and stained):
            return
        in_view = (p for p in (panes.active, *panes.shown) if worklist.image_in(p) in stained)
        if (pane := next(in_view, None)) is None:
            worklist.show_image(stained[0])
            pane = panes.first
        index = worklist.image_in(pane)
        if index is not None and index in stained and pane.ready():
            StainDialog(self, pane, worklist, case.images[index].marker).open()

    def _edit(self) -> None:
        SettingsDialog(self, "Immunostain panel", self._worklist.settings, StainPanel).open()
