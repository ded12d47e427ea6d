"""The regions of a slide that is in no worklist. They are kept on this computer, by its content."""

from collections.abc import Sequence

from napari_ovarian import storage
from napari_ovarian.reading.history import edits
from napari_ovarian.reading.journal import Journal
from napari_ovarian.reading.worklist import Case
from napari_ovarian.slides.regions import Region


class LooseRegions:
    def __init__(self, fingerprint: str) -> None:
        self._case = Case(fingerprint, (), (fingerprint,))
        self._journal = Journal(storage.home() / "regions" / f"{fingerprint}.sqlite")
        self.saved: Sequence[Region] = self._journal.history(self._case).regions(fingerprint)

    def save(self, regions: Sequence[Region]) -> None:
        self._journal.add(self._case, "", *edits(self._case.code, self.saved, regions))
        self.saved = regions
