"""A case as one self-contained page, and as a few lines for a laboratory system.

Neither is given a path, a file's name, a slide's metadata or the reader's notes.
"""

import base64
import io
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from napari_ovarian import storage
from napari_ovarian.cohorts.rows import Row
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import PatchMap
from napari_ovarian.diagnosis.result import Result, counted
from napari_ovarian.exports.colours import legend
from napari_ovarian.exports.pictures import heatmap_picture
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.models.summary import describe
from napari_ovarian.percentages import as_percent, as_probability
from napari_ovarian.reading import second_opinion, stains
from napari_ovarian.reading.case_analysis import CaseAnalysis, Regions
from napari_ovarian.reading.history import History
from napari_ovarian.reading.worklist import Case
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

NOTICE = "For research use only. Not a medical device, and not a basis for patient care."
TRAINED_ON = "The model was trained on this patient, so its verdict is not an independent opinion."
OTHER_MODEL = (
    "The case was signed with another model, so the signature does not cover this verdict."
)
HEATMAP_PX, PATCH_PX, PATCHES = 600, 256, 4
MOST_HEATMAPS = 6  # of a slide that comes as many fields of view


def case_name(case: Case, history: History) -> str:
    """A name that the user chose, in the dock or the table's `case` column; else the code."""
    return history.name or case.rows[0].case or case.blind_name


def report_text(case_analysis: CaseAnalysis, history: History) -> str:
    with case_analysis.as_signed(history) as signed:
        results = signed.results(signed.regions(history.as_signed))
        return _text(signed, case_analysis.with_inputs(history), results)


def write_report(path: str | Path, case_analysis: CaseAnalysis, history: History) -> None:
    """Report a fully mapped case. A signed case is reported as it was signed."""
    with case_analysis.as_signed(history) as signed:
        page = _page(signed, case_analysis.with_inputs(history))
    with storage.writing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def unsigned_remark(history: History) -> str:
    changes = history.unsigned_changes
    return f"Changed since signing, and not yet signed: {'; '.join(changes)}." if changes else ""


