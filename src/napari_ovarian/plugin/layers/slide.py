"""A slide as one multiscale layer in microns, and the menu commands that act on that layer."""

from functools import cache
from typing import Any
from weakref import WeakSet

import napari
from napari.components import ViewerModel
from napari.layers import Image
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QApplication, QWidget

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.napari_internals import main_window, replace_data, unwrapped
from napari_ovarian.plugin.widgets import large_images, slide_dialogs
from napari_ovarian.slides import pixel_size
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.view_reader import OnError
from napari_ovarian.slides.viewing import view_levels

ANSWERED = "given in the viewer"

_viewers: WeakSet[ViewerModel] = WeakSet()  # those that have shown a slide


def add_slide(
    viewer: ViewerModel, slide: Slide, name: str | None = None, window: QWidget | None = None
) -> Image:
    """Show a slide. If it is given a `name`, its file name and label image are never shown.

    A user may choose to convert a huge image, so `layer.metadata["slide"]` is the slide shown.
    """
    viewer = unwrapped(viewer)
    data, settings = _layer_data(viewer, window or _window(viewer), slide, name)
    return viewer.add_layer(Image(data, **settings))


def refill(layer: Image, viewer: ViewerModel, slide: Slide, name: str, window: QWidget) -> Image:
    """Show a slide in the layer of an earlier one, which is far quicker than adding a layer."""
    data, settings = _layer_data(viewer, window, slide, name)
    layer.metadata, layer.name = settings["metadata"], settings["name"]
    placement = _placement(slide)
    if (layer.units[0] == "pixel") == (slide.pixel_size is None):
        del placement["units"]
    replace_data(layer, data, **placement, visible=True)
    viewer.layers.selection.active = layer
    return layer


def layer_name(text: str) -> str:
    """napari shows names in labels and tooltips that would take "<" for markup."""
    return text.replace("<", "‹")


def ask_pixel_size(parent: QWidget | None, slide: Slide) -> bool:
    """Ask for the pixel size if it is unknown, and return whether it is known afterwards."""
    if slide.pixel_size is None:
        _pixel_size_dialog(parent, slide).exec()
    return slide.pixel_size is not None


def change_pixel_size(viewer: napari.Viewer) -> None:
    """The menu command for a pixel size that was not given, or was given wrongly."""
    slide = _selected(viewer).metadata["slide"]
    if slide.pixel_size and slide.source.pixel_size.size:
        raise OvarianError(
            f"This slide's pixel size is {slide.mpp:.4g} µm ({slide.mpp_source}). To override "
            "it, start `napari-ovarian view` with --mpp."
        )
    _pixel_size_dialog(_window(viewer), slide).open()


def show_label(viewer: napari.Viewer) -> None:
    """The menu command. It uses a window, not a layer, so that no export can include a label."""
    metadata = _selected(viewer).metadata
    if metadata["given name"]:
        raise OvarianError("Slide labels are not shown in a worklist, since they identify cases.")
    if not (extras := metadata["slide"].source.associated_images):
        raise OvarianError("This slide has no label or macro image.")
    slide_dialogs.pictures(_window(viewer), {name: read() for name, read in extras.items()}).show()


def layers_of(slide: Slide) -> list[Any]:
    """What napari expects from a reader or a sample."""
    viewer = napari.current_viewer()
    return [(*_layer_data(viewer, _window(viewer), slide, None), "image")]


def _layer_data(
    viewer: ViewerModel | None, window: QWidget | None, slide: Slide, name: str | None
) -> tuple[list[Any], dict[str, Any]]:
    slide.recall_pixel_size()
    if window and slide.needs_pyramid:
        slide = large_images.made_viewable(window, slide, may_convert=name is None)
    if window and slide.pixel_size is None:
        _pixel_size_dialog(window, slide).open()  # The slide is shown meanwhile, as a guide.
    if viewer is not None:
        _viewers.add(viewer)
        viewer.canvas.overlays.scale_bar.visible = True
    return view_levels(slide, _warner(slide)), {
        "name": layer_name(name or slide.path.name),
        "rgb": True,
        "multiscale": True,
        "contrast_limits": (0, 255),
        "cache": False,  # napari's cache would keep the tiles of closed slides.
        "metadata": {"slide": slide, "given name": name},
        **_placement(slide),
    }


def _warner(slide: Slide) -> OnError:
    """Warn of tiles that cannot be read, without repeating the warning at every pan."""
    show_once = cache(show_warning)

    def warn(error: OvarianError) -> None:
        if isinstance(slide, Slide):
            text = str(error).replace(str(slide.path), "This slide")
        else:  # The slide is anonymous, and the error may name its files.
            text = "Part of this slide cannot be read."
        show_once(f"{text} Unreadable areas are shown with stripes.")

    return warn


def _placement(slide: Slide) -> dict[str, Any]:
    unit = "um" if slide.pixel_size else "pixel"
    return {"scale": slide.pixel_size or (1.0, 1.0), "units": (unit, unit)}


def _pixel_size_dialog(parent: QWidget | None, slide: Slide) -> slide_dialogs.PixelSizeDialog:
    def apply() -> None:
        slide.set_pixel_size(dialog.mpp.value, ANSWERED)
        for viewer in _viewers:
            for layer in viewer.layers:
                if layer.metadata.get("slide") is slide and isinstance(layer, Image):
                    for setting, value in _placement(slide).items():
                        setattr(layer, setting, value)
                    viewer.reset_view()
        pixel_size.remember(slide.fingerprint, slide.known_pixel_size())

    dialog = slide_dialogs.PixelSizeDialog(parent, slide.mpp, slide.mpp_source)
    dialog.accepted.connect(apply)
    return dialog


def _selected(viewer: napari.Viewer) -> Image:
    layers = unwrapped(viewer).layers
    for layer in (layers.selection.active, *reversed(layers)):
        if isinstance(layer, Image) and "slide" in layer.metadata:
            return layer
    raise OvarianError("No slide is open. Open one with File > Open File.")


def _window(viewer: ViewerModel | None) -> QWidget | None:
    """The viewer's main window, if there is one to ask questions in."""
    if not isinstance(viewer, napari.Viewer) or QApplication.instance() is None:
        return None
    return main_window(viewer)
