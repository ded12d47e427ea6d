"""Choosing the model."""

from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_ovarian.models.file import SUFFIX
from napari_ovarian.models.model import Model
from napari_ovarian.plugin import dialogs
from napari_ovarian.plugin.examination import explained
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.widgets import SMALL, Busy, chooser, column, row, show_text, text_label
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.workflows.catalogue import NAMES, load_model

OPEN = "Open a model file…"


class ModelChooser(QWidget):
    def __init__(self, station: Workstation) -> None:
        super().__init__()
        self._station = station
        self._jobs = Jobs(self)  # its own, so that the demo model's training outlives a slide
        self._known: dict[str, Model | str] = {name: name for name in NAMES}
        self.box, self.note = chooser(), text_label(style=SMALL)
        busy = Busy(self._jobs, ["model"], self._jobs.cancel, keep_room=False)
        column(self, row("Model", self.box), self.note, busy)
        self.box.activated.connect(self._choose)
        self._jobs.failed.connect(self._failed)
        station.model_changed.connect(self._follow)
        self._follow()

    def load(self, model: Model | str | Path) -> None:
        self._jobs.start("model", lambda progress: load_model(model, progress), self._take)

    def _take(self, model: Model) -> None:
        self._station.set_model(model)

    def _choose(self, index: int) -> None:
        known = list(self._known.values())
        self._show()
        if index < len(known):
            self.load(known[index])
        elif path := dialogs.file_to_open(self, "Open a model", "Model", SUFFIX):
            self.load(path)

    def _failed(self, job: str, error: Exception) -> None:
        self._station.message.emit(explained(error))

    def _follow(self) -> None:
        self._jobs.cancel()
        model = self._station.model
        # A laboratory's own file may be called "tissue" too. Built-in models have a note.
        self._name = model.name + " (file)" * (model.name in NAMES and not model.card.note)
        self._known[self._name] = model
        self._show()

    def _show(self) -> None:
        self.box.clear()
        self.box.addItems([*self._known, OPEN])
        self.box.setCurrentIndex(list(self._known).index(self._name))
        note = self._station.model.card.note
        show_text(self.note, note[:1].upper() + note[1:])
