"""Every use of napari's and vispy's private attributes. Check this file when upgrading napari."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from napari.components import LayerList
from napari.layers import Labels, Layer, Shapes
from napari.qt import QtViewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QMainWindow, QWidget


def unwrapped(viewer: Any) -> Any:
    """napari gives plugins a proxy of the viewer, whose widgets Qt does not accept."""
    return getattr(viewer, "__wrapped__", viewer)


def main_window(viewer: Any) -> QMainWindow:
    return unwrapped(viewer).window._qt_window


def main_qt_viewer(viewer: Any) -> QtViewer:
    return unwrapped(viewer).window._qt_viewer


def replace_welcome(qt_viewer: QtViewer, page: QWidget) -> None:
    """napari shows its welcome page while there are no layers, and takes dropped files there."""
    welcome = qt_viewer._welcome_widget
    for part in welcome.findChildren(QWidget):
        part.hide()  # napari goes on updating them.
    cast(QGridLayout, welcome.layout()).addWidget(page, 0, 0, Qt.AlignmentFlag.AlignCenter)


def open_files_first(qt_viewer: QtViewer, try_to_open: Callable[[list[str]], bool]) -> None:
    """Offer a function the files that are dropped or chosen, before napari asks for a reader.

    It is passed over if the user asked for one of napari's own ways of opening, such as a stack.
    """
    napari_open = qt_viewer._qt_open

    def open_files(
        filenames: list[str], stack: Any, choose_plugin: bool = False, **kw: Any
    ) -> None:
        if stack or choose_plugin or kw or not try_to_open(filenames):
            napari_open(filenames, stack, choose_plugin, **kw)

    qt_viewer._qt_open = open_files  # type: ignore[method-assign, assignment]


def refuse_files_if(qt_viewer: QtViewer, refuses: Callable[[], bool]) -> None:
    """Ask a function before napari's dialog lists any files, and before napari opens any."""
    ask, napari_open = qt_viewer._open_file_dialog_uni, qt_viewer._qt_open

    def ask_for_files(caption: str) -> list[str]:
        return [] if refuses() else ask(caption)

    def open_files(*arguments: Any, **keywords: Any) -> None:
        if not refuses():
            napari_open(*arguments, **keywords)

    qt_viewer._open_file_dialog_uni = ask_for_files  # type: ignore[method-assign]
    qt_viewer._qt_open = open_files  # type: ignore[method-assign]


def check_new_layers(layers: LayerList, check: Callable[[Layer], None]) -> None:
    """Show a function each layer before it is added. It may raise an error to keep it out."""
    insert = layers.insert

    def checked(index: int, value: Layer) -> None:
        check(value)
        insert(index, value)

    layers.insert = checked  # type: ignore[method-assign]


def before_each_frame(qt_viewer: QtViewer, callback: Callable[[object], None]) -> None:
    qt_viewer.canvas._scene_canvas.events.draw.connect(callback, position="first")


def texture_of(node: Any) -> Any:
    return node._texture


def insert_unselected(layers: LayerList, index: int, layer: Layer) -> None:
    layers._activate_on_insert = False
    try:
        # napari would tell Qt of changes to the layer before its row exists, and Qt would warn.
        with layers.events.blocker():
            layers.insert(index, layer)
    finally:
        layers._activate_on_insert = True


def change_quietly(layer: Layer, **settings: Any) -> None:
    """Change a layer's settings without redrawing it, before it is given other data."""
    with layer._block_refresh():
        for name, value in settings.items():
            if not np.array_equal(getattr(layer, name), value):
                setattr(layer, name, value)


def replace_data(layer: Layer, data: Any, **settings: Any) -> None:
    """Give a layer other data and settings, and read the data once rather than after each."""
    change_quietly(layer, **settings)
    with layer._block_refresh():
        layer.data = data
        layer.corner_pixels = np.array([(0, 0), np.subtract(layer.level_shapes[-1][:2], 1)])
    layer.refresh()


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
