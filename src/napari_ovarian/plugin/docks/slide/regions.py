"""Drawing regions, and the table of them."""

import math

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from napari_ovarian.diagnosis.drawn_tumour import outlines_tumour
from napari_ovarian.plugin.docks.slide import wording
from napari_ovarian.plugin.docks.slide.tools import DRAWING, EDITING, Tools
from napari_ovarian.plugin.layers.outlines import headline
from napari_ovarian.plugin.widgets import SMALL, button, column, row, show_text, text_label, tooltip
from napari_ovarian.plugin.workstation import Workstation

NAME, AREA, FINDINGS = range(3)
EMPTY = "Choose a shape above and draw it on the slide. It is classified as soon as it is drawn."
HINT = (
    "Untick a region to exclude its tissue from every verdict. Double-click to rename or go there."
)


class RegionsPage(QWidget):
    def __init__(self, station: Workstation) -> None:
        super().__init__()
        self._station = station
        self.drawing, self.editing = Tools(station, DRAWING), Tools(station, EDITING)
        self.delete = button("Delete", station.delete_subject, "Delete the chosen region (Delete)")
        self.undo = button("Undo", station.undo, "Undo the last change to the regions (Ctrl+Z)")
        self.table = table = QTableWidget(0, 3)
        table.setHorizontalHeaderLabels(["Name", "mm²", "Findings"])
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.setStyleSheet(SMALL)
        table.setMinimumHeight(60)
        table.setColumnWidth(NAME, 88)
        table.setColumnWidth(AREA, 44)
        across, down = table.horizontalHeader(), table.verticalHeader()
        assert across is not None and down is not None
        across.setSectionResizeMode(FINDINGS, QHeaderView.ResizeMode.Stretch)
        down.setDefaultSectionSize(2 * self.fontMetrics().height() + 6)
        down.hide()
        self.tumour = QCheckBox("The chosen region is tumour")
        self.tumour.setToolTip("All of it is subtyped, whatever the tumour finder says")
        self.hint = text_label(style=SMALL)
        edits = row(self.editing, self.delete, self.undo)
        for place, share in enumerate((2, 1, 1)):
            edits.setStretch(place, share)
        column(self, self.drawing, edits, table, self.tumour, self.hint).setContentsMargins(
            4, 4, 4, 4
        )

        self.tumour.clicked.connect(self._class_as_tumour)
        table.itemChanged.connect(self._edited)
        table.itemSelectionChanged.connect(self._selected)
        table.cellDoubleClicked.connect(self._go)
        for signal in station.result_changed, station.blind_changed:
            signal.connect(self._follow)
        station.subject_changed.connect(self._follow_subject)
        self._rows: list[tuple[str, str, str, str, bool]] = []
        self._follow()

    def _follow(self) -> None:
        station = self._station
        rows = [self._row(index) for index in range(len(station.regions))]
        with QSignalBlocker(self.table):
            self.table.setRowCount(len(rows))
            for index, content in enumerate(rows):
                if self._rows[index : index + 1] != [content]:  # a name may be being typed
                    self._fill(index, *content)
        self._rows = rows
        hints = [HINT] if rows else [EMPTY]
        if rows and not station.model.card.diagnoses and not station.blind:
            hints.append(wording.NO_DIAGNOSIS)
        show_text(self.hint, "\n".join(hints))
        self.undo.setEnabled(station.can_undo)
        self._follow_subject()

    def _row(self, index: int) -> tuple[str, str, str, str, bool]:
        station = self._station
        region, result = station.regions[index], station.shown(index)
        pixel = station.slide and station.slide.pixel_size
        area = wording.area(region.outline.area * math.prod(pixel) / 1e6) if pixel else ""
        brief = full = "Excluded" if region.excluded else "Hidden" if station.blind else "Waiting"
        if result:
            verdict = "No diagnosis" if result.status == "mapped" else headline(result)
            reason = wording.NO_DIAGNOSIS if result.status == "mapped" else result.reason
            most = wording.main_classes(result)
            brief = f"{verdict}\nArea: {most}" if most else verdict
            tissue = wording.composition(result)
            lines = verdict, reason, *result.cautions, tissue, result.premise, result.note
            full = "\n".join(filter(None, lines))
        return station.title(index), area, brief, full, region.excluded

    def _fill(self, index: int, name: str, area: str, brief: str, full: str, out: bool) -> None:
        for place, (text, tip) in enumerate([(name, name), (area, ""), (brief, full)]):
            if (item := self.table.item(index, place)) is None:
                item = QTableWidgetItem()
                self.table.setItem(index, place, item)
            item.setText(text)
            item.setToolTip(tooltip(tip))
            if place == NAME:
                item.setCheckState(Qt.CheckState.Unchecked if out else Qt.CheckState.Checked)
            else:
                item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)

    def _follow_subject(self) -> None:
        subject = self._station.subject
        with QSignalBlocker(self.table):
            if not isinstance(subject, int):
                self.table.clearSelection()
            elif self._selection() != [subject]:
                self.table.selectRow(subject)
        self.delete.setEnabled(isinstance(subject, int))
        card = self._station.model.card
        region = self._station.regions[subject] if isinstance(subject, int) else None
        self.tumour.setVisible(card.finder is not None)
        self.tumour.setEnabled(region is not None and not region.excluded)
        self.tumour.setChecked(region is not None and outlines_tumour(region, card.diagnoses))

    def _class_as_tumour(self, tumour: bool) -> None:
        if isinstance(subject := self._station.subject, int):
            self._station.change_region(subject, label="Tumour" if tumour else None)

    def _selection(self) -> list[int]:
        return [item.row() for item in self.table.selectedItems()[:1]]

    def _selected(self) -> None:
        for index in self._selection():
            self._station.set_subject(index)

    def _edited(self, item: QTableWidgetItem) -> None:
        station, index, text = self._station, item.row(), item.text().strip()
        name = station.regions[index].name if text == station.title(index) else text
        self._rows[index] = "", "", "", "", False
        station.change_region(index, name=name, excluded=item.checkState() != Qt.CheckState.Checked)
        self._follow()

    def _go(self, index: int, place: int) -> None:
        if place != NAME:
            self._station.microscope.frame(self._station.regions[index].outline, 0.8)
