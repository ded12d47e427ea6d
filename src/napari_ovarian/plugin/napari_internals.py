"""Every use of napari's and vispy's private attributes. Check this file when upgrading napari."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.components import LayerList
from napari.layers import Labels, Layer, Shapes
from napari.qt import QtViewer
from qtpy.QtWidgets import QMainWindow


def unwrapped(viewer: Any) -> Any:
    """napari gives plugins a proxy of the viewer, whose widgets Qt does not accept."""
    return getattr(viewer, "__wrapped__", viewer)


def main_window(viewer: Any) -> QMainWindow:
    return unwrapped(viewer).window._qt_window


def main_qt_viewer(viewer: Any) -> QtViewer:
    return unwrapped(viewer).window._qt_viewer


def before_each_frame(qt_viewer: QtViewer, callback: Callable[[object], None]) -> None:
    qt_viewer.canvas._scene_canvas.events.draw.connect(callback, position="first")


def texture_of(node: Any) -> Any:
    return node._texture


def insert_unselected(layers: LayerList, index: int, layer: Layer) -> None:
    layers._activate_on_insert = False
    try:
        layers.insert(index, layer)
    finally:
        layers._activate_on_insert = True


def hide_brush_overlays(layer: Labels) -> None:
    """Building them takes half of the time needed to add the layer."""
    for overlay in layer._overlays.values():
        overlay.visible = False


def is_mid_gesture(layer: Shapes) -> bool:
    return layer._is_creating or layer._is_moving


def dragged_vertex(layer: Shapes) -> tuple[Any, Any]:
    """The indices of the shape and of its vertex. Either may be None."""
    return layer._moving_value


def compile_shape_code() -> None:
    layer = Shapes([[[0, 0], [0, 9], [9, 9], [9, 0]]], shape_type="ellipse")
    layer._data_view.transform(0, np.eye(2))
