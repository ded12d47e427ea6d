"""Choosing the model: a built-in one, one that was used before, or a file."""

from collections import Counter
from pathlib import Path

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QComboBox, QWidget

from napari_ovarian.models.file import SUFFIX
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.jobs import Jobs, error_message
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.plugin.widgets import file_dialogs
from napari_ovarian.plugin.widgets.basic import Text, column, drop_down, keep_updated, row, tooltip
from napari_ovarian.plugin.widgets.progress import JobProgress
from napari_ovarian.workflows.catalogue import NAMES, load_model
from napari_ovarian.workflows.recent_models import forget_models, recent_models, remember_model

OPEN = "Open a model file…"
FORGET = "Clear this list"
BLIND = "You can open a model file once you have committed your diagnosis, or before you start."


class _ModelList(QComboBox):
    opening = Signal()

    def showPopup(self) -> None:
        self.opening.emit()
        super().showPopup()


class ModelChooser(QWidget):
    def __init__(self, state: SlideState) -> None:
        super().__init__()
        self._state = state
        self._jobs = Jobs(self)  # The demo model's training goes on when another slide is opened.
        self._in_memory: dict[str, Model] = {}  # such as a taught model, or a worklist's
        self._choices: dict[str, Model | Path | str] = {}
        self.box, self.note = _ModelList(), Text(style="small")
        busy = JobProgress(self._jobs, ["model"], self._jobs.cancel, keep_room=False)
        column(self, row("Model", drop_down(self.box)), self.note, busy)
        self.box.opening.connect(self._list)  # A model may have been trained meanwhile.
        self.box.activated.connect(self._choose)
        self._jobs.failed.connect(self._on_failure)
        keep_updated(self._update, state.model_changed)

    def _choose(self, index: int) -> None:
        choices = list(self._choices.values())
        self._update()  # The list shows the model in use until the new one has loaded.
        if index < len(choices):
            self._load(choices[index])
        elif index > len(choices):
            forget_models()
            self._in_memory.clear()
            self._list()
        elif self._state.blind:  # A file dialog may show names that give the diagnosis.
            self._state.message.emit(BLIND)
        elif path := file_dialogs.file_to_open(self, "Open a model", "Model", SUFFIX):
            self._load(path)

    def _load(self, choice: Model | Path | str) -> None:
        def work(progress: Progress) -> Model:
            model = load_model(choice, progress)
            if isinstance(choice, Path):
                remember_model(choice, model)
            return model

        self._jobs.start("model", work, self._state.set_model)

    def _on_failure(self, job: str, error: Exception) -> None:
        self._state.message.emit(error_message(error))

    def _update(self) -> None:
        self._jobs.cancel()
        self._list()
        note = self._state.model.card.note
        self.note.set(note[:1].upper() + note[1:])

    def _list(self) -> None:
        model, recent = self._state.model, recent_models()
        own = (p for p in recent if p.stem == model.name and recent[p] == model.checksum)
        path, current = next(own, None), model.name
        if current in NAMES and not model.card.note:  # Built-in models have a note.
            current += " (file)"
        if path is None:
            self._in_memory[current] = model
        files = _named(list(recent), [*NAMES, *self._in_memory])
        self._choices = {name: name for name in NAMES} | files | self._in_memory
        self.box.clear()
        self.box.addItems([*self._choices, OPEN, *([FORGET] if files else [])])
        for index, (name, file) in enumerate(files.items(), len(NAMES)):
            self.box.setItemData(index, tooltip(str(file)), Qt.ItemDataRole.ToolTipRole)
            current = name if file == path else current
        self.box.setCurrentText(current)


def _named(paths: list[Path], taken: list[str]) -> dict[str, Path]:
    """Each file by its name, and with its folder if another model has that name."""
    counts = Counter([*taken, *(path.stem for path in paths)])
    return {p.stem if counts[p.stem] == 1 else f"{p.stem} (in {p.parent})": p for p in paths}
