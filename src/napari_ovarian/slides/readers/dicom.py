"""DICOM whole-slide images. A slide is a series of files, usually one for each level."""

import math
import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.cache import DAMAGED, TRANSPARENT, Pixels
from napari_ovarian.slides.decoding.dicom_frames import Frames, read_header
from napari_ovarian.slides.decoding.samples import DECODING_ERRORS
from napari_ovarian.slides.level import Level, Shape, gap, same_proportions, unpadded
from napari_ovarian.slides.pixel_size import stated
from napari_ovarian.slides.scenes import Scene, combine
from napari_ovarian.slides.source import SlideFile, Source, truncated

WHOLE_SLIDE = b"1.2.840.10008.5.1.4.1.1.77.1.6"  # the SOP class
SERIES_UID = 0x0020000E
CLASS_END = 196  # bytes; a shorter file has not yet said that it is a whole-slide image
# Exported files end in .dcm, or else are named by a UID or a number, as in IM0001.
LEVEL_NAME = re.compile(r"[^.].*\.dcm|\w*\d[\d.]*", re.I)
EXTRAS = {"LABEL": "label", "OVERVIEW": "macro"}


def recognises(file: SlideFile) -> bool:
    return file.head[128:132] == b"DICM" and WHOLE_SLIDE in file.head


def series_in(folder: Path) -> dict[str, list[Path]]:
    """The whole-slide files directly in a folder, by series."""
    series = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (".jpg", ".jpeg", ".png") or not path.is_file():
            continue
        with suppress(Exception):  # A damaged or locked file is reported when it is opened.
            if recognises(SlideFile(path)):
                series[_series_of(path)].append(path)
    return dict(series)


def _series_of(path: Path) -> str:
    return str(read_header(path, SERIES_UID)[0].SeriesInstanceUID)


def _refuse_cut_levels(folder: Path, named: set[Path]) -> None:
    """A file that ends before it names its series may be any slide's finest level."""
    for path in sorted(set(folder.iterdir()) - named):
        like_a_level = LEVEL_NAME.fullmatch(path.name) and path.is_file()
        if like_a_level and (path.stat().st_size < CLASS_END or recognises(SlideFile(path))):
            raise truncated(path)


def read(file: SlideFile) -> Source:
    path = file.path
    series = series_in(path.parent)
    files = series.get(_series_of(path), [path])
    _refuse_cut_levels(path.parent, set(files).union(*series.values()))
    images: dict[object, list[Frames]] = defaultdict(list)
    extras = {}
    # A folder may hold a second copy of a file.
    for part in {each.uid: each for each in map(Frames, files)}.values():
        if part.kind == "VOLUME":
            images[part.shape, part.pixel_size, part.origin].append(part)
        elif part.kind in EXTRAS:
            extras[EXTRAS[part.kind]] = partial(part.decode, 0)
    if not images:
        raise OvarianError(
            f"{path} holds only the label or a preview of a DICOM slide; copy the slide's other "
            "files next to it."
        )
    ordered = sorted(images.values(), key=lambda p: (-math.prod(p[0].shape), p[0].pixel_size or ()))
    levels, remarks = combine(_scenes(ordered))
    finest = ordered[0][0]
    down, across = finest.pixel_size or (0, 0)
    return Source(
        format="DICOM",
        levels=levels,
        files=files,
        pixel_size=stated(down, across, "the DICOM metadata"),
        profile=finest.profile,
        associated_images=extras,
        remarks=remarks,
    )


def _scenes(images: list[list[Frames]]) -> list[Scene]:
    """Each image, largest first, is a level of the nearest scene that it fits, or a new scene."""
    scenes: list[tuple[Frames, Scene]] = []
    for parts in images:
        image = parts[0]
        for finest, scene in sorted(scenes, key=lambda s: math.dist(s[0].origin, image.origin)):
            if placed := _as_level(image, finest):
                scene.stack.append(_planes(parts, *placed))
                break
        else:
            scenes.append((image, Scene([_planes(parts, image.shape, None)], image.pixel_size)))
    return [scene for _, scene in scenes]


def _as_level(image: Frames, finest: Frames) -> tuple[Shape, tuple[float, float] | None] | None:
    """The shape and extent of an image as a reduced level of another, or None if it is not one.

    Philips pads each level to whole tiles, so that only its pixel size says what it covers.
    """
    if image.pixel_size and finest.pixel_size:
        downsample = image.pixel_size[0] / finest.pixel_size[0]
        if np.abs(np.divide(finest.shape, downsample) - image.shape).max() > 1:
            # The pixel sizes are written with few digits.
            close = math.isclose(downsample, round(downsample), rel_tol=0.005)
            downsample = round(downsample) if close else downsample
        shape, extent = unpadded(finest.shape, downsample)
        excess = np.abs(np.subtract(extent, image.shape))
        if downsample > 1.05 and (excess <= image.tile_shape).all():
            return (shape, extent) if excess.max() >= 1 else (image.shape, extent)
        if downsample <= 1.05 and image.origin != finest.origin:
            return None
    smaller = image.shape < finest.shape and same_proportions(image.shape, finest.shape)
    return (image.shape, None) if smaller else None


def _planes(parts: list[Frames], shape: Shape, extent: tuple[float, float] | None) -> list[Level]:
    """The focal planes of a level. Its files may each hold a plane, several, or a part of one."""
    parts = sorted(parts, key=lambda part: part.order)
    first = parts[0]
    grid = np.ceil(np.divide(first.shape, first.tile_shape)).astype(int)
    total = sum(part.count for part in parts)
    if len(parts) % first.parts or not (first.is_sparse or total % grid.prod() == 0):
        raise OvarianError(
            f"{first.path} holds only a part of a DICOM image; copy the slide's other files next "
            "to it."
        )
    if first.is_sparse:
        tiles = np.ravel_multi_index(np.concatenate([part.tiles() for part in parts]).T, grid)
    else:
        tiles = np.arange(total) % grid.prod()
    starts = np.cumsum([0, *(part.count for part in parts)])

    def decode(frames: np.ndarray, factor: int, row: int, column: int) -> Pixels:
        size = first.tile_shape[0] // factor, first.tile_shape[1] // factor
        if (frame := frames[row, column]) < 0:
            return gap(size, TRANSPARENT)
        part = int(np.searchsorted(starts, frame, "right")) - 1
        try:
            return Pixels(parts[part].decode(frame - starts[part], factor))
        except DECODING_ERRORS:
            return gap(size, DAMAGED)

    # The first frame at each position belongs to the first plane, and so on.
    down, across = np.ceil(np.divide(shape, first.tile_shape)).astype(int)
    planes, waiting = [], np.arange(total)
    while len(waiting):
        held, firsts = np.unique(tiles[waiting], return_index=True)
        frames = np.full(grid + 1, -1)  # The finest level's padding may reach beyond this one.
        frames[np.unravel_index(held, grid)] = waiting[firsts]
        stored = frames[:down, :across] >= 0
        whole = partial(decode, frames, 1)
        reduced = partial(decode, frames) if all(part.is_jpeg for part in parts) else None
        planes.append(Level(shape, first.tile_shape, whole, extent, stored, reduced))
        waiting = np.delete(waiting, firsts)
    return planes
