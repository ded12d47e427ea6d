"""The GeoJSON of QuPath."""

import json
from collections.abc import Iterator
from typing import Any

from napari_ovarian.slides.annotations.class_names import parse_class
from napari_ovarian.slides.annotations.outlines import outline_of
from napari_ovarian.slides.regions import Region

Json = dict[str, Any]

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
    label, excluded = parse_class(_qupath_class(properties.get("classification")))
    if isinstance(properties.get("excluded"), bool):  # ours, where a class name cannot say it
        label, excluded = properties.get("label"), properties["excluded"]
    name = str(properties.get("name") or "")
    return Region(outline_of(parts, origin), name, str(label) if label else None, excluded)


def _qupath_class(classification: Any) -> str:
    if isinstance(classification, dict):
        classification = classification.get("name") or classification.get("names")
    return ": ".join(classification) if isinstance(classification, list) else classification or ""
