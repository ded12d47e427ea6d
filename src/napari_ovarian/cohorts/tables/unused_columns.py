"""What the columns that a cohort does not use show about its patients and rows."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence

from toolz import groupby

from napari_ovarian.cohorts.rows import Problem, Row
from napari_ovarian.cohorts.tables.headings import CASE_NUMBERS, NUMBER, PATIENT_NUMBERS, plain

Column = dict[int, str]  # the filled cells, by row number

_PERSONAL = "(patient|sur|last|family|full)name|dob|dateofbirth|birthdate"
# These differ between the fields of one slide, or are shared by unrelated patients.
_NO_IDENTIFIER = re.compile(
    r"^(field|fov|image|img|photo|tile|patch|roi|region|row|scan|batch|run|stain|icd|snomed)"
    r"|^(x|y|id|no|index)$|date|time|size|width|height|checksum|md5|sha\d|file|path$"
)
_EXCLUDING = {
    "exclu(de|ded|sion)|ignore|omit|skip": ("yes", "y", "true", "1", "x", "exclude", "excluded"),
    "included?|use|keep": ("no", "n", "false", "0"),
}
_CODE = re.compile(r"[^\W\d_]+[ _-]?\d[\w/.-]*|\d+[/-]\d{3,}\w*|\d{5,}")


def pooled_patients(rows: Sequence[Row], unused: dict[str, Column]) -> list[Problem]:
    """Rows that would count as one slide or patient, though another column tells them apart."""
    problems = []
    for heading, cells in unused.items():
        if _is_headed(heading, PATIENT_NUMBERS):
            groups = _grouped(rows, cells, lambda row: row.patient)
        elif _is_headed(heading, (*CASE_NUMBERS, _PERSONAL)):
            groups = _grouped(rows, cells, lambda row: row.slide)
        elif _holds_identifiers(heading, cells):
            unnamed = [row for row in rows if row.patient == row.slide]
            groups = _grouped(unnamed, cells, lambda row: row.slide)
        else:
            continue
        sentence = (
            f"These rows would count as one patient, but differ in the column {heading!r}; correct "
            "them, rename that column 'patient' or 'case' if that is what it holds, or remove it."
        )
        problems += [
            Problem(tuple(row.number for row in group), sentence)
            for group in groups
            if len({cells[row.number].casefold() for row in group}) > 1
        ]
    return problems


def split_patients(rows: Sequence[Row], unused: dict[str, Column]) -> list[Problem]:
    """Rows that would count as several patients, though another column ties them together."""
    return [
        Problem(
            tuple(row.number for row in group),
            f"These rows would count as different patients, but share a value in the column "
            f"{heading!r}; correct them, rename that column 'patient' if it names the patients, or "
            "else remove it.",
        )
        for heading, cells in unused.items()
        for group in _of_one_patient(rows, heading, cells)
        if len({row.patient for row in group}) > 1
    ]


def marked_for_exclusion(unused: dict[str, Column]) -> list[Problem]:
    """Rows that would be learnt from, though a column such as "Exclude" says to leave them out."""
    return [
        Problem((number,), f"The column {heading!r} excludes this row; delete the row or column.")
        for heading, cells in unused.items()
        for pattern, marks in _EXCLUDING.items()
        if _is_headed(heading, [pattern])
        for number, text in cells.items()
        if text.casefold() in marks
    ]


def _of_one_patient(rows: Sequence[Row], heading: str, cells: Column) -> list[list[Row]]:
    """The rows that share each value of a column, if it appears to identify patients."""
    groups = _grouped(rows, cells, lambda row: (row.site, cells[row.number].casefold()))
    if _is_headed(heading, (*PATIENT_NUMBERS, *CASE_NUMBERS)):
        return groups
    if any(row.patient not in (row.slide, row.case) for row in rows):
        return []
    # Unlike a stage or a diagnostic code, an identifier has many values, each with one label.
    many = len(groups) >= 2 * max(2, len({row.label for row in rows}))
    one_label = all(len({row.label for row in group}) == 1 for group in groups)
    return groups if many and one_label and _holds_identifiers(heading, cells) else []


def _is_headed(heading: str, patterns: Iterable[str]) -> bool:
    return any(re.fullmatch(pattern, plain(heading)) for pattern in patterns)


def _holds_identifiers(heading: str, cells: Column) -> bool:
    if _NO_IDENTIFIER.search(plain(heading)):
        return False
    return _is_headed(heading, [f".+{NUMBER}", "name", _PERSONAL]) or all(
        map(_CODE.fullmatch, cells.values())
    )


def _grouped(rows: Sequence[Row], cells: Column, key: Callable[[Row], Hashable]) -> list[list[Row]]:
    return list(groupby(key, (row for row in rows if row.number in cells)).values())
