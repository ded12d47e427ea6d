"""The area to dissect on one slide of a batch, and its files."""

from collections.abc import Sequence
from pathlib import Path

from napari_ovarian.cells.content import Minimums
from napari_ovarian.cells.counter import CellCounter
from napari_ovarian.cells.dissection import PROPOSED, Proposal, propose
from napari_ovarian.cells.section import CountedSection
from napari_ovarian.cohorts.rows import Row
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.exports.sheet import write_sheet
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

SHEET, OUTLINE = "dissection-sheet.pdf", "dissection.geojson"
IN_FIELDS = "The slide is a set of separate fields of view, so no outline can be drawn on it."


def minimums_from(min_tumour: float | None, min_cells: int | None) -> Minimums | None:
    """None if neither is given. If only one is, the other has its default."""
    if min_tumour is None and min_cells is None:
        return None
    return Minimums(
        float(Minimums.tumour_percent if min_tumour is None else min_tumour),
        int(Minimums.cells if min_cells is None else min_cells),
    )


def proposal_for(
    counter: CellCounter, regions: Sequence[Region], minimums: Minimums | None, fields: int
) -> Proposal | None:
    if minimums is None:
        return None
    if fields > 1:
        return Proposal(minimums, reason=IN_FIELDS)
    return propose(CountedSection.of(counter).as_reviewed(regions, {}), minimums)


def sheet_labels(row: Row, folder: Path) -> dict[str, str]:
    """The code ends the name of the slide's folder. Unlike the rest of it, it names no one."""
    code = folder.name.rpartition("-")[2]
    return {"Case": row.case or "", "Block": row.block or "", "Slide code": code}


def write_dissection(
    folder: Path, slide: Slide, proposal: Proposal, labels: dict[str, str]
) -> None:
    """Nothing is written if there is no outline."""
    if proposal.outline and proposal.content:
        write_regions(folder / OUTLINE, [Region(proposal.outline, PROPOSED)], slide)
        write_sheet(folder / SHEET, slide, proposal.outline, proposal.content, labels)
