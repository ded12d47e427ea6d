"""Regions as files that `read_regions` reads back unchanged."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import shapely

from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.colours import UNFAMILIAR, class_colours
from napari_ovarian.exports.geojson import classification, write_features
from napari_ovarian.exports.tables import write_table
from napari_ovarian.slides.annotations.class_names import parse_class
from napari_ovarian.slides.annotations.files import qupath_origin
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

_COLUMNS = ("region", "name", "label", "excluded", "part", "ring", "x", "y")


def write_regions(path: str | Path, regions: Sequence[Region], slide: Slide | None = None) -> None:
    """Write QuPath GeoJSON or a CSV of vertices. QuPath needs `slide` if it is MIRAX or Leica."""
    suffix = Path(path).suffix.lower()
    if suffix == ".csv":
        write_table(path, list(_vertices(regions)), _COLUMNS)
    elif suffix in (".geojson", ".json"):
        classes = sorted({region.label for region in regions if region.label})
        colours = dict(zip(classes, class_colours(classes), strict=True))
        features = ((region.outline, _properties(region, colours)) for region in regions)
        write_features(path, features, qupath_origin(slide))
    else:
        raise OvarianError(f"Cannot write regions as {path}; end the name in .geojson or .csv.")


def _properties(region: Region, colours: dict[str, str]) -> dict[str, Any]:
    properties: dict[str, Any] = {"name": region.name} if region.name else {}
    class_name = f"{region.label or 'Ignore'}*" if region.excluded else region.label or ""
    if class_name:
        colour = UNFAMILIAR if region.excluded else colours[class_name]
        properties["classification"] = classification(class_name, colour)
    if parse_class(class_name) != (region.label, region.excluded):  # a label such as "Ignore"
        properties |= {"label": region.label, "excluded": region.excluded}
    return properties


def _vertices(regions: Sequence[Region]) -> Iterator[dict[str, object]]:
    """A row for each vertex, since a whole outline would overflow a spreadsheet's cell."""
    for number, region in enumerate(regions, start=1):
        for part, polygon in enumerate(shapely.get_parts(region.outline), start=1):
            for ring, points in enumerate(shapely.get_rings(polygon)):
                for y, x in points.coords:
                    cells = number, region.name, region.label, region.excluded, part, ring, x, y
                    yield dict(zip(_COLUMNS, cells, strict=True))
