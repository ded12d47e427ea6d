"""Moving through a worklist, and what the Cases dock may ask of it.

The project, the sitting and the open cases are private. Widgets see a case only as a `VisibleCase`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QObject, Signal
from superqt.utils import qdebounced

from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.controllers.case_display import CaseDisplay
from napari_ovarian.plugin.controllers.case_loader import CaseLoader
from napari_ovarian.plugin.controllers.case_reports import CaseReports
from napari_ovarian.plugin.controllers.lab_settings import SettingsController
from napari_ovarian.plugin.controllers.open_case import OpenCase
from napari_ovarian.plugin.controllers.sitting import Sitting
from napari_ovarian.plugin.jobs import Jobs, error_message
from napari_ovarian.plugin.pane import Pane
from napari_ovarian.reading.agreement import Agreement
from napari_ovarian.reading.blinding import VisibleCase
from napari_ovarian.reading.case_analysis import CaseAnalysis, EvidencePicture
from napari_ovarian.reading.consensus import Difference
from napari_ovarian.reading.draft import Draft
from napari_ovarian.reading.project import Project
from napari_ovarian.reading.records import EarlyLook, Fact, ModelOpinion, Read
from napari_ovarian.reading.unmatched import unmatched_remark
from napari_ovarian.reading.worklist import Case
from napari_ovarian.workflows.batches.review import open_project

TYPING_MS = 800  # What the reader types is saved this long after the last keystroke.


class WorklistController(QObject):
    worklist_changed = Signal()  # or its reader
    leaving = Signal()  # the last moment to record something about the case
    case_changed = Signal()  # when another is chosen, and again when it has opened
    changed = Signal()  # the case, its records, its results, or the image on screen
    message = Signal(str)

    def __init__(self, pane: Pane) -> None:
        super().__init__(pane)
        self._pane, self._state, self.jobs = pane, pane.state, Jobs(self)
        self.model = pane.state.model  # It is never a taught one, which changes at every stroke.
        self.readers: list[str] = []  # those who have read the worklist before
        self.unmatched = ""  # a remark on the reader's reads that match no case
        self.reads_blind = True
        self.settings = SettingsController(self)
        self._project: Project | None = None
        self._sitting: Sitting | None = None
        self._project_model: Model | None = None
        self._forget_case()
        self._loader = CaseLoader(pane.state, self.jobs)
        self._save_soon = qdebounced(self.save, TYPING_MS)
        self._arrive_soon = qdebounced(self._arrive, 0)
        self._loader.opened.connect(self._on_opened)
        self._loader.finished.connect(self._on_finished)
        self.case_changed.connect(self.changed)
        self.jobs.failed.connect(self._on_failure)
        pane.state.model_changed.connect(self._on_model)

    def _forget_case(self) -> None:
        self.index: int | None = None  # of the current case
        self._first_image: int | None = None  # the one to show when it has opened
        self._open: OpenCase | None = None
        self._display: CaseDisplay | None = None

    @property
    def _cases(self) -> list[Case]:
        return self._project.cases if self._project else []

    @property
    def count(self) -> int:
        return len(self._cases)

    @property
    def reader(self) -> str:
        return self._sitting.journal.reader if self._sitting else ""

    @property
    def private_folder(self) -> Path | None:
        """Where the reviews are kept, if they cannot be kept beside the slides."""
        return self._project.folder if self._project and not self._project.shared else None

    @property
    def case(self) -> VisibleCase | None:
        """None until it has opened."""
        return self._display.case if self._display else None

    @property
    def blind(self) -> bool:
        return self.index is not None and not (self._open and self._open.history.revealed)

    @property
    def image(self) -> int:
        """The index of the case's image in the main pane."""
        return self.image_in(self._pane) or 0

    def image_in(self, pane: Pane) -> int | None:
        return self._display.image_in(pane) if self._display else None

    @property
    def draft(self) -> Draft:
        return self._open.draft if self._open else Draft()

    @property
    def case_model(self) -> Model:
        """The model whose verdict is shown. A signed case keeps the one it was signed with."""
        return self._open.model if self._open else self.model

    def listed(self, index: int) -> VisibleCase:
        """Any case of the worklist, without opening it."""
        assert self._sitting
        return self._sitting.listed(index)

    def open(self, worklist: str | Path, mpp: float | None = None) -> None:
        """Open a table, a folder of slides or a folder of results. `begin` comes next."""

        def work(progress: Progress) -> tuple[Project, list[str]]:
            project = open_project(worklist, mpp)
            return project, project.readers()

        def then(answer: tuple[Project, list[str]]) -> None:
            if self.change_reader():
                self._project, self.readers = answer
                self.worklist_changed.emit()

        self.message.emit("")
        self.jobs.start("worklist", work, then)

    def change_reader(self) -> bool:
        if not self._leave(self._pane.close):
            return False
        if self._project and self._sitting:
            self._loader.plan(self._project, self.model, [])
            self.readers = self._project.readers()
        self.jobs.cancel("thumbnail", "unmatched", "agreement")
        self._sitting, self.reads_blind, self.unmatched = None, True, ""
        self.case_changed.emit()
        self.worklist_changed.emit()
        return True

    def begin(self, reader: str) -> None:
        """Go to the reader's first case that is not signed."""
        assert self._project
        try:
            sitting = Sitting(self._project, reader)
        except OvarianError as error:
            self.message.emit(str(error))
            return
        problem = self._use_project_model(sitting)
        self._sitting = sitting
        self.settings.use(self._project.folder)
        self._on_model()
        self.worklist_changed.emit()
        self.go_to(sitting.first_unsigned())
        self.message.emit(problem)
        self.jobs.start("unmatched", partial(unmatched_remark, sitting.journal), self._on_unmatched)

    def neighbour(self, steps: int) -> int | None:
        index = 0 if self.index is None else self.index + steps
        return index if self._sitting and 0 <= index < self.count else None

    def step(self, steps: int) -> None:
        if (index := self.neighbour(steps)) is not None:
            self.go_to(index)

    def go_to(self, index: int, image: int | None = None) -> None:
        """The case is shown in a second step, since both steps together would stall the window."""
        if self._leave(partial(self._pane.close, another_follows=True)):
            self.message.emit("")
            self.index, self._first_image = index, image
            self.case_changed.emit()
            self._arrive_soon()

    def go_to_named(self, code: str) -> None:
        self.go_to([case.blind_name for case in self._cases].index(code))

    def show_image(self, image: int) -> None:
        self.show_beside(self._pane, image)

    def show_beside(self, pane: Pane, image: int) -> None:
        """Show one of the case's images in any pane, and save what is drawn on it there."""
        if self._display:
            self._loader.watch(pane.state)
            self._display.show(pane, image)

    def hide_beside(self, pane: Pane) -> bool:
        """It refuses while the pane has work that could not be saved."""
        if self._display:
            return self._display.hide(pane)
        pane.close()
        return True

    def show_evidence(self, picture: EvidencePicture) -> None:
        assert self._open
        self.show_image(image := list(self._open.analysis.case.images).index(picture.row))
        if self.image == image and self._state.model is self.case_model:
            self._pane.selected.go_to(picture.patch)

    def record(self, *facts: Fact) -> bool:
        """Return whether the facts are safely on disk. Only then is anything revealed."""
        assert self._open
        signing = any(isinstance(fact, Read) for fact in facts)
        return (not signing or self.save()) and self._open.record(*facts)

    def type(self, **changes: Any) -> None:
        """Change some fields of the draft, which is saved soon."""
        if self._open:
            self._open.draft = replace(self._open.draft, **changes)
            self._save_soon()

    def look_for_colleagues(self) -> None:
        if self._open:
            self._open.look_for_colleagues()

    def show_others_regions(self, shown: bool) -> None:
        if self._display:
            self._display.show_others_regions(shown)

    def save(self) -> bool:
        """Record the draft, the regions and the marks, if they have changed."""
        return self._display is None or self._display.save()

    def load_thumbnail(self, index: int, size: int, then: Callable[..., None]) -> None:
        case = self._cases[index]
        self.jobs.start("thumbnail", lambda _: case.thumbnail(size), then)

    def measure_agreement(
        self, reference: str, then: Callable[[tuple[Agreement, list[Difference]] | None], None]
    ) -> None:
        if self._sitting and self._sitting.journal.entries:
            self.jobs.start("agreement", partial(self._sitting.agreement, reference), then)
        else:
            then(None)

    def reports(self) -> CaseReports:
        self.save()
        return CaseReports(self._open, self.reader, self.jobs)

    def report_names(self) -> tuple[str, str]:
        return CaseReports(self._open, self.reader, self.jobs).names()

    def _use_project_model(self, sitting: Sitting) -> str:
        """A diagnosis model that the user chose is kept. Returns an error message, if any."""
        current = self._state.model
        try:
            if current is self._project_model or not current.card.diagnoses:
                self._project_model = sitting.project.model(sitting.journal) or current
                self._state.set_model(self._project_model)
        except OvarianError as error:
            return str(error)
        return ""

    def _leave(self, close: Callable[[], None] | None) -> bool:
        """`close` empties the main pane. Given it, this refuses while work cannot be saved."""
        if self.index is None:
            return True
        self.leaving.emit()
        if self._display and not self._display.save(finish_drawing=True) and close:
            return False
        self.jobs.cancel("findings", "colleagues", "report text")
        panes = self._display.release() if self._display else []
        self._forget_case()
        for pane in panes:
            if pane is not self._pane:
                pane.close()
        if close:
            close()
        return True

    def _arrive(self) -> None:
        if self.index is not None:
            analysis = self._loader.case_analyses.get(self._cases[self.index])
            if analysis and analysis.model is self.model:
                self._on_opened(analysis)
            self._plan()

    def _plan(self) -> None:
        if sitting := self._sitting:
            cases = sitting.cases_to_load(self.index, self.model)
            self._loader.plan(sitting.project, self.model, cases)

    def _on_opened(self, analysis: CaseAnalysis) -> None:
        if self.index is None or analysis.case is not self._cases[self.index] or self._open:
            return
        assert self._sitting
        self._open = OpenCase(analysis, self._sitting.journal, self.jobs)
        self._open.message.connect(self.message)
        if self._open.problem:
            self.message.emit(self._open.problem)
        self._display = CaseDisplay(self._open, self._pane, self.jobs)
        self._display.changed.connect(self.changed)
        self._display.mapping_changed.connect(self._loader.advance)
        self._display.lost.connect(self._on_lost)
        self._display.show(self._pane, self._first_image)
        self.case_changed.emit()
        if self.blind and not self.reads_blind:
            self.record(EarlyLook())

    def _on_finished(self, analysis: CaseAnalysis, opinion: ModelOpinion | None) -> None:
        if not self._sitting or (analysis.project, analysis.model) != (self._project, self.model):
            return
        try:
            self._sitting.finish(analysis.case, self.model, opinion)
        except OvarianError as error:
            self.message.emit(f"Not saved. {error}")
        self._plan()
        if self._display:
            self._display.update()

    def _on_unmatched(self, remark: str) -> None:
        self.unmatched = remark
        if remark:
            self.message.emit(remark)
        self.changed.emit()

    def _on_lost(self) -> None:
        self._leave(close=None)
        self.case_changed.emit()

    def _on_model(self) -> None:
        model = self._state.model
        if model is not self.model and model.card.validation:
            self.model = model
            if self.index is not None:
                self.go_to(self.index, self.image if self.case else None)

    def _on_failure(self, job: str, error: Exception) -> None:
        text = error_message(error)
        self.message.emit(self._sitting.without_paths(text) if self._sitting else text)
