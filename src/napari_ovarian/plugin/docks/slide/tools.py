"""The buttons that choose what the mouse does on the slide."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QWidget

from napari_ovarian.plugin.layers.regions import MOVE
from napari_ovarian.plugin.widgets import button, column, row
from napari_ovarian.plugin.workstation import Workstation

DRAWING = {
    "add_rectangle": ("Rectangle", "Drag from corner to corner"),
    "add_ellipse": ("Ellipse", "Drag across it"),
    "add_polygon": ("Polygon", "Click each corner, and double-click the last"),
    "add_polygon_lasso": ("Lasso", "Hold the button down and trace the outline"),
}
EDITING = {
    "select": ("Adjust", "Click a region, and then drag it or its handles"),
    "direct": ("Corners", "Click a region, and then drag its corners"),
}


class Tools(QWidget):
    """Pressing the tool in use puts it down, so that dragging moves the slide again."""

    def __init__(
        self,
        station: Workstation,
        tools: dict[str, tuple[str, str]],
        label: Callable[[], str | None] = lambda: None,
    ) -> None:
        super().__init__()
        self._station, self._label = station, label
        self.buttons = {
            tool: button(text, partial(self._press, tool), tip)
            for tool, (text, tip) in tools.items()
        }
        for one in self.buttons.values():
            one.setCheckable(True)
        column(self, row(*self.buttons.values()))
        station.regions_layer.tool_changed.connect(self._follow)
        self._follow()

    def _press(self, tool: str) -> None:
        wanted = self.buttons[tool].isChecked() and self._station.ready()
        self._station.regions_layer.use(tool if wanted else MOVE, self._label() if wanted else None)

    def _follow(self) -> None:
        layer = self._station.regions_layer
        ours = (layer.new_label is None) == (self._label() is None)
        for tool, one in self.buttons.items():
            one.setChecked(ours and tool == layer.tool)
            one.setEnabled(self._station.slide is not None)
