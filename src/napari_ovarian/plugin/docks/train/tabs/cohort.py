"""The Cohort tab: training and validating a model on labelled slides, in the background."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, Container, FileEdit, FloatSpinBox, LineEdit
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QCompleter, QLineEdit, QPlainTextEdit, QWidget

from napari_ovarian.cohorts.tables.file import SUFFIXES
from napari_ovarian.features.networks.catalogue import SHORT_NAMES
from napari_ovarian.models.file import SUFFIX
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.controllers.teaching import TeachingController
from napari_ovarian.plugin.jobs import Jobs, error_message
from napari_ovarian.plugin.widgets import file_dialogs
from napari_ovarian.plugin.widgets.basic import Text, button, column, drop_down, keep_updated, row
from napari_ovarian.plugin.widgets.progress import JobProgress
from napari_ovarian.slides.pixel_size import ALLOWED
from napari_ovarian.text import listed
from napari_ovarian.workflows.recent_models import remember_model

INTRODUCTION = (
    "A diagnosis model learns from your own labelled slides. Choose a table with the columns path, "
    "label and patient, or a folder with one subfolder for each diagnosis. Training takes some "
    "minutes, and you can read slides meanwhile."
)
ENCODER = (
    f"A pretrained network to learn from, and to take a second look: {listed(SHORT_NAMES, 'or')}, "
    "another name on Hugging Face, or a folder. It is downloaded if need be, and training takes "
    "much longer."
)
TASKS = [("Diagnosis model", "diagnosis"), ("Tissue model", "tissue")]
FINDERS = [("Bundled tissue model", "tissue"), ("None (use all tissue)", "none"), ("File", "file")]
ADAPT = (
    "Fits another laboratory's model to a few dozen of your slides. Of the settings above, "
    "it uses only the cohort and the pixel size."
)


class CohortTab(QWidget):
    trained = Signal(object, list)  # the model, and the remarks on its training
    _checked = Signal(str)  # a line of the check before training, from the worker's thread

    def __init__(self, jobs: Jobs, teaching: TeachingController) -> None:
        super().__init__()
        self._jobs, self._teaching = jobs, teaching
        self.path = QLineEdit()
        self.path.setPlaceholderText("A table or a folder")
        self.task = ComboBox(label="Model type", choices=TASKS)
        self.finder = ComboBox(label="Tumour finder", choices=FINDERS)
        self.finder.tooltip = "The new model learns only from the tumour that this model finds"
        self.finder_file = FileEdit(label="Model file", filter=f"*{SUFFIX}")
        self.encoder = LineEdit(label="Foundation model")
        self.encoder.native.setPlaceholderText("None")
        self.encoder.native.setCompleter(completer := QCompleter(SHORT_NAMES, self))
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.encoder.tooltip = ENCODER
        self.mpp = FloatSpinBox(label="µm per pixel", max=ALLOWED[1], step=0.25)
        self.mpp.native.setDecimals(3)
        self.mpp.native.setSpecialValueText("From the files")
        self._form = Container(
            widgets=[self.task, self.finder, self.finder_file, self.encoder, self.mpp]
        )
        for box in self.task, self.finder:
            drop_down(box.native)
        self.pictures = CheckBox(text="Keep example pictures in the model")
        self.pictures.tooltip = (
            "Anyone who has the model's file can then see them beside the evidence. They are "
            "always kept on this computer."
        )
        self.start = button("Train and save as…", self._ask_where)
        self.adapt = button("Adapt a model to these slides…", self._ask_which, ADAPT)
        self.problem = Text(style="warning")
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.overview = QPlainTextEdit()
        self.overview.setReadOnly(True)
        self.overview.hide()
        self.busy = JobProgress(jobs, ["train"], jobs.cancel)
        browse = row(self.path, button("Table…", self._table), button("Folder…", self._folder))
        column(
            self,
            *(Text(INTRODUCTION), browse, self._form.native, self.pictures.native),
            *(self.start, self.adapt, self.busy, self.problem, self.overview),
        ).addStretch()
        self._checked.connect(self._show_checked)
        jobs.failed.connect(self._on_failure)
        keep_updated(self._update_finders, teaching.changed)
        keep_updated(self._update, self.path.textChanged, self._form.changed, jobs.ticked)

    @property
    def chosen_finder(self) -> Any:
        others = {"file": self.finder_file.value, "taught": self._teaching.model}
        return others.get(self.finder.value, self.finder.value) if self.finder.enabled else None

    def train(self, out: Path) -> None:
        options = {
            "task": self.task.value,
            "encoder": self.encoder.value.strip().strip('"') or None,
            "tumour_model": self.chosen_finder,
            "keep_pictures": self.pictures.value,
        }

        def make(**common: Any) -> Model:
            from napari_ovarian.workflows.train import train

            return train(**common, **options)

        self._start(make, out)

    def adapt_model(self, model: Path, out: Path) -> None:
        def make(**common: Any) -> Model:
            from napari_ovarian.workflows.adapt import adapt

            return adapt(model, **common)

        self._start(make, out)

    def _start(self, make: Callable[..., Model], out: Path) -> None:
        """`make` runs in the background, and is given the options that both workflows take."""
        cohort = Path(self.path.text().strip().strip('"')).expanduser()  # Windows copies quotes.
        remarks: list[str] = []
        reports = {"remark": remarks.append, "checked": self._checked.emit}
        mpp = self.mpp.value or None

        def work(progress: Progress) -> Model:
            model = make(cohort=cohort, out=out, mpp=mpp, progress=progress, **reports)
            remember_model(out, model)
            return model

        self.problem.set("")
        self.overview.clear()
        self.overview.hide()
        self._jobs.start("train", work, lambda model: self.trained.emit(model, remarks))
        self._update()

    def _show_checked(self, line: str) -> None:
        self.overview.appendPlainText(line)
        self.overview.show()

    def _table(self) -> None:
        if path := file_dialogs.file_to_open(self, "Choose a cohort", "Table", *SUFFIXES):
            self.path.setText(str(path))

    def _folder(self) -> None:
        if path := file_dialogs.folder_to_open(self, "Choose a cohort"):
            self.path.setText(str(path))

    def _ask_where(self) -> None:
        if out := file_dialogs.file_to_save(self, "Save the model", "subtypes", {"Model": SUFFIX}):
            self.train(out)

    def _ask_which(self) -> None:
        if model := file_dialogs.file_to_open(self, "Choose the model to adapt", "Model", SUFFIX):
            name = f"{model.stem}-adapted"
            if out := file_dialogs.file_to_save(
                self, "Save the new model", name, {"Model": SUFFIX}
            ):
                self.adapt_model(model, out)

    def _on_failure(self, job: str, error: Exception) -> None:
        self.problem.set(error_message(error))

    def _update_finders(self) -> None:
        taught = [("The model that you taught", "taught")] if self._teaching.model else []
        self.finder.choices = [*FINDERS, *taught]

    def _update(self) -> None:
        self.finder.enabled = self.task.value == "diagnosis"
        self.finder_file.visible = self.finder.enabled and self.finder.value == "file"
        for control in self.start, self.adapt:
            control.setEnabled(bool(self.path.text().strip()) and not self._jobs.running())
