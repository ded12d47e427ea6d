"""The List tab: the cases, with their thumbnails and the reader's progress."""

import numpy as np
from qtpy.QtCore import QEvent, QSize, Qt, Signal
from qtpy.QtGui import QIcon
from qtpy.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QWidget
from superqt.utils import qdebounced

from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.plugin.widgets.basic import Text, button, column, keep_updated, pixmap, row

SIDE = 44


class CaseListTab(QWidget):
    chosen = Signal()

    def __init__(self, worklist: WorklistController) -> None:
        super().__init__()
        self._worklist = worklist
        self._with_thumbnail: set[int] = set()
        self.list = QListWidget()
        self.list.setIconSize(QSize(SIDE, SIDE))
        self.list.setUniformItemSizes(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.tally, self.unmatched = Text(), Text(style="warning")
        self.blind = QCheckBox("Hide answers until I commit")
        self.blind.setToolTip("If this is off, the cases that you open do not count as blind reads")
        self.leave = button("Close", worklist.change_reader, "Change the reader or the worklist")
        heading = row(self.tally, self.leave, stretch=self.tally)
        column(self, heading, self.unmatched, self.list, self.blind, margin=4)
        self._load_thumbnail_soon = qdebounced(self._load_thumbnail, 0)
        if bar := self.list.verticalScrollBar():
            bar.valueChanged.connect(self._load_thumbnail_soon)
        self.list.itemClicked.connect(self._choose)
        self.list.itemActivated.connect(self._choose)
        self.blind.toggled.connect(lambda on: setattr(worklist, "reads_blind", on))
        keep_updated(self._fill, worklist.worklist_changed)
        keep_updated(self._update, worklist.changed)

    def showEvent(self, event: QEvent | None) -> None:
        self._update()
        self._load_thumbnail_soon()

    def resizeEvent(self, event: QEvent | None) -> None:
        self._load_thumbnail_soon()

    def _fill(self) -> None:
        self.list.clear()
        self._with_thumbnail.clear()
        blank = _icon(np.zeros((0, 0, 3), np.uint8))
        for _ in range(self._worklist.count if self._worklist.reader else 0):
            self.list.addItem(QListWidgetItem(blank, ""))
        self.blind.setChecked(self._worklist.reads_blind)

    def _update(self) -> None:
        worklist = self._worklist
        self.unmatched.set(worklist.unmatched)
        if not (worklist.reader and self.isVisible()):
            return
        cases = [worklist.listed(index) for index in range(self.list.count())]
        for index, case in enumerate(cases):
            name = " · ".join(filter(None, [case.code, case.own_name]))
            if item := self.list.item(index):
                item.setText(f"{index + 1}. {name}\n{case.history.status}")
        if worklist.index is not None:
            self.list.setCurrentRow(worklist.index)
        signed = sum(case.history.signed is not None for case in cases)
        self.tally.set(f"{worklist.reader}: {signed:,} of {len(cases):,} signed")

    def _choose(self, item: QListWidgetItem) -> None:
        if self.list.row(item) != self._worklist.index:
            self._worklist.go_to(self.list.row(item))
        self.chosen.emit()

    def _load_thumbnail(self) -> None:
        """They are loaded one at a time, and only for the cases on screen."""
        top = max(0, self.list.indexAt(self.list.rect().topLeft()).row())
        on_screen = range(self.list.count())[top : top + self.list.height() // SIDE + 1]
        index = next((i for i in on_screen if i not in self._with_thumbnail), None)
        if index is None or not self.isVisible() or self._worklist.jobs.running("thumbnail"):
            return

        def then(rgb: np.ndarray | None) -> None:
            if rgb is not None and (item := self.list.item(index)):
                item.setIcon(_icon(rgb))
            self._update()  # Opening its slides may have matched the case to earlier records.
            self._load_thumbnail_soon()

        self._with_thumbnail.add(index)
        self._worklist.load_thumbnail(index, SIDE, then)


def _icon(rgb: np.ndarray) -> QIcon:
    """The picture is centred on a white square."""
    spare = [max(0, SIDE - size) for size in rgb.shape[:2]]
    padding = [*((n // 2, n - n // 2) for n in spare), (0, 0)]
    square = pixmap(np.pad(rgb, padding, constant_values=255))
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)  # Otherwise Qt tints it.
    return icon
