"""What the model makes of the case in hand. While the case is blind, nothing is worked out."""

from dataclasses import dataclass, field
from functools import partial

from qtpy.QtCore import QObject, Signal

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.docks.cases.desk import Desk
from napari_ovarian.reading import second_opinion
from napari_ovarian.reading.history import History
from napari_ovarian.reading.workup import Exhibit, Workup

FIELDS, FIELD_PX = 3, 128


@dataclass(frozen=True)
class Found:
    results: dict[str, Result] = field(default_factory=dict)
    disputed: dict[str, list[Exhibit]] = field(default_factory=dict)  # the fields for each side
    trained_on: bool = False


class Findings(QObject):
    changed = Signal()

    def __init__(self, desk: Desk, parent: QObject) -> None:
        super().__init__(parent)
        self._desk, self.found = desk, Found()
        self._basis: object = None
        desk.case_changed.connect(self._forget)
        desk.changed.connect(self._follow)
        self._follow()

    @property
    def verdicts(self) -> dict[str, Result]:
        """By slide, with a provisional one for the slide on screen."""
        desk, results = self._desk, self.found.results
        if not (desk.workup and desk.row and desk.station.model is desk.case_model):
            return results
        name, early = desk.workup.case.images[desk.row], desk.station.shown("slide")
        whole = name in desk.workup.case.slides
        return {name: early} | results if early and whole and name not in results else results

    def _forget(self) -> None:
        self.found, self._basis = Found(), None
        self._follow()

    def _follow(self) -> None:
        workup, history = self._desk.workup, self._desk.history
        if workup and history.revealed:
            regions = workup.regions(history).values()
            decisive = [[r for r in each if r.excluded or r.label] for each in regions]
            basis = history.latest, workup.unfinished, len(workup.analyses), decisive
            if basis != self._basis:
                self._basis = basis
                self._desk.jobs.start("findings", partial(_find, workup, history), self._take)
        self.changed.emit()

    def _take(self, found: Found) -> None:
        self.found = found
        self.changed.emit()


def _find(workup: Workup, history: History, progress: Progress) -> Found:
    with workup.as_signed(history, progress) as signed:
        return _found(signed, history)


def _found(workup: Workup, history: History) -> Found:
    regions = workup.regions(history)
    results = workup.results(regions)
    slides, own = second_opinion.at_odds(results), []
    if history.latest and (against := second_opinion.against(history.latest.diagnosis, results)):
        slides, own = [*against, *slides], [history.latest.diagnosis]
    labels = dict.fromkeys([*(second_opinion.named([results[s]])[0] for s in slides), *own])
    disputed = {label: workup.exhibits(label, regions, FIELDS, FIELD_PX) for label in labels}
    return Found(results, disputed, workup.project.trained_on(workup.model, workup.case))
