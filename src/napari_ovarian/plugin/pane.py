"""One canvas with one slide, its layers and its results. A window may hold several."""

import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from napari.layers import Image
from napari.qt import QtViewer
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QWidget
from superqt.utils import qdebounced

from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.camera import Place, SlideCamera
from napari_ovarian.plugin.layers.borrowed_regions import BorrowedRegions
from napari_ovarian.plugin.layers.heatmap import Heatmap
from napari_ovarian.plugin.layers.marks import MarksLayer
from napari_ovarian.plugin.layers.nuclei import NucleusDots
from napari_ovarian.plugin.layers.others_regions import OthersRegions
from napari_ovarian.plugin.layers.outlines import Outlines, VerdictOutline
from napari_ovarian.plugin.layers.regions import RegionsLayer
from napari_ovarian.plugin.layers.selected_patch import SelectedPatch
from napari_ovarian.plugin.layers.slide import add_slide, ask_pixel_size, layer_name, refill
from napari_ovarian.plugin.layers.slot import PART
from napari_ovarian.plugin.layers.spare_layers import SpareLayers
from napari_ovarian.plugin.layers.warm_up import WarmUp
from napari_ovarian.plugin.live import LiveMapping
from napari_ovarian.plugin.overview import OverviewPanel
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.reading.loose_regions import LooseRegions
from napari_ovarian.slides.deepzoom_folders import short_name
from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.workflows.catalogue import load_model