def _page(case_analysis: CaseAnalysis, history: History) -> str:
    import jinja2

    regions = case_analysis.regions(history.as_signed)
    results = case_analysis.results(regions)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("napari_ovarian.exports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"spelt_out": spelt_out, "panel": _panel, "css": _css, "mm2": _mm2}
    pages.filters |= {"percent": as_percent, "probability": as_probability}
    return pages.get_template("report.html").render(
        name=case_name(case_analysis.case, history),
        today=datetime.now().astimezone(),
        notice=NOTICE,
        note=case_analysis.model.card.note,
        history=history,
        unsigned=unsigned_remark(history),
        flags=_flags(case_analysis, history, results),
        at_odds=second_opinion.at_odds(results),
        premise=second_opinion.premise(results.values()),
        caveat=stains.CAVEAT,
        slides=[_slide(case_analysis, history, result, regions) for result in results.values()],
        model=describe(case_analysis.model),
        text=_text(case_analysis, history, results),
    )


def spelt_out(diagnosis: str) -> str:
    return f"{SUBTYPES[diagnosis]} ({diagnosis})" if diagnosis in SUBTYPES else diagnosis


def _flags(
    case_analysis: CaseAnalysis, history: History, results: Mapping[str, Result]
) -> list[str]:
    diagnosis = history.latest.diagnosis if history.latest else None
    flags = [
        *second_opinion.flags(diagnosis, results),
        *second_opinion.cautions(results),
        *stains.unusual(diagnosis or "", history.as_signed.stains),
    ]
    if case_analysis.project.trained_on(case_analysis.model, case_analysis.case):
        flags.append(TRAINED_ON)
    if history.signature and history.signature.model != case_analysis.model.checksum:
        flags.append(OTHER_MODEL)
    return flags


def _text(case_analysis: CaseAnalysis, history: History, results: Mapping[str, Result]) -> str:
    lines = [case_name(case_analysis.case, history)]
    for words, entry, read in history.reads:
        if read is history.latest:
            words = words if read.signed else f"{words}, not signed"
            by = f"{entry.reader}, {entry.time:%Y-%m-%d}"
            lines.append(f"{words}: {spelt_out(read.diagnosis)}, {read.confidence} ({by}).")
    if history.as_signed.stains:
        lines.append(f"Immunostains: {_panel(history.as_signed)}. {stains.CAVEAT}")
    lines.append(unsigned_remark(history))
    model = case_analysis.model
    note = f"; {model.card.note}" if model.card.note else ""
    lines.append(f"Model: {model.name}, {model.checksum[:12]}{note}.")
    for name, result in results.items():
        area = f", in {_mm2(result.area_mm2)} mm2 of tissue" if result.area_mm2 else ""
        lines.append(f"{name}: {result.headline}{area}.")
    lines += [
        *_flags(case_analysis, history, results),
        second_opinion.premise(results.values()),
        NOTICE,
    ]
    return "\n".join(filter(None, lines))


def _panel(history: History) -> str:
    return ", ".join(f"{marker} {result}" for marker, result in history.stains.items())


def _slide(
    case_analysis: CaseAnalysis, history: History, result: Result, regions: Regions
) -> dict[str, Any]:
    rows: list[Row] = [] if result.status == "failed" else case_analysis.case.slides[result.slide]
    drawn = [region for row in rows for region in regions[row]]
    verdicts = iter(result.regions)
    labels = sorted(result.probabilities, key=lambda name: -result.probabilities[name])[:2]
    if history.latest and labels:
        labels.append(history.latest.diagnosis)
    heatmaps, first = [], 1
    for row, patch_map in zip(rows[:MOST_HEATMAPS], result.maps, strict=False):
        heatmaps.append(
            _embedded(_heatmap(case_analysis.analyses[row], patch_map, regions[row], first))
        )
        first += len(regions[row])
    own = {row: regions[row] for row in rows}
    evidence_pictures = {
        label: case_analysis.evidence_pictures(label, own, PATCHES, PATCH_PX) for label in labels
    }
    return {
        "result": result,
        "heatmaps": heatmaps,
        "colours": dict(legend(result.maps[0].classes)) if rows else {},
        "fields": len(rows),
        "pixel_sizes": [_pixel_size(case_analysis.slides[row]) for row in rows],
        "remarks": [remark for row in rows for remark in case_analysis.slides[row].source.remarks],
        "patch_um": case_analysis.model.card.geometry.patch_um,
        "evidence": {
            label: [(_embedded(Image.fromarray(e.picture)), e.patch.probability) for e in found]
            for label, found in evidence_pictures.items()
            if found
        },
        "regions": [(region, None if region.excluded else next(verdicts)) for region in drawn],
        "excluded_mm2": sum(
            _excluded_mm2(case_analysis.analyses[row], regions[row]) for row in rows
        ),
    }


def _pixel_size(slide: Slide) -> str:
    """The page names nothing in the slide's file."""
    if slide.mpp_source == slide.source.pixel_size.source:
        return f"{slide.mpp:.4g} µm, as the file states"
    return f"{slide.mpp:.4g} µm, {slide.mpp_source}"


def _heatmap(
    analysis: Analysis, patch_map: PatchMap, regions: Sequence[Region], first: int
) -> Image.Image:
    """With the regions' outlines, numbered from `first`."""
    slide, size = analysis.slide, HEATMAP_PX
    picture = heatmap_picture(slide, patch_map, size, analysis.model.card.note)
    pixel = np.array(slide.known_pixel_size())
    scale = pixel * size / max(pixel * slide.shape)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(22)
    for number, region in enumerate(regions, start=first):
        outline = shapely.clip_by_rect(region.outline, 0, 0, *slide.shape)
        for ring in shapely.get_rings(shapely.get_parts(outline)):
            points = (np.array(ring.coords) * scale)[:, ::-1].ravel().tolist()
            draw.line(points, "white", 4, "curve")
            draw.line(points, "black", 2, "curve")
        for y, x in shapely.get_coordinates(outline.representative_point()) * scale:
            draw.text((x, y), str(number), "black", font, "mm", stroke_width=3, stroke_fill="white")
    return picture


def _excluded_mm2(analysis: Analysis, regions: Sequence[Region]) -> float:
    patch_map = analysis.map
    cells = patch_map.classified & ~counted(patch_map, regions)
    return float(patch_map.areas_mm2(*np.nonzero(cells)).sum())


def _embedded(picture: Image.Image) -> str:
    data = io.BytesIO()
    picture.save(data, "JPEG", quality=88, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"


def _mm2(area: float) -> str:
    """Three significant digits, and never an exponent."""
    digits = np.format_float_positional(area, 3, unique=False, fractional=False)
    return digits.rstrip(".") if area else "0"


def _css(text: str) -> str:
    """Inside a CSS string, where HTML's escapes mean nothing."""
    return "".join(f"\\{ord(letter):06x}" for letter in text[:60])
