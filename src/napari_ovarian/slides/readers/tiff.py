"""SVS, OME-TIFF and plain TIFF: which of a file's images are the slide's levels."""

import logging
import math
import struct
from pathlib import Path

import numpy as np
from tifffile import PHOTOMETRIC, TIFF, TiffFile, TiffPageSeries

from napari_ovarian.slides.readers import tiff_metadata
from napari_ovarian.slides.readers.streaming import is_huge, streamed
from napari_ovarian.slides.readers.tiff_tiles import JPEG_CODECS, Tiles
from napari_ovarian.slides.source import Source, truncated, unreadable

APERIO_YCBCR = 33003  # JPEG 2000 whose colours tifffile may leave unconverted
EXTRAS = "label", "macro"

# What it logs about a damaged file reaches the user as one sentence instead.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def may_need_openslide(tiff: TiffFile) -> bool:
    """Other scanners' TIFFs overlap, pad or scatter their tiles in ways that it knows."""
    return not (tiff.is_svs or tiff.is_ome) or tiff.pages.first.compression == APERIO_YCBCR


def open_tiff(path: Path, tiff: TiffFile) -> Source:
    if _is_cut_short(tiff):
        raise truncated(path)
    tiff.filehandle.set_lock(True)
    extras = {
        extra: each
        for each in tiff.series
        for extra in EXTRAS
        if each is not tiff.series[0] and each.name.lower().startswith(extra)
    }
    images = [each for each in tiff.series if each not in extras.values()]
    series = max(images, key=lambda each: math.prod(_shape(each)))
    base = series.keyframe
    if base.compression not in TIFF.DECOMPRESSORS:
        raise unreadable(path, f"unknown compression {int(base.compression)}")
    stored = _levels(series, [] if tiff.is_ome else images)
    flat = not base.is_tiled and len(stored) == 1
    streams = flat and is_huge(_shape(series))
    planes = [] if streams else [Tiles(path, each) for each in stored]
    white = planes[-1].full_scale() if planes else 255
    counts = base.databytecounts
    source = Source(
        format="Aperio SVS" if tiff.is_svs else "OME-TIFF" if tiff.is_ome else "TIFF",
        levels=[plane.level(white) for plane in planes],
        files=[path],
        calibration=tiff_metadata.calibration(tiff, series),
        profile=base.iccprofile,
        unfit=_unfit(tiff, series),
        flat=flat,
        extras={name: each.asarray for name, each in extras.items()},
        layout=lambda: np.asarray(counts, "<i8").tobytes(),
        close=tiff.close,
    )
    return streamed(source, _shape(series)) if streams else source


def _shape(series: TiffPageSeries) -> tuple[int, int]:
    return int(series.keyframe.imagelength), int(series.keyframe.imagewidth)


def _levels(series: TiffPageSeries, others: list[TiffPageSeries]) -> list[TiffPageSeries]:
    """Finest first. tifffile groups only levels that shrink by 2, 3 or 4, so it misses some."""
    height, width = _shape(series)
    found = {_shape(level): level for level in reversed(series.levels)}
    for level in (level for other in others for level in other.levels):
        rows, columns = _shape(level)
        same_view = abs(rows * width - columns * height) <= height + width
        same_kind = level.axes == series.axes and level.dtype == series.dtype
        if level.keyframe.is_tiled and same_view and same_kind:
            found.setdefault((rows, columns), level)
    return [found[shape] for shape in sorted(found, reverse=True)]


def _unfit(tiff: TiffFile, series: TiffPageSeries) -> str | None:
    page = series.keyframe
    if tiff_metadata.is_fluorescence(tiff, series):
        return "a fluorescence image"
    if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE):
        return None
    if page.photometric > PHOTOMETRIC.MINISBLACK:
        decoded = page.photometric == PHOTOMETRIC.YCBCR and page.compression in JPEG_CODECS
        return None if decoded else "stored in colours other than RGB"
    alphas = sum(map(bool, page.extrasamples))
    channels = series.sizes.get("channel", 1) * (page.samplesperpixel - alphas)
    return {1: "a greyscale image", 3: None}.get(channels, "a fluorescence image")


def _is_cut_short(tiff: TiffFile) -> bool:
    """Whether anything points past the end. tifffile would quietly drop the last images."""
    file, size = tiff.filehandle, tiff.filehandle.size
    for page in tiff.pages:
        ends = np.add(page.dataoffsets[-1:], page.databytecounts[-1:])
        if ends.max(initial=0) > size or max(page.subifds or [0]) >= size:
            return True
    file.seek(tiff.pages.next_page_offset or 0)
    pointer = file.read(tiff.tiff.offsetsize)
    return len(pointer) < tiff.tiff.offsetsize or (
        struct.unpack(tiff.tiff.offsetformat, pointer)[0] >= size
    )
