"""OME-TIFF, QPTIFF and plain TIFF: which of a file's images are scenes, planes and levels."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import ElementTree
from tifffile import PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from napari_ovarian.slides.decoding.ome import DYES, NOT_A_SCAN, files_of, is_dark
from napari_ovarian.slides.decoding.streaming import is_huge, streamed
from napari_ovarian.slides.decoding.tiff_tiles import YCBCR_CODECS, Tiles, require_whole, shape_of
from napari_ovarian.slides.level import FlatLevel, Level, same_proportions
from napari_ovarian.slides.pixel_size import INCH, UNSTATED, PixelSize, stated
from napari_ovarian.slides.sampling import same_view
from napari_ovarian.slides.scenes import Scene, combine, left_out
from napari_ovarian.slides.source import FLUORESCENCE, SlideFile, Source, truncated, unfit_with

MICRONS = {
    "nm": 1e-3, "µm": 1, "μm": 1, "um": 1, "micron": 1, "microns": 1, r"\u00B5m": 1,
    "mm": 1e3, "cm": 1e4, "m": 1e6,
}  # fmt: skip
RESOLUTION_UNITS = {2: INCH, 3: 1e4, 4: 1e3, 5: 1.0}


def recognises(file: SlideFile) -> bool:
    return file.is_tiff


def read(file: SlideFile) -> Source:
    path, tiff, files = file.path, file.tiff, [file.path]
    require_whole(path, tiff)
    ome = ElementTree.fromstring(tiff.ome_metadata) if tiff.is_ome else None
    if ome is None:
        _ungroup_false_levels(path, tiff)
    elif (spread := files_of(path, ome))[0]:
        files, description = spread
        tiff, ome = _joined(file, description), ElementTree.fromstring(description)
    images, extras = _scans_and_extras(tiff)
    main, base = images[0], images[0].keyframe
    described_as = _ome_pixels(tiff, ome, main)
    unfit = FLUORESCENCE if _says_fluorescence(main, described_as) else _unfit(main)
    flat = not base.is_tiled and not main.is_pyramidal
    huge = is_huge(shape_of(main))
    pages = sum(len(each) for each in images if not _is_thumbnail(each, main))
    # libvips streams the first page of the named file.
    if flat and huge and pages == 1 and base.index == 0 and base.parent is tiff:
        source = streamed(described(file, base, [], []), shape_of(main))
    else:
        scenes, omitted = _scenes(path, tiff, ome, images, first_only=bool(unfit))
        levels, remarks = combine(scenes)
        source = described(file, base, levels, remarks + left_out(omitted))
        flat = flat and not huge and len(scenes) == len(levels) == 1
        if not unfit and base.photometric == PHOTOMETRIC.MINISBLACK and is_dark(levels[-1]):
            unfit = FLUORESCENCE
    pixel_size = _pixel_size(tiff, base, described_as)
    return replace(
        source, files=files, pixel_size=pixel_size, unfit=unfit, flat=flat, associated_images=extras
    )


def _joined(file: SlideFile, description: str) -> TiffFile:
    """An OME-TIFF with its other files. tifffile closes those once it has listed their pages."""
    tiff = file.cleanup.enter_context(TiffFile(file.path, omexml=description))
    for part in {page.parent for series in tiff.series for page in series if page}:
        part.filehandle.open()
        part.filehandle.set_lock(True)
    return tiff


def described(file: SlideFile, base: TiffPage, levels: list[Level], remarks: list[str]) -> Source:
    """A source with what the tags of its finest page say."""
    counts = base.databytecounts
    return Source(
        format="OME-TIFF" if file.tiff.is_ome else "TIFF",
        levels=levels,
        files=[file.path],
        pixel_size=_pixel_size(file.tiff, base, None),
        profile=base.iccprofile,
        unfit=_unfit(TiffPageSeries([base])),
        remarks=remarks,
        layout=lambda: np.asarray(counts, "<i8").tobytes(),
    )


def _ungroup_false_levels(path: Path, tiff: TiffFile) -> None:
    """tifffile takes any page of the right size for a level, even if it shows other tissue."""

    def view(image: TiffPageSeries, finest: TiffPageSeries) -> list[Level]:
        tiles = Tiles(path, _pages(path, tiff, image)[0][0])
        return [tiles.level(tiles.full_scale(), shape_of(finest))]

    for series in list(tiff.series):
        kept = [series]
        for level in series.levels[1:]:
            is_level = _is_flagged(level) or same_view(view(kept[-1], series), view(level, series))
            (kept if is_level else tiff.series).append(level)
        series.levels[1:] = kept[1:]
    tiff.series.sort(key=lambda series: series.keyframe.treeindex)


def _is_flagged(image: TiffPageSeries) -> bool:
    """Whether the file says that an image is a reduced copy of another."""
    return bool(image.keyframe.is_reduced or image.keyframe.is_subifd)


def _scans_and_extras(tiff: TiffFile) -> tuple[list[TiffPageSeries], dict[str, Any]]:
    """The images that may be scans, largest first, and those named as the label and the macro."""
    images = sorted(tiff.series, key=lambda each: math.prod(shape_of(each)), reverse=True)
    scans: list[TiffPageSeries] = []
    extras: dict[str, Any] = {}
    for series in images:
        name = series.name.lower() if tiff.is_ome else series.name.lower() or _title(series)
        kinds = set(NOT_A_SCAN.findall(name))
        if scans:  # The name of every image may begin with the name of the file.
            kinds -= set(NOT_A_SCAN.findall(scans[0].name.lower()))
        elif series is tiff.series[0] or not name.startswith(("label", "macro")):
            kinds.clear()
        extras |= dict.fromkeys(kinds & {"label", "macro"}, series.asarray)
        if not kinds:
            scans.append(series)
    return scans, extras


def _title(series: TiffPageSeries) -> str:
    return series.keyframe.description[:80].lower()


def _scenes(
    path: Path, tiff: TiffFile, ome: Element | None, images: list[TiffPageSeries], first_only: bool
) -> tuple[list[Scene], int]:
    """The scenes, and the number of further images that cannot be taken for scans."""
    main = images[0]
    white = Tiles(path, _pages(path, tiff, main.levels[-1])[0][0]).full_scale()
    found: list[tuple[Scene, TiffPageSeries]] = []
    omitted, order = 0, {series: index for index, series in enumerate(tiff.series)}
    for series in images:
        kind = series.dtype, series.keyframe.samplesperpixel, _channels(series)
        if kind != (main.dtype, main.keyframe.samplesperpixel, _channels(main)):
            omitted += not _is_thumbnail(series, main)
            continue
        size = _pixel_size(tiff, series.keyframe, _ome_pixels(tiff, ome, series)).size
        stacks = _stacks(path, tiff, series, white)
        for stack in stacks[:1] if first_only else stacks:
            # Planes and levels follow their scene in the file, and a thumbnail may precede it.
            before = [each for each in found if order[each[1]] <= order[series]]
            nearest = sorted(before, key=lambda each: order[each[1]])[-1:]
            flagged = _is_flagged(series) and not tiff.is_ome
            if not any(_absorbs(scene, stack, flagged) for scene, _ in nearest + found[:1]):
                found.append((Scene(stack, size), series))

    def is_scan(scene: Scene, series: TiffPageSeries) -> bool:
        """A label that has no name must not be shown, since it can identify the patient."""
        first = found[0][0]
        if series is main or (tiff.is_ome and scene.pixel_size and first.pixel_size):
            return True
        return (
            bool(scene.pixel_size) == bool(first.pixel_size)
            and series.keyframe.is_tiled == main.keyframe.is_tiled
            and not series.keyframe.is_reduced
            and (len(scene.stack) > 1 or len(first.stack) == 1)
        )

    scenes = [scene for scene, series in found if is_scan(scene, series)]
    if ome is not None:  # It may describe images that are in other files.
        omitted += max(0, len(ome.findall("{*}Image")) - len(tiff.series))
    return scenes, omitted + len(found) - len(scenes)


def _absorbs(scene: Scene, stack: list[list[Level]], flagged: bool) -> bool:
    """Add an image to a scene if it is a further focal plane of it, or a reduced copy.

    tifffile groups only the levels that shrink by 2, 3 or 4, and Bio-Formats may write each level
    as an OME image. The pixels must agree, unless the image is flagged and has a level's size.
    """
    finest, image = scene.stack[0][0], stack[0][0]
    if not same_proportions(finest.shape, image.shape):
        return False
    downsample = finest.shape[1] / image.shape[1]
    is_level = downsample > 1.5 and math.isclose(downsample, round(downsample), rel_tol=0.02)
    if not (flagged and is_level) and not same_view(scene.levels(0), [s[0] for s in stack]):
        return False
    # A small scan's thumbnail may be of the same size, but it is not stored in the same way.
    is_plane = (image.shape, image.tile_shape) == (finest.shape, finest.tile_shape)
    known = {planes[0].shape: planes for planes in scene.stack}
    for planes in stack:
        if is_plane:
            known.get(planes[0].shape, []).extend(planes)
        elif planes[0].shape not in known and not isinstance(planes[0], FlatLevel):
            scene.stack.append(planes)
    scene.stack.sort(key=lambda planes: planes[0].shape, reverse=True)
    return True


def _stacks(
    path: Path, tiff: TiffFile, series: TiffPageSeries, white: float
) -> list[list[list[Level]]]:
    """For each time point or page of a series, its focal planes at each level."""
    levels = {shape_of(each): _pages(path, tiff, each) for each in reversed(series.levels)}
    finest = shape_of(series)
    return [
        [
            [
                Tiles(path, channels, depth).level(white, finest)
                for channels in levels[shape][index]
                for depth in range(channels[0].keyframe.imagedepth)
            ]
            for shape in sorted(levels, reverse=True)
            if len(levels[shape]) == len(levels[finest])
        ]
        for index in range(len(levels[finest]))
    ]


def _pages(path: Path, tiff: TiffFile, series: TiffPageSeries) -> list[list[list[Any]]]:
    """A series' pages by time point, focal plane and channel, without those in other files."""
    count = series.size // series.keyframe.size
    leading = next(n for n in range(series.ndim + 1) if math.prod(series.shape[:n]) == count)
    # ImageJ calls the pages of any stack focal planes, so its word is not taken for that.
    axes = series.axes[:leading].replace("Z", "I") if tiff.is_imagej else series.axes[:leading]
    order = sorted(range(leading), key=lambda axis: "ZC".find(axes[axis]))
    sizes = dict(zip(axes, series.shape, strict=False))
    numbers = np.arange(count).reshape(series.shape[:leading]).transpose(order)
    numbers = numbers.reshape(-1, sizes.get("Z", 1), sizes.get("C", 1))
    channels = 3 if series.keyframe.samplesperpixel == 1 else 1
    pages = dict(enumerate(series))
    images = [[[pages.get(n) for n in plane[:channels]] for plane in each] for each in numbers]
    held = [[plane for plane in each if all(plane)] for each in images]
    if not any(held):
        raise truncated(path)
    return [each for each in held if each]


