"""What a TIFF says of its pixel size and of how it was lit."""

import re
from xml.etree.ElementTree import Element

import tifffile
from defusedxml import ElementTree

from napari_ovarian.slides.pixel_size import INCH, UNSTATED, Calibration, stated

MICRONS = {
    "nm": 1e-3, "µm": 1, "μm": 1, "um": 1, "micron": 1, "microns": 1, r"\u00B5m": 1,
    "mm": 1e3, "cm": 1e4, "m": 1e6,
}  # fmt: skip
RESOLUTION_UNITS = {2: INCH, 3: 1e4, 4: 1e3, 5: 1.0}


def calibration(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> Calibration:
    """The format's own statement if it makes one, or else the resolution tags."""
    page = series.keyframe
    if tiff.is_svs and (found := re.search(r"\|\s*MPP\s*=\s*([^|]+)", page.description)):
        mpp = found[1].replace(",", ".")
        return stated(mpp, mpp, "the Aperio description")
    pixels = _ome_pixels(tiff, series)
    if pixels is not None and "PhysicalSizeX" in pixels.attrib:
        return stated(_physical(pixels, "Y"), _physical(pixels, "X"), "the OME metadata")
    unit = RESOLUTION_UNITS.get(page.resolutionunit)
    if tiff.is_imagej:
        unit = MICRONS.get((tiff.imagej_metadata or {}).get("unit", ""), unit)
    across, down = (page.tags.valueof(tag, (0, 1)) for tag in ("XResolution", "YResolution"))
    if not (unit and across[0] and down[0]):
        return UNSTATED
    return stated(
        unit * down[1] / down[0], unit * across[1] / across[0], "the TIFF resolution tags"
    )


def is_fluorescence(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> bool:
    pixels = _ome_pixels(tiff, series)
    return pixels is not None and any(
        channel.get("Fluor") or channel.get("ContrastMethod") == "Fluorescence"
        for channel in pixels.iterfind("{*}Channel")
    )


def _ome_pixels(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> Element | None:
    """The description of this series: a file may describe its label first."""
    if not tiff.is_ome:
        return None
    size = str(series.keyframe.imagelength), str(series.keyframe.imagewidth)
    described = ElementTree.fromstring(tiff.ome_metadata).iterfind("{*}Image/{*}Pixels")
    return next((p for p in described if (p.get("SizeY"), p.get("SizeX")) == size), None)


def _physical(pixels: Element, axis: str) -> float:
    unit = MICRONS.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
    try:
        return float(pixels.get(f"PhysicalSize{axis}", "")) * unit
    except ValueError:
        return 0
