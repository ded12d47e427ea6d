"""Opening, classifying and saving the current case and the next ones, in the background."""

import time
from collections.abc import Sequence

from qtpy.QtCore import QObject, Signal

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, cores
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.slide_state import MAPPING_JOBS, SlideState
from napari_ovarian.reading.case_analysis import CaseAnalysis
from napari_ovarian.reading.project import Project
from napari_ovarian.reading.records import ModelOpinion
from napari_ovarian.reading.worklist import Case

MOST_OPENING = 2  # Paging quickly through a worklist must not open every case.
PAUSE_S = 0.05
DRAWING_S = 0.3  # Other work in Python would slow the first drawing of a case that has just opened.


class CaseLoader(QObject):
    """A slide whose heatmap is on screen is classified by its pane, and all others wait for it."""

    opened = Signal(object)  # a CaseAnalysis
    finished = Signal(object, object)  # one that is mapped and saved, and its opinion or None

    def __init__(self, state: SlideState, jobs: Jobs) -> None:
        super().__init__(jobs)
        self._states, self._jobs = {state}, jobs
        self.case_analyses: dict[Case, CaseAnalysis] = {}
        self._wanted: Sequence[Case] = ()
        self._project_and_model: tuple[Project, Model] | None = None
        self._opening: set[Case] = set()
        self._mapping: tuple[CaseAnalysis, Row] | None = None
        self._finished: dict[CaseAnalysis, object] = {}  # the analyses that each had then

    def watch(self, state: SlideState) -> None:
        """Take account of another pane that shows the case's slides."""
        self._states = self._states | {state}  # Threads read it.

    def plan(self, project: Project, model: Model, cases: Sequence[Case]) -> None:
        """Keep these cases open, the most urgent first, and close all others."""
        same = self._project_and_model == (project, model)
        self._project_and_model, self._wanted = (project, model), cases
        for case in [case for case in self.case_analyses if not same or case not in cases]:
            self._close(self.case_analyses.pop(case))
        self.advance()

    def advance(self) -> None:
        """Start whatever is due next. Each step calls this when it ends."""
        missing = [case for case in self._wanted if case not in self.case_analyses]
        self._opening = {case for case in self._opening if self._jobs.running(f"open {id(case)}")}
        if missing and missing[0] not in self._opening and len(self._opening) < MOST_OPENING:
            self._open(missing[0])
        case_analyses = [
            self.case_analyses[case] for case in self._wanted if case in self.case_analyses
        ]
        self._map(case_analyses)
        due = (
            w for w in case_analyses if not w.unfinished and self._finished.get(w) is not w.analyses
        )
        if not self._jobs.running("finish") and (case_analysis := next(due, None)):
            self._finish(case_analysis)

    def _open(self, case: Case) -> None:
        assert self._project_and_model
        project, model = self._project_and_model

        def then(case_analysis: CaseAnalysis) -> None:
            if case in self._wanted and self._project_and_model == (project, model):
                self.case_analyses[case] = case_analysis
                self.opened.emit(case_analysis)
            else:
                case_analysis.close()
            self.advance()

        ahead = case is not self._wanted[0]

        def work(progress: Progress) -> CaseAnalysis:
            time.sleep(DRAWING_S if ahead else 0)
            return CaseAnalysis(project, case, model)

        self._opening.add(case)
        self._jobs.start(f"open {id(case)}", work, then)

    def _map(self, case_analyses: Sequence[CaseAnalysis]) -> None:
        shown = [state.analysis for state in self._states]
        waiting = (
            (w, row) for w in case_analyses for row in w.unfinished if w.analyses[row] not in shown
        )
        due = next(waiting, None)
        if due == self._mapping:
            return
        self._mapping = due
        self._jobs.cancel("map")
        if due is None:
            return

        def work(progress: Progress) -> None:
            def yielding(stage: str, done: int, total: int) -> None:
                progress(stage, done, total)
                while any(state.jobs.running(*MAPPING_JOBS) for state in self._states):
                    time.sleep(PAUSE_S)
                    progress(stage, done, total)

            yielding("", 0, 0)
            due[0].fill([due[1]], yielding, max(1, cores() - 1))

        self._jobs.start("map", work, lambda _: self.advance())

    def _finish(self, case_analysis: CaseAnalysis) -> None:
        def work(progress: Progress) -> ModelOpinion | None:
            case_analysis.save()
            return case_analysis.opinion()

        def then(opinion: ModelOpinion | None) -> None:
            self.finished.emit(case_analysis, opinion)
            self.advance()

        self._finished[case_analysis] = case_analysis.analyses
        self._jobs.start("finish", work, then)

    def _close(self, case_analysis: CaseAnalysis) -> None:
        def work(progress: Progress) -> None:
            with case_analysis:
                # Cancelled jobs may still be reading its slides.
                while self._jobs.stopping or any(state.jobs.stopping for state in self._states):
                    time.sleep(PAUSE_S)
                    progress("", 0, 0)
                case_analysis.save()

        self._finished.pop(case_analysis, None)
        if self._mapping and self._mapping[0] is case_analysis:
            self._jobs.cancel("map")
        self._jobs.start(f"close {id(case_analysis)}", work, after=["finish", "analyse"])
