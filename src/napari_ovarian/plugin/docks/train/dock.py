"""The Train dock: making models."""

import napari
from qtpy.QtWidgets import QTabWidget, QWidget

from napari_ovarian.models.model import Model
from napari_ovarian.plugin.docks.train.tabs.card import CardTab
from napari_ovarian.plugin.docks.train.tabs.cohort import CohortTab
from napari_ovarian.plugin.docks.train.tabs.teach import TeachTab
from napari_ovarian.plugin.docks.wording import RESEARCH_USE
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.widgets.basic import Text, column, keep_updated, scrolling
from napari_ovarian.plugin.workstation import Workstation

BLIND = (
    "These tabs can show diagnoses and file names, so they are hidden until you commit your "
    "diagnosis. Any training that you started continues in the background."
)


class TrainDock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        station = Workstation.of(napari_viewer)
        self._worklist = station.worklist
        self.jobs = Jobs(station)  # They stop with the window, not with a slide or this dock.
        self.teach = TeachTab(station.teaching, station.pane.state, station.pane.regions)
        self.cohort = CohortTab(self.jobs, station.teaching)
        self.card = CardTab(station.pane.state)
        self.tabs = QTabWidget()
        self.tabs.addTab(scrolling(self.teach), "Teach")
        self.tabs.addTab(scrolling(self.cohort), "Cohort")
        self.tabs.addTab(self.card, "Model card")
        self.notice = Text()
        column(self, self.notice, self.tabs, Text(RESEARCH_USE, "small"), margin=4)
        self.setSizePolicy(self.tabs.sizePolicy())
        self.cohort.trained.connect(self._show_card)
        keep_updated(self._update, self._worklist.changed)

    def _show_card(self, model: Model, remarks: list[str]) -> None:
        self.card.show_model(model, remarks)
        self.tabs.setCurrentWidget(self.card)

    def _update(self) -> None:
        self.notice.set(BLIND if self._worklist.blind else "")
        self.tabs.setVisible(not self._worklist.blind)
