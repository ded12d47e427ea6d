"""The list of cases, with their thumbnails and the reader's progress."""

from collections import Counter
from functools import partial

import numpy as np
from qtpy.QtCore import QEvent, QSize, Qt, Signal
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QWidget

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.docks.cases.desk import Desk
from napari_ovarian.plugin.jobs import delay
from napari_ovarian.plugin.widgets import (
    WARNING,
    button,
    column,
    pixmap,
    row,
    show_text,
    text_label,
    tooltip,
)
from napari_ovarian.reading.unmatched import unmatched_remark
from napari_ovarian.reading.worklist import Case, open_row

SIDE = 44


class WorklistPage(QWidget):
    chosen = Signal()

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._pictured: set[Case] = set()
        self.list = QListWidget()
        self.list.setIconSize(QSize(SIDE, SIDE))
        self.list.setUniformItemSizes(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.tally, self.unmatched = text_label(), text_label(style=WARNING)
        self.blind = QCheckBox("Hide answers until I commit")
        self.blind.setToolTip(tooltip("When off, each case you open counts as an early look."))
        self.leave = button("Close", desk.change_reader, "Change the reader or the worklist")
        heading = row(self.tally, self.leave)
        heading.setStretchFactor(self.tally, 1)
        column(self, heading, self.unmatched, self.list, self.blind).setContentsMargins(4, 4, 4, 4)
        self._soon = delay(self, self._picture)
        if bar := self.list.verticalScrollBar():
            bar.valueChanged.connect(self._picture_soon)
        self.list.itemClicked.connect(self._choose)
        self.list.itemActivated.connect(self._choose)
        self.blind.toggled.connect(self._set_blind)
        desk.worklist_changed.connect(self._fill)
        desk.case_changed.connect(self._follow)
        desk.changed.connect(self._follow)
        self._fill()

    def showEvent(self, event: QEvent | None) -> None:
        self._follow()
        self._picture_soon()

    def resizeEvent(self, event: QEvent | None) -> None:
        self._picture_soon()

    @property
    def _cases(self) -> list[Case]:
        return self._desk.project.cases if self._desk.project and self._desk.journal else []

    def _fill(self) -> None:
        self._desk.jobs.cancel("thumbnail", "unmatched")
        show_text(self.unmatched, "")
        if journal := self._desk.journal:
            search = partial(unmatched_remark, journal)
            self._desk.jobs.start("unmatched", search, self._show_unmatched)
        self.list.clear()
        self._pictured.clear()
        blank = QPixmap(SIDE, SIDE)
        blank.fill(Qt.GlobalColor.transparent)
        icon = QIcon(blank)
        for _ in self._cases:
            self.list.addItem(QListWidgetItem(icon, ""))
        self.blind.setChecked(self._desk.reads_blind)
        self._follow()

    def _show_unmatched(self, remark: str) -> None:
        show_text(self.unmatched, remark)
        if remark:
            self._desk.message.emit(remark)  # the reader begins on another tab
        self._follow()

    def _follow(self) -> None:
        journal, tally = self._desk.journal, Counter[bool]()
        if not (journal and self.isVisible()):
            return
        for place, case in enumerate(self._cases):
            history = journal.history(case)
            tally[history.signed is not None] += 1
            name = f"{place + 1}. {case.blind_name}" + f" · {case.own_name}" * history.revealed
            if item := self.list.item(place):
                item.setText(f"{name}\n{history.status}")
            if case is self._desk.case and place != self.list.currentRow():
                self.list.setCurrentRow(place)
        self.tally.setText(f"{journal.reader}: {tally[True]:,} of {tally.total():,} signed")

    def _choose(self, item: QListWidgetItem) -> None:
        if (case := self._cases[self.list.row(item)]) is not self._desk.case:
            self._desk.go_to(case)
        self.chosen.emit()

    def _set_blind(self, blind: bool) -> None:
        self._desk.reads_blind = blind

    def _picture_soon(self) -> None:
        self._soon.start(0)

    def _picture(self) -> None:
        """One at a time, and only those on screen."""
        top = max(0, self.list.indexAt(self.list.rect().topLeft()).row())
        in_sight = list(enumerate(self._cases))[top : top + self.list.height() // SIDE + 1]
        due = [(place, case) for place, case in in_sight if case not in self._pictured]
        if not (due and self.isVisible()) or self._desk.jobs.running("thumbnail"):
            return
        place, case = due[0]

        def then(rgb: np.ndarray | None) -> None:
            if rgb is not None and (item := self.list.item(place)):
                icon = QIcon(pixmap(rgb))
                icon.addPixmap(pixmap(rgb), QIcon.Mode.Selected)  # or Qt tints it
                item.setIcon(icon)
            self._follow()  # its slides' content may have brought its records back
            self._picture_soon()

        self._pictured.add(case)
        self._desk.jobs.start("thumbnail", lambda _: _thumbnail(case), then)


def _thumbnail(case: Case) -> np.ndarray | None:
    """Square, on white. None where it would take a pass over a whole huge image."""
    case.identify()
    try:
        with open_row(case.rows[0]) as slide:
            if slide.needs_pyramid:
                return None
            rgb = slide.thumbnail(SIDE)
    except OvarianError:
        return None
    spare = [max(0, SIDE - size) for size in rgb.shape[:2]]
    return np.pad(rgb, [*((n // 2, n - n // 2) for n in spare), (0, 0)], constant_values=255)
