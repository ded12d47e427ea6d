"""The dots on the nuclei in and around the view.

They are painted into one small image at the screen's resolution, so their number costs a frame
nothing. napari's Points layer does work in Python for every point whenever any of them changes.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from napari.components import ViewerModel
from qtpy.QtCore import QObject, Signal
from superqt.utils import qdebounced

from napari_ovarian.cells.corrections import Corrections, corrected, nearest_position
from napari_ovarian.cells.nuclei import Nuclei
from napari_ovarian.exports.cells import NUCLEUS_COLOURS
from napari_ovarian.parallel import Progress
from napari_ovarian.plugin.camera import UM_PER_PIXEL_AT_1X, SlideCamera
from napari_ovarian.plugin.layers.heatmap import Heatmap
from napari_ovarian.plugin.layers.slot import LayerSlot, coloured, raster
from napari_ovarian.plugin.slide_state import SlideState

NAMES = ["Tumour nucleus", "Lymphocyte nucleus", "Other nucleus"]
CAVEAT = "classed by a detector that was trained on other organs"
BLACK, WHITE = 4, 5  # the image's values for a dot's edge, and for the ring of a correction
LEAST_MAGNIFICATION = 9.5
RADIUS_UM = 1.3
RADIUS_PX = 2.4, 4.5  # its limits on the screen. Any smaller disc of pixels looks like a cross.
CLICK_UM = 4.5  # A click this near to a nucleus means that nucleus.
MARGIN = 0.3  # of the view's width
STILL_MS = 120  # The image is never painted during a pan.
JOB = "cells dots"

Finder = Callable[[shapely.Geometry, Progress], Nuclei]  # It gives the nuclei in an outline.


class Dots(NamedTuple):
    box: shapely.Polygon  # in level-0 pixels
    magnification: float
    nuclei: Nuclei  # as corrected
    corrections: Corrections
    image: np.ndarray


class NucleusDots(QObject):
    drawn = Signal()
    picked = Signal(object, bool)  # a click's position, and whether it is that of a nucleus

    def __init__(
        self, viewer: ViewerModel, state: SlideState, camera: SlideCamera, heatmap: Heatmap
    ) -> None:
        super().__init__(state)
        self._state, self._camera, self._heatmap = state, camera, heatmap
        self._covering = self._unfilled = False
        self.slot = LayerSlot(viewer.layers, state, "nuclei")
        self.dots: Dots | None = None
        self._find: Finder | None = None
        self._corrections: Corrections = {}
        self._paint_when_still = qdebounced(self._paint, STILL_MS)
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
        self._paint()

    def _on_move(self) -> None:
        if self._find is not None:
            self._state.jobs.cancel(JOB)
            self._show_if_zoomed_in()
            self._paint_when_still()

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

    def _paint(self) -> None:
        slide, find, corrections = self._state.slide, self._find, self._corrections
        if not (slide and find and self.zoomed_in):
            return
        whole, times = shapely.box(0, 0, *slide.shape), self._camera.magnification
        view, dots, pixel = self._camera.view, self.dots, slide.known_pixel_size()
        box = view.buffer(MARGIN * math.sqrt(view.area)).envelope & whole
        same = dots and dots.corrections == corrections and math.isclose(dots.magnification, times)
        if not box.area or (dots and same and dots.box.covers(view & whole)):
            return

        def work(progress: Progress) -> Dots:
            nuclei = corrected(find(box, progress), corrections, pixel).within(box)
            first, last = np.reshape(box.bounds, (2, 2))
            per_pixel = np.multiply(pixel, times / UM_PER_PIXEL_AT_1X)
            radius = float(np.clip(RADIUS_UM * times / UM_PER_PIXEL_AT_1X, *RADIUS_PX))
            image = np.zeros(np.ceil((last - first) * per_pixel).astype(int), np.uint8)
            places = (nuclei.positions - first) * per_pixel
            rings = (np.reshape([*corrections], (-1, 2)) - first) * per_pixel
            _stamp(image, rings, WHITE, radius + 3, radius + 0.5)
            _stamp(image, rings, BLACK, radius + 4, radius + 3)
            _stamp(image, places, BLACK, radius + 0.9)
            _stamp(image, places, nuclei.classes + 1, radius)
            return Dots(box, times, nuclei, corrections, image)

        self._state.jobs.start(JOB, work, self._draw)

    def _draw(self, dots: Dots) -> None:
        assert self._state.slide
        self.dots, pixel = dots, np.array(self._state.slide.known_pixel_size())
        placing = raster(pixel.tolist(), UM_PER_PIXEL_AT_1X / dots.magnification / pixel)
        placing["translate"] += dots.box.bounds[:2] * pixel
        if (layer := self.slot.layer) is None:
            colours = *NUCLEUS_COLOURS, "#000000", "#FFFFFF"
            # A saved figure takes its legend and its note from these.
            legend = {
                "features": {"index": [1, 2, 3], "class": NAMES},
                "metadata": {"caveat": CAVEAT},
            }
            self.slot.put(
                coloured([dots.image], colours, name="Nuclei", opacity=1, **legend, **placing)
            )
        else:
            layer.data = dots.image
            layer.scale, layer.translate, layer.editable = (
                placing["scale"],
                placing["translate"],
                False,
            )
        self._show_if_zoomed_in()
        self.drawn.emit()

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
