"""Nothing else is opened during a blind read, since it might be the case's own immunostain."""

from napari.layers import Image, Layer
from napari.utils.notifications import show_warning
from qtpy.QtCore import QObject

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.controllers.worklist import WorklistController
from napari_ovarian.plugin.layers.slot import PART
from napari_ovarian.plugin.napari_internals import check_new_layers, refuse_files_if
from napari_ovarian.plugin.pane import Pane
from napari_ovarian.reading.blinding import AnonymousSlide

BLIND = (
    "Files cannot be opened during a blind read. Commit a diagnosis, or press Close in "
    "the List tab to leave the worklist."
)


class BlindGuard(QObject):
    """Chosen and dropped files are refused unread. Any other picture is refused as a layer."""

    def __init__(self, pane: Pane, worklist: WorklistController) -> None:
        super().__init__(pane)
        self._pane, self._worklist = pane, worklist
        self._hid_welcome = False
        worklist.changed.connect(self._hide_welcome)
        refuse_files_if(pane.widget, self.refuses)
        check_new_layers(pane.viewer.layers, self._check_layer)

    def refuses(self) -> bool:
        """Whether files are refused now. If so, the reader is told why."""
        if self._worklist.blind:
            show_warning(BLIND)  # napari shows one line of it, and the Cases dock may be hidden.
            self._worklist.message.emit(BLIND)
        return self._worklist.blind

    def check(self) -> None:
        if self._worklist.blind:
            raise OvarianError(BLIND)

    def _hide_welcome(self) -> None:
        """An empty canvas offers to open files, and previews the next that is opened."""
        widget, blind = self._pane.widget, self._worklist.blind
        if blind and widget.show_welcome_screen:
            widget.show_welcome_screen, self._hid_welcome = False, True
        elif self._hid_welcome and not blind:
            widget.show_welcome_screen, self._hid_welcome = True, False

    def _check_layer(self, layer: Layer) -> None:
        """It may come from a sample, the clipboard, the console or another plugin."""
        ours = PART in layer.metadata or isinstance(layer.metadata.get("slide"), AnonymousSlide)
        if not ours and (isinstance(layer, Image) or layer.source.path or layer.source.sample):
            self.check()