class Pane(QObject):
    """`qt_viewer` is the window's own, or a `QtViewer(ViewerModel())` placed in the window."""

    def __init__(
        self, qt_viewer: QtViewer, window: QWidget, places: dict[str, Place] | None = None
    ) -> None:
        super().__init__(window)
        self.places = {} if places is None else places  # where each slide was left, by fingerprint
        self.viewer, self.canvas = qt_viewer.viewer, qt_viewer.canvas.native
        self._widget = weakref.ref(qt_viewer)  # A closed window must be able to free it.
        self.layer: Image | None = None
        self._pixel_size: tuple[float, float] | None = None
        self._saved_regions: LooseRegions | None = None  # None if the caller of `open` saves them
        # The list of layers cannot be changed while napari is changing it.
        self._sync_soon = qdebounced(self._sync_with_layers, 0)

        self.state = state = SlideState(load_model("tissue"), self)
        self.camera = SlideCamera(self.viewer, state)
        self._spares = SpareLayers(self.viewer.layers, self.canvas, state)
        self.heatmap = Heatmap(qt_viewer, state, lambda: self.layer, self._spares)
        self.regions = RegionsLayer(qt_viewer, state, self.ready, self._spares)
        self.borrowed = BorrowedRegions(qt_viewer, state)
        self.others = OthersRegions(qt_viewer, state)
        self.verdict = VerdictOutline(qt_viewer, state)
        self.selected = SelectedPatch(qt_viewer, state, self.camera, self.heatmap)
        self.marks = MarksLayer(self.canvas, state, self.camera, self.regions, self.ready)
        self.dots = NucleusDots(qt_viewer, state, self.camera, self.heatmap)
        self.live = LiveMapping(state, self.camera)
        self.overview = OverviewPanel(self.canvas, state, self.camera, self.marks)
        state.regions_changed.connect(self._save_regions)
        state.marks_changed.connect(self._save_regions)
        self.viewer.layers.events.inserted.connect(self._on_layers)
        self.viewer.layers.events.removed.connect(self._on_layers)
        WarmUp(self)
        self._sync_with_layers()

    @property
    def window(self) -> QWidget:
        return cast(QWidget, self.parent())

    @property
    def widget(self) -> QtViewer:
        return cast(QtViewer, self._widget())

    def open(
        self,
        slide: Slide | str | Path,
        name: str | None = None,
        *,
        analysis: Analysis | None = None,
        regions: Sequence[Region] | None = None,
        marks: Sequence[Mark] = (),
    ) -> None:
        """Replace the open slide. A `name` is shown in place of the file's.

        Regions and marks are saved and restored, unless the caller passes its own regions.
        """
        slide = open_slide(slide) if isinstance(slide, str | Path) else slide
        self.close()
        if name and (layer := self._spares.take("slide")) is not None:
            refill(layer, self.viewer, slide, name, self.window)
        else:
            layer = add_slide(self.viewer, slide, name, self.window)
        self._show(layer, analysis, regions, marks)

    def reveal(self, slide: Slide, analysis: Analysis | None, name: str) -> None:
        """End a blind read of the open slide, keeping the view and the regions."""
        if self.layer is not None:
            self.layer.metadata.update({"slide": slide, "given name": name})
            self.layer.name, self.state.name = layer_name(name), name
            self.state.reveal(slide, analysis)

    def close(self, another_follows: bool = False) -> None:
        self._spares.expect_slide(another_follows)
        self._close_slides(keep=None)

    def ready(self) -> bool:
        """Whether a slide of known pixel size is open. An unknown pixel size is asked for."""
        self._sync_with_layers()
        known = self.state.slide is not None and ask_pixel_size(self.window, self.state.slide)
        self._sync_with_layers()
        return known

    def show_heatmap_of_view(self) -> None:
        self.heatmap.change(visible=True, left_out=False)
        self.state.classify_view(self.camera.view)

    def _close_slides(self, keep: Image | None) -> None:
        others = [layer for layer in self._slide_layers() if layer is not keep]
        if self.state.slide is None and not others:
            return  # Even an empty batch makes napari collect all garbage.
        self.regions.take_edits()
        self._save_regions()  # An earlier attempt may have met a full disk.
        if (slide := self.state.slide) and slide.pixel_size:
            self.places[slide.fingerprint] = self.camera.place
        named = keep is None and others == [self.layer] and others[0].metadata["given name"]
        self.layer = self._saved_regions = None
        if named:  # The layer of a slide that napari opened would go on naming its file.
            self._keep_as_spares(others[0])
            self.state.load(None)
        else:
            with self.viewer.layers.batched_update():
                self.state.load(None)
                for layer in others:
                    self.viewer.layers.remove(layer)
        self.camera.straighten()

    def _keep_as_spares(self, slide: Image) -> None:
        self._spares.keep(slide, "slide")
        slide.visible = False  # Otherwise napari would read from it after its file is closed.
        for layer in self.viewer.layers:
            if PART in layer.metadata:
                self._spares.keep(layer, layer.metadata[PART])
        for outlines in self.state.findChildren(Outlines):
            outlines.label([])

    def _show(
        self,
        layer: Image,
        analysis: Analysis | None,
        regions: Sequence[Region] | None,
        marks: Sequence[Mark] = (),
    ) -> None:
        slide = layer.metadata["slide"]
        self.layer, self._pixel_size = layer, slide.pixel_size
        name = layer.metadata["given name"] or short_name(slide.path)
        layer.name = layer_name(name)
        layer.events.scale.connect(self._on_layers)
        problem = ""
        if regions is None:
            try:
                self._saved_regions = LooseRegions.of(slide)
                regions, marks = self._saved_regions.saved, self._saved_regions.marks
            except OvarianError as error:
                problem = f"Regions and marks drawn on this slide will not be saved. {error}"
        self.state.load(slide, name, analysis, regions or (), marks)
        if slide.pixel_size and (place := self.places.get(slide.fingerprint)):
            self.camera.go_to(place)
        else:
            self.camera.show_whole_slide()
        self.state.message.emit(problem)

    def _save_regions(self) -> None:
        try:
            if self._saved_regions:
                self._saved_regions.save(self.state.regions)
                self._saved_regions.save_marks(self.state.marks)
        except OvarianError as error:
            self.state.message.emit(
                f"Regions or marks were not saved. Export them instead. {error}"
            )

    def _slide_layers(self) -> list[Image]:
        return [layer for layer in self.viewer.layers if "slide" in layer.metadata]

    def _on_layers(self, event: object) -> None:
        self._sync_soon()

    def _sync_with_layers(self) -> None:
        """Catch up with napari, in which a slide may be opened, deleted or given a pixel size."""
        self._sync_soon.cancel()
        newest, slide = next(reversed(self._slide_layers()), None), self.state.slide
        blind = slide if self.state.blind else None
        if newest is self.layer:
            if newest is not None and slide and slide.pixel_size != self._pixel_size:
                self._show(newest, None, self.state.regions, self.state.marks)
        elif newest and blind and blind.fingerprint == newest.metadata["slide"].fingerprint:
            self.viewer.layers.remove(newest)  # It would show the answer with no record of that.
        else:
            self._close_slides(keep=newest)
            if newest is not None:
                self._show(newest, None, None)
