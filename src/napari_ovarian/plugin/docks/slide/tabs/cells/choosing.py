"""The laboratory's minimums, and the buttons that propose an area and rank a case's slides."""

import shapely
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QSpinBox, QWidget

from napari_ovarian.cells.content import Minimums
from napari_ovarian.cells.dissection import Proposal
from napari_ovarian.plugin.camera import SlideCamera
from napari_ovarian.plugin.controllers import ranking as ranking_job
from napari_ovarian.plugin.controllers.cells import COUNTING_JOBS, CellsController
from napari_ovarian.plugin.controllers.ranking import RankingController
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets.basic import Text, button, column, keep_updated, row, tooltip
from napari_ovarian.plugin.widgets.progress import JobProgress

RANK_TIP = (
    "Rank the case's H&E slides by their best areas. Outside a worklist, first open the slides "
    "side by side."
)


class AreaChooser(QWidget):
    def __init__(
        self,
        cells: CellsController,
        ranking: RankingController,
        state: SlideState,
        camera: SlideCamera,
    ) -> None:
        super().__init__()
        self._cells, self._ranking, self._camera = cells, ranking, camera
        self.percent = _MinimumBox(100, 5, "% tumour", "The laboratory's minimum tumour content")
        self.number = _MinimumBox(
            10**7, 1000, " cells", "The laboratory's minimum number of cells, of all types"
        )
        self.propose = button(
            "Propose area", self._propose, "Count the slide and outline its best area"
        )
        self.rank = button("Rank blocks", lambda: ranking.rank(cells.minimums), RANK_TIP)
        self.no_area, self.slides = Text(style="warning"), QListWidget()
        self.slides.setWordWrap(True)
        self.slides.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.slides.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.slides.setStyleSheet("font-size: 8pt;")
        self.slides.setFixedHeight(112)
        column(
            self,
            row("At least", self.percent, self.number),
            row(self.propose, self.rank),
            JobProgress(state.jobs, COUNTING_JOBS, cells.cancel, keep_room=False),
            JobProgress(ranking.jobs, [ranking_job.JOB], ranking.clear, keep_room=False),
            *(self.no_area, self.slides),
        )
        self._listed: object = None
        for box in self.percent, self.number:
            box.valueChanged.connect(self._on_minimums)
        self.slides.itemClicked.connect(self._show_slide)
        self.slides.itemActivated.connect(self._show_slide)
        keep_updated(self._update, cells.changed, ranking.changed)

    def _propose(self) -> None:
        for box in self.percent, self.number:
            box.interpretText()
        self._cells.propose(self._frame)

    def _frame(self, outline: shapely.Geometry) -> None:
        self._camera.frame(outline, 0.6)

    def _on_minimums(self) -> None:
        self._cells.set_minimums(Minimums(self.percent.value(), self.number.value()))
        self._ranking.clear()

    def _show_slide(self, item: QListWidgetItem) -> None:
        self._ranking.ranking[self.slides.row(item)][0].show()

    def _update(self) -> None:
        minimums, ranking = self._cells.minimums, self._ranking.ranking
        for box, value in (self.percent, minimums.tumour_percent), (self.number, minimums.cells):
            if box.value() != value:  # The user may be typing.
                with QSignalBlocker(box):
                    box.setValue(round(value))
        self.no_area.set(self._cells.no_area)
        self.rank.setEnabled(len(self._ranking.slides) > 1)
        self.slides.setVisible(bool(ranking))
        if ranking is not self._listed:
            self._listed = ranking
            self.slides.clear()
            for place, (one, proposal) in enumerate(ranking, start=1):
                item = QListWidgetItem(f"{place}. {one.title}: {_in_brief(proposal)}", self.slides)
                item.setToolTip(tooltip(proposal.summary))


def _in_brief(proposal: Proposal) -> str:
    if (content := proposal.content) is None:
        return proposal.reason
    cells = f"{content.figures.total:,} cells"
    if proposal.outline is None:
        return f"no area is adequate\nBest found: {content.estimate} tumour, {cells}"
    verdict = "meets the minimum" if proposal.adequacy == "adequate" else proposal.adequacy
    return f"{verdict}\n{content.estimate} tumour ({content.rows.get('90% interval')}), {cells}"


class _MinimumBox(QSpinBox):
    """Scrolling the tab must not change a minimum."""

    def __init__(self, most: int, step: int, suffix: str, tip: str) -> None:
        super().__init__()
        self.setRange(1, most)
        self.setSingleStep(step)
        self.setSuffix(suffix)
        self.setToolTip(tooltip(tip))
        self.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event:
            event.ignore()
