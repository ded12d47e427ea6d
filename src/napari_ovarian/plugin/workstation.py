"""An examination in a napari window: one slide at a time, with the layers that follow it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import napari
import shapely
from napari.layers import Image
from napari.layers._source import Source
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.evidence import Field
from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin import reader
from napari_ovarian.plugin.examination import Examination
from napari_ovarian.plugin.jobs import Jobs, delay
from napari_ovarian.plugin.layers.heatmap import Heatmap
from napari_ovarian.plugin.layers.outlines import Outlines, Ruler, SlideVerdict, warm_up
from napari_ovarian.plugin.layers.place import layer_name
from napari_ovarian.plugin.layers.regions import RegionsLayer
from napari_ovarian.plugin.live import Live
from napari_ovarian.plugin.microscope import Microscope
from napari_ovarian.reading.loose_regions import LooseRegions
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.readers.deepzoom_folders import short_name
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.workflows.catalogue import load_model


class Workstation(Examination):
    field_changed = Signal()

    @classmethod
    def of(cls, viewer: napari.Viewer) -> "Workstation":
        """The viewer's one workstation, which all docks share."""
        viewer = getattr(viewer, "__wrapped__", viewer)
        return viewer.window._qt_window.findChild(cls) or cls(viewer)

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(load_model("tissue"), viewer.window._qt_window)
        self.viewer = viewer
        self.layer: Image | None = None
        self.field: Field | None = None  # the one that the user chose
        self._fill_below = 0.0  # the magnification that ends the outlines of a visit to a field
        self._given_name: str | None = None
        self._pixel_size: tuple[float, float] | None = None
        self._loose: LooseRegions | None = None  # unless whoever opened the slide keeps them
        self._layers_changed = delay(self, self._adopt)

        self.blind_changed.connect(self._follow_blind)
        self.microscope = Microscope(viewer, self)
        self.heatmap = Heatmap(viewer, self, lambda: self.layer)
        self.regions_layer = RegionsLayer(viewer, self)
        self.verdict_layer = SlideVerdict(viewer, self)
        self.field_layer = Outlines(viewer, self, "field")
        self.ruler = Ruler(viewer, self)
        self.live = Live(self, self.microscope)
        self.analysis_changed.connect(self._forget_field)
        self.microscope.moved.connect(self._follow_zoom)
        self.heatmap.look_changed.connect(self._follow_look)
        self.regions_changed.connect(self._save_regions)
        viewer.layers.events.inserted.connect(self._on_layers)
        viewer.layers.events.removed.connect(self._on_layers)
        warm_up(Jobs(self))
        self._adopt()

    @property
    def window(self) -> QWidget:
        return self.viewer.window._qt_window

    def open(
        self,
        slide: Slide | str | Path,
        name: str | None = None,
        *,
        analysis: Analysis | None = None,
        regions: Sequence[Region] | None = None,
    ) -> None:
        """Replace the open slide. With a `name`, nothing shows the file's.

        Regions save themselves and come back, unless the caller gives its own and so keeps them.
        """
        slide = slide if isinstance(slide, Slide) else open_slide(slide)
        self.close()
        shown = name or ("Slide" if self.blind else None)
        layer = reader.add_slide(self.viewer, slide, shown and layer_name(shown))
        self._take(layer, name, analysis, regions)

    def close(self) -> None:
        self._leave(keep=None)

    def ready(self) -> bool:
        """Whether there is a slide that can be measured. An unknown pixel size is asked for."""
        self._adopt()
        known = self.slide is not None and reader.ask_pixel_size(self.window, self.slide)
        self._adopt()
        return known

    def toggle_ruler(self) -> None:
        if not self.ruler.in_use and self.ready():
            self.ruler.take()
        else:
            self.ruler.put_away()

    def choose_field(self, field: Field | None) -> None:
        self.field = None if self.blind else field
        if self.field is None or self.slide is None:
            self.field_layer.place.clear()
        else:
            if self.field_layer.layer is None:
                self.field_layer.make("Chosen field")
            whole = shapely.box(0, 0, *self.slide.shape)
            self.field_layer.draw([_box(self.field) & whole])
            self.field_layer.layer.editable = False
        self.field_changed.emit()

    def show_field(self, field: Field) -> None:
        """Take the viewer there, with the heatmap as outlines until the user zooms out again."""
        self.choose_field(field)
        self.microscope.frame(_box(field), 0.4)
        if not self.heatmap.look.outlines:
            self._fill_below = self.microscope.magnification / 3
            self.heatmap.change(outlines=True)

    def _follow_zoom(self) -> None:
        if self.microscope.magnification < self._fill_below:
            self._end_visit()

    def _follow_look(self) -> None:
        if not self.heatmap.look.outlines:
            self._fill_below = 0.0

    def _end_visit(self) -> None:
        """Outlines that the user chose are kept."""
        if self._fill_below:
            self.heatmap.change(outlines=False)

    def _leave(self, keep: Image | None) -> None:
        others = [layer for layer in self._slide_layers() if layer is not keep]
        if self.slide is None and not others:
            return  # even an empty batch costs napari a collection of all garbage
        self.regions_layer.take_edits()
        self._save_regions()  # again, in case the disk was full
        self.layer = self._loose = None
        with self.viewer.layers.batched_update():
            self.examine(None)
            for layer in others:
                self.viewer.layers.remove(layer)

    def _take(
        self,
        layer: Image,
        name: str | None,
        analysis: Analysis | None = None,
        regions: Sequence[Region] | None = None,
    ) -> None:
        slide = layer.metadata["slide"]
        self.layer, self._given_name, self._pixel_size = layer, name, slide.pixel_size
        layer.events.scale.connect(self._on_layers)
        problem = ""
        if regions is None:
            try:
                self._loose = LooseRegions(slide.fingerprint)
                regions = self._loose.saved
            except OvarianError as error:
                problem = f"Regions on this slide will not be saved. {error}"
        self.viewer.reset_view()
        self.examine(slide, self._rename(), analysis, regions or ())
        if problem:
            self.message.emit(problem)

    def _save_regions(self) -> None:
        try:
            if self._loose:
                self._loose.save(self.regions)
        except OvarianError as error:
            self.message.emit(f"The regions are not saved, so export them. {error}")

    def _rename(self) -> str:
        if self.layer is None:
            return ""
        name = self._given_name or ("Slide" if self.blind else None)
        self.layer.metadata["blind"] = name is not None
        if name is not None:
            self.layer._source = Source()  # napari shows its path in a tooltip and the status bar
        name = name or short_name(self.layer.metadata["slide"].path)
        self.layer.name = layer_name(name)
        return name

    def _follow_blind(self) -> None:
        self.name = self._rename()
        self._forget_field()
        self.message.emit("")
        self.viewer.status = ""

    def _slide_layers(self) -> list[Image]:
        return [layer for layer in self.viewer.layers if "slide" in layer.metadata]

    def _on_layers(self, event: Any) -> None:
        self._layers_changed.start(0)  # the list cannot be changed while napari is changing it

    def _adopt(self) -> None:
        """Follow what was done in napari itself: a slide opened, deleted or given a pixel size."""
        self._layers_changed.stop()
        newest = next(reversed(self._slide_layers()), None)
        if newest is not None and self._doubles_blind_slide(newest):
            self.viewer.layers.remove(newest)
        elif newest is not self.layer:
            self._leave(keep=newest)
            if newest is not None:
                self._take(newest, newest.name if newest.metadata.get("blind") else None)
        elif newest is not None and self.slide and self.slide.pixel_size != self._pixel_size:
            self._take(newest, self._given_name, None, self.regions)

    def _doubles_blind_slide(self, layer: Image) -> bool:
        """Taking it for a new slide would lift the blind, with no record of the look."""
        if not (self.blind and self.slide) or layer is self.layer:
            return False
        return bool(layer.metadata["slide"].fingerprint == self.slide.fingerprint)

    def _forget_field(self) -> None:
        self.choose_field(None)
        self._end_visit()


def _box(field: Field) -> shapely.Polygon:
    top, left, height, width = field.box
    return shapely.box(top, left, top + height, left + width)
