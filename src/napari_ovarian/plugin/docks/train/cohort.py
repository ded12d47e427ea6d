"""The page on which a cohort becomes a validated model, in the background."""

from pathlib import Path

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QCheckBox, QDoubleSpinBox, QLineEdit, QPlainTextEdit, QWidget

from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin import dialogs
from napari_ovarian.plugin.docks.train.finder_choice import FinderChoice
from napari_ovarian.plugin.docks.train.teacher import Teacher
from napari_ovarian.plugin.examination import explained
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.widgets import (
    WARNING,
    Busy,
    button,
    chooser,
    column,
    row,
    show_text,
    text_label,
)
from napari_ovarian.slides.pixel_size import ALLOWED

INTRODUCTION = (
    "For a diagnosis, the model must learn from your own labelled slides. Give a table with the "
    "columns path, label and patient, or a folder with one subfolder for each label. It takes "
    "some minutes, and you can go on reading."
)
TASKS = {"diagnosis": "A diagnosis for each slide", "tissue": "A map of tissue classes"}


class CohortPage(QWidget):
    trained = Signal(object, list)  # the model, and the remarks on its training
    _checked = Signal(str)  # a line of the check before training, from the worker's thread

    def __init__(self, jobs: Jobs, teacher: Teacher) -> None:
        super().__init__()
        self._jobs = jobs
        self.path = QLineEdit()
        self.path.setPlaceholderText("A table or a folder")
        self.task = chooser()
        self.task.addItems(list(TASKS.values()))
        self.finder = FinderChoice(teacher)
        self.mpp = QDoubleSpinBox()
        self.mpp.setDecimals(3)
        self.mpp.setRange(0, ALLOWED[1])
        self.mpp.setSingleStep(0.25)
        self.mpp.setSpecialValueText("as the files say")
        self.pictures = QCheckBox("Keep example pictures in the model")
        self.pictures.setToolTip("They show beside similar fields, to anyone who has the file")
        self.start = button("Train, and save as…", self._ask_where)
        self.problem = text_label(style=WARNING)
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.problem.hide()
        self.overview = QPlainTextEdit()
        self.overview.setReadOnly(True)
        self.overview.hide()
        self.busy = Busy(jobs, ["train"], jobs.cancel)
        browse = row(self.path, button("Table…", self._table), button("Folder…", self._folder))
        column(
            self,
            *(text_label(INTRODUCTION), browse, row("Gives", self.task)),
            row("Tumour finder", self.finder),
            *(row("µm per pixel", self.mpp), self.pictures, self.start, self.busy, self.problem),
            self.overview,
        ).addStretch()
        self.path.textChanged.connect(self._follow)
        self.task.currentIndexChanged.connect(self._follow)
        self._checked.connect(self._show_checked)
        jobs.ticked.connect(self._follow)
        jobs.failed.connect(self._failed)
        self._follow()

    def train(self, out: Path) -> None:
        cohort = Path(self.path.text().strip().strip('"')).expanduser()  # Windows copies quotes
        task, mpp = list(TASKS)[self.task.currentIndex()], self.mpp.value() or None
        pictures, remarks = self.pictures.isChecked(), list[str]()
        finder = self.finder.chosen if task == "diagnosis" else None

        def work(progress: Progress) -> Model:
            from napari_ovarian.workflows.train import train

            return train(
                cohort,
                out,
                task=task,
                tumour_model=finder,
                mpp=mpp,
                keep_pictures=pictures,
                progress=progress,
                remark=remarks.append,
                checked=self._checked.emit,
            )

        self.problem.hide()
        self.overview.clear()
        self.overview.hide()
        self._jobs.start("train", work, lambda model: self.trained.emit(model, remarks))
        self._follow()

    def _show_checked(self, line: str) -> None:
        self.overview.appendPlainText(line)
        self.overview.show()

    def _table(self) -> None:
        if path := dialogs.file_to_open(self, "Choose a cohort", "Tables", ".csv", ".tsv", ".xlsx"):
            self.path.setText(str(path))

    def _folder(self) -> None:
        if path := dialogs.folder_to_open(self, "Choose a cohort"):
            self.path.setText(str(path))

    def _ask_where(self) -> None:
        if out := dialogs.file_to_save(self, "Save the model", "subtypes", dialogs.MODELS):
            self.train(out)

    def _failed(self, job: str, error: Exception) -> None:
        show_text(self.problem, explained(error))

    def _follow(self) -> None:
        self.finder.setEnabled(list(TASKS)[self.task.currentIndex()] == "diagnosis")
        self.start.setEnabled(bool(self.path.text().strip()) and not self._jobs.running())
