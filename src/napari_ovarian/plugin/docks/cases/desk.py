"""A reader at a worklist: the case in hand, and all that is recorded about it. No widgets."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from qtpy.QtCore import QObject, Signal

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.docks.cases.bench import Bench
from napari_ovarian.plugin.examination import explained, without_path
from napari_ovarian.plugin.jobs import Jobs, delay
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.reading.history import History, edits
from napari_ovarian.reading.journal import Journal
from napari_ovarian.reading.project import Project
from napari_ovarian.reading.records import Fact, Look, Note, Opinion, Read
from napari_ovarian.reading.worklist import Case
from napari_ovarian.reading.workup import Workup
from napari_ovarian.slides.regions import Region
from napari_ovarian.workflows.review import open_project

NOTE_MS = 800  # of rest from typing, before a note is saved


class Desk(QObject):
    """It belongs to the workstation, so regions go on being saved when the dock is closed."""

    worklist_changed = Signal()  # or its reader
    leaving = Signal()  # the last moment to record something about the case
    case_changed = Signal()  # and again when it has opened
    changed = Signal()  # the case's records, its maps, or the image on screen
    message = Signal(str)

    @classmethod
    def of(cls, station: Workstation) -> "Desk":
        return station.findChild(cls) or cls(station)

    def __init__(self, station: Workstation) -> None:
        super().__init__(station)
        self.station, self.jobs = station, Jobs(self)
        self.project: Project | None = None
        self.readers: list[str] = []  # those who have read the worklist before
        self.journal: Journal | None = None
        self.model: Model = station.model  # never a taught one, which changes at every stroke
        self.case: Case | None = None
        self.row: Row | None = None
        self.workup: Workup | None = None  # None until the case has opened
        self.history = History()
        self.note = ""
        self.reads_blind = True
        self._saved_notes: dict[int, str] = {}
        self._saved_regions: Sequence[Region] = ()
        self._regions: Sequence[Region] = ()
        self._borrowed: Model | None = None
        self._signed_model: Model | None = None
        self._finished: set[Case] = set()
        self._bench = Bench(station, self.jobs)
        self._typing = delay(self, self.save)
        self._bench.opened.connect(self._on_opened)
        self._bench.finished.connect(self._on_finished)
        self.jobs.failed.connect(self._on_failure)
        station.slide_changed.connect(self._on_slide)
        station.model_changed.connect(self._on_model)
        station.regions_changed.connect(self._on_regions)
        station.result_changed.connect(self._on_result)

    def open(self, worklist: str | Path, mpp: float | None = None) -> None:
        def work(progress: Progress) -> tuple[Project, list[str]]:
            project = open_project(worklist, mpp)
            return project, project.readers()

        def then(answer: tuple[Project, list[str]]) -> None:
            if self.change_reader():
                self.project, self.readers = answer
                self.worklist_changed.emit()

        self.message.emit("")
        self.jobs.start("worklist", work, then)

    def change_reader(self) -> bool:
        if not self._leave():
            return False
        if self.project and self.journal:
            self._bench.plan(self.project, self.model, [])
            self.readers = self.project.readers()
        self.journal, self.reads_blind = None, True
        self._finished.clear()
        self.case_changed.emit()
        self.worklist_changed.emit()
        return True

    def begin(self, reader: str) -> None:
        """Go to the reader's first case that is not signed."""
        assert self.project
        try:
            journal = self.project.journal(reader)
        except OvarianError as error:
            self.message.emit(str(error))
            return
        problem = self._borrow_model(self.project, journal)
        self.journal, cases = journal, self.project.cases
        self._on_model()
        self.worklist_changed.emit()
        self.go_to(next((case for case in cases if not journal.history(case).signed), cases[0]))
        self.message.emit(problem)

    def neighbour(self, steps: int) -> Case | None:
        if not (self.project and self.journal):
            return None
        cases = self.project.cases
        place = cases.index(self.case) + steps if self.case else 0
        return cases[place] if 0 <= place < len(cases) else None

    def step(self, steps: int) -> None:
        if case := self.neighbour(steps):
            self.go_to(case)

    def go_to(self, case: Case, row: Row | None = None) -> None:
        if self._leave():
            self.message.emit("")
            self.case, self.row = case, row
            self.case_changed.emit()
            if (workup := self._bench.workups.get(case)) and workup.model is self.model:
                self._on_opened(workup)
            self._plan()

    def show(self, row: Row) -> None:
        """Another image of the case."""
        self.station.regions_layer.take_edits()
        if self.workup and row != self.row and self.save():
            self._put_up(self.workup, row)
            self._bench.advance()
            self.changed.emit()

    @property
    def revealed(self) -> bool:
        return self.history.revealed

    @property
    def case_model(self) -> Model:
        """That whose opinion the case shows. A signed case keeps the one it was signed with."""
        return self._signed_model or self.model

    def record(self, *facts: Fact) -> bool:
        """Whether they are safely on disk. Only then is anything revealed."""
        assert self.journal and self.case
        signing = any(isinstance(fact, Read) and fact.signed for fact in facts)
        try:
            if signing and self.project and self.case_model.card.diagnoses:
                self.project.keep(self.case_model)  # it may not have given its opinion yet
            self.journal.add(self.case, self.case_model.checksum, *facts)
        except OvarianError as error:
            self.message.emit(f"Not saved. {error}")
            return False
        self.message.emit("")
        self.history = self.journal.history(self.case)
        self.station.blind = not self.revealed
        self.changed.emit()
        return True

    def type_note(self, text: str) -> None:
        self.note = text
        self._typing.start(NOTE_MS)

    def save(self) -> bool:
        """Record the note and the regions, if they have changed."""
        if not (self.workup and self.journal):
            return True
        facts: list[Fact] = []
        if self.row in self.workup.slides:
            facts = edits(
                self.workup.slides[self.row].fingerprint, self._saved_regions, self._regions
            )
        if noted := self.note != _joined(self._saved_notes):
            facts.append(Note(text=self.note, replaces=tuple(self._saved_notes)))
        if facts and not self.record(*facts):
            return False
        if noted:
            self._saved_notes = {self.journal.entries[-1].number: self.note}
        self._saved_regions = self._regions
        return True

    def _borrow_model(self, project: Project, journal: Journal) -> str:
        """The project's, unless the user has chosen a diagnosis model. Gives what went wrong."""
        current = self.station.model
        try:
            if current is self._borrowed or not current.card.diagnoses:
                self._borrowed = project.model(journal) or current
                self.station.set_model(self._borrowed)
        except OvarianError as error:
            return str(error)
        return ""

    def _leave(self, close: bool = True) -> bool:
        """Refuses while there is work that could not be saved."""
        if self.case is None:
            return True
        self.leaving.emit()
        self.station.regions_layer.take_edits()
        if not self.save() and close:
            return False
        self.jobs.cancel("findings", "text")
        self.case = self.row = self.workup = self._signed_model = None
        self.history, self.note, self._saved_notes = History(), "", {}
        self._regions = self._saved_regions = ()
        if close:
            self.station.close()
        self.station.blind = False
        return True

    def _plan(self) -> None:
        """This case, the next, and one that the reader left before the model had finished."""
        if self.project and (journal := self.journal):
            unjudged = (
                case
                for case in self.project.cases
                if self.model.card.diagnoses
                and case not in self._finished
                and (history := journal.history(case)).first
                and self.model.checksum not in history.opinions
            )
            wanted = self.case, self.case and self.neighbour(1), next(unjudged, None)
            self._bench.plan(self.project, self.model, [*dict.fromkeys(filter(None, wanted))])

    def _on_opened(self, workup: Workup) -> None:
        if workup.case is not self.case or self.workup or not self.journal:
            return
        with suppress(OvarianError):  # recording will say so, and loses nothing
            self.journal.refresh()
        self.workup, self.history = workup, self.journal.history(workup.case)
        try:
            self._signed_model = workup.project.signed_model(self.history, self.model)
        except OvarianError as error:
            self.message.emit(str(error))
        self._saved_notes = self.history.notes
        self.note = _joined(self._saved_notes)
        self._put_up(workup, self.row or next(iter(workup.slides), workup.case.rows[0]))
        self.case_changed.emit()
        if not (self.reads_blind or self.revealed):
            self.record(Look())

    def _put_up(self, workup: Workup, row: Row) -> None:
        self.row = None  # so that the workstation's signals are not taken for the reader's doing
        if self.station.slide is not None:
            self.station.close()
        self.station.blind = not self.revealed
        self._regions = self._saved_regions = workup.regions(self.history).get(row, ())
        if slide := workup.slides.get(row):
            image = f", {workup.case.images[row].lower()}" * (len(workup.case.rows) > 1)
            name, analysis = workup.case.blind_name + image, workup.analyses.get(row)
            self.station.open(slide, name, analysis=analysis, regions=self._regions)
            if analysis and analysis is self.station.analysis and not analysis.map.complete:
                self.station.classify_slide()
        self.row = row

    def _on_finished(self, workup: Workup, opinion: Opinion | None) -> None:
        if not self.journal or (workup.project, workup.model) != (self.project, self.model):
            return
        if opinion and self.model.checksum not in self.journal.history(workup.case).opinions:
            try:
                self.journal.add(workup.case, self.model.checksum, opinion)
            except OvarianError as error:
                self.message.emit(f"Not saved. {error}")
        self._finished.add(workup.case)
        self._plan()
        self.changed.emit()

    def _on_slide(self) -> None:
        if not (self.workup and self.row):
            return
        if self.station.slide is not self.workup.slides.get(self.row):
            self._leave(close=False)  # the user deleted the layer, or opened a file
            self.case_changed.emit()
        elif self.station.slide and self.station.slide.pixel_size:
            self.station.classify_slide()  # its pixel size has just been given

    def _on_model(self) -> None:
        model = self.station.model
        if model is not self.model and model.card.validation:
            self.model = model
            self._finished.clear()
            if self.case:
                self.go_to(self.case, self.row)

    def _on_regions(self) -> None:
        if self.workup and self.row:
            self._regions = self.station.regions
            self.save()

    def _on_result(self) -> None:
        if not (self.workup and self.row):
            return
        analysis = self.station.analysis
        if analysis and analysis.model is self.workup.model:
            if analysis is not self.workup.analyses.get(self.row):
                self.workup.adopt(self.row, analysis)
            self._bench.advance()
        self.changed.emit()

    def _on_failure(self, job: str, error: Exception) -> None:
        """Without the paths of slides, since the work may be on a case that is yet to be read."""
        text = explained(error)
        for case in self.project.cases if self.project and self.journal else ():
            for row in case.rows:
                text = without_path(text, row.path, case.blind_name)
        self.message.emit(text)


def _joined(notes: dict[int, str]) -> str:
    return "\n\n".join(filter(None, notes.values()))
