"""The button that shows another slide beside the open one."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QMenu, QPushButton

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.controllers.panes import MOST_PANES, Panes
from napari_ovarian.plugin.widgets import file_dialogs
from napari_ovarian.plugin.widgets.basic import keep_updated
from napari_ovarian.slides.suffixes import READABLE


class SideBySideButton(QPushButton):
    """In a worklist it lists the case's slides, and otherwise it asks for a file."""

    def __init__(self, panes: Panes) -> None:
        super().__init__("Side by side…")
        self._panes = panes
        self.choices = QMenu(self)
        self.setToolTip("Show another slide of the case beside this one")
        self.clicked.connect(self._choose)
        keep_updated(self._update, panes.changed, panes.first.state.analysis_changed)

    def _choose(self) -> None:
        if (images := self._panes.hidden_images) is not None:
            self.choices.clear()
            for index, name in images.items():
                show = partial(self._attempt, partial(self._panes.show_image, index))
                self.choices.addAction(name.replace("&", "&&"), show)
            self.choices.popup(self.mapToGlobal(self.rect().bottomLeft()))
        elif path := file_dialogs.file_to_open(
            self, "Show a slide beside this one", "Slide", *READABLE
        ):
            self._attempt(partial(self._panes.open, path))

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OvarianError as error:
            state = self._panes.active.state
            state.message.emit(state.error_message(error))

    def _update(self) -> None:
        panes, first = self._panes, self._panes.first.state
        more = panes.hidden_images != {}
        self.setVisible(first.slide is not None and more and len(panes.shown) < MOST_PANES)
