"""Shapes layers whose lines keep their width on the screen: verdicts, a field, and the ruler."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import napari
import numpy as np
import shapely
from napari.layers import Shapes
from qtpy.QtCore import QObject, Signal
from qtpy.QtGui import QColor

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.exports.colours import class_colours
from napari_ovarian.plugin.examination import Examination
from napari_ovarian.plugin.jobs import Jobs, delay
from napari_ovarian.plugin.layers.heatmap import map_classes
from napari_ovarian.plugin.layers.place import Place, layer_name, vector
from napari_ovarian.plugin.layers.tags import Tags
from napari_ovarian.plugin.painting import tissue_frame

WIDTH_PX = 2.5
INK = "#101010"
CLEAR = "#00000000"


class Outlines(QObject):
    """napari measures lines in the slide's pixels, so they would vanish when zoomed out."""

    def __init__(self, viewer: napari.Viewer, exam: Examination, part: str) -> None:
        super().__init__(exam)
        self.viewer, self.exam, self.place = viewer, exam, Place(viewer, part)
        self._zoomed = delay(self, self._keep_width)
        self.tags, self._texts = Tags(viewer), list[str]()
        camera = viewer.scene.camera.events
        camera.zoom.connect(self._on_zoom)
        for event in camera.zoom, camera.center, viewer.canvas.events.size:
            event.connect(self._on_move)
        viewer.layers.events.removed.connect(self._tag)

    @property
    def layer(self) -> Any:
        return self.place.layer

    def make(self, name: str) -> Any:
        assert self.exam.slide is not None
        layer = Shapes(name=name, opacity=1, **vector(self.exam.slide))
        layer.events.visible.connect(self._tag)
        self._texts = []
        layer.current_face_color, layer.current_edge_color = CLEAR, INK
        layer.current_edge_width = self._width(layer)
        return self.place.put(layer)

    def draw(self, polygons: Sequence[shapely.Polygon]) -> None:
        layer = self.layer
        if layer.nshapes:
            layer.data = []
        if polygons:
            paths = [_path(polygon) for polygon in polygons]
            layer.add_polygons(paths, edge_width=self._width(layer), face_color=CLEAR)

    def label(self, texts: Sequence[str]) -> None:
        """One for each shape, or none."""
        self._texts = list(texts)
        self._tag()

    def colour_of(self, result: Result | None) -> str:
        classes = map_classes(self.exam)
        if result and result.diagnosis:
            return darker(class_colours(classes)[classes.index(result.diagnosis)])
        return INK

    def _tag(self, event: object = None) -> None:
        layer, texts, anchors = self.layer, [], []
        if layer is not None and layer.visible:
            for text, vertices in zip(self._texts, layer.data, strict=False):
                highest = vertices[vertices[:, 0] <= vertices[:, 0].min() + 1].mean(axis=0)
                texts.append(text)
                anchors.append(highest * layer.scale + layer.translate)
        self.tags.show(texts, anchors)

    def _on_move(self, event: object) -> None:
        self.tags.follow()

    def _on_zoom(self, event: object) -> None:
        if self.layer is not None and not self._zoomed.isActive():
            self._zoomed.start(120)

    def _width(self, layer: Shapes) -> float:
        return float(WIDTH_PX / self.viewer.scene.camera.zoom / min(layer.scale))

    def _keep_width(self) -> None:
        if (layer := self.layer) is not None:
            with layer.block_thumbnail_update():
                layer.edge_width = self._width(layer)
                layer.current_edge_width = self._width(layer)
                layer.events.edge_width()


class SlideVerdict(Outlines):
    def __init__(self, viewer: napari.Viewer, exam: Examination) -> None:
        super().__init__(viewer, exam, "verdict")
        self._drawn: Result | None = None
        exam.result_changed.connect(self._follow)
        exam.blind_changed.connect(self._follow)

    def _follow(self) -> None:
        result = self.exam.shown("slide")
        if result is self._drawn:
            return
        self._drawn = result
        if result is None or result.status == "mapped":
            self.place.clear()
            return
        if self.layer is None:
            layer = self.make(layer_name("Verdict", result.note))
            self.draw([tissue_frame(result.maps[0])])
            layer.editable = False
        self.layer.edge_color = self.colour_of(result)
        self.label([f"Slide · {headline(result)}"])


class Ruler(Outlines):
    changed = Signal()

    def __init__(self, viewer: napari.Viewer, exam: Examination) -> None:
        super().__init__(viewer, exam, "ruler")
        exam.slide_changed.connect(self.put_away)
        viewer.layers.selection.events.active.connect(self._report)

    @property
    def in_use(self) -> bool:
        return self.layer is not None and self.layer is self.viewer.layers.selection.active

    def take(self) -> None:
        if self.layer is None:
            layer = self.make("Ruler")
            layer.events.data.connect(self._measure)
            layer.mouse_drag_callbacks.append(self._follow_drag)
        self.viewer.layers.selection.active = self.layer
        self.layer.mode = "add_line"

    def put_away(self) -> None:
        self.place.clear()
        self.changed.emit()

    def _report(self, event: object) -> None:
        self.changed.emit()

    def _follow_drag(self, layer: Shapes, event: Any) -> Iterator[None]:
        yield
        while event.type == "mouse_move":
            self._measure()
            yield

    def _measure(self, event: object = None) -> None:
        if (layer := self.layer) is not None:
            steps = (np.diff(line, axis=0) * layer.scale for line in layer.data)
            self.label([length(np.hypot(*step.T).sum()) for step in steps])


def warm_up(jobs: Jobs) -> None:
    """napari loads or compiles code for seconds at its first shape, and again at an ellipse."""
    Shapes()  # on this thread, since the first layer loads pint's units, which is not thread-safe
    jobs.start("warm", lambda _: _draw_unseen())


@cache
def _draw_unseen() -> None:
    layer = Shapes([[[0, 0], [0, 9], [9, 9], [9, 0]]], shape_type="ellipse")
    layer._data_view.transform(0, np.eye(2))


def darker(colour: str) -> str:
    """For a line that lies on a heatmap of its own colour."""
    return QColor(colour).darker(190).name()


def headline(result: Result) -> str:
    return f"{result.headline}, provisional" if result.provisional else result.headline


def length(microns: float) -> str:
    return f"{microns:.1f} µm" if microns < 100 else f"{microns:,.0f} µm"


def _path(polygon: shapely.Polygon) -> np.ndarray:
    """napari takes holes as one path that returns to its start after each ring."""
    outer, *holes = map(
        shapely.get_coordinates, shapely.get_rings(shapely.orient_polygons(polygon))
    )
    if not holes:
        return outer[:-1]
    return np.concatenate([outer, *(part for hole in holes for part in (hole, outer[:1]))])[:-1]
