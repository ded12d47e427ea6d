"""The dots on the nuclei in and around the view.

Their layer is an empty one, which lets the reader hide them as any other layer is hidden.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from napari.qt import QtViewer
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtCore import QObject, Signal
from superqt.utils import qdebounced

from napari_ovarian.cells.corrections import Corrections, corrected, nearest_position
from napari_ovarian.cells.nuclei import Nuclei
from napari_ovarian.exports.cells import NUCLEUS_COLOURS
from napari_ovarian.exports.figures import Tint
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.camera import UM_PER_PIXEL_AT_1X, SlideCamera
from napari_ovarian.plugin.layers.discs import discs_on
from napari_ovarian.plugin.layers.heatmap import Heatmap
from napari_ovarian.plugin.layers.slot import LayerSlot, coloured, raster
from napari_ovarian.plugin.slide_state import SlideState

NAMES = ["Tumour nucleus", "Lymphocyte nucleus", "Other nucleus"]
CAVEAT = "classed by a detector that was trained on other organs"
RGBA = transform_color(["transparent", *NUCLEUS_COLOURS, "white", "black"])
WHITE, BLACK = 4, 5  # the values for the ring of a correction, and for a dot's edge
LEAST_MAGNIFICATION = 9.5
RADIUS_UM = 1.3
RADIUS_PX, RING_PX = (2.0, 4.5), 3  # on the screen: a dot's limits, and a ring's width
FIGURE_PIXELS = 3  # for each of the screen's, so that a small dot is round in print
CLICK_UM = 4.5  # A click this near to a nucleus means that nucleus.
MARGIN = 0.2  # of the view's width
STILL_MS = 120  # Nuclei are never fetched during a pan.
JOB = "cells dots"

Finder = Callable[[shapely.Geometry, Progress], Nuclei]  # It gives the nuclei in an outline.


class Dots(NamedTuple):
    box: shapely.Polygon  # in level-0 pixels
    nuclei: Nuclei  # as corrected
    corrections: Corrections


class NucleusDots(QObject):
    drawn = Signal()
    picked = Signal(object, bool)  # a click's position, and whether it is that of a nucleus

    def __init__(
        self, qt_viewer: QtViewer, state: SlideState, camera: SlideCamera, heatmap: Heatmap
    ) -> None:
        super().__init__(state)
        self._state, self._camera, self._heatmap = state, camera, heatmap
        self._covering = self._unfilled = False
        self.slot = LayerSlot(qt_viewer.viewer.layers, state, "nuclei")
        self._canvas = qt_viewer.canvas
        self.dots: Dots | None = None
        self._find: Finder | None = None
        self._corrections: Corrections = {}
        self._update_when_still = qdebounced(self._update, STILL_MS)
        camera.moved.connect(self._on_move)
        camera.clicked.connect(self._on_click)
        state.analysis_changed.connect(self._on_move)  # The pane may have cancelled the job.

    @property
    def zoomed_in(self) -> bool:
        return self._camera.magnification >= LEAST_MAGNIFICATION

    def show(self, find: Finder | None, corrections: Corrections) -> None:
        """None removes the dots."""
        if find != self._find:
            self._find, self.dots = find, None
            self._state.jobs.cancel(JOB)
            self.slot.clear()
            self._show_if_zoomed_in()
        self._corrections = corrections
        self._update()

    def _on_move(self) -> None:
        if self._find is not None:
            self._state.jobs.cancel(JOB)
            self._show_if_zoomed_in()
            self._update_when_still()

    def _show_if_zoomed_in(self) -> None:
        if (layer := self.slot.layer) is not None and layer.visible != self.zoomed_in:
            layer.visible = self.zoomed_in
        # Red dots are lost on a red heatmap, so it is shown as outlines while they are.
        if (covering := layer is not None and layer.visible) != self._covering:
            self._covering = covering
            if covering and not self._heatmap.settings.outlines:
                self._unfilled = True
                self._heatmap.change(outlines=True)
            elif self._unfilled:
                self._unfilled = False
                self._heatmap.change(outlines=False)

    def _update(self) -> None:
        slide, find, corrections = self._state.slide, self._find, self._corrections
        if not (slide and find and self.zoomed_in):
            return
        whole, view, dots = shapely.box(0, 0, *slide.shape), self._camera.view, self.dots
        box = view.buffer(MARGIN * math.sqrt(view.area)).envelope & whole
        if not box.area:
            return
        if dots and dots.corrections == corrections and dots.box.covers(view & whole):
            return self._place(dots)  # Their size follows the magnification.
        pixel = slide.known_pixel_size()

        def work(progress: Progress) -> Dots:
            nuclei = corrected(find(box, progress), corrections, pixel).within(box)
            return Dots(box, nuclei, corrections)

        self._state.jobs.start(JOB, work, self._draw)

    def _draw(self, dots: Dots) -> None:
        assert self._state.slide
        self.dots = dots
        if self.slot.layer is None:
            self._add_layer(self._state.slide.known_pixel_size())
        self._place(dots)
        self._show_if_zoomed_in()
        self.drawn.emit()

    def _place(self, dots: Dots) -> None:
        rings = np.reshape([*dots.corrections], (-1, 2))
        values = np.concatenate([dots.nuclei.classes + 1, np.full(len(rings), WHITE)])
        colours = RGBA.copy()
        colours[WHITE, 3] = 0
        places = np.concatenate([dots.nuclei.positions, rings]) - 0.5
        self._discs.set_data(places, self._radius + RING_PX * (values == WHITE), colours[values])

    def _add_layer(self, pixel_size: tuple[float, float]) -> None:
        empty = [np.zeros((1, 1), np.uint8)]
        layer = coloured(
            empty, NUCLEUS_COLOURS, name="Nuclei", opacity=1, **raster(pixel_size, (1, 1))
        )
        # A saved figure uses these. napari can duplicate a layer with a function, but no method.
        layer.metadata = {"caveat": CAVEAT, "tint": lambda: self._tint()}
        self._discs = discs = discs_on(self._canvas.layer_to_visual[self.slot.put(layer)].node)
        layer.events.opacity.connect(lambda event: setattr(discs, "opacity", event.source.opacity))

    @property
    def _radius(self) -> float:
        pixels = RADIUS_UM * self._camera.magnification / UM_PER_PIXEL_AT_1X
        return float(np.clip(pixels, *RADIUS_PX))

    def _tint(self) -> Tint:
        """The dots in view, as an image for a figure."""
        assert self.dots and self._state.slide
        box, fine = self._camera.view.envelope, FIGURE_PIXELS
        first, last = np.reshape(box.bounds, (2, 2))
        um = UM_PER_PIXEL_AT_1X / self._camera.magnification / fine
        step = um / np.array(self._state.slide.known_pixel_size())
        image = np.zeros(np.ceil((last - first) / step).astype(int), np.uint8)
        nuclei, radius = self.dots.nuclei.within(box), self._radius
        rings = (np.reshape([*self.dots.corrections], (-1, 2)) - first) / step
        _stamp(image, rings, BLACK, fine * (radius + RING_PX + 1), fine * radius)
        _stamp(image, rings, WHITE, fine * (radius + RING_PX), fine * radius)
        places = (nuclei.positions - first) / step
        _stamp(image, places, BLACK, fine * (radius + 0.7))
        _stamp(image, places, nuclei.classes + 1, fine * radius)
        colours = np.rint(255 * np.resize(RGBA, (256, 4))).astype(np.uint8)
        return Tint(image, tuple(step), colours, dict(enumerate(NAMES, 1)), start=tuple(first))

    def _on_click(self, click: np.ndarray) -> None:
        """Only among the dots, so that a nucleus is never added where one is yet to be found."""
        slide, dots, layer = self._state.slide, self.dots, self.slot.layer
        if (
            slide
            and dots
            and layer is not None
            and layer.visible
            and shapely.contains_xy(dots.box, *click)
        ):
            known = np.concatenate(
                [dots.nuclei.positions, np.reshape([*self._corrections], (-1, 2))]
            )
            nearest = nearest_position(known, click, slide.known_pixel_size(), CLICK_UM)
            self.picked.emit(
                nearest or tuple(click.astype(np.float32).tolist()), nearest is not None
            )


def _stamp(
    image: np.ndarray, places: np.ndarray, values: np.ndarray | int, radius: float, hole: float = -1
) -> None:
    """Paint a disc, or a ring, at each of some places (n, 2)."""
    reach = math.ceil(radius)
    distances = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])
    offsets = np.argwhere((distances <= radius) & (distances > hole)) - reach
    rows, columns = (np.floor(places).astype(int)[:, None] + offsets).transpose(2, 0, 1)
    inside = (rows >= 0) & (rows < image.shape[0]) & (columns >= 0) & (columns < image.shape[1])
    image[rows[inside], columns[inside]] = np.broadcast_to(np.reshape(values, (-1, 1)), rows.shape)[
        inside
    ]
