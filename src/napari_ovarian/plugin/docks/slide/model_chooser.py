"""Choosing the model."""

from functools import partial

from qtpy.QtWidgets import QWidget

from napari_ovarian.models.file import SUFFIX
from napari_ovarian.models.model import Model
from napari_ovarian.plugin.jobs import Jobs, error_message
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets import file_dialogs
from napari_ovarian.plugin.widgets.basic import Text, column, drop_down, keep_updated, row
from napari_ovarian.plugin.widgets.progress import JobProgress
from napari_ovarian.workflows.catalogue import NAMES, load_model

OPEN = "Open a model file…"


class ModelChooser(QWidget):
    def __init__(self, state: SlideState) -> None:
        super().__init__()
        self._state = state
        self._jobs = Jobs(self)  # The demo model's training goes on when another slide is opened.
        self._known: dict[str, Model | str] = {name: name for name in NAMES}
        self.box, self.note = drop_down(), Text(style="small")
        busy = JobProgress(self._jobs, ["model"], self._jobs.cancel, keep_room=False)
        column(self, row("Model", self.box), self.note, busy)
        self.box.activated.connect(self._choose)
        self._jobs.failed.connect(self._on_failure)
        keep_updated(self._update, state.model_changed)

    def _choose(self, index: int) -> None:
        known = list(self._known.values())
        self._update()  # The list shows the model in use until the new one has loaded.
        if index < len(known):
            self._jobs.start("model", partial(load_model, known[index]), self._state.set_model)
        elif path := file_dialogs.file_to_open(self, "Open a model", "Model", SUFFIX):
            self._jobs.start("model", partial(load_model, path), self._state.set_model)

    def _on_failure(self, job: str, error: Exception) -> None:
        self._state.message.emit(error_message(error))

    def _update(self) -> None:
        self._jobs.cancel()
        model, name, note = self._state.model, self._state.model.name, self._state.model.card.note
        if name in NAMES and not note:  # Built-in models have a note, so this is a user's file.
            name += " (file)"
        self._known[name] = model
        self.box.clear()
        self.box.addItems([*self._known, OPEN])
        self.box.setCurrentText(name)
        self.note.set(note[:1].upper() + note[1:])
