"""What a Deep Zoom slide says about itself, in its .dzi file and in vips-properties.xml."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from defusedxml import ElementTree

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.level import Shape
from napari_ovarian.slides.pixel_size import UNSTATED, Calibration, stated
from napari_ovarian.slides.source import unreadable

FORMATS = "jpeg", "jpg", "png"
LARGEST_TILE, LARGEST_SIDE = 8192, 2_000_000  # pixels
PROPERTIES = "vips-properties.xml"


class Descriptor(NamedTuple):
    shape: Shape
    tile_size: int
    overlap: int
    format: str  # the extension of the tiles


def describe(path: Path, content: bytes) -> Descriptor:
    try:
        image = ElementTree.fromstring(content)
        (size,) = image.findall("{*}Size")
        found = Descriptor(
            (int(size.attrib["Height"]), int(size.attrib["Width"])),
            int(image.attrib["TileSize"]),
            int(image.get("Overlap", 0)),
            image.attrib["Format"],
        )
    except (SyntaxError, ValueError, KeyError) as error:
        raise unreadable(path, "it does not describe a Deep Zoom image") from error
    if found.format.lower() not in FORMATS:
        raise OvarianError(
            f"{path} has tiles in the format {found.format[:20]!r}; export it with JPEG or PNG "
            "tiles."
        )
    if not 0 <= found.overlap <= found.tile_size <= LARGEST_TILE or found.tile_size < 1:
        raise unreadable(path, f"tiles of {found.tile_size} pixels that overlap by {found.overlap}")
    if not all(1 <= side <= LARGEST_SIDE for side in found.shape):
        raise unreadable(path, f"a size of {found.shape[1]} × {found.shape[0]} pixels")
    return found


def calibration(content: bytes | None) -> Calibration:
    """From the resolution that libvips recorded, which is in pixels per millimetre."""
    if content is None:
        return UNSTATED
    try:
        entries = ElementTree.fromstring(content).findall(".//{*}property")
    except (SyntaxError, ValueError):
        return Calibration(None, f"unknown: {PROPERTIES} cannot be read")
    values = {entry.findtext("{*}name"): entry.findtext("{*}value") for entry in entries}
    if "openslide.mpp-x" in values:
        return stated(values.get("openslide.mpp-y"), values["openslide.mpp-x"], PROPERTIES)
    # libvips's placeholders, 1 pixel per millimetre and 72 per inch, are refused as implausible.
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        return stated(1000 / float(values["yres"]), 1000 / float(values["xres"]), PROPERTIES)
    return UNSTATED
