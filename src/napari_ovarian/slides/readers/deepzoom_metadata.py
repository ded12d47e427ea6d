"""What a Deep Zoom slide says about itself, in its .dzi file and in vips-properties.xml."""

import re
from contextlib import suppress
from typing import NamedTuple

from defusedxml import ElementTree

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.level import Shape, same_proportions
from napari_ovarian.slides.location import Location
from napari_ovarian.slides.pixel_size import UNSTATED, Calibration, stated
from napari_ovarian.slides.source import unreadable

FORMATS = "jpeg", "jpg", "png"
LARGEST_TILE, LARGEST_SIDE = 8192, 2_000_000  # pixels
MOST_BYTES = 1_000_000  # of a .dzi file
PROPERTIES = "vips-properties.xml"
PLACEHOLDER_PER_MM = 1.0  # libvips writes this resolution when it knows none.


class Descriptor(NamedTuple):
    shape: Shape
    tile_size: int
    overlap: int
    format: str  # the extension of the tiles


def describe(path: Location, content: bytes) -> Descriptor:
    if is_web_page(content):
        raise OvarianError(
            f"{path} is a web page, such as a login or error page, and not a Deep Zoom file; "
            "check the address that it came from."
        )
    if len(content) > MOST_BYTES:
        raise unreadable(path, "it is far too large for a .dzi file")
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


def is_web_page(content: bytes) -> bool:
    return re.search(rb"<(!doctype html|html|head|body)\b", content[:1024].lower()) is not None


def calibration(content: bytes | None, shape: Shape) -> Calibration:
    """The scanner's pixel size where libvips copied it, or else libvips's own resolution."""
    if content is None or is_web_page(content):
        return UNSTATED
    try:
        entries = ElementTree.fromstring(content).findall(".//{*}property")
    except (SyntaxError, ValueError):
        return Calibration(None, f"unknown: {PROPERTIES} cannot be read")
    numbers = {}
    for entry in entries:
        with suppress(ValueError):
            numbers[entry.findtext("{*}name")] = float(entry.findtext("{*}value", ""))

    # libvips keeps the scanner's pixel size unchanged when it reads a coarser level or resizes.
    level = f"openslide.level[{numbers.get('slide-level', 0):g}]"
    if _is_resized(shape, numbers.get(f"{level}.height"), numbers.get(f"{level}.width")):
        return Calibration(None, f"unknown: {PROPERTIES} describes the scan before it was resized")
    downsample = numbers.get(f"{level}.downsample", 1)
    sides = []
    for axis in "yx":
        per_mm = numbers.get(f"{axis}res", 0)
        from_resolution = 1000 / per_mm if per_mm > PLACEHOLDER_PER_MM else 0
        sides.append(downsample * numbers.get(f"openslide.mpp-{axis}", from_resolution))
    return stated(sides[0], sides[1], PROPERTIES)


def _is_resized(shape: Shape, height: float | None, width: float | None) -> bool:
    """Whether it has the scan's proportions at another size. A cropped part rarely does."""
    if not height or not width or shape == (height, width):
        return False
    return same_proportions(shape, (int(height), int(width)))