def _is_thumbnail(series: TiffPageSeries, main: TiffPageSeries) -> bool:
    return shape_of(series) < shape_of(main) and same_proportions(shape_of(series), shape_of(main))


def _channels(series: TiffPageSeries) -> int:
    page = series.keyframe
    alphas = sum(map(bool, page.extrasamples))
    return series.sizes.get("channel", 1) * (page.samplesperpixel - alphas)


def _unfit(series: TiffPageSeries) -> str | None:
    page = series.keyframe
    if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE):
        return None
    if page.photometric > PHOTOMETRIC.MINISBLACK:
        decoded = page.photometric == PHOTOMETRIC.YCBCR and page.compression in YCBCR_CODECS
        return None if decoded else "stored in colours other than RGB"
    return unfit_with(_channels(series))


def _says_fluorescence(series: TiffPageSeries, pixels: Element | None) -> bool:
    separate = series.keyframe.photometric == PHOTOMETRIC.MINISBLACK
    if series.keyframe.is_qpi:
        return separate
    return pixels is not None and any(
        channel.get("Fluor")
        or channel.get("ContrastMethod") == "Fluorescence"
        or (separate and channel.get("IlluminationType") == "Epifluorescence")
        or (separate and channel.get("ExcitationWavelength"))
        or DYES.search(channel.get("Name", ""))
        for channel in pixels.iterfind("{*}Channel")
    )


def _ome_pixels(tiff: TiffFile, ome: Element | None, series: TiffPageSeries) -> Element | None:
    """The OME description of a series. Images of one size are described in their own order."""
    if ome is None:
        return None
    size = tuple(map(str, shape_of(series)))
    described = ome.iterfind("{*}Image/{*}Pixels")
    matches = (each for each in described if (each.get("SizeY"), each.get("SizeX")) == size)
    alike = (each for each in tiff.series if shape_of(each) == shape_of(series))
    return next(
        (pixels for pixels, each in zip(matches, alike, strict=False) if each is series), None
    )


def _pixel_size(tiff: TiffFile, page: TiffPage, pixels: Element | None) -> PixelSize:
    """The OME description's pixel size if it has one, or else that of the resolution tags."""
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


def _physical(pixels: Element, axis: str) -> float:
    unit = MICRONS.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
    try:
        return float(pixels.get(f"PhysicalSize{axis}", "")) * unit
    except ValueError:
        return 0
