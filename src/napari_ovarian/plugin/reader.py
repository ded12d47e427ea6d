"""The napari reader: a slide becomes one multiscale layer in microns."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakSet

import napari
from napari.layers import Image
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QApplication, QWidget

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin import large_images, slide_dialogs
from napari_ovarian.slides import pixel_size
from napari_ovarian.slides.opening import is_slide, open_slide
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.viewing import OnError, view_levels

ANSWERED = "given in the viewer"

_viewers: WeakSet[napari.Viewer] = WeakSet()  # those that have shown a slide


def get_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    return _read if isinstance(path, str | Path) and is_slide(path) else None


def add_slide(viewer: napari.Viewer, slide: Slide, name: str | None = None) -> Image:
    """Show a slide. With a `name`, nothing shows its file's name or its label.

    A user may choose to convert a huge image, so `layer.metadata["slide"]` is the slide shown.
    """
    viewer = _unwrapped(viewer)
    data, settings = _layer_data(viewer, slide, name)
    return viewer.add_layer(Image(data, **settings))


def ask_pixel_size(parent: QWidget | None, slide: Slide) -> bool:
    """Ask if it is unknown, and wait for the answer. True once it is known."""
    if slide.pixel_size is None:
        _pixel_size_dialog(parent, slide).exec()
    return slide.pixel_size is not None


def change_pixel_size(viewer: napari.Viewer) -> None:
    """The menu command, for a question that was dismissed or answered wrongly."""
    slide = _selected(viewer).metadata["slide"]
    if slide.pixel_size and slide.source.calibration.size:
        raise OvarianError(
            f"This slide's pixel size is {slide.mpp:.4g} µm ({slide.mpp_source}); to override "
            "it, start `napari-ovarian view` with --mpp."
        )
    _pixel_size_dialog(_window(viewer), slide).open()


def show_label(viewer: napari.Viewer) -> None:
    """The menu command. They go in a window, not a layer, so that no export can hold them."""
    layer = _selected(viewer)
    extras = layer.metadata["slide"].source.extras
    if layer.metadata["blind"] or not extras:
        raise OvarianError("This slide has no label or macro image that may be shown.")
    slide_dialogs.pictures(_window(viewer), {name: read() for name, read in extras.items()}).show()


def layers_of(slide: Slide) -> list[Any]:
    """What napari expects from a reader or a sample."""
    return [(*_layer_data(napari.current_viewer(), slide, None), "image")]


def _read(path: str) -> list[Any]:
    return layers_of(open_slide(path))


def _layer_data(
    viewer: napari.Viewer | None, slide: Slide, name: str | None
) -> tuple[list[Any], dict[str, Any]]:
    window = _window(viewer)
    if slide.pixel_size is None and (answer := pixel_size.recall(slide.fingerprint)):
        slide.set_pixel_size(answer, f"{ANSWERED} earlier")
    if window and slide.needs_pyramid:
        slide = large_images.made_viewable(window, slide, may_convert=name is None)
    if window and slide.pixel_size is None:
        _pixel_size_dialog(window, slide).open()  # the slide shows meanwhile, to judge it by
    if viewer is not None:
        _viewers.add(viewer)
        viewer.canvas.overlays.scale_bar.visible = True
    return view_levels(slide, _warner(slide)), {
        "name": slide.path.name if name is None else name,
        "rgb": True,
        "multiscale": True,
        "contrast_limits": (0, 255),
        "cache": False,  # napari's own would keep the tiles of closed slides
        "metadata": {"slide": slide, "blind": name is not None},
        **_placement(slide),
    }


def _warner(slide: Slide) -> OnError:
    """Warns of tiles that cannot be read, without repeating itself at every pan."""
    last = ""

    def warn(error: OvarianError) -> None:
        nonlocal last
        # The slide's name could give the diagnosis away during a blind reading.
        text = str(error).replace(str(slide.path), "This slide")
        if text != last:
            last = text
            show_warning(f"{text} The parts that cannot be read are striped.")

    return warn


def _placement(slide: Slide) -> dict[str, Any]:
    unit = "um" if slide.pixel_size else "pixel"
    return {"scale": slide.pixel_size or (1.0, 1.0), "units": (unit, unit)}


def _pixel_size_dialog(parent: QWidget | None, slide: Slide) -> slide_dialogs.PixelSizeDialog:
    def apply(mpp: float) -> None:
        slide.set_pixel_size(mpp, ANSWERED)
        for viewer in _viewers:
            for layer in viewer.layers:
                if layer.metadata.get("slide") is slide and isinstance(layer, Image):
                    for setting, value in _placement(slide).items():
                        setattr(layer, setting, value)
                    viewer.reset_view()
        pixel_size.remember(slide.fingerprint, slide.known_pixel_size())

    dialog = slide_dialogs.PixelSizeDialog(parent, slide.mpp, slide.mpp_source)
    dialog.answered.connect(apply)
    return dialog


def _selected(viewer: napari.Viewer) -> Image:
    layers = _unwrapped(viewer).layers
    for layer in (layers.selection.active, *reversed(layers)):
        if isinstance(layer, Image) and "blind" in layer.metadata:
            return layer
    raise OvarianError("No slide is open; open one with File > Open File.")


def _window(viewer: napari.Viewer | None) -> QWidget | None:
    """The viewer's main window, if there is one to ask questions in."""
    if not isinstance(viewer, napari.Viewer) or QApplication.instance() is None:
        return None
    return _unwrapped(viewer).window._qt_window


def _unwrapped(viewer: napari.Viewer) -> napari.Viewer:
    """napari hands plugins a proxy, whose parts Qt does not take for widgets."""
    return getattr(viewer, "__wrapped__", viewer)
