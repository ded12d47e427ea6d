"""A cohort table as a spreadsheet program saves it becomes records of text."""

import csv
import io
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from napari_ovarian.cohorts.rows import Problem
from napari_ovarian.cohorts.tables.headings import are_anatomical, known_columns, plain
from napari_ovarian.cohorts.tables.records import Record, is_blank
from napari_ovarian.cohorts.tables.unused_columns import Column
from napari_ovarian.errors import OvarianError
from napari_ovarian.text import decoded, listed

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")  # the last two only to be told to use xlsx
SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOKS)

_LINES_ABOVE_HEADER = 50
_LARGEST_FILE = 50_000_000  # bytes
_UNCALCULATED = "\uffff"  # It stands for a formula without a value, since no xlsx cell can hold it.

Lines = dict[int, list[str]]  # the cells of each row, by its number


@dataclass(frozen=True)
class Table:
    records: dict[int, Record]  # by row number
    problems: list[Problem] = field(default_factory=list)
    used: dict[str, str] = field(default_factory=dict)  # the heading of each known column
    unused: dict[str, Column] = field(default_factory=dict)  # the other columns, by heading

    @property
    def notes(self) -> list[str]:
        """Which columns were used and which were not, unless the headings say so themselves."""
        used = [
            name if plain(heading) == plain(name) else f"{heading!r} as {name}"
            for name, heading in self.used.items()
        ]
        if used == list(self.used) and not self.unused:
            return []
        notes = [f"Columns used: {listed(used)}."]
        if self.unused:
            notes.append(f"Columns not used: {listed(map(repr, self.unused))}.")
        return notes


def read_table(path: Path) -> Table:
    """The rows under the header, with the problems of those that cannot be read."""
    workbook = path.suffix.lower() in _WORKBOOKS
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise OvarianError(f"{path} is over {_LARGEST_FILE // 10**6} MB; split the table.")
        lines = _sheet(path) if workbook else _csv(path)
    except OSError as error:
        raise OvarianError(f"Cannot read {path} ({error.strerror}); check its name.") from error
    first, columns = _header(lines.items())
    if not columns:
        raise OvarianError(
            f"{path} has no column headed 'path'; add a header row such as path,label,patient."
        )
    header = [cell.strip() for cell in lines[first]]
    headings = [plain(cell) for cell in header]
    if twice := [name for name, at in columns.items() if headings.count(headings[at]) > 1]:
        raise OvarianError(f"{path} has two columns headed '{twice[0]}'; remove or rename one.")

    body = _body(lines, first, columns.get("path"))
    cells = [
        {number: line[at] for number, line in body.items() if any(line[at : at + 1])}
        for at in range(len(header))
    ]
    if "site" in columns and are_anatomical(cells[columns["site"]].values()):
        columns = known_columns(["" if at == columns["site"] else h for at, h in enumerate(header)])
    for at, heading in enumerate(headings):  # Under this heading there may be comments instead.
        if heading in ("annotation", "annotations") and _are_region_files(cells[at].values()):
            columns.setdefault("regions", at)
    records = {
        number: {name: cells[at][number] for name, at in columns.items() if number in cells[at]}
        for number in body
    }
    _require_values(path, records)
    unused = {
        heading: {n: text for n, text in cells[at].items() if _is_value(text)}
        for at, heading in enumerate(header)
        if heading and at not in columns.values()
    }
    too_long = "There are more values than headings; put quotes round any value that has a comma."
    problems = [
        Problem((number,), too_long)
        for number, line in body.items()
        if any(line[len(header) :]) and not workbook
    ]
    return Table(records, problems, {name: header[at] for name, at in columns.items()}, unused)


def _body(lines: Lines, first: int, path_at: int | None) -> Lines:
    """The lines under the header, other than empty ones and totals."""
    body = {}
    for number, line in lines.items():
        line = [cell.replace("\0", "").strip() for cell in line]
        path = line[path_at] if path_at is not None and path_at < len(line) else ""
        if number > first and "".join(line).strip("`") and plain(path) not in ("total", "sum"):
            body[number] = line
    return body


