"""The pictures of a report that owe nothing to the model: overviews, figures and DAB."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from PIL import Image

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.figures import bookmark_figure
from napari_ovarian.exports.pages import embedded
from napari_ovarian.reading.case_analysis import CaseAnalysis, Regions
from napari_ovarian.reading.history import History
from napari_ovarian.reading.records import Stain
from napari_ovarian.reading.worklist import UNNAMED_STAIN
from napari_ovarian.slides.marks import Mark, length_text, mark_title
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.tissue.dab import measure_dab

OVERVIEW_PX, FIGURE_PX = 800, 1400
MOST_FIELDS = 6  # pictures of a slide that comes as many fields of view


class Captioned(NamedTuple):
    picture: str  # embedded
    caption: str


class DabPictures(NamedTuple):
    stain: Stain
    slide: str
    pictures: list[Captioned]
    cautions: list[str]


def overviews(analysis: CaseAnalysis, stains: Mapping[str, Stain]) -> Iterator[Captioned]:
    """Each slide as it was scanned."""
    for rows in analysis.case.slides.values():
        for row in rows[:MOST_FIELDS]:
            if (slide := analysis.slides.get(row)) and slide.pixel_size:
                width = length_text(slide.shape[1] * slide.pixel_size[1])
                caption = f"{_described(analysis, row, stains)} ({width} wide)"
                yield Captioned(embedded(_overview(slide)), caption)


def figures(
    analysis: CaseAnalysis, history: History, regions: Regions, stains: Mapping[str, Stain]
) -> Iterator[Captioned]:
    """The views that the reader bookmarked for the report."""
    for row, slide, marks in _marks(analysis, history):
        reported = [mark for mark in marks if mark.in_report]
        for mark in (mark for mark in reported if mark.kind == "bookmark"):
            picture = bookmark_figure(slide, mark, regions[row], reported, FIGURE_PX)
            words = mark.name.rstrip("."), _described(analysis, row, stains)
            yield Captioned(embedded(picture), ". ".join(filter(None, words)))


def measurements(analysis: CaseAnalysis, history: History) -> Iterator[tuple[str, str, str]]:
    """The name, the length and the slide of each ruler."""
    for row, slide, marks in _marks(analysis, history):
        for index, mark in enumerate(marks):
            if mark.kind == "ruler" and mark.in_report:
                length = length_text(mark.microns(slide.known_pixel_size()))
                yield mark_title(marks, index), length, analysis.case.title(row)


def dab_pictures(analysis: CaseAnalysis, stains: Mapping[str, Stain]) -> Iterator[DabPictures]:
    """The figures are those that were recorded. Only the pictures are made again."""
    case = analysis.case
    for stain, dab in ((stain, stain.dab) for stain in stains.values() if stain.dab):
        if (row := _measured_on(analysis, stain)) is None:
            continue
        try:
            reading = measure_dab(analysis.slides[row], dab.region.region.outline)
        except OvarianError:  # Its message could name the file.
            yield DabPictures(stain, case.title(row), [], ["The slide could not be read again."])
            continue
        field, whole = reading.typical, reading.overview
        pictures = [
            (whole.rgb, f"{dab.region.name}, {length_text(whole.width_um)} wide"),
            (reading.located(field, dab.threshold), "Green is positive"),
            (field.rgb, f"The boxed field, {length_text(field.width_um)} wide"),
            (field.marked(dab.threshold), "Green is positive"),
        ]
        shown = [Captioned(embedded(Image.fromarray(rgb)), words) for rgb, words in pictures]
        yield DabPictures(stain, case.title(row), shown, reading.cautions)


def _overview(slide: Slide) -> Image.Image:
    height, width = slide.shape
    whole = Mark("bookmark", ((0, 0), (0, width), (height, width), (height, 0)))
    down, across = (n * um for n, um in zip(slide.shape, slide.known_pixel_size(), strict=True))
    return bookmark_figure(slide, whole, width=max(200, round(OVERVIEW_PX * min(1, across / down))))


def _described(analysis: CaseAnalysis, row: Row, stains: Mapping[str, Stain]) -> str:
    """A stain that the table does not name is called by the marker that was measured on it."""
    name = analysis.case.stains.get(row, "H&E")
    if name == UNNAMED_STAIN:
        measured = (marker for marker, one in stains.items() if _measured_on(analysis, one) == row)
        name = next(measured, name.lower())
    return f"{analysis.case.title(row)}, {name}"


def _measured_on(analysis: CaseAnalysis, stain: Stain) -> Row | None:
    names = analysis.case.current([stain.dab.region.slide]) if stain.dab else ()
    return next((row for row, one in analysis.inputs.items() if one.slide in names), None)


def _marks(analysis: CaseAnalysis, history: History) -> Iterator[tuple[Row, Slide, list[Mark]]]:
    for row in analysis.case.images:
        if (slide := analysis.slides.get(row)) and slide.pixel_size:
            yield row, slide, history.marks(slide.fingerprint)
