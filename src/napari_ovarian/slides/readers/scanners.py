"""The formats that need OpenSlide: NDPI, MIRAX, SCN, Philips, Ventana, DICOM and others."""

import threading
from functools import partial
from pathlib import Path

import numpy as np
import openslide

from napari_ovarian.slides.cache import DAMAGED, Pixels
from napari_ovarian.slides.level import Level, Shape, gap, on_white
from napari_ovarian.slides.pixel_size import stated
from napari_ovarian.slides.readers.dicom import ends_whole, series_in
from napari_ovarian.slides.source import Source, out_of_reach, truncated

NAMES = {"dicom": "DICOM", "mirax": "MIRAX", "hamamatsu": "Hamamatsu", "leica": "Leica SCN"}
TILE = 512


def vendor(path: Path) -> str | None:
    return openslide.OpenSlide.detect_format(path)


def open_scanned(path: Path) -> Source:
    slide = openslide.OpenSlide(path)
    handle = _Handle(path, slide)
    properties = dict(slide.properties)
    maker = properties["openslide.vendor"]
    name = NAMES.get(maker, maker.capitalize())
    levels = []
    for index, (width, height) in enumerate(slide.level_dimensions):
        tile = _tile_side(properties, index, "height"), _tile_side(properties, index, "width")
        decode = partial(handle.decode, index, slide.level_downsamples[index], tile)
        levels.append(Level((height, width), tile, decode))
    files = _files(path, properties)
    if maker == "dicom" and not all(map(ends_whole, files)):
        for level in levels:
            last = level.read(*(range(side - 1, side) for side in level.shape))
            if last.gaps is not None and last.gaps.max() == DAMAGED:
                raise truncated(path)
    return Source(
        format=name,
        levels=levels,
        files=files,
        calibration=stated(
            properties.get("openslide.mpp-y"),
            properties.get("openslide.mpp-x"),
            f"the {name} metadata",
        ),
        profile=slide.color_profile.tobytes() if slide.color_profile else None,
        unfit="a fluorescence image"
        if "FLUORESCENCE" in properties.get("mirax.GENERAL.SLIDE_TYPE", "")
        else None,
        bounds_origin=(
            int(properties.get("openslide.bounds-y", 0)),
            int(properties.get("openslide.bounds-x", 0)),
        ),
        extras={
            extra: partial(handle.extra, extra)
            for extra in slide.associated_images
            if extra != "thumbnail"
        },
        close=handle.close,
    )


def _tile_side(properties: dict[str, str], level: int, axis: str) -> int:
    """The file's own where that is handy, so that a damaged tile spoils no neighbour."""
    side = int(properties.get(f"openslide.level[{level}].tile-{axis}", TILE))
    return side if 64 <= side <= 1024 else TILE


def _files(path: Path, properties: dict[str, str]) -> list[Path]:
    if series := properties.get("dicom.SeriesInstanceUID"):
        return series_in(path.parent).get(series, [path])
    if properties["openslide.vendor"] == "mirax":
        folder = path.with_suffix("")
        return [path, *(file for file in folder.iterdir() if file.suffix in (".dat", ".ini"))]
    named = (value for key, value in properties.items() if key.startswith("hamamatsu.ImageFile"))
    return [path, *(path.with_name(name) for name in named)]


class _Handle:
    """An OpenSlide handle keeps its first error for ever, so a failed one is replaced."""

    def __init__(self, path: Path, slide: openslide.OpenSlide) -> None:
        self.path = path
        self.slide: openslide.OpenSlide | None = slide
        self._retrying = threading.Lock()

    def decode(self, level: int, downsample: float, shape: Shape, row: int, column: int) -> Pixels:
        height, width = shape
        corner = round(column * width * downsample), round(row * height * downsample)

        def read(slide: openslide.OpenSlide) -> Pixels:
            return on_white(np.asarray(slide.read_region(corner, level, (width, height))))

        if (shared := self.slide) is None:
            raise out_of_reach(self.path)
        try:
            return read(shared)
        except openslide.OpenSlideError:
            pass
        with self._retrying:  # on a handle of its own: the error may have been another tile's
            fresh = self._reopen()
            try:
                pixels = read(fresh)
            except openslide.OpenSlideError:
                pixels, fresh = gap((height, width), DAMAGED), self._reopen()
            self.slide = fresh
            return pixels

    def close(self) -> None:
        """The handle closes with its last reference; closing it under a reader would crash."""
        self.slide = None

    def extra(self, name: str) -> np.ndarray:
        with self._reopen() as slide:
            return np.asarray(slide.associated_images[name].convert("RGB"))

    def _reopen(self) -> openslide.OpenSlide:
        try:
            return openslide.OpenSlide(self.path)
        except openslide.OpenSlideError as error:
            raise out_of_reach(self.path) from error
