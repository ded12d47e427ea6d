"""GeoJSON as QuPath reads it: x and y in level-0 pixels, with classes and their colours."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from napari_ovarian import storage
from napari_ovarian.diagnosis.patch_map import PatchMap
from napari_ovarian.exports.colours import as_rgb, legend

Feature = tuple[shapely.Geometry, dict[str, Any]]  # a (row, column) outline and its properties


def classification(name: str, colour: str) -> dict[str, Any]:
    return {"name": name, "color": as_rgb(colour)}


def write_features(path: str | Path, features: Iterable[Feature], origin: tuple[int, int]) -> None:
    """Write annotations. Nothing is rounded, because rounding can make an outline cross itself."""
    with storage.writing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for index, (outline, properties) in enumerate(features):
            geometry = shapely.transform(outline, lambda points: (points - origin)[:, ::-1])
            file.write(",\n" if index else "\n")
            file.write('{"type": "Feature", "properties": ')
            file.write(json.dumps({"objectType": "annotation"} | properties))
            file.writelines([', "geometry": ', shapely.to_geojson(geometry), "}"])
        file.write("\n]}\n")


def write_heatmap_geojson(
    path: str | Path, patch_map: PatchMap, note: str = "", origin: tuple[int, int] = (0, 0)
) -> None:
    """One locked annotation for each class, from its merged cells.

    `origin` is the `qupath_origin` of the slide.
    """
    labels = patch_map.labels()
    down, across = (np.rint(patch_map.grid.edges(axis)) for axis in (0, 1))

    def features() -> Iterator[Feature]:
        for value, (name, colour) in enumerate(legend(patch_map.classes), start=1):
            properties = {"classification": classification(name, colour), "isLocked": True}
            if note:
                properties |= {"name": f"{name} ({note})", "metadata": {"note": note}}
            if value in labels:
                yield _merged(labels == value, down, across), properties

    write_features(path, features(), origin)


def _merged(cells: np.ndarray, down: np.ndarray, across: np.ndarray) -> shapely.MultiPolygon:
    """The union of the true cells, traced along its border, 30 times as fast as `union_all`."""
    import cv2  # It loads in a quarter of the time of scipy.ndimage.

    pieces = cv2.connectedComponents(np.pad(cells, 1).view(np.uint8), connectivity=4)[1]
    # The cells round each node of the grid:  a b
    #                                         c d
    a, b, c, d = pieces[:-1, :-1], pieces[:-1, 1:], pieces[1:, :-1], pieces[1:, 1:]
    count = sum((quarter > 0).view(np.uint8) for quarter in (a, b, c, d))
    saddle = (count == 2) & ((a > 0) == (d > 0))
    turns = count % 2 + 2 * saddle.view(np.uint8)  # how often the border turns at the node
    rows, columns = np.repeat(np.nonzero(turns), turns[turns > 0], axis=1)

    # Along a row or down a column, successive corners pair off as the ends of sides. At a saddle
    # there are two ways to pair them, and only one keeps a ring from touching itself.
    crossed = (saddle & np.where(a > 0, a == d, b != c))[rows, columns]
    index = np.arange(len(rows))
    by_column = np.lexsort((np.where(crossed, -index, index), rows, columns))
    vertical = np.empty_like(index)
    vertical[by_column] = by_column[index ^ 1]
    rings = _rings(vertical.tolist())

    # A ring starts at its top left corner, so a piece's shell comes before its holes.
    starts = [ring[0] for ring in rings]
    owners = np.where(d > 0, d, b)[rows[starts], columns[starts]] - 1
    corners = np.concatenate(rings)
    outlines = shapely.linearrings(
        down[rows[corners]],
        across[columns[corners]],
        indices=np.repeat(range(len(rings)), [len(ring) for ring in rings]),
    )
    order = np.argsort(owners, kind="stable")
    return shapely.multipolygons(shapely.polygons(outlines[order], indices=owners[order]))


def _rings(vertical: list[int]) -> list[list[int]]:
    """Walk the corners by turns along a row, to `corner ^ 1`, and a column, to `vertical`."""
    rings = []
    walked = bytearray(len(vertical) // 2)
    for corner in range(0, len(vertical), 2):
        ring: list[int] = []
        while not walked[corner // 2]:
            walked[corner // 2] = True
            ring += corner, corner ^ 1
            corner = vertical[corner ^ 1]
        if ring:
            rings.append(ring)
    return rings
