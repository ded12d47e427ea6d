"""The part of a report that gives the tumour content of the areas that the reader chose."""

from collections.abc import Iterator
from typing import NamedTuple

from napari_ovarian.cells.content import TumourContent
from napari_ovarian.cells.section import whole_section
from napari_ovarian.exports.figures import bookmark_figure
from napari_ovarian.exports.pages import embedded
from napari_ovarian.reading.case_analysis import CaseAnalysis
from napari_ovarian.reading.cell_history import CellRecords
from napari_ovarian.reading.history import History
from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

PICTURE_PX = 700
OUT_OF_DATE = "It has changed since it was counted; count it again in the Cells tab."


class ReportedArea(NamedTuple):
    title: str
    content: TumourContent | None  # None if it is out of date
    recorded: str  # by whom, and when
    slide: Slide
    region: Region

    @property
    def summary(self) -> str:
        return self.content.summary if self.content else OUT_OF_DATE

    @property
    def picture(self) -> str:
        height, width = self.slide.shape
        whole = Mark("bookmark", ((0, 0), (0, width), (height, width), (height, 0)))
        return embedded(bookmark_figure(self.slide, whole, [self.region], width=PICTURE_PX))


def reported_areas(case_analysis: CaseAnalysis, history: History) -> Iterator[ReportedArea]:
    """From the records alone. Pass the history as it was signed."""
    for row, regions in case_analysis.regions(history).items():
        slide = case_analysis.slides[row]
        records = CellRecords.of(history, slide.fingerprint)
        for number, region in enumerate([*regions, whole_section(slide.shape)], start=1):
            if records.is_reported(region):
                entry = next(e for e in history.entries if e.fact is records.areas[region.outline])
                name = region.name or f"Region {number}"
                yield ReportedArea(
                    f"{case_analysis.case.title(row)}, {name}",
                    records.current(region.outline, slide.pixel_size or (), regions),
                    f"{f'by {entry.reader} ' if entry.reader else ''}on {entry.time:%Y-%m-%d}",
                    slide,
                    Region(region.outline, name),
                )


def content_lines(areas: list[ReportedArea]) -> list[str]:
    """For the laboratory system's text."""
    lines = [f"Tumour content of {area.title}: {area.summary}" for area in areas]
    return [*lines, TumourContent.caveat] if lines else []
