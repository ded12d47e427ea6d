"""The cases on which readers differ, and the diagnosis on which they settled."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

from napari_ovarian.cohorts.rows import Labels
from napari_ovarian.models.diagnosis_names import shared_diagnosis
from napari_ovarian.reading.case_verdicts import same
from napari_ovarian.reading.colleagues import latest_consensus
from napari_ovarian.reading.history import History
from napari_ovarian.reading.worklist import Case


@dataclass(frozen=True)
class Difference:
    case: str
    first: dict[str, str]  # each reader's first diagnosis
    signed: dict[str, str]  # of those who have signed
    consensus: str | None

    @property
    def summary(self) -> str:
        reads = [
            f"{reader}: {first}" + (f", signed {signed}" if signed != first else "")
            for reader, first in self.first.items()
            for signed in [self.signed.get(reader, first)]
        ]
        settled = f"Consensus: {self.consensus}" if self.consensus else "No consensus yet"
        return f"{'; '.join(reads)}. {settled}."


def differences(histories: Mapping[Case, Sequence[History]]) -> list[Difference]:
    """The cases whose readers' first diagnoses differ, or whose latest ones do."""
    spelt, found = Labels("diagnosis"), []
    for case, each in histories.items():
        first = {
            history.reader: spelt(history.first.diagnosis) for history in each if history.first
        }
        signed = {h.reader: spelt(h.signed.diagnosis) for h in each if h.signed}
        if _differ(first.values()) or _differ((first | signed).values()):
            recorded = latest_consensus(each)
            consensus = spelt(recorded[1].diagnosis) if recorded else None
            found.append(Difference(case.blind_name, first, signed, consensus))
    return found


def settled_diagnosis(histories: Sequence[History]) -> str | None:
    """The recorded consensus, or else the diagnosis from which no read of two or more differs."""
    if recorded := latest_consensus(histories):
        return recorded[1].diagnosis
    readers = [history for history in histories if history.first]
    given = [read.diagnosis for h in readers for read in (h.first, h.latest) if read]
    if len(readers) < 2 or _differ(given):
        return None
    spelt = Labels("diagnosis")
    return reduce(lambda one, other: shared_diagnosis(one, other) or one, map(spelt, given))


def _differ(diagnoses: Iterable[str]) -> bool:
    return not all(same(*pair) for pair in combinations(diagnoses, 2))
