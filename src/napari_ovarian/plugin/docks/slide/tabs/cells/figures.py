"""The selected region's figures, with the reader's own estimate, the report and the sheet."""

from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QLineEdit, QSpinBox, QWidget

from napari_ovarian.cells.content import TumourContent
from napari_ovarian.plugin.controllers.cells import COUNTING_JOBS, UPDATE, CellsController
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets.basic import Text, button, column, drop_down, keep_updated, row
from napari_ovarian.plugin.widgets.file_dialogs import file_to_save
from napari_ovarian.slides.regions import Region

LONGEST_REASON = 160  # It must fit on the sheet.
NOT_COUNTED = "Press Count, or draw a region in the Regions tab."


class ContentPanel(QWidget):
    def __init__(self, cells: CellsController, state: SlideState) -> None:
        super().__init__()
        self._cells, self._state = cells, state
        self._shown: Region | None = None
        self.area = drop_down()
        self.count = button("Count", cells.count_selected, "Count the cells in this area")
        self.headline, self.verdict = Text(style="headline"), Text()
        self.headings, self.values = Text(style="small"), Text(style="small")
        self.values.setAlignment(Qt.AlignmentFlag.AlignRight)
        for text in self.headings, self.values:
            text.setWordWrap(False)
        self.remarks = Text(style="small")  # The tab puts it below the buttons, as it can be long.
        self.override = button("Override…", self._ask_estimate, "Record your own estimate")
        self.sheet = button("Sheet…", self._save_sheet, "Save the outline at true size, to print")
        self.reported = QCheckBox("In report")
        self.reported.setToolTip("Record these figures, and give them in the case's report")
        column(
            self,
            row(self.area, self.count),
            *(self.headline, self.verdict, row(self.headings, self.values)),
            row(self.override, self.sheet, self.reported),
        )
        self.area.activated.connect(
            lambda index: state.set_subject(index - 1 if index else "slide")
        )
        self.reported.clicked.connect(cells.set_reported)
        keep_updated(self._update, cells.changed)

    def _update(self) -> None:
        state, region, content = self._state, self._cells.region, self._cells.content
        names = ["Whole section", *map(state.title, range(len(state.regions)))]
        if names != [self.area.itemText(index) for index in range(self.area.count())]:
            self.area.clear()
            self.area.addItems(names)
        self.area.setCurrentIndex(state.subject + 1 if isinstance(state.subject, int) else 0)
        for control in self.override, self.sheet, self.reported:
            control.setEnabled(content is not None)
        if region and content is None and region == self._shown and state.jobs.running(UPDATE):
            return  # The buttons must not move between one correction and the next.
        self._shown = region
        excluded = bool(region and region.excluded)
        busy = state.jobs.running(UPDATE, *COUNTING_JOBS)
        waiting = "This region is excluded." if excluded else "Counting…" if busy else NOT_COUNTED
        rows = content.rows if content else {}
        self.headline.set(content.headline if content else "")
        self.verdict.set(content.verdict if content else waiting)
        self.headings.set(*rows)
        self.values.set(*rows.values())
        self.remarks.set(*([*content.remarks, content.caveat] if content else ()))
        self.count.setVisible(content is None and not (excluded or busy))
        self.reported.setChecked(self._cells.reported)

    def _ask_estimate(self) -> None:
        if (region := self._cells.region) and (content := self._cells.content):
            EstimateDialog(self, self._cells, region, content).open()

    def _save_sheet(self) -> None:
        region = self._cells.region  # A proposal may select another while the dialog is open.
        path = file_to_save(self, "Save the sheet", "dissection-sheet", {"PDF": ".pdf"})
        if region and path:
            self._cells.save_sheet(region, path, self._on_saved)

    def _on_saved(self, path: Path) -> None:
        self._state.message.emit(f"Saved {path.name}. Print it at actual size (100%).")


class EstimateDialog(QDialog):
    """It stays open if the estimate could not be saved, so that nothing typed is lost."""

    def __init__(
        self, parent: QWidget, cells: CellsController, region: Region, content: TumourContent
    ) -> None:
        super().__init__(parent)
        self._cells, self._region = cells, region
        self.setWindowTitle("Your own estimate")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.percent, self.reason = QSpinBox(), QLineEdit(content.reason)
        self.percent.setRange(0, 100)
        self.percent.setSingleStep(5)
        self.percent.setSuffix("%")
        counted = round(100 * (content.share or 0))
        self.percent.setValue(counted if content.own_percent is None else content.own_percent)
        self.reason.setMaxLength(LONGEST_REASON)
        self.reason.setPlaceholderText("Reason (optional). It is printed in the report.")
        self.reason.setMinimumWidth(320)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Save | kinds.Cancel)
        self.withdraw = button(
            "Use the count", lambda: self._record(None), "Withdraw your estimate"
        )
        self.withdraw.setAutoDefault(False)
        self.withdraw.setEnabled(content.own_percent is not None)
        column(
            self,
            row("Tumour cells", self.percent),
            self.reason,
            row(self.withdraw, buttons),
            margin=10,
        )
        buttons.accepted.connect(lambda: self._record(self.percent.value()))
        buttons.rejected.connect(self.reject)
        self.percent.selectAll()

    def _record(self, percent: int | None) -> None:
        if self._cells.override(
            self._region, percent, "" if percent is None else self.reason.text()
        ):
            self.accept()
