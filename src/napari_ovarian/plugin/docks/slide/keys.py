"""The keyboard. Typing in a text box, or working in a layer of one's own, keeps its keys."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import QObject
from qtpy.QtGui import QKeySequence, QShortcut

from napari_ovarian.plugin.layers.place import PART
from napari_ovarian.plugin.microscope import MAGNIFICATIONS
from napari_ovarian.plugin.workstation import Workstation

HELP = "H heatmap   O outlines   L live   C classes   E evidence   M ruler   1 to 5 magnification"


class Keys(QObject):
    """Qt's shortcuts rather than napari's, which work only while the canvas has the focus."""

    def __init__(
        self, station: Workstation, toggle_live: Callable[[], None], evidence: Callable[[int], None]
    ) -> None:
        for earlier in station.findChildren(Keys):  # of a dock that was closed
            earlier.drop()
        super().__init__(station)
        self._station, heatmap = station, station.heatmap
        actions: dict[str, Callable[[], object]] = {
            "H": lambda: heatmap.change(visible=not heatmap.look.visible),
            "O": lambda: heatmap.change(outlines=not heatmap.look.outlines, visible=True),
            "L": toggle_live,
            "M": station.toggle_ruler,
            "C": partial(heatmap.step_class, 1),
            "Shift+C": partial(heatmap.step_class, -1),
            "E": partial(evidence, 1),
            "Shift+E": partial(evidence, -1),
            "Ctrl+Z": station.undo,
            "Del": station.delete_subject,
            "Backspace": station.delete_subject,
        }
        for key, times in enumerate(MAGNIFICATIONS, 1):
            actions[str(key)] = partial(station.microscope.magnify, times)
        self._shortcuts = [QShortcut(QKeySequence(key), station.window) for key in actions]
        for shortcut, action in zip(self._shortcuts, actions.values(), strict=True):
            shortcut.activated.connect(action)
        station.slide_changed.connect(self._follow)
        station.viewer.layers.selection.events.active.connect(self._on_layer)
        station.viewer.events.help.connect(self._on_layer)
        self._follow()

    def drop(self) -> None:
        for shortcut in self._shortcuts:
            shortcut.setEnabled(False)
        self._shortcuts = []

    def _on_layer(self, event: object) -> None:
        self._follow()

    def _follow(self) -> None:
        station, active = self._station, self._station.viewer.layers.selection.active
        ours = active is None or active is station.layer or PART in active.metadata
        ours = ours and station.slide is not None
        for shortcut in self._shortcuts:
            shortcut.setEnabled(ours)
        if ours and station.viewer.help != HELP:
            station.viewer.help = HELP  # napari's own would name keys that we have taken
