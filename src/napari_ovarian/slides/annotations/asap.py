"""The XML of ASAP."""

from xml.etree.ElementTree import Element

import numpy as np

from napari_ovarian.slides.annotations.class_names import parse_class
from napari_ovarian.slides.annotations.outlines import outline_of, xml_points
from napari_ovarian.slides.regions import Region


def read_asap(root: Element) -> list[Region | None]:
    return [_region(annotation) for annotation in root.iter("Annotation")]


def _region(annotation: Element) -> Region | None:
    kind = annotation.get("Type", "Polygon").casefold()
    if kind not in ("polygon", "rectangle", "spline"):
        return None
    ordered = sorted(annotation.iter("Coordinate"), key=lambda point: int(point.get("Order", 0)))
    points = _spline(xml_points(ordered)) if kind == "spline" else xml_points(ordered)
    label, excluded = parse_class(annotation.get("PartOfGroup", ""))
    return Region(outline_of([[points]]), annotation.get("Name", ""), label, excluded)


def _spline(points: np.ndarray) -> np.ndarray:
    """The closed Catmull-Rom curve that ASAP draws through its control points."""
    a, b, c, d = (np.roll(points, shift, axis=0)[:, None] for shift in (1, 0, -1, -2))
    t = np.linspace(0, 1, 8, endpoint=False)[:, None]
    curve = b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
    return curve.reshape(-1, 2) if len(points) > 2 else points
