"""The regions and marks of a slide in no worklist. They are kept on this computer, by content."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from napari_ovarian import storage
from napari_ovarian.reading.history import History, edits, mark_edits
from napari_ovarian.reading.journal import Journal
from napari_ovarian.reading.loose_cells import LooseCellJournal
from napari_ovarian.reading.worklist import Case
from napari_ovarian.slides.identity.aliases import recorded_as
from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide


class LooseRegions:
    def __init__(self, fingerprint: str) -> None:
        self._case = Case(fingerprint, (), (fingerprint,))
        self._journal = Journal(_path(fingerprint))
        history = self.history
        self.saved: Sequence[Region] = history.regions(fingerprint)
        self.marks: Sequence[Mark] = history.marks(fingerprint)

    @classmethod
    def of(cls, slide: Slide) -> Self:
        """Those of the first release are copied, since two slides may have shared its file."""
        found = recorded_as(slide, lambda name: os.path.exists(_path(name)))  # noqa: PTH110
        regions = cls(slide.fingerprint)
        if found != slide.fingerprint:
            regions.save(cls(found).saved)
        return regions

    @property
    def history(self) -> History:
        return self._journal.history(self._case)

    def save(self, regions: Sequence[Region]) -> None:
        self._journal.add(self._case, "", *edits(self._case.code, self.saved, regions))
        self.saved = regions

    def save_marks(self, marks: Sequence[Mark]) -> None:
        self._journal.add(self._case, "", *mark_edits(self._case.code, self.marks, marks))
        self.marks = marks


def loose_history(slide: Slide) -> History:
    """All that was drawn, marked and counted on a slide outside a worklist."""
    journals = LooseRegions.of(slide), LooseCellJournal(slide.fingerprint)
    return History(tuple(entry for journal in journals for entry in journal.history.entries))


def _path(fingerprint: str) -> Path:
    return storage.home() / "regions" / f"{fingerprint}.sqlite"
