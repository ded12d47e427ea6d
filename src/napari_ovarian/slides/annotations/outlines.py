"""The vertices in an annotation file become valid outlines."""

from xml.etree.ElementTree import Element

import numpy as np
import shapely
from numpy.typing import ArrayLike

_FARTHEST = 1e9  # pixels
_SNAP = 2**-10  # pixels; repairs are made on this grid, where they cannot fail by rounding


def ellipse(centre: ArrayLike, radii: ArrayLike) -> np.ndarray:
    turn = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    return np.stack([np.cos(turn), np.sin(turn)], axis=1) * radii + centre


def checked(ring: ArrayLike) -> np.ndarray:
    points = np.asarray(ring, float)
    if points.size == 0:
        return np.empty((0, 2))
    if points.ndim != 2 or points.shape[1] < 2 or not (np.abs(points) < _FARTHEST).all():
        raise ValueError("an outline has a vertex that is not a position")
    return points[:, :2]


def xml_points(elements: list[Element]) -> np.ndarray:
    """ASAP and ImageScope write decimal commas where the computer's language does."""
    return checked(
        [[float(point.attrib[axis].replace(",", ".")) for axis in "XY"] for point in elements]
    )


def outline_of(parts: list[list[ArrayLike]], origin: tuple[int, int] = (0, 0)) -> shapely.Geometry:
    """A valid (row, column) outline from polygons, each a shell and its holes in (x, y)."""
    polygons = []
    for part in parts:
        rings = [checked(ring)[:, ::-1] + origin for ring in part]
        if rings and len(rings[0]) >= 3:
            polygons.append(
                shapely.Polygon(rings[0], [ring for ring in rings[1:] if len(ring) >= 3])
            )
    outline = polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons)
    if not outline.is_valid:
        outline = _repaired(polygons)
    return outline if outline.area > 0 else shapely.Polygon()


def _repaired(polygons: list[shapely.Polygon]) -> shapely.Geometry:
    """The faces between all the lines that lie in a shell and in none of its holes.

    `make_valid` alone gives an invalid result, or fails, where an outline retraces itself.
    """
    lines = shapely.union_all(shapely.get_rings(polygons), grid_size=_SNAP)
    faces = shapely.get_parts(shapely.polygonize([lines]))
    points = shapely.STRtree(shapely.point_on_surface(faces))
    kept: set[int] = set()
    for polygon in polygons:
        rings = shapely.polygons(shapely.get_rings(polygon))
        areas = shapely.make_valid(rings, method="structure", keep_collapsed=False)
        ring, face = points.query(areas, "intersects")
        kept |= set(face[ring == 0]) - set(face[ring > 0])
    return shapely.union_all(faces[sorted(kept)])
