"""The CSV table of vertices that `exports.regions` writes."""

import csv
import io
import re

from napari_ovarian.slides.annotations.outlines import outline_of
from napari_ovarian.slides.regions import Region
from napari_ovarian.text import decoded


def read_csv(content: bytes) -> list[Region | None]:
    regions: dict[tuple[str, ...], dict[str, dict[str, list[list[float]]]]] = {}
    for row in csv.DictReader(io.StringIO(decoded(content), newline="")):
        parts = regions.setdefault((row["region"], row["name"], row["label"], row["excluded"]), {})
        ring = parts.setdefault(row["part"], {}).setdefault(row["ring"], [])
        ring.append([float(row["x"]), float(row["y"])])
    return [
        Region(
            outline_of([list(rings.values()) for rings in parts.values()]),
            _unguarded(name),
            _unguarded(label) or None,
            excluded.casefold() == "true",
        )
        for (_, name, label, excluded), parts in regions.items()
    ]


def _unguarded(cell: str) -> str:
    """Without the apostrophe that stops a spreadsheet from running the text as a formula."""
    return re.sub(r"^'(?=['\s]*[=+\-@])", "", cell)
