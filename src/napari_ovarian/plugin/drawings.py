"""The regions and marks on a pane's slide, which of them is selected, and undoing their edits."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from qtpy.QtCore import QObject, Signal

from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.regions import Region

Subject = Literal["slide", "view"] | int  # An int is the index of a region.


class Drawings(QObject):
    regions_changed = Signal()  # by an edit, never by opening or closing a slide
    marks_changed = Signal()  # likewise
    subject_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._start_with((), ())

    def _start_with(self, regions: Sequence[Region], marks: Sequence[Mark]) -> None:
        self.regions, self.marks = tuple(regions), tuple(marks)
        self.selected_mark: Mark | None = None
        self.subject: Subject = "slide"  # what the Review dock reports on
        self._undo: deque[tuple[tuple[Region, ...], tuple[Mark, ...]]] = deque(maxlen=100)

    def title(self, subject: Subject) -> str:
        if isinstance(subject, int):
            return self.regions[subject].name or f"Region {subject + 1}"
        return "Whole slide" if subject == "slide" else "Last classified view"

    def set_subject(self, subject: Subject) -> None:
        if subject != self.subject or self.selected_mark:
            self.subject, self.selected_mark = subject, None
            self.subject_changed.emit()

    def select_mark(self, mark: Mark | None) -> None:
        if mark != self.selected_mark:
            self.selected_mark = mark
            self.subject_changed.emit()

    def set_marks(self, marks: Sequence[Mark]) -> None:
        if (marks := tuple(dict.fromkeys(marks))) != self.marks:
            self._undo.append((self.regions, self.marks))
            self._replace_marks(marks)

    def set_regions(self, regions: Sequence[Region]) -> None:
        if tuple(regions) != self.regions:
            self._undo.append((self.regions, self.marks))
            self._replace_regions(tuple(regions))

    def change_region(self, index: int, **changes: Any) -> None:
        regions = list(self.regions)
        regions[index] = replace(regions[index], **changes)
        self.set_regions(regions)

    def delete_subject(self) -> None:
        """Delete the selected mark, or else the selected region."""
        if self.selected_mark:
            self.set_marks([mark for mark in self.marks if mark != self.selected_mark])
        else:
            self.set_regions([r for i, r in enumerate(self.regions) if i != self.subject])

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    def undo(self) -> None:
        if self._undo:
            regions, marks = self._undo.pop()
            if marks != self.marks:
                self._replace_marks(marks)
            else:
                self._replace_regions(regions)

    def _replace_marks(self, marks: tuple[Mark, ...]) -> None:
        self.marks, self.selected_mark = marks, None
        self.marks_changed.emit()

    def _replace_regions(self, regions: tuple[Region, ...]) -> None:
        if isinstance(self.subject, int) and len(regions) < len(self.regions):
            self.subject = "slide"
        before, self.regions = self.regions, regions
        self._on_regions(before)

    def _on_regions(self, before: Sequence[Region]) -> None:
        self.regions_changed.emit()
