"""The XML of Hamamatsu NDP.view, which counts nanometres from the centre of the glass."""

from xml.etree.ElementTree import Element

import numpy as np

from napari_ovarian.slides.annotations.class_names import parse_title
from napari_ovarian.slides.annotations.outlines import checked, ellipse, outline_of
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide


def read_ndpa(root: Element, slide: Slide | None) -> list[Region | None]:
    if slide is None:
        raise ValueError("NDP.view's positions can be placed only on their open slide")
    return [_region(view, slide) for view in root.iter("ndpviewstate")]


def _region(view: Element, slide: Slide) -> Region | None:
    def position(point: Element) -> list[float]:
        return [float(point.findtext(axis, "")) for axis in "xy"]

    shape = view.find("annotation")
    if shape is None or shape.findtext("closed") == "0":  # a saved view, or an open line
        return None
    if shape.get("type") == "circle":
        points = ellipse(position(shape), float(shape.findtext("radius", "")))
    else:
        points = checked([position(point) for point in shape.iter("point")])
    title = view.findtext("title", "")
    return Region(outline_of([[_to_pixels(points, slide)]]), title, *parse_title(title))


def _to_pixels(nanometres: np.ndarray, slide: Slide) -> np.ndarray:
    """Points as (x, y). The scanner's own pixel size is the one that NDP.view used."""
    size = np.array(slide.source.pixel_size.size or slide.known_pixel_size())[::-1]
    return (nanometres - _scan_centre(slide)) / (1000 * size) + np.array(slide.shape[::-1]) / 2


def _scan_centre(slide: Slide) -> list[float]:
    if slide.source.format != "Hamamatsu":
        return [0, 0]
    import openslide

    with openslide.OpenSlide(slide.source.files[0]) as scan:
        return [float(scan.properties.get(f"hamamatsu.{a}OffsetFromSlideCentre", 0)) for a in "XY"]
