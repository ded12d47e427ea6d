"""A worklist's cases, each with a code of its own, and which of them a record is about."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.reading.worklist import Case, cases_of, code_of, path_code


class Roster:
    """Neither a path nor an image identifies a case alone: files are renamed, and copied."""

    def __init__(self, rows: Sequence[Row] = (), folder: Path = Path()) -> None:
        """A file that several cases list, such as a control, gives none of them its code."""
        cases = cases_of(rows, folder)
        paths = {case: {path_code(row.path, folder) for row in case.rows} for case in cases}
        listings = Counter(code for codes in paths.values() for code in codes)
        own = {case: [c for c in codes if listings[c] == 1] for case, codes in paths.items()}
        for case, codes in own.items():
            case.code = min(codes) if codes else code_of(case.code + case.own_name)
        _make_names_unique(cases)
        # These include the codes that a case may have had before it gained a slide.
        self._codes = {case: {case.code, *codes} for case, codes in own.items()}
        self._named = {code: case for case, codes in self._codes.items() for code in codes}
        self.cases = sorted(cases, key=lambda case: case.code)

    def codes(self, case: Case) -> set[str]:
        return self._codes.get(case, {case.code})

    def named(self, code: str) -> Case | None:
        return self._named.get(code)

    def is_about(self, case: Case, code: str, slides: Sequence[str]) -> bool:
        """Whether a record with this code and these fingerprints is about the case."""
        then, now = case.current(slides), set(case.fingerprints)
        if code in self.codes(case):
            return _nested(then, now)
        if not (now and now <= then):
            return False
        if (named := self.named(code)) and _nested(set(named.identify()), named.current(slides)):
            return False
        # The case was renamed, or has lost a slide, unless another fits the record as well.
        others = (other for other in self.cases if other is not case)
        if now == then:
            return not any(other.fingerprints == case.fingerprints for other in others)
        all_open = len(case.fingerprints) >= len(case.rows)
        return all_open and not any(
            now <= set(other.identify()) <= other.current(slides) for other in others
        )


def _nested(then: set[str], now: set[str]) -> bool:
    """Slides may have been added, or be missing or not yet opened, but none has been replaced."""
    return then <= now or now <= then


def _make_names_unique(cases: Iterable[Case]) -> None:
    """Among a thousand cases, two often get the same six digits."""
    ordered = sorted(cases, key=lambda case: (case.code, case.own_name))
    holders = {case.blind_name: case for case in reversed(ordered)}
    for case in ordered:
        while holders.setdefault(case.blind_name, case) is not case:
            case.code = code_of(case.code)