def _are_region_files(texts: Iterable[str]) -> bool:
    return any(text.lower().endswith(("json", ".xml", ".ndpa", ".gz", ".zip")) for text in texts)


def _is_value(text: str) -> bool:
    return text != _UNCALCULATED and not is_blank(text)


def _require_values(path: Path, records: dict[int, Record]) -> None:
    for number, record in records.items():
        for column, text in record.items():
            if text == _UNCALCULATED:
                raise OvarianError(
                    f"The {column} in row {number} of {path} is a formula whose value was not "
                    "saved; open the workbook in Excel or LibreOffice, and save it again."
                )


def _header(lines: Iterable[tuple[int, list[str]]]) -> tuple[int, dict[str, int]]:
    """The number and the known columns of the line that is most like a header, if any is."""
    headers = [
        (number, columns)
        for number, line in islice(lines, _LINES_ABOVE_HEADER)
        if "path" in (columns := known_columns(line))
        or {"image_id", "image_width"} <= columns.keys()
    ]
    return max(headers, key=lambda header: len(header[1]), default=(0, {}))


def _csv(path: Path) -> Lines:
    """The cells under the separator that makes the most of the header."""
    try:
        text = decoded(path.read_bytes())
    except ValueError as error:
        raise OvarianError(f"{path} is not readable text; save it as CSV UTF-8 or xlsx.") from error

    def split(text: str, separator: str, strict: bool) -> Iterable[tuple[int, list[str]]]:
        rows = csv.reader(
            io.StringIO(text, newline=None),
            delimiter=separator,
            skipinitialspace=True,
            strict=strict,
        )
        return enumerate(rows, start=1)

    start = text[: csv.field_size_limit()]
    separator = max("\t;,", key=lambda one: len(_header(split(start, one, strict=False))[1]))
    lines: Lines = {}
    try:  # strictly, or a quote that is never closed would swallow the rows below it
        lines.update(split(text, separator, strict=True))
    except csv.Error as error:
        raise OvarianError(
            f"Row {len(lines) + 1} of {path} has a stray quote ({error}); remove or close it."
        ) from error
    return lines


def _sheet(path: Path) -> Lines:
    """The cells of the one visible sheet that has a header."""
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            book = openpyxl.load_workbook(file, data_only=True)
            formulas = openpyxl.load_workbook(file)
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            raise OvarianError(
                f"{path} is not a readable xlsx workbook; save it again as xlsx or CSV UTF-8."
            ) from error
    visible = {
        sheet.title: _lines(sheet, formulas[sheet.title])
        for sheet in book
        if sheet.sheet_state == "visible"
    }
    titles = [title for title, lines in visible.items() if _header(lines.items())[1]]
    if len(titles) > 1:
        raise OvarianError(
            f"{path} lists slides on the sheets {listed(map(repr, titles))}; merge them, or hide "
            "all but one."
        )
    return visible[titles[0]] if titles else {}


def _lines(sheet: Any, formulas: Any) -> Lines:
    # The public iterators make every cell up to the last formatted one, which may be a million
    # rows down.
    cells = {at: _shown(cell.value, cell.number_format) for at, cell in sheet._cells.items()}
    for at, cell in formulas._cells.items():
        # A formula that was calculated, and gave empty text, has the type "str".
        if cell.data_type == "f" and not cells[at] and sheet._cells[at].data_type == "n":
            cells[at] = _UNCALCULATED
    for merged in sheet.merged_cells.ranges:  # A merged cell applies to all of its rows.
        cells |= dict.fromkeys(merged.left, cells[merged.min_row, merged.min_col])
    lines: Lines = {}
    for (row, column), text in sorted(cells.items()):
        if text:
            line = lines.setdefault(row, [])
            line += [""] * (column - 1 - len(line)) + [text]
    return lines


def _shown(value: object, number_format: str) -> str:
    """A cell as text, with the leading zeros that its format gives an identifier."""
    if isinstance(value, int) and not number_format.strip("0"):
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value)
