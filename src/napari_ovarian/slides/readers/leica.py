"""Leica SCN. Its scenes are placed on the glass in the same coordinates as OpenSlide uses."""

import math
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.decoding.tiff_tiles import require_whole, stack_of
from napari_ovarian.slides.pixel_size import stated
from napari_ovarian.slides.scenes import Scene, combine, left_out
from napari_ovarian.slides.source import SlideFile, Source


def recognises(file: SlideFile) -> bool:
    return file.is_tiff and file.tiff.is_scn


def read(file: SlideFile) -> Source:
    require_whole(file.path, file.tiff)
    glass = ElementTree.fromstring(file.tiff.scn_metadata).find("{*}collection")
    size = _lengths(glass, "size")
    scans, others, extras = [], 0, {}
    for image in glass.iterfind("{*}image"):
        view = image.find("{*}view")
        dimensions = sorted(image.iterfind(".//{*}dimension"), key=lambda d: int(d.get("z", 0)))
        pages = [file.tiff.pages.get(int(each.get("ifd"))).aspage() for each in dimensions]
        finest = max(pages, key=lambda page: page.imagewidth)
        if _lengths(view, "size") == size and not any(_lengths(view, "offset")):
            extras["macro"] = finest.asarray
        elif image.findtext(".//{*}illuminationSource") == "brightfield":
            scans.append((int(view.get("sizeX")) / finest.imagewidth, view, pages))
        else:
            others += 1
    if not scans:
        cause = "is a fluorescence image" if others else "holds only an overview of the slide"
        raise OvarianError(f"{file.path} {cause}; use a brightfield scan of the H&E section.")

    scans.sort(key=lambda scan: scan[0])
    nanometres = scans[0][0]  # in a pixel of the finest scene
    scenes = []
    for pixel, view, pages in scans:
        top, left = (int(offset / nanometres) for offset in _lengths(view, "offset"))
        scenes.append(Scene(stack_of(file.path, pages), (pixel, pixel), (top, left)))
    height, width = (math.ceil(side / nanometres) for side in size)
    levels, remarks = combine(scenes, (height, width))
    return Source(
        format="Leica SCN",
        levels=levels,
        files=[file.path],
        pixel_size=stated(nanometres / 1000, nanometres / 1000, "the Leica SCN metadata"),
        bounds_origin=(min(s.origin[0] for s in scenes), min(s.origin[1] for s in scenes)),
        associated_images=extras,
        remarks=remarks + left_out(others),
    )


def _lengths(element: Element, name: str) -> list[int]:
    """Nanometres down and across."""
    return [int(element.get(name + axis, 0)) for axis in "YX"]
