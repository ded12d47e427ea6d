"""The immunostain panel and the report's items that are in force for the open worklist."""

from pathlib import Path
from typing import TypeVar

from qtpy.QtCore import QObject, Signal

from napari_ovarian.errors import OvarianError
from napari_ovarian.reading.settings.file import DEFAULTS, LabSettings
from napari_ovarian.reading.settings.panel import StainPanel
from napari_ovarian.reading.settings.report_items import ReportItems

Kind = TypeVar("Kind", bound=LabSettings)


class SettingsController(QObject):
    """A file with a mistake stops no reading: the default is used, and `problems` says so."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._folder = DEFAULTS
        self.panel, self.items = StainPanel(markers=()), ReportItems()
        self.problems: dict[type[LabSettings], str] = {}

    def use(self, folder: Path) -> None:
        self._folder, self.problems = folder, {}
        self.panel, self.items = self._load(StainPanel), self._load(ReportItems)
        self.changed.emit()

    def text(self, kind: type[LabSettings]) -> str:
        return kind.text(self._folder)

    def save(self, kind: type[LabSettings], text: str) -> None:
        """For every reader of the worklist. Text that has a mistake is refused."""
        assert self._folder != DEFAULTS
        kind.save(self._folder, text)
        self.use(self._folder)

    def _load(self, kind: type[Kind]) -> Kind:
        try:
            return kind.load(self._folder)
        except OvarianError as error:
            self.problems[kind] = f"{error} Until then, the default is shown."
            return kind.default()
