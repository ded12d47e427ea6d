"""One reader at one worklist: their journal, and which cases the model should read next."""

from itertools import islice

from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress
from napari_ovarian.reading.agreement import Agreement
from napari_ovarian.reading.blinding import VisibleCase, visible_case, without_path
from napari_ovarian.reading.consensus import Difference
from napari_ovarian.reading.opinions import awaiting_opinion, record_opinion
from napari_ovarian.reading.project import Project
from napari_ovarian.reading.records import ModelOpinion
from napari_ovarian.reading.worklist import Case
from napari_ovarian.workflows.agreement import agreement, differences


class Sitting:
    """It holds the answers, so it is never handed to a widget."""

    def __init__(self, project: Project, reader: str) -> None:
        self.project, self.journal = project, project.journal(reader)
        self._finished: set[tuple[Case, str]] = set()  # with the checksum of the model

    def listed(self, index: int) -> VisibleCase:
        case = self.project.cases[index]
        return visible_case(case, self.journal.history(case))

    def first_unsigned(self) -> int:
        cases = enumerate(self.project.cases)
        return next((i for i, case in cases if not self.journal.history(case).signed), 0)

    def cases_to_load(self, index: int | None, model: Model) -> list[Case]:
        """This case, the next, and one that the reader left before the model had finished."""
        cases = self.project.cases
        finished = {case for case, checksum in self._finished if checksum == model.checksum}
        left = awaiting_opinion(cases, self.journal, model, finished)
        near = [] if index is None else cases[index : index + 2]
        return list(dict.fromkeys([*near, *islice(left, 1)]))

    def finish(self, case: Case, model: Model, opinion: ModelOpinion | None) -> None:
        """The model has read the case. It is not asked again, even if recording fails."""
        self._finished.add((case, model.checksum))
        if opinion:
            record_opinion(self.journal, case, model, opinion)

    def agreement(self, reference: str, progress: Progress) -> tuple[Agreement, list[Difference]]:
        """It covers only the cases in which this reader has committed a diagnosis."""
        project, reader = self.project, self.journal.reader
        return agreement(project, reader, progress, reference), differences(project, reader)

    def without_paths(self, text: str) -> str:
        """An error may be about a case that is still to be read."""
        for case in self.project.cases:
            for row in case.rows:
                text = without_path(text, row.path, case.blind_name)
        return text
