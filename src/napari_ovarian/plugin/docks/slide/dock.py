"""The dock in which a slide is read."""

import napari
from qtpy.QtWidgets import QCheckBox, QTabWidget, QWidget

from napari_ovarian.plugin import passes
from napari_ovarian.plugin.docks.slide.evidence import EvidencePage
from napari_ovarian.plugin.docks.slide.field import FieldPage
from napari_ovarian.plugin.docks.slide.file_menu import FileMenu
from napari_ovarian.plugin.docks.slide.findings import FindingsPage
from napari_ovarian.plugin.docks.slide.keys import Keys
from napari_ovarian.plugin.docks.slide.look import LookControls
from napari_ovarian.plugin.docks.slide.models import ModelChooser
from napari_ovarian.plugin.docks.slide.overview import Overview
from napari_ovarian.plugin.docks.slide.regions import RegionsPage
from napari_ovarian.plugin.examination import ENGINE
from napari_ovarian.plugin.widgets import (
    HEADING,
    RESEARCH_USE,
    SMALL,
    WARNING,
    Busy,
    button,
    column,
    row,
    scrolling,
    show_text,
    text_label,
)
from napari_ovarian.plugin.workstation import Workstation


class ReviewDock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.station = station = Workstation.of(napari_viewer)
        self.title, self.scale = text_label(style=HEADING), text_label(style=SMALL)
        self.models = ModelChooser(station)
        self.view = button("View", self.classify_view, "Classify what is on the screen")
        self.regions = button("Regions", self.classify_regions, "Classify the drawn regions")
        self.slide = button("Slide", self.classify_slide, "Classify the whole slide")
        self.live = QCheckBox("Live")
        self.live.setToolTip("The heatmap follows the view (L)")
        self.live.clicked.connect(self.toggle_live)
        self.busy = Busy(station.jobs, [job for job in ENGINE if job != "view"], station.cancel)
        self.message = text_label(style=WARNING)
        self.message.hide()

        self.findings, self.region_list = FindingsPage(station), RegionsPage(station)
        self.evidence = EvidencePage(station)
        self.overview = Overview.of(station)
        self.field = FieldPage(station, self.overview.readout)
        self.tabs = QTabWidget()
        self.tabs.addTab(scrolling(self.findings), "Findings")
        self.tabs.addTab(self.region_list, "Regions")
        self.tabs.addTab(scrolling(self.evidence), "Evidence")
        self.tabs.addTab(scrolling(self.field), "Field")
        self.look = LookControls(station)
        self.files = FileMenu(station)
        footer = row(text_label(RESEARCH_USE, SMALL), self.files)
        footer.setStretch(0, 1)
        layout = column(
            self,
            *(self.title, self.scale, self.models),
            row("Classify", self.view, self.regions, self.slide, self.live),
            *(self.busy, self.message, self.tabs, self.look, footer),
        )
        layout.setContentsMargins(6, 2, 6, 2)
        layout.setStretchFactor(self.tabs, 1)
        self.setSizePolicy(self.tabs.sizePolicy())
        self.keys = Keys(station, self.toggle_live, self.evidence.step)

        station.message.connect(self._say)
        for signal in station.slide_changed, station.blind_changed, station.live.changed:
            signal.connect(self._follow)
        self._follow()

    def classify_view(self) -> None:
        if self._ready():
            self.station.set_subject("view")
            self.station.classify_view(self.station.microscope.view)

    def classify_regions(self) -> None:
        if self._ready():
            self.tabs.setCurrentWidget(self.region_list)
            if self.station.regions:
                self.station.classify_regions()

    def classify_slide(self) -> None:
        if self._ready():
            self.station.set_subject("slide")
            self.station.classify_slide(passes.centre_of(self.station.microscope.view))
            self.tabs.setCurrentIndex(0)

    def toggle_live(self) -> None:
        self.station.live.switch(not self.station.live.on and self._ready())
        self._follow()

    def _ready(self) -> bool:
        self._say("")
        self.station.heatmap.change(visible=True, left_out=False)
        return self.station.ready()

    def _say(self, text: str) -> None:
        show_text(self.message, text)

    def _follow(self) -> None:
        station, slide = self.station, self.station.slide
        self.title.setText(station.name or "No slide is open")
        if slide is None:
            scale = "Drop a slide on this window, or use File > Open File or Open Sample."
        elif slide.pixel_size is None:
            scale = f"The pixel size is {slide.mpp_source}."
        else:
            sides = " × ".join(dict.fromkeys(f"{side:.3g}" for side in slide.pixel_size[::-1]))
            scale = f"{sides} µm per pixel ({slide.mpp_source})"
        self.scale.setText(scale)
        self.live.setChecked(station.live.on)
        for control in self.view, self.regions, self.slide, self.live:
            control.setEnabled(slide is not None)
