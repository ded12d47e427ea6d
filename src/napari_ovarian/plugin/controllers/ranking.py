"""Ranking the H&E slides of a case by their best areas to dissect."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from qtpy.QtCore import QObject, Signal

from napari_ovarian.cells.content import Minimums
from napari_ovarian.cells.dissection import Proposal, propose, ranked
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.controllers.panes import Panes
from napari_ovarian.plugin.controllers.slide_count import KeptSections, SlideCount
from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.reading.blinding import without_path
from napari_ovarian.reading.cell_history import CellRecords
from napari_ovarian.reading.history import History
from napari_ovarian.reading.loose_cells import LooseCellJournal
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

JOB = "ranking"


class CaseSlide(NamedTuple):
    title: str
    slide: Slide | None  # None if it cannot be opened
    analysis: Analysis | None
    regions: Sequence[Region]
    show: Callable[[], object]


class RankingController(QObject):
    """The case is the worklist's, or else the slides that are open side by side."""

    changed = Signal()

    def __init__(self, panes: Panes, worklist: WorklistController) -> None:
        super().__init__(worklist)
        self._panes, self.worklist, self.jobs = panes, worklist, worklist.jobs
        self.kept = KeptSections()
        self.ranking: list[tuple[CaseSlide, Proposal]] = []
        self._ranked: list[Slide | None] = []
        worklist.leaving.connect(self.clear)  # The case's slides are about to be closed.
        worklist.changed.connect(self._on_slides)
        panes.changed.connect(self._on_slides)

    @property
    def slides(self) -> list[CaseSlide]:
        """There are none during a blind read."""
        worklist, panes = self.worklist, self._panes
        if worklist.index is None:
            shown = ((pane, pane.state) for pane in panes.shown if pane.state.slide)
            return [
                CaseSlide(s.name, s.slide, s.analysis, s.regions, partial(panes.activate, pane))
                for pane, s in shown
            ]
        images = worklist.case.images if worklist.case and worklist.case.revealed else ()
        return [
            CaseSlide(
                image.title,
                *(image.slide, image.analysis, image.regions),
                partial(self._show, index),
            )
            for index, image in enumerate(images)
            if not image.stain
        ]

    def rank(self, minimums: Minimums) -> None:
        self.clear()
        slides = self.slides
        self._ranked = [one.slide for one in slides]
        history = self.worklist.case.history if self.worklist.case else None

        def work(progress: Progress) -> dict[int, Proposal]:
            proposals = {}
            for index, one in enumerate(slides):

                def named(stage: str, done: int, total: int, index: int = index) -> None:
                    progress(f"Slide {index + 1} of {len(slides)}", done, total)

                proposals[index] = self._proposal(one, history, minimums, named)
            return proposals

        def keep(proposals: dict[int, Proposal]) -> None:
            self.ranking = [(slides[index], proposals[index]) for index in ranked(proposals)]
            self.changed.emit()

        self.jobs.start(JOB, work, keep)

    def clear(self) -> None:
        self.jobs.cancel(JOB)
        self.ranking, self._ranked = [], []
        self.changed.emit()

    def _proposal(
        self, one: CaseSlide, history: History | None, minimums: Minimums, progress: Progress
    ) -> Proposal:
        """A slide that cannot be counted comes last, with the reason."""
        if one.slide is None:
            return Proposal(minimums, reason="It cannot be opened.")
        try:
            section = SlideCount(one.slide, lambda: one.analysis, self.kept).section(None, progress)
            name = one.slide.fingerprint
            records = CellRecords.of(history or LooseCellJournal(name).history, name)
            return propose(section.as_reviewed(one.regions, records.corrections), minimums)
        except OvarianError as error:
            return Proposal(minimums, reason=without_path(str(error), one.slide.path, "It"))

    def _show(self, index: int) -> None:
        self.worklist.show_image(index)
        self._panes.activate(self._panes.first)

    def _on_slides(self) -> None:
        if self._ranked and self._ranked != [one.slide for one in self.slides]:
            self.clear()
        self.changed.emit()
