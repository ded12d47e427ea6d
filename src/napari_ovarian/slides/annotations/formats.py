"""One parser for each format of annotations.

Each gives a Region for every area and None for everything else, and lets the errors of a
damaged file rise to `annotations.read_regions`, which words them.
"""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from defusedxml import ElementTree

from napari_ovarian.slides.annotations import ndpa
from napari_ovarian.slides.annotations.outlines import checked, ellipse, outline_of
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.text import decoded

Json = dict[str, Any]

_EXCLUDING = ("ignore", "ignore*", "exclude", "excluded", "exclusion")
# The names that ASAP, ImageScope, NDP.view and QuPath give until someone chooses one.
_UNNAMED = re.compile(r"none|unclassified|region\*|((annotation( group)?|layer|roi)\s*\d*)?")
# What QuPath computes, unlike what a person draws. Before version 0.3 the type was the "id".
_COMPUTED = (
    *("cell", "detection", "tile", "root"),
    *("PathCellObject", "PathDetectionObject", "PathTileObject", "PathRootObject"),
)


def read_geojson(content: bytes, origin: tuple[int, int]) -> list[Region | None]:
    """A feature, a collection, a hierarchy, a bare geometry, or a list of any of these."""
    return [
        _geojson_region(geometry, properties, origin)
        for geometry, properties in _geometries(json.loads(content), {})
    ]


def _geometries(node: Any, properties: Json) -> Iterator[tuple[Json, Json]]:
    """Each plain geometry under a node, with the properties of its feature."""
    if isinstance(node, list):
        for item in node:
            yield from _geometries(item, properties)
    elif "root" in node:
        yield from _geometries(node["root"], properties)
    elif node["type"] == "FeatureCollection":
        yield from _geometries(node["features"], properties)
    elif node["type"] == "GeometryCollection":
        yield from _geometries(node["geometries"], properties)
    elif node["type"] == "Feature":
        properties = node.get("properties") or {}
        types = (properties.get(key) for key in ("objectType", "object_type", "type"))
        properties = properties | {"objectType": next(filter(None, types), node.get("id"))}
        children = properties.get("childObjects", properties.get("children"))
        yield from _geometries(node["geometry"] or [], properties)
        yield from _geometries(children if isinstance(children, list) else [], properties)
    else:
        yield node, properties


def _geojson_region(geometry: Json, properties: Json, origin: tuple[int, int]) -> Region | None:
    kind = geometry["type"].removeprefix("Multi")
    not_drawn = properties.get("objectType") in _COMPUTED or properties.get("isMissing") is True
    if kind in ("Point", "LineString") or not_drawn:
        return None
    if kind != "Polygon":
        raise ValueError(f"{kind!r} is not a GeoJSON type")
    parts = [geometry["coordinates"]] if geometry["type"] == kind else geometry["coordinates"]
    label, excluded = meaning(_qupath_class(properties.get("classification")))
    if isinstance(properties.get("excluded"), bool):  # ours, where a class name cannot say it
        label, excluded = properties.get("label"), properties["excluded"]
    name = str(properties.get("name") or "")
    return Region(outline_of(parts, origin), name, str(label) if label else None, excluded)


def _qupath_class(classification: Any) -> str:
    if isinstance(classification, dict):
        classification = classification.get("name") or classification.get("names")
    return ": ".join(classification) if isinstance(classification, list) else classification or ""


def meaning(class_name: str) -> tuple[str | None, bool]:
    """A class's label, and whether it excludes. QuPath ignores classes that end in a star."""
    class_name = class_name.strip()
    if _UNNAMED.fullmatch(class_name.casefold()):
        return None, False
    if class_name.casefold() in _EXCLUDING:
        return None, True
    return class_name.removesuffix("*") or None, class_name.endswith("*")


