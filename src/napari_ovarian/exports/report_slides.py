"""What a report shows of the model's findings on one slide."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import PatchMap
from napari_ovarian.diagnosis.result import Result, counted
from napari_ovarian.exports.colours import legend
from napari_ovarian.exports.pages import embedded
from napari_ovarian.exports.pictures import heatmap_picture
from napari_ovarian.exports.report_pictures import MOST_FIELDS
from napari_ovarian.reading.case_analysis import CaseAnalysis, Regions
from napari_ovarian.reading.history import History
from napari_ovarian.reading.worklist import Case
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

HEATMAP_PX, PATCH_PX, PATCHES = 600, 256, 4


def slide_title(case: Case, name: str) -> str:
    """With its block, and without the number of any field of view."""
    first = case.slides[name][0]
    return case.title(first).replace(case.images[first], name, 1)


def slide_section(
    case_analysis: CaseAnalysis, history: History, result: Result, regions: Regions
) -> dict[str, Any]:
    rows: list[Row] = [] if result.status == "failed" else case_analysis.case.slides[result.slide]
    drawn = [region for row in rows for region in regions[row]]
    verdicts = iter(result.regions)
    labels = sorted(result.probabilities, key=lambda name: -result.probabilities[name])[:2]
    if history.latest and labels:
        labels.append(history.latest.diagnosis)
    heatmaps, first = [], 1
    for row, patch_map in zip(rows[:MOST_FIELDS], result.maps, strict=False):
        heatmaps.append(
            embedded(_heatmap(case_analysis.analyses[row], patch_map, regions[row], first))
        )
        first += len(regions[row])
    own = {row: regions[row] for row in rows}
    evidence_pictures = {
        label: case_analysis.evidence_pictures(label, own, PATCHES, PATCH_PX) for label in labels
    }
    return {
        "result": result,
        "title": slide_title(case_analysis.case, result.slide),
        "heatmaps": heatmaps,
        "colours": dict(legend(result.maps[0].classes)) if rows else {},
        "fields": len(rows),
        "pixel_sizes": [_pixel_size(case_analysis.slides[row]) for row in rows],
        "remarks": [remark for row in rows for remark in case_analysis.slides[row].source.remarks],
        "patch_um": case_analysis.model.card.geometry.patch_um,
        "evidence": {
            label: [(embedded(Image.fromarray(e.picture)), e.patch.probability) for e in found]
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
