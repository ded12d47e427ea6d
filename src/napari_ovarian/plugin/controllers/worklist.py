"""One reader's progress through a worklist, and the recording of their work.

The project, the journal and the open cases are private. Widgets see a case only as a `VisibleCase`.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from qtpy.QtCore import QObject, Signal
from superqt.utils import qdebounced

from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.report import case_name, report_text, write_report
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.controllers.case_loader import CaseLoader
from napari_ovarian.plugin.jobs import Jobs, error_message
from napari_ovarian.plugin.pane import Pane
from napari_ovarian.reading.agreement import Agreement
from napari_ovarian.reading.blinding import VisibleCase, visible_case, without_path
from napari_ovarian.reading.case_analysis import CaseAnalysis, EvidencePicture
from napari_ovarian.reading.case_findings import CaseFindings, case_findings
from napari_ovarian.reading.history import History, edits
from napari_ovarian.reading.journal import Journal
from napari_ovarian.reading.project import Project
from napari_ovarian.reading.records import EarlyLook, Fact, ModelOpinion, Note, Read
from napari_ovarian.reading.unmatched import unmatched_remark
from napari_ovarian.reading.worklist import Case, open_row
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.workflows.agreement import agreement
from napari_ovarian.workflows.report import file_name
from napari_ovarian.workflows.review import open_project

NOTE_MS = 800  # A note is saved this long after the last keystroke.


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
        self._project: Project | None = None
        self._journal: Journal | None = None
        self._project_model: Model | None = None
        self._finished: set[Case] = set()
        self._forget_case()
        self._loader = CaseLoader(pane.state, self.jobs)
        self._save_soon = qdebounced(self.save, NOTE_MS)
        self._loader.opened.connect(self._on_opened)
        self._loader.finished.connect(self._on_finished)
        self.case_changed.connect(self.changed)
        self.jobs.failed.connect(self._on_failure)
        pane.state.slide_changed.connect(self._on_slide)
        pane.state.model_changed.connect(self._on_model)
        pane.state.regions_changed.connect(self._on_regions)
        pane.state.result_changed.connect(self._on_result)

    def _forget_case(self) -> None:
        self.index: int | None = None  # of the current case
        self.image = 0  # the index of its image on screen
        self.case: VisibleCase | None = None  # None until it has opened
        self._first_image: int | None = None  # the one to show when it has opened
        self.note = ""
        self._case_analysis: CaseAnalysis | None = None
        self._history, self._findings = History(), CaseFindings()
        self._findings_basis: object = None
        self._signed_model: Model | None = None
        self._shown: Slide | None = None
        self._saved_notes: dict[int, str] = {}
        self._saved_regions: Sequence[Region] = ()
        self._regions: Sequence[Region] = ()

    @property
    def _cases(self) -> list[Case]:
        return self._project.cases if self._project else []

    @property
    def count(self) -> int:
        return len(self._cases)

    @property
    def reader(self) -> str:
        return self._journal.reader if self._journal else ""

    @property
    def private_folder(self) -> Path | None:
        """Where the reviews are kept, if they cannot be kept beside the slides."""
        return self._project.folder if self._project and not self._project.shared else None

    @property
    def blind(self) -> bool:
        return self.index is not None and not self._history.revealed

    @property
    def case_model(self) -> Model:
        """The model whose verdict is shown. A signed case keeps the one it was signed with."""
        return self._signed_model or self.model

    def listed(self, index: int) -> VisibleCase:
        """Any case of the worklist, without opening it."""
        assert self._journal
        return visible_case(self._cases[index], self._journal.history(self._cases[index]))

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
        if not self._leave():
            return False
        if self._project and self._journal:
            self._loader.plan(self._project, self.model, [])
            self.readers = self._project.readers()
        self.jobs.cancel("thumbnail", "unmatched", "agreement")
        self._journal, self.reads_blind, self.unmatched = None, True, ""
        self._finished.clear()
        self.case_changed.emit()
        self.worklist_changed.emit()
        return True

    def begin(self, reader: str) -> None:
        """Go to the reader's first case that is not signed."""
        assert self._project
        try:
            journal = self._project.journal(reader)
        except OvarianError as error:
            self.message.emit(str(error))
            return
        problem = self._use_project_model(self._project, journal)
        self._journal = journal
        self._on_model()
        self.worklist_changed.emit()
        self.go_to(next((i for i in range(self.count) if not self.listed(i).history.signed), 0))
        self.message.emit(problem)
        self.jobs.start("unmatched", partial(unmatched_remark, journal), self._on_unmatched)

    def neighbour(self, steps: int) -> int | None:
        index = 0 if self.index is None else self.index + steps
        return index if self._journal and 0 <= index < self.count else None

    def step(self, steps: int) -> None:
        if (index := self.neighbour(steps)) is not None:
            self.go_to(index)

    def go_to(self, index: int, image: int | None = None) -> None:
        if self._leave():
            self.message.emit("")
            self.index, self._first_image = index, image
            self.case_changed.emit()
            case_analysis = self._loader.case_analyses.get(self._cases[index])
            if case_analysis and case_analysis.model is self.model:
                self._on_opened(case_analysis)
            self._plan()

    def show_image(self, image: int) -> None:
        self._pane.regions.take_edits()
        if self.case and image != self.image and self.save():
            self._open_image(image)

    def show_evidence(self, picture: EvidencePicture) -> None:
        assert self._case_analysis
        self.show_image(image := self._case_analysis.case.rows.index(picture.row))
        if self.image == image and self._state.model is self.case_model:
            self._pane.selected.go_to(picture.patch)

    def record(self, *facts: Fact) -> bool:
        """Return whether the facts are safely on disk. Only then is anything revealed."""
        assert self._project and self._journal and self._case_analysis
        signing = any(isinstance(fact, Read) and fact.signed for fact in facts)
        if signing:
            facts = (*self._case_analysis.inputs.values(), *facts)
        try:
            if signing and self.case_model.card.diagnoses:
                self._project.keep(self.case_model)  # It may not have given its opinion yet.
            self._journal.add(self._case_analysis.case, self.case_model.checksum, *facts)
        except OvarianError as error:
            self.message.emit(f"Not saved. {error}")
            return False
        self.message.emit("")
        self._history = self._journal.history(self._case_analysis.case)
        self._update()
        if self._state.blind:
            self._reveal_image()
        return True

    def type_note(self, text: str) -> None:
        self.note = text
        self._save_soon()

    def save(self) -> bool:
        """Record the note and the regions, if they have changed."""
        if not (self.case and self._journal):
            return True
        facts: list[Fact] = []
        if slide := self.case.images[self.image].slide:
            facts = edits(slide.fingerprint, self._saved_regions, self._regions)
        if noted := self.note != _joined(self._saved_notes):
            facts.append(Note(text=self.note, replaces=tuple(self._saved_notes)))
        if facts and not self.record(*facts):
            return False
        if noted:
            self._saved_notes = {self._journal.entries[-1].number: self.note}
        self._saved_regions = self._regions
        return True

    def load_thumbnail(self, index: int, size: int, then: Callable[..., None]) -> None:
        self.jobs.start("thumbnail", partial(_thumbnail, self._cases[index], size), then)

    def measure_agreement(self, then: Callable[[Agreement | None], None]) -> None:
        """It covers only the cases whose answers this reader has seen."""
        if self._project and self._journal and self._journal.entries:
            self.jobs.start("agreement", partial(agreement, self._project, self.reader), then)
        else:
            then(None)

    def report_names(self) -> tuple[str, str]:
        """What the report calls the case, and a name for its file."""
        case, history = self._revealed_case_analysis().case, self._history
        return case_name(case, history), file_name(case, history, self.reader)

    def save_report(self, path: Path, then: Callable[[Path], None]) -> None:
        case_analysis, history, model = (
            self._revealed_case_analysis(),
            self._history,
            self.case_model,
        )

        def work(progress: Progress) -> Path:
            case_analysis.save()
            # It opens the slides again, since the reader may move on.
            with CaseAnalysis(case_analysis.project, case_analysis.case, model, history) as own:
                own.fill(own.unfinished, progress)
                write_report(path, own, history)
            return path

        self.jobs.start(f"report {path}", work, then)

    def make_report_text(self, then: Callable[[str], None]) -> None:
        case_analysis, history = self._revealed_case_analysis(), self._history
        self.jobs.start("report text", lambda _: report_text(case_analysis, history), then)

    def _revealed_case_analysis(self) -> CaseAnalysis:
        if self._case_analysis is None or self.blind:
            raise OvarianError("There is no report until you have committed a diagnosis.")
        return self._case_analysis

    def _use_project_model(self, project: Project, journal: Journal) -> str:
        """A diagnosis model that the user chose is kept. Returns an error message, if any."""
        current = self._state.model
        try:
            if current is self._project_model or not current.card.diagnoses:
                self._project_model = project.model(journal) or current
                self._state.set_model(self._project_model)
        except OvarianError as error:
            return str(error)
        return ""

    def _leave(self, close: bool = True) -> bool:
        """It refuses while there is work that could not be saved."""
        if self.index is None:
            return True
        self.leaving.emit()
        self._pane.regions.take_edits()
        if not self.save() and close:
            return False
        self.jobs.cancel("findings", "report text")
        self._forget_case()
        if close:
            self._pane.close()
        return True

    def _plan(self) -> None:
        """Load this case, the next, and one that the reader left before the model had finished."""
        if self._project and (journal := self._journal):
            near = [] if self.index is None else self._cases[self.index : self.index + 2]
            unjudged = (
                case
                for case in self._cases
                if self.model.card.diagnoses
                and case not in self._finished
                and (history := journal.history(case)).first
                and self.model.checksum not in history.opinions
            )
            wanted = dict.fromkeys([*near, *islice(unjudged, 1)])
            self._loader.plan(self._project, self.model, list(wanted))

    def _update(self) -> None:
        """Pass the case through the gate again, and refresh the findings if they are stale."""
        if case_analysis := self._case_analysis:
            history = self._history = case_analysis.with_inputs(self._history)
            self.case = visible_case(
                case_analysis.case, history, case_analysis, self._findings_so_far(case_analysis)
            )
            decisive = [[r for r in i.regions if r.excluded or r.label] for i in self.case.images]
            reads = history.latest, history.signature
            basis = reads, case_analysis.unfinished, len(case_analysis.analyses), decisive
            if history.revealed and basis != self._findings_basis:
                self._findings_basis = basis
                work = partial(case_findings, case_analysis, history)
                self.jobs.start("findings", work, self._on_findings)
        self.changed.emit()

    def _findings_so_far(self, case_analysis: CaseAnalysis) -> CaseFindings:
        """Until the slide on screen is fully mapped, they have its provisional verdict."""
        name, early = (
            case_analysis.case.images[case_analysis.case.rows[self.image]],
            self._state.result,
        )
        as_signed = self._state.model is self.case_model and not self._history.unsigned_changes
        if early and as_signed and name in case_analysis.case.slides:
            return replace(self._findings, results={name: early} | self._findings.results)
        return self._findings

    def _open_image(self, index: int) -> None:
        self._shown = None  # The pane's signals must not be taken for the reader's actions.
        self._pane.close()
        self.image = index
        self._update()
        assert self.case
        code, image = self.case.code, self.case.images[index]
        self._regions = self._saved_regions = image.regions
        if image.slide:
            name = f"{code}, {image.name.lower()}" if len(self.case.images) > 1 else code
            try:
                self._pane.open(image.slide, name, analysis=image.analysis, regions=image.regions)
            except OvarianError as error:
                self._on_failure("open", error)
            self._shown = self._state.slide
            self._finish_map()
        self._loader.advance()

    def _reveal_image(self) -> None:
        if self.case and self.case.revealed and self._shown:
            image = self.case.images[self.image]
            self._shown = image.slide or self._shown
            self._pane.reveal(self._shown, image.analysis)
            self._finish_map()

    def _finish_map(self) -> None:
        if (analysis := self._state.analysis) and not analysis.map.complete:
            self._state.classify_slide()

    def _on_opened(self, case_analysis: CaseAnalysis) -> None:
        if (
            self.index is None
            or case_analysis.case is not self._cases[self.index]
            or self._case_analysis
        ):
            return
        assert self._journal
        with suppress(OvarianError):  # Recording will report it, and loses nothing.
            self._journal.refresh()
        self._case_analysis, self._history = (
            case_analysis,
            self._journal.history(case_analysis.case),
        )
        try:
            self._signed_model = case_analysis.project.signed_model(self._history, self.model)
        except OvarianError as error:
            self.message.emit(str(error))
        self._saved_notes = self._history.notes
        self.note = _joined(self._saved_notes)
        readable = (
            i for i, row in enumerate(case_analysis.case.rows) if row in case_analysis.slides
        )
        self._open_image(next(readable, 0) if self._first_image is None else self._first_image)
        self.case_changed.emit()
        if self.blind and not self.reads_blind:
            self.record(EarlyLook())

    def _on_finished(self, case_analysis: CaseAnalysis, opinion: ModelOpinion | None) -> None:
        if not self._journal or (case_analysis.project, case_analysis.model) != (
            self._project,
            self.model,
        ):
            return
        if (
            opinion
            and self.model.checksum not in self._journal.history(case_analysis.case).opinions
        ):
            try:
                self._journal.add(case_analysis.case, self.model.checksum, opinion)
            except OvarianError as error:
                self.message.emit(f"Not saved. {error}")
        self._finished.add(case_analysis.case)
        self._plan()
        self._update()

    def _on_findings(self, findings: CaseFindings) -> None:
        self._findings = findings
        self._update()

    def _on_unmatched(self, remark: str) -> None:
        self.unmatched = remark
        if remark:
            self.message.emit(remark)
        self.changed.emit()

    def _on_slide(self) -> None:
        if not (self._shown and (case_analysis := self._case_analysis)):
            return
        if self._state.slide is not self._shown:  # The user deleted the layer or opened a file.
            self._leave(close=False)
            self.case_changed.emit()
            return
        row = case_analysis.case.rows[self.image]  # Its pixel size has just been given.

        def then(analysis: Analysis) -> None:
            case_analysis.adopt(row, analysis)
            self._update()
            self._reveal_image()
            self._loader.advance()

        self.jobs.start(
            "analyse", lambda _: Analysis(case_analysis.slides[row], case_analysis.model), then
        )

    def _on_model(self) -> None:
        model = self._state.model
        if model is not self.model and model.card.validation:
            self.model = model
            self._finished.clear()
            if self.index is not None:
                self.go_to(self.index, self.image if self.case else None)

    def _on_regions(self) -> None:
        if self._shown:
            self._regions = self._state.regions
            self.save()

    def _on_result(self) -> None:
        if self._shown:
            self._loader.advance()
            self._update()

    def _on_failure(self, job: str, error: Exception) -> None:
        """The work may have been on a case that is still to be read, so no path is shown."""
        text = error_message(error)
        for case in self._cases if self._journal else ():
            for row in case.rows:
                text = without_path(text, row.path, case.blind_name)
        self.message.emit(text)


def _joined(notes: dict[int, str]) -> str:
    return "\n\n".join(filter(None, notes.values()))


def _thumbnail(case: Case, size: int, progress: Progress) -> np.ndarray | None:
    """None if the slide cannot be opened, or if all of a huge image would have to be read."""
    case.identify()
    with suppress(OvarianError), open_row(case.rows[0]) as slide:
        return None if slide.needs_pyramid else slide.thumbnail(size)
    return None
