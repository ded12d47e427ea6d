"""CSV files that are safe to open in a spreadsheet."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from napari_ovarian import storage
from napari_ovarian.diagnosis.patch_map import PatchMap
from napari_ovarian.exports.colours import legend

_CELLS_AT_ONCE = 50_000
_DECIMALS = 6
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_table(
    path: str | Path, rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()
) -> None:
    """Write `columns` and then every other key of the rows. None is an empty cell."""
    header = list(dict.fromkeys([*columns, *(key for row in rows for key in row)]))
    content = _csv(header, *(map(row.get, header) for row in rows))
    with storage.writing(path) as draft:
        draft.write_bytes(_mark_for(content) + content)


def write_patches(
    path: str | Path, patch_map: PatchMap, *more_fields: PatchMap, note: str = ""
) -> None:
    """One row for each classified cell: its box in level-0 pixels, class and probabilities.

    Several fields of one slide are numbered from 1 in a further column. A `note`, the model's
    caveat, is the last: on every row, so that it survives sorting and filtering.
    """
    header = ["x", "y", "width", "height", "class", *(f"p_{name}" for name in patch_map.classes)]
    if more_fields:
        header.append("field")
    if note:
        header.append("note")
    with storage.writing(path) as draft, draft.open("wb") as file:
        file.write(_mark_for(_csv([*header, note])) + _csv(header))
        for number, field in enumerate([patch_map, *more_fields], start=1):
            for cells in _patch_columns(field):
                if more_fields:
                    cells.append(np.full(len(cells[0]), b"%d" % number))
                if note:
                    cells.append(np.full(len(cells[0]), _csv([note]).rstrip()))
                file.write(_lines(cells))


def _patch_columns(patch_map: PatchMap) -> Iterator[list[np.ndarray]]:
    names = np.array([b"", *(_csv([name]).rstrip() for name, _ in legend(patch_map.classes))])
    height, width = patch_map.state.shape
    band = max(1, _CELLS_AT_ONCE // width)
    for first in range(0, height, band):
        labels = patch_map.labels(np.s_[first : first + band, :])
        rows, columns = np.nonzero(labels)
        if len(rows):
            top, left, bottom, right = patch_map.grid.boxes(rows + first, columns).T
            cells = [whole_numbers(values) for values in (left, top, right - left, bottom - top)]
            cells.append(names[labels[rows, columns]])
            yield [*cells, *map(_decimal, patch_map.probabilities[rows + first, columns].T)]


def _mark_for(text: bytes) -> bytes:
    """Excel shows "mm²" garbled without a byte-order mark. Plain ASCII needs none."""
    return b"" if text.isascii() else codecs.BOM_UTF8


def _csv(*rows: Iterable[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, cells) for cells in rows)
    return text.getvalue().encode(errors="replace")  # A file's name need not be valid Unicode.


def whole_numbers(numbers: np.ndarray) -> np.ndarray:
    distinct, which = np.unique(numbers, return_inverse=True)
    return np.array([b"%d" % number for number in distinct])[which]


def _decimal(probabilities: np.ndarray) -> np.ndarray:
    rest = np.rint(probabilities.astype(np.float64) * 10**_DECIMALS).astype(np.uint32)
    text = np.full((len(rest), _DECIMALS + 2), ord("."), np.uint8)
    for place in (*range(_DECIMALS + 1, 1, -1), 0):
        rest, text[:, place] = rest // 10, rest % 10 + ord("0")
    return text.view(f"S{_DECIMALS + 2}")[:, 0]


def _lines(columns: list[np.ndarray]) -> bytes:
    parts: list[np.ndarray | bytes] = [part for column in columns for part in (column, b",")]
    return joined([*parts[:-1], b"\r\n"])


def joined(parts: Sequence[np.ndarray | bytes]) -> bytes:
    """Join columns of fixed-width bytes without their padding, five times as fast as savetxt.

    A part that is plain bytes is repeated on each line.
    """
    columns = np.broadcast_arrays(*map(np.asarray, parts))
    text = np.hstack([np.ascontiguousarray(column)[:, None].view(np.uint8) for column in columns])
    return text[text != 0].tobytes()
