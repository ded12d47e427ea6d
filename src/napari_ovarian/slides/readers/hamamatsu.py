"""Hamamatsu NDPI. OpenSlide gives only one focal plane, so tifffile decodes a file with several."""

from napari_ovarian.slides.decoding.tiff_tiles import stack_of
from napari_ovarian.slides.readers import openslide_formats
from napari_ovarian.slides.scenes import Scene, combine
from napari_ovarian.slides.source import SlideFile, Source

MAGNIFICATION, FOCAL_PLANE = 65421, 65424  # TIFF tags; the macro's magnification is negative


def recognises(file: SlideFile) -> bool:
    return file.is_tiff and file.tiff.is_ndpi and openslide_formats.recognises(file)


def read(file: SlideFile) -> Source:
    source = openslide_formats.read(file)
    pages = [page.aspage() for page in file.tiff.pages]
    pages = [page for page in pages if page.tags.valueof(MAGNIFICATION, 0) > 0]
    if len({page.tags.valueof(FOCAL_PLANE) for page in pages}) > 1:
        pages.sort(key=lambda page: page.tags.valueof(FOCAL_PLANE, 0))
        source.levels, source.remarks = combine([Scene(stack_of(file.path, pages))])
    return source
