"""File > Open Sample."""

from typing import Any

import napari

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.layers.slide import layers_of
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.slide import Slide
from napari_ovarian.storage import home
from napari_ovarian.workflows.demo import demo_slide

URL = "https://openslide.cs.cmu.edu/download/openslide-testdata/Aperio/CMU-1-Small-Region.svs"
SHA256 = "ed92d5a9f2e86df67640d6f92ce3e231419ce127131697fbbce42ad5e002c8a7"
OVARY_URL = "https://images.patolojiatlasi.com/ovarianserousmicropapillary/HE.dzi"
OVARY_MPP = 0.5  # The slide states none, and looks like a scan at 20×.
OVARY_CAPTION = (
    "Ovary: serous borderline tumour, micropapillary variant\n"
    "Pathology Atlas, Serdar Balcı and contributors (MIT licence)\n"
    f"The pixel size is assumed to be {OVARY_MPP} µm."
)


def ovary() -> list[Any]:
    """The Pathology Atlas's ovarian slide, read from its server as it is viewed."""
    layers = layers_of(ovary_slide())
    if viewer := napari.current_viewer():
        caption_ovary(viewer)
    return layers


def ovary_slide() -> Slide:
    slide = open_slide(OVARY_URL)
    slide.set_pixel_size(OVARY_MPP, "assumed")
    return slide


def phantom() -> list[Any]:
    return layers_of(open_slide(demo_slide()))


def real_slide() -> list[Any]:
    """OpenSlide's small test slide, fetched once."""
    import pooch

    name, folder = URL.rpartition("/")[2], home() / "samples"
    try:
        path = pooch.retrieve(URL, f"sha256:{SHA256}", name, folder)
    except (OSError, ValueError) as error:
        cause = "the download was damaged" if isinstance(error, ValueError) else "no connection"
        raise OvarianError(
            f"Cannot download {URL} ({cause}). Try again, or put a copy in {folder}."
        ) from error
    return layers_of(open_slide(path))


def caption_ovary(viewer: napari.Viewer) -> None:
    """Once the ovarian sample has been added, write in a corner of the canvas until it goes."""
    overlay, events = viewer.canvas.overlays.text, viewer.layers.events

    def update() -> None:
        slides = filter(None, (layer.metadata.get("slide") for layer in viewer.layers))
        overlay.visible = any(str(slide.path) == OVARY_URL for slide in slides)
        if not overlay.visible:
            events.inserted.disconnect(update)
            events.removed.disconnect(update)

    overlay.update({"text": OVARY_CAPTION, "position": "bottom_left", "font_size": 7, "box": True})
    events.inserted.connect(update)
    events.removed.connect(update)
