"""The button that saves or copies what the panes show, at print resolution."""

from collections.abc import Callable
from functools import partial
from string import ascii_uppercase
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from PIL import Image as Pillow
from qtpy.QtCore import QPoint
from qtpy.QtGui import QGuiApplication
from qtpy.QtWidgets import QMenu, QPushButton

from napari_ovarian.exports.colours import legend
from napari_ovarian.exports.figures import (
    DPI,
    FORMATS,
    FigurePanel,
    NamedOutline,
    Tint,
    figure,
    save_figure,
)
from napari_ovarian.percentages import as_percent
from napari_ovarian.plugin.controllers.panes import Panes
from napari_ovarian.plugin.jobs import Jobs
from napari_ovarian.plugin.layers.marks import view_corners
from napari_ovarian.plugin.layers.outlines import Outlines
from napari_ovarian.plugin.layers.slot import PART
from napari_ovarian.plugin.pane import Pane
from napari_ovarian.plugin.widgets import file_dialogs
from napari_ovarian.plugin.widgets.basic import keep_updated, pixmap


class FigureButton(QPushButton):
    def __init__(self, panes: Panes) -> None:
        super().__init__("Figure")
        self._panes = panes
        self.jobs = Jobs(panes)  # A figure is finished even if another slide is opened.
        self.jobs.failed.connect(self._on_failure)
        self.setToolTip("Save or copy the view for print, with its names, legend and scale bar")
        self.setMenu(menu := QMenu(self))
        menu.addAction("Save the view…", self.save)
        menu.addAction("Copy the view", self.copy)
        self.entries = menu.actions()
        menu.aboutToShow.connect(self._update)
        keep_updated(self._update, panes.changed, panes.first.state.analysis_changed)

    def save(self) -> None:
        if path := file_dialogs.file_to_save(self, "Save the view", "figure", FORMATS):
            draw = self._drawing()
            done = partial(self._say, "The figure is saved.")
            self.jobs.start(str(path), lambda _: save_figure(path, draw()), done)

    def copy(self) -> None:
        draw = self._drawing()
        self.jobs.start("copy", lambda _: np.asarray(draw()), self._to_clipboard)

    def _drawing(self) -> Callable[[], Pillow.Image]:
        """A function that draws what is on the screen now, on any thread."""
        panes = [pane for pane in self._panes.shown if pane.state.slide]
        letters = dict(zip(panes, ascii_uppercase, strict=False))
        # A worklist's names for its slides give their stains, and identify no one.
        named = [p for p in panes if panes[1:] and p.layer and p.layer.metadata["given name"]]
        key = [f"{letters[pane]}: {pane.state.name}" for pane in named]
        caveats = [note.rstrip(".") for pane in panes for note in _notes(pane) if note]
        self._say("Drawing the figure…")
        return partial(
            figure,
            [_panel(pane, letters) for pane in panes],
            ". ".join(dict.fromkeys(key + caveats)),
        )

    def _to_clipboard(self, rgb: np.ndarray) -> None:
        image, per_metre = pixmap(rgb).toImage(), round(DPI / 0.0254)
        image.setDotsPerMeterX(per_metre)
        image.setDotsPerMeterY(per_metre)
        if clipboard := QGuiApplication.clipboard():
            clipboard.setImage(image)
            self._say("The figure is copied. Paste it into your document.")

    def _say(self, text: str, answer: object = None) -> None:
        self._panes.active.state.message.emit(text)

    def _on_failure(self, job: str, error: Exception) -> None:
        self._say(self._panes.active.state.error_message(error))

    def _update(self) -> None:
        states = [pane.state for pane in self._panes.shown]
        self.setVisible(any(state.slide for state in states))
        # A file dialog would list the slide's folder, whose names may give the diagnosis.
        self.entries[0].setEnabled(not any(state.blind for state in states))


def _panel(pane: Pane, letters: dict[Pane, str]) -> FigurePanel:
    def lettered(outline: NamedOutline) -> NamedOutline:
        """A region from another pane is labelled with that slide's file name."""
        text = outline.text
        # The longest name comes first, since another may be the start of it.
        for other in sorted(letters, key=lambda one: -len(one.state.name)):
            text = text.replace(f" of {other.state.name}", f" of {letters[other]}")
        return outline._replace(text=text)

    assert pane.state.slide
    corner = pane.canvas.mapTo(pane.window, QPoint())
    return FigurePanel(
        pane.state.slide,
        view_corners(pane.camera),
        [lettered(one) for some in pane.state.findChildren(Outlines) for one in some.shown()],
        pane.marks.in_view,
        [_tint(pane, layer) for layer in pane.viewer.layers if _is_tint(layer)],
        (corner.x(), corner.y()),
        (pane.canvas.width(), pane.canvas.height()),
    )


def _is_tint(layer: Any) -> bool:
    return isinstance(layer, Labels | Image) and layer.visible and PART in layer.metadata


def _tint(pane: Pane, layer: Any) -> Tint:
    assert pane.state.slide
    if own_tint := layer.metadata.get("tint"):  # The dots on nuclei are not in their layer's data.
        return own_tint()
    values = np.arange(256, dtype=np.uint8)
    heatmap, pixel = pane.heatmap, pane.state.slide.known_pixel_size()
    if isinstance(layer, Image):
        colours = layer.colormap.map(values / layer.contrast_limits[1])
        names = dict.fromkeys(range(1, 256), f"{layer.name} (stronger colour: more probable)")
    else:
        colours, names = layer.colormap.map(values), dict(layer.features.to_numpy().tolist())
    if layer is heatmap.classes.layer:
        names = dict(enumerate((name for name, _ in legend(pane.state.classes)), 1))
    shaded = heatmap.classes.layer, heatmap.left_out.layer, heatmap.file.layer
    return Tint(
        np.array(layer.data[0] if layer.multiscale else layer.data),
        tuple(layer.scale / pixel),
        np.rint(255 * colours * (1, 1, 1, layer.opacity)).astype(np.uint8),
        names,
        heatmap.settings.outlines and layer in shaded,
        tuple((layer.translate - layer.scale / 2) / pixel + 0.5),
    )


def _notes(pane: Pane) -> list[str]:
    """What someone who sees only the figure must know of the model's results in it."""
    state, settings, notes = pane.state, pane.heatmap.settings, []
    if state.analysis:
        results = filter(None, [state.result, *map(state.result_of, range(len(state.regions)))])
        caveat = state.model.card.note
        notes = [caveat and f"Model: {caveat}", *(result.premise for result in results)]
        if (layer := pane.heatmap.classes.layer) is not None and layer.visible:
            if least := settings.threshold:
                notes.append(f"Patches of under {as_percent(least)} probability are not coloured")
            if len(state.analysis.pending(pane.camera.view)):
                notes.append("Some of the tissue in view has not been classified")
    for layer in filter(_is_tint, pane.viewer.layers):
        if caveat := layer.metadata.get("caveat"):
            notes.append(f"{layer.name}: {caveat}")
    return notes