def read_xml(content: bytes, slide: Slide | None) -> list[Region | None]:
    root = ElementTree.fromstring(content)
    if root.tag == "ASAP_Annotations":
        return [_asap(annotation) for annotation in root.iter("Annotation")]
    if root.tag == "Annotations":
        return [region for layer in root.iter("Annotation") for region in _imagescope(layer)]
    if root.tag == "annotations":
        if slide is None:
            raise ValueError("NDP.view's positions can be placed only on their open slide")
        return [_ndp_view(view, slide) for view in root.iter("ndpviewstate")]
    raise ValueError(f"its root element is <{root.tag}>")


def _ndp_view(view: Element, slide: Slide) -> Region | None:
    def position(point: Element) -> list[float]:
        return [float(point.findtext(axis, "")) for axis in "xy"]

    shape = view.find("annotation")
    if shape is None or shape.findtext("closed") == "0":  # a saved view, or an open line
        return None
    if shape.get("type") == "circle":
        points = ellipse(position(shape), float(shape.findtext("radius", "")))
    else:
        points = checked([position(point) for point in shape.iter("point")])
    title = view.findtext("title", "")
    return Region(outline_of([[ndpa.to_pixels(points, slide)]]), title, *_typed_class(title))


def _typed_class(text: str) -> tuple[str | None, bool]:
    """The text beside an outline is its class, unless it only numbers the outlines."""
    return meaning(re.sub(r"^(region|area)?\s*#?\d*$", "", text.strip(), flags=re.IGNORECASE))


def _asap(annotation: Element) -> Region | None:
    kind = annotation.get("Type", "Polygon").casefold()
    if kind not in ("polygon", "rectangle", "spline"):
        return None
    ordered = sorted(annotation.iter("Coordinate"), key=lambda point: int(point.get("Order", 0)))
    points = _spline(_points(ordered)) if kind == "spline" else _points(ordered)
    label, excluded = meaning(annotation.get("PartOfGroup", ""))
    return Region(outline_of([[points]]), annotation.get("Name", ""), label, excluded)


def _spline(points: np.ndarray) -> np.ndarray:
    """The closed Catmull-Rom curve that ASAP draws through its control points."""
    a, b, c, d = (np.roll(points, shift, axis=0)[:, None] for shift in (1, 0, -1, -2))
    t = np.linspace(0, 1, 8, endpoint=False)[:, None]
    curve = b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
    return curve.reshape(-1, 2) if len(points) > 2 else points


def _imagescope(layer: Element) -> Iterator[Region | None]:
    """A layer's regions. One drawn with the negative pen is a hole in those around it."""
    layer_class = _layer_class(layer)
    positive: list[Region] = []
    negative: list[Region] = []
    for element in layer.iter("Region"):
        outline = _imagescope_outline(
            element.get("Type", "0"), _points(list(element.iter("Vertex")))
        )
        if outline.is_empty:
            yield None
        else:
            side = negative if element.get("NegativeROA") == "1" else positive
            text = element.get("Text", "")
            side.append(Region(outline, text, *(layer_class or _typed_class(text))))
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
    return next(filter(any, (meaning(name) for name in names if name != "Description")), None)


def _imagescope_outline(kind: str, points: np.ndarray) -> shapely.Geometry:
    if kind not in ("0", "1", "2") or not len(points):  # arrows, rulers and counters
        return shapely.Polygon()
    low, high = points.min(axis=0), points.max(axis=0)
    if kind == "2":  # an ellipse, by the corners of its box
        points = ellipse((low + high) / 2, (high - low) / 2)
    elif kind == "1" and len(points) == 2:
        points = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
    return outline_of([[points]])


def _points(elements: list[Element]) -> np.ndarray:
    """Both programs write decimal commas where the computer's language does."""
    return checked(
        [[float(point.attrib[axis].replace(",", ".")) for axis in "XY"] for point in elements]
    )


def read_csv(content: bytes) -> list[Region | None]:
    """The table of vertices that `exports.regions` writes."""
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
