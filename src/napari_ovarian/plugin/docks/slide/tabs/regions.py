"""The Regions tab: the drawing tools, and the table of regions."""

import math

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QCheckBox, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from napari_ovarian.diagnosis.drawn_tumour import outlines_tumour
from napari_ovarian.diagnosis.result import Result
from napari_ovarian.models.diagnoses import NO_DIAGNOSIS
from napari_ovarian.percentages import as_percent
from napari_ovarian.plugin.camera import SlideCamera
from napari_ovarian.plugin.docks.drawing_tools import DRAWING, EDITING, ToolButtons
from napari_ovarian.plugin.docks.wording import area
from napari_ovarian.plugin.layers.outlines import headline
from napari_ovarian.plugin.layers.regions import RegionsLayer
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets.basic import Text, button, column, keep_updated, row, tooltip

NAME, AREA, FINDINGS = range(3)
EMPTY = "Choose a shape above, and draw a region on the slide."
HINT = (
    "Untick a region to exclude its tissue from all results. Double-click its name to rename it, "
    "or its findings to zoom to it."
)


class RegionsTab(QWidget):
    def __init__(self, state: SlideState, layer: RegionsLayer, camera: SlideCamera) -> None:
        super().__init__()
        self._state, self._camera = state, camera
        self.drawing, self.editing = ToolButtons(layer, DRAWING), ToolButtons(layer, EDITING)
        self.delete = button("Delete", state.delete_subject, "Delete the selected region (Delete)")
        self.undo = button("Undo", state.undo, "Undo the last change to the regions (Ctrl+Z)")
        self.table = table = QTableWidget(0, 3)
        table.setHorizontalHeaderLabels(["Name", "mm²", "Findings"])
        table.setSelectionBehavior(table.SelectionBehavior.SelectRows)
        table.setSelectionMode(table.SelectionMode.SingleSelection)
        table.setStyleSheet("font-size: 8pt;")
        table.setMinimumHeight(60)
        table.setColumnWidth(NAME, 88)
        table.setColumnWidth(AREA, 44)
        across, down = table.horizontalHeader(), table.verticalHeader()
        assert across is not None and down is not None
        across.setSectionResizeMode(FINDINGS, QHeaderView.ResizeMode.Stretch)
        down.setDefaultSectionSize(2 * self.fontMetrics().height() + 6)
        down.hide()
        self.tumour = QCheckBox("Treat the selected region as tumour")
        self.tumour.setToolTip("Subtype all of it, even where the model found no tumour")
        self.hint = Text(style="small")
        edits = row(self.editing, self.delete, self.undo)
        for place, share in enumerate((2, 1, 1)):
            edits.setStretch(place, share)
        column(self, self.drawing, edits, table, self.tumour, self.hint, margin=4)

        self.tumour.clicked.connect(self._label_as_tumour)
        table.itemChanged.connect(self._on_edit)
        table.itemSelectionChanged.connect(self._on_selection)
        table.cellDoubleClicked.connect(self._zoom_to)
        state.subject_changed.connect(self._update_selection)
        self._rows: list[tuple[str, str, str, str, bool]] = []
        keep_updated(self._update, state.result_changed)

    def _update(self) -> None:
        state = self._state
        rows = [self._row(index) for index in range(len(state.regions))]
        with QSignalBlocker(self.table):
            self.table.setRowCount(len(rows))
            for index, content in enumerate(rows):
                if self._rows[index : index + 1] != [content]:  # The user may be typing a name.
                    self._fill(index, *content)
        self._rows = rows
        no_diagnosis = rows and not state.model.card.diagnoses
        self.hint.set(HINT if rows else EMPTY, f"\n{NO_DIAGNOSIS}" if no_diagnosis else "")
        self.undo.setEnabled(state.can_undo)
        self._update_selection()

    def _row(self, index: int) -> tuple[str, str, str, str, bool]:
        state, region = self._state, self._state.regions[index]
        pixel = state.slide and state.slide.pixel_size
        mm2 = area(region.outline.area * math.prod(pixel) / 1e6) if pixel else ""
        if result := state.result_of(index):
            brief, full = _described(result)
        elif region.excluded:
            brief = full = "Excluded"
        else:
            brief = full = "Hidden until you commit" if state.blind else "Not classified yet"
        return state.title(index), mm2, brief, full, region.excluded

    def _fill(self, index: int, name: str, mm2: str, brief: str, full: str, out: bool) -> None:
        for place, (text, tip) in enumerate([(name, name), (mm2, ""), (brief, full)]):
            if (item := self.table.item(index, place)) is None:
                item = QTableWidgetItem()
                self.table.setItem(index, place, item)
            item.setText(text)
            item.setToolTip(tooltip(tip))
            if place == NAME:
                item.setCheckState(Qt.CheckState.Unchecked if out else Qt.CheckState.Checked)
            else:
                item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)

    def _update_selection(self) -> None:
        subject, card = self._state.subject, self._state.model.card
        with QSignalBlocker(self.table):
            if not isinstance(subject, int):
                self.table.clearSelection()
            elif [item.row() for item in self.table.selectedItems()[:1]] != [subject]:
                self.table.selectRow(subject)
        region = self._state.regions[subject] if isinstance(subject, int) else None
        self.delete.setEnabled(region is not None)
        self.tumour.setVisible(card.finder is not None)
        self.tumour.setEnabled(region is not None and not region.excluded)
        self.tumour.setChecked(region is not None and outlines_tumour(region, card.diagnoses))

    def _label_as_tumour(self, tumour: bool) -> None:
        if isinstance(subject := self._state.subject, int):
            self._state.change_region(subject, label="Tumour" if tumour else None)

    def _on_selection(self) -> None:
        if items := self.table.selectedItems():
            self._state.set_subject(items[0].row())

    def _on_edit(self, item: QTableWidgetItem) -> None:
        state, index, text = self._state, item.row(), item.text().strip()
        name = state.regions[index].name if text == state.title(index) else text
        self._rows[index] = "", "", "", "", False
        state.change_region(index, name=name, excluded=item.checkState() != Qt.CheckState.Checked)
        self._update()

    def _zoom_to(self, index: int, place: int) -> None:
        if place != NAME:
            self._camera.frame(self._state.regions[index].outline, 0.8)


def _described(result: Result) -> tuple[str, str]:
    """The verdict with the two largest classes, and the same with every detail."""
    verdict = "No diagnosis" if result.status == "mapped" else headline(result)
    shares = {name: as_percent(share) for name, share in result.shares.items()}
    largest = ", ".join(f"{name} {share}" for name, share in list(shares.items())[:2])
    lines = [verdict, result.reason, *result.cautions, f"{area(result.area_mm2)} mm² of tissue"]
    lines += [f"{n}: {share}, {area(result.composition[n])} mm²" for n, share in shares.items()]
    full = "\n".join(filter(None, [*lines, result.premise, result.note]))
    return f"{verdict}\nArea: {largest}" if largest else verdict, full
