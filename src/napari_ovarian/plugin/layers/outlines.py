"""Shapes layers whose lines keep their width on the screen, such as the verdict's."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
import shapely
from napari.layers import Shapes
from napari.qt import QtViewer
from qtpy.QtCore import QObject
from qtpy.QtGui import QColor
from superqt.utils import qthrottled

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.exports.colours import class_colours
from napari_ovarian.exports.figures import NamedOutline
from napari_ovarian.plugin.layers.heatmap_arrays import tissue_frame
from napari_ovarian.plugin.layers.outline_labels import OutlineLabels
from napari_ovarian.plugin.layers.slot import LayerSlot, vector
from napari_ovarian.plugin.slide_state import SlideState

WIDTH_PX = 2.5
BLACK = "#101010"
CLEAR = "#00000000"


class Outlines(QObject):
    """napari measures lines in the slide's pixels, so they would vanish when zoomed out."""

    def __init__(self, qt_viewer: QtViewer, state: SlideState, part: str) -> None:
        super().__init__(state)
        self.viewer, self.state = qt_viewer.viewer, state
        self.slot = LayerSlot(self.viewer.layers, state, part)
        self.labels, self._texts = OutlineLabels(qt_viewer), list[str]()
        self._keep_width_soon = qthrottled(self._keep_width, 120, leading=False)
        self.viewer.scene.camera.events.zoom.connect(self._on_zoom)
        self.viewer.layers.events.removed.connect(self._place_labels)

    @property
    def layer(self) -> Any:
        return self.slot.layer

    def make(self, name: str) -> Any:
        assert self.state.slide is not None
        layer = Shapes(name=name, opacity=1, **vector(self.state.slide))
        layer.events.visible.connect(self._place_labels)
        self._texts = []
        layer.current_face_color, layer.current_edge_color = CLEAR, BLACK
        layer.current_edge_width = self._width(layer)
        return self.slot.put(layer)

    def draw(self, polygons: Sequence[shapely.Polygon]) -> None:
        layer = self.layer
        if layer.nshapes:
            layer.data = []
        if polygons:
            paths = [_path(polygon) for polygon in polygons]
            layer.add_polygons(paths, edge_width=self._width(layer), face_color=CLEAR)

    def label(self, texts: Sequence[str]) -> None:
        """Give one text for each shape, or none at all. An empty text is not shown."""
        self._texts = list(texts)
        self._place_labels()

    def shown(self) -> list[NamedOutline]:
        """What is on the screen, for a figure."""
        if (layer := self.layer) is None or not layer.visible:
            return []
        areas = map(shape_area, layer.data, layer.shape_type)
        colours = [QColor.fromRgbF(*colour).name() for colour in layer.edge_color]
        return list(map(NamedOutline, areas, chain(self._texts, repeat("")), colours))

    def colour_of(self, result: Result | None) -> str:
        classes = self.state.classes
        if result and result.diagnosis:
            return darker(class_colours(classes)[classes.index(result.diagnosis)])
        return BLACK

    def _place_labels(self, event: object = None) -> None:
        layer, texts, anchors = self.layer, [], []
        if layer is not None and layer.visible:
            for text, vertices in zip(self._texts, layer.data, strict=False):
                if text:
                    texts.append(text)
                    anchors.append(vertices * layer.scale + layer.translate)
        self.labels.show(texts, anchors)

    def _on_zoom(self, event: object) -> None:
        if self.layer is not None:
            self._keep_width_soon()

    def _width(self, layer: Shapes) -> float:
        return float(WIDTH_PX / self.viewer.scene.camera.zoom / min(layer.scale))

    def _keep_width(self) -> None:
        if (layer := self.layer) is not None:
            with layer.block_thumbnail_update():
                layer.edge_width = self._width(layer)
                layer.current_edge_width = self._width(layer)
                layer.events.edge_width()


class VerdictOutline(Outlines):
    def __init__(self, qt_viewer: QtViewer, state: SlideState) -> None:
        super().__init__(qt_viewer, state, "verdict")
        self._drawn: Result | None = None
        state.result_changed.connect(self._update)

    def _update(self) -> None:
        result = self.state.result_of("slide")
        if result is self._drawn:
            return
        self._drawn = result
        if result is None or result.status == "mapped":
            self.slot.clear()
            return
        if self.layer is None:
            layer = self.make("Verdict")
            self.draw([tissue_frame(result.maps[0])])
            layer.editable = False
        self.layer.edge_color = self.colour_of(result)
        self.label([f"Whole slide: {headline(result)}"])


def darker(colour: str) -> str:
    """The colour for a line that lies on a heatmap of its own colour."""
    return QColor(colour).darker(190).name()


def headline(result: Result) -> str:
    return f"{result.headline} (provisional)" if result.provisional else result.headline


def shape_area(vertices: np.ndarray, kind: str) -> shapely.Geometry:
    """The outline of one of napari's shapes. That of a line is empty."""
    points = vertices.astype(float)
    if kind == "ellipse":
        turn = np.linspace(0, 2 * np.pi, 96, endpoint=False)[:, None]
        across, down = (points[1] - points[0]) / 2, (points[3] - points[0]) / 2
        points = points.mean(axis=0) + np.cos(turn) * across + np.sin(turn) * down
    if kind in ("line", "path") or len(points) < 3:
        return shapely.Polygon()
    return shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)


def _path(polygon: shapely.Polygon) -> np.ndarray:
    """napari takes holes as one path that returns to its start after each ring."""
    outer, *holes = map(
        shapely.get_coordinates, shapely.get_rings(shapely.orient_polygons(polygon))
    )
    if not holes:
        return outer[:-1]
    return np.concatenate([outer, *(part for hole in holes for part in (hole, outer[:1]))])[:-1]
