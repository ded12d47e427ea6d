"""The XML of Aperio ImageScope."""

from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from napari_ovarian.slides.annotations.class_names import parse_class, parse_title
from napari_ovarian.slides.annotations.outlines import ellipse, outline_of, xml_points
from napari_ovarian.slides.regions import Region


def read_imagescope(root: Element) -> list[Region | None]:
    return [region for layer in root.iter("Annotation") for region in _regions(layer)]


def _regions(layer: Element) -> Iterator[Region | None]:
    """A layer's regions. One drawn with the negative pen is a hole in those around it."""
    layer_class = _layer_class(layer)
    positive: list[Region] = []
    negative: list[Region] = []
    for element in layer.iter("Region"):
        outline = _outline(element.get("Type", "0"), xml_points(list(element.iter("Vertex"))))
        if outline.is_empty:
            yield None
        else:
            side = negative if element.get("NegativeROA") == "1" else positive
            text = element.get("Text", "")
            side.append(Region(outline, text, *(layer_class or parse_title(text))))
    holes = shapely.STRtree([region.outline for region in negative])
    used: set[int] = set()
    for region in positive:
        around = holes.query(region.outline, "within")  # an island in a hole stays
        cutting = np.setdiff1d(holes.query(region.outline, "intersects"), around)
        used.update(cutting)
        if len(cutting):
            cut = region.outline.difference(shapely.union_all(holes.geometries[cutting]))
            region = replace(region, outline=cut)
        yield region
    for index, region in enumerate(negative):
        if index not in used:
            yield replace(region, label=None, excluded=True)


def _layer_class(layer: Element) -> tuple[str | None, bool] | None:
    """The layer's name or else its first attribute, where people also type the class."""
    names = [layer.get("Name", "")]
    for attribute in layer.findall("Attributes/Attribute")[:1]:
        names += [attribute.get("Value", ""), attribute.get("Name", "")]
    return next(filter(any, (parse_class(name) for name in names if name != "Description")), None)


def _outline(kind: str, points: np.ndarray) -> shapely.Geometry:
    if kind not in ("0", "1", "2") or not len(points):  # arrows, rulers and counters
        return shapely.Polygon()
    low, high = points.min(axis=0), points.max(axis=0)
    if kind == "2":  # an ellipse, by the corners of its box
        points = ellipse((low + high) / 2, (high - low) / 2)
    elif kind == "1" and len(points) == 2:
        points = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
    return outline_of([[points]])
