"""The dock in which models are made."""

import napari
from qtpy.QtWidgets import QTabWidget, QWidget

from napari_ovarian.models.model import Model
from napari_ovarian.plugin.docks.train.card import CardPage
from napari_ovarian.plugin.docks.train.cohort import CohortPage
from napari_ovarian.plugin.docks.train.teacher import Teacher
from napari_ovarian.plugin.docks.train.teaching import TeachingPage
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.widgets import RESEARCH_USE, SMALL, column, scrolling, text_label
from napari_ovarian.plugin.workstation import Workstation

BLIND = "This dock rests during a blind read, since it shows labels and paths. Training goes on."


class TrainDock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.station = station = Workstation.of(napari_viewer)
        self.jobs = Jobs(station)  # which stop with the window, not with a slide or this dock
        self.teaching, self.cohort = (
            TeachingPage(station),
            CohortPage(self.jobs, Teacher.of(station)),
        )
        self.card = CardPage(station)
        self.tabs = QTabWidget()
        self.tabs.addTab(scrolling(self.teaching), "Teach")
        self.tabs.addTab(scrolling(self.cohort), "Cohort")
        self.tabs.addTab(self.card, "Model card")
        self.resting = text_label(BLIND)
        layout = column(self, self.resting, self.tabs, text_label(RESEARCH_USE, SMALL))
        layout.setContentsMargins(6, 2, 6, 2)
        self.setSizePolicy(self.tabs.sizePolicy())
        self.cohort.trained.connect(self._show_card)
        station.blind_changed.connect(self._follow)
        self._follow()

    def _show_card(self, model: Model, remarks: list[str]) -> None:
        self.card.show_model(model, remarks)
        self.tabs.setCurrentWidget(self.card)

    def _follow(self) -> None:
        self.resting.setVisible(self.station.blind)
        self.tabs.setVisible(not self.station.blind)
