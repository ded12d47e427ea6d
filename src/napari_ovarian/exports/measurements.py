"""Tables of a slide's regions and of its marks, with one row for each."""

import math
from collections.abc import Sequence
from pathlib import Path

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.exports.tables import write_table
from napari_ovarian.slides.marks import Mark, mark_title
from napari_ovarian.slides.regions import Region, region_title


def write_region_table(
    path: str | Path,
    regions: Sequence[Region],
    results: Sequence[Result | None],
    pixel_size: tuple[float, float],
) -> None:
    """A region that is excluded or not yet classified has no result, and its cells stay empty."""
    classes = dict.fromkeys(name for result in results if result for name in result.composition)
    rows = []
    for index, (region, result) in enumerate(zip(regions, results, strict=True)):
        row: dict[str, object] = {
            "name": region_title(regions, index),
            "class": region.label,
            "excluded": region.excluded,
            "area_mm2": round(region.outline.area * math.prod(pixel_size) / 1e6, 6),
            "tissue_mm2": result and round(result.area_mm2, 6),
            "verdict": result.headline if result else "" if region.excluded else "Not classified",
        }
        for name in classes:
            row[f"mm2_{name}"] = result and round(result.composition.get(name, 0), 6)
            row[f"percent_{name}"] = result and round(100 * result.shares.get(name, 0), 1)
        reason = result.reason if result and result.status != "mapped" else ""
        notes = (reason, *result.cautions, result.premise, result.note) if result else ()
        rows.append(row | {"note": " ".join(filter(None, notes))})
    write_table(path, rows)


def write_mark_table(
    path: str | Path, marks: Sequence[Mark], pixel_size: tuple[float, float]
) -> None:
    """A bookmark's two points are opposite corners of its view."""
    rows = []
    for index, mark in enumerate(marks):
        (y1, x1), (y2, x2) = mark.points[0], mark.points[len(mark.points) // 2]
        length = round(mark.microns(pixel_size), 1) if mark.kind == "ruler" else None
        ends = {"x1": x1, "y1": y1, "x2": x2, "y2": y2}
        row = {"name": mark_title(marks, index), "kind": mark.kind, "length_um": length}
        rows.append(row | {key: round(value, 1) for key, value in ends.items()})
    write_table(path, rows)
