"""Aperio SVS, and the same layout as Motic and other makers write it."""

import re
from dataclasses import replace

from napari_ovarian.slides.decoding.tiff_tiles import (
    APERIO_YCBCR,
    require_whole,
    shape_of,
    stack_of,
)
from napari_ovarian.slides.pixel_size import stated
from napari_ovarian.slides.readers import tiff
from napari_ovarian.slides.scenes import Scene, combine
from napari_ovarian.slides.source import SlideFile, Source

MPP = re.compile(r"\|\s*MPP\s*=\s*([^|]+)")
MACRO_FLAGS = 9  # of the NewSubfileType tag


def recognises(file: SlideFile) -> bool:
    if not file.is_tiff or file.tiff.is_ome:
        return False
    return file.tiff.is_svs or bool(MPP.search(file.tiff.pages.first.description))


def read(file: SlideFile) -> Source:
    """The pages are sorted here, since tifffile takes a level flagged as reduced for the label."""
    require_whole(file.path, file.tiff)
    base, *others = (page.aspage() for page in file.tiff.pages)
    if not base.is_tiled:
        source = tiff.read(file)
    else:
        pages, extras = [base], {}
        for page in others:
            if named := re.search(r"^(label|macro)\b", page.description, re.MULTILINE):
                extras[named[1]] = page.asarray
            elif page.is_tiled and _is_level(shape_of(base), shape_of(page)):
                pages.append(page)
            elif page.index > 1:  # The second page is the thumbnail.
                is_macro = page.subfiletype == MACRO_FLAGS or "label" in extras
                extras["macro" if is_macro else "label"] = page.asarray
        levels, remarks = combine([Scene(stack_of(file.path, pages))])
        source = tiff.described(file, base, levels, remarks)
        source.associated_images = extras
        if base.compression == APERIO_YCBCR:  # Released fingerprints of these have no layout.
            source.layout = bytes
    if found := MPP.search(base.description):
        mpp = found[1].replace(",", ".")
        source.pixel_size = stated(mpp, mpp, "the Aperio description")
    return replace(source, format="Aperio SVS" if file.tiff.is_svs else "SVS")


def _is_level(finest: tuple[int, int], shape: tuple[int, int]) -> bool:
    """Scanners round the size of each level in their own ways."""
    return shape <= finest and abs(shape[0] * finest[1] - shape[1] * finest[0]) <= 8 * sum(finest)
