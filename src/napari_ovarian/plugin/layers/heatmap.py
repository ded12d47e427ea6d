"""The likeliest class of each cell, one class's probability, and what was left out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import napari
import numpy as np
from napari.layers import Image
from napari.utils.colormaps import Colormap
from qtpy.QtCore import QObject, Signal

from napari_ovarian.exports.colours import OPACITY, class_colours, legend
from napari_ovarian.plugin.examination import Examination
from napari_ovarian.plugin.layers.place import Place, coloured, layer_name, levels, raster, recolour
from napari_ovarian.plugin.layers.shading import Shading
from napari_ovarian.plugin.painting import LEFT_OUT, Painting, Style, left_out, pyramid
from napari_ovarian.slides.grid import Grid


@dataclass(frozen=True)
class Look:
    visible: bool = True
    outlines: bool = False  # only the borders between classes, so that the nuclei can be seen
    opacity: float = OPACITY
    only: int | None = None
    threshold: float = 0.0
    left_out: bool = False  # in place of the classes, whose colours it shares


def map_classes(exam: Examination) -> tuple[str, ...]:
    """The classes of the legend, which include those of a tumour finder."""
    return exam.analysis.map.classes if exam.analysis else exam.model.card.map_classes


class Heatmap(QObject):
    look_changed = Signal()

    def __init__(
        self, viewer: napari.Viewer, exam: Examination, slide: Callable[[], Image | None]
    ) -> None:
        super().__init__(exam)
        self._exam = exam
        self.classes, self.probability, self.left_out, self.file = (
            Place(viewer, part) for part in ("heatmap", "probability", "left out", "file")
        )
        places = self.classes, self.probability, self.left_out, self.file
        self._shading = Shading(viewer, places, slide)
        self.look = Look()
        self._painting: Painting | None = None
        self._stale = False
        self._grid: Grid | None = None  # of the heatmap's layer, as are these arrays
        self._arrays: list[np.ndarray] = []
        exam.model_changed.connect(self._follow_model)
        exam.slide_changed.connect(self._follow_slide)
        exam.analysis_changed.connect(self._follow_analysis)
        exam.blind_changed.connect(self._redraw)
        exam.map_changed.connect(self._repaint)
        exam.result_changed.connect(self._draw_left_out)

    def change(self, **changes: Any) -> None:
        before, self.look = self.look, replace(self.look, **changes)
        if self.look == before:
            return
        if self.look.left_out != before.left_out:
            self._draw_left_out()
        self._apply()
        self._repaint()
        self.look_changed.emit()

    def step_class(self, step: int) -> None:
        """From the likeliest class through each class's probability, and round again."""
        choices = [None, *range(len(map_classes(self._exam)))]
        chosen = choices[(choices.index(self.look.only) + step) % len(choices)]
        self.change(only=chosen, visible=True, left_out=False)

    def _follow_slide(self) -> None:
        self._painting = None
        self.classes.clear()
        self.change(left_out=False)

    def _follow_model(self) -> None:
        """The layer is emptied rather than removed, since teaching changes the model often."""
        self._painting = None
        if self.classes.layer is not None and self._grid:
            self._put(self._grid, pyramid(self._grid.shape))
        self.change(only=None, left_out=False)

    def _follow_analysis(self) -> None:
        analysis = self._exam.analysis
        self._painting = Painting(analysis.map) if analysis else None
        self._redraw()

    def _redraw(self) -> None:
        if self._exam.blind:
            self.classes.clear()
        for place in self.probability, self.left_out, self.file:
            place.clear()
        self._repaint()
        self._draw_left_out()

    def _put(self, grid: Grid, arrays: list[np.ndarray]) -> None:
        """Show arrays in the heatmap's layer, which is made anew only for another grid."""
        model, layer = self._exam.model, self.classes.layer
        colours = [colour for _, colour in legend(map_classes(self._exam))]
        name = layer_name("Heatmap", model.card.note)
        if layer is None or grid != self._grid:
            layer = coloured(arrays, colours, name=name, **raster(grid.pixel_size, grid.step))
            self.classes.put(layer).events.visible.connect(self._follow_eye)
            self._grid = grid
        else:
            recolour(layer, arrays, colours)
            layer.name = name
        self._arrays = arrays

    def _repaint(self) -> None:
        exam, painting, sketches = self._exam, self._painting, self._exam.sketches
        self._stale = exam.jobs.running("paint")
        if painting and not exam.blind and not self._stale:
            look = self.look
            style = Style(look.only, look.threshold, look.outlines and look.only is not None)
            exam.jobs.start("paint", lambda _: painting.update(style, sketches), self._painted)

    def _painted(self, changed: bool) -> None:
        exam, painting = self._exam, self._painting
        if painting is None or exam.blind:
            return
        grid, note, only = painting.map.grid, exam.model.card.note, painting.style.only
        where = raster(grid.pixel_size, grid.step)
        if (layer := self.classes.layer) is None or self._arrays is not painting.labels:
            self._put(grid, painting.labels)
        elif changed:
            layer.refresh(extent=False, thumbnail=False)

        if only is not None:
            if (layer := self.probability.layer) is None:
                layer = Image(**levels(painting.percent), contrast_limits=(0, 100), **where)
                self.probability.put(layer)
            name = layer_name(f"Probability of {painting.map.classes[only]}", note)
            colour = class_colours(painting.map.classes)[only]
            if layer.colormap.name != colour:
                layer.colormap = Colormap([f"{colour}00", colour], name=colour)
            layer.name = name
            layer.refresh(extent=False, thumbnail=False)
        self._apply()
        if self._stale:
            self._repaint()

    def _apply(self) -> None:
        look, painting = self.look, self._painting
        one_class = bool(painting and painting.style.only is not None)
        mapped = look.visible and not look.left_out
        opacity = 1.0 if look.outlines else look.opacity
        self._shading.show_outlines(look.outlines)
        if (saved := self.file.layer) is not None:
            saved.opacity = opacity
        for place, visible in (
            (self.classes, mapped),
            (self.probability, mapped and one_class and not look.outlines),
            (self.left_out, look.visible),
        ):
            if (layer := place.layer) is not None:
                if layer.visible != visible:
                    layer.visible = visible
                if layer.opacity != opacity:
                    layer.opacity = opacity

    def _follow_eye(self, event: Any) -> None:
        if not self.look.left_out:
            self.change(visible=event.source.visible)

    def _draw_left_out(self) -> None:
        exam, analysis = self._exam, self._exam.analysis
        if analysis is None or exam.blind or not self.look.left_out:
            exam.jobs.cancel("left out")
            self.left_out.clear()
            return

        def show(arrays: list[np.ndarray]) -> None:
            words, colours = zip(*LEFT_OUT.values(), strict=True)
            if (layer := self.left_out.layer) is not None:
                return recolour(layer, arrays, colours)
            where = raster(analysis.tissue.pixel_size, analysis.tissue.step)
            features = {"index": list(LEFT_OUT), "left out as": words}
            self.left_out.put(
                coloured(arrays, colours, name="Left out", features=features, **where)
            )
            self._apply()

        exam.jobs.start("left out", lambda _: left_out(analysis), show)
