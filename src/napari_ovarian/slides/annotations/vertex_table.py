"""The CSV table of vertices that `exports.regions` writes."""

import csv
import io
import re

from napari_ovarian.slides.annotations.outlines import outline_of
from napari_ovarian.slides.regions import Region
from napari_ovarian.text import decoded


def is_vertex_table(start: bytes) -> bool:
    """A spreadsheet may have saved it again, with quotes, another separator or as UTF-16."""
    return bool(re.match(rb'"?region"?[,;\t]', start.replace(b"\0", b"")))


def read_csv(content: bytes) -> list[Region | None]:
    regions: dict[tuple[str, ...], dict[str, dict[str, list[list[float]]]]] = {}
    text = decoded(content)
    separator = min(",;\t", key=f"{text},;\t".index)
    for row in csv.DictReader(io.StringIO(text, newline=""), delimiter=separator):
        parts = regions.setdefault((row["region"], row["name"], row["label"], row["excluded"]), {})
        ring = parts.setdefault(row["part"], {}).setdefault(row["ring"], [])
        ring.append([float(row[axis].replace(",", ".")) for axis in "xy"])
    return [
        Region(
            outline_of([list(rings.values()) for rings in parts.values()]),
            _unguarded(name),
            _unguarded(label) or None,
            _is_true(excluded),
        )
        for (_, name, label, excluded), parts in regions.items()
    ]


def _is_true(cell: str) -> bool:
    """A spreadsheet in another language translates these words, and a guess could be wrong."""
    if cell.casefold() not in ("true", "false", ""):
        raise ValueError(f"the column 'excluded' has {cell!r} in place of True or False")
    return cell.casefold() == "true"


def _unguarded(cell: str) -> str:
    """Without the apostrophe that stops a spreadsheet from running the text as a formula."""
    return re.sub(r"^'(?=['\s]*[=+\-@])", "", cell)
