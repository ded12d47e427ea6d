"""The menu that imports regions, and exports them and the heatmap."""

from collections.abc import Callable

from qtpy.QtWidgets import QMenu, QPushButton

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin import dialogs, files
from napari_ovarian.plugin.examination import explained
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.workstation import Workstation

REGION_FILES = {"QuPath GeoJSON": ".geojson", "Table of corners": ".csv"}
HEATMAP_FILES = {
    "Picture": ".png",
    "QuPath GeoJSON": ".geojson",
    "OME-TIFF": ".ome.tif",
    "Table of fields": ".csv",
}


class FileMenu(QPushButton):
    def __init__(self, station: Workstation) -> None:
        super().__init__("Import, export")
        self._station = station
        self.jobs = Jobs(station)  # its own, so that going on to the next slide cannot stop a file
        self.jobs.failed.connect(self._failed)
        menu = QMenu(self)
        for text, action in (
            ("Import regions…", self.import_regions),
            ("Export regions…", self.export_regions),
            ("Export the heatmap…", self.export_heatmap),
        ):
            menu.addAction(text, lambda *_, action=action: self._attempt(action))
        self.setMenu(menu)
        for signal in station.analysis_changed, station.blind_changed, station.regions_changed:
            signal.connect(self._follow)
        self._entries = menu.actions()
        self._follow()

    def import_regions(self) -> None:
        suffixes = ".geojson", ".json", ".gz", ".zip", ".xml", ".ndpa", ".csv"
        if path := dialogs.file_to_open(self, "Import regions", "Regions", *suffixes):
            files.import_regions(self._station, path)

    def export_regions(self) -> None:
        if path := dialogs.file_to_save(self, "Export regions", "regions", REGION_FILES):
            files.export_regions(self._station, path)

    def export_heatmap(self) -> None:
        if path := dialogs.file_to_save(self, "Export the heatmap", "heatmap", HEATMAP_FILES):
            write = files.heatmap_writer(self._station, path)
            self._station.message.emit("Saving the heatmap…")
            self.jobs.start(f"export {path}", lambda _: write(), self._saved)

    def _saved(self, _: None) -> None:
        self._station.message.emit("The heatmap is saved.")

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except OvarianError as error:
            self._failed("", error)

    def _failed(self, job: str, error: Exception) -> None:
        self._station.message.emit(self._station.without_paths(explained(error)))

    def _follow(self) -> None:
        station = self._station
        # A file dialog would list the slide's folder, whose names may hold the answer.
        self.setEnabled(station.slide is not None and not station.blind)
        self._entries[1].setEnabled(bool(station.regions))
        self._entries[2].setEnabled(station.analysis is not None)
