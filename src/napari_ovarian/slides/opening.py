"""A path or an address becomes a `Slide`. The content chooses the reader wherever it can."""

import copyreg
import errno
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.decoding.ome import files_of
from napari_ovarian.slides.deepzoom_folders import (
    descriptor_for,
    descriptors_in,
    is_descriptor,
)
from napari_ovarian.slides.location import Address, Location, location
from napari_ovarian.slides.pixel_size import PixelSize, given
from napari_ovarian.slides.readers import (
    READERS,
    deepzoom,
    dicom,
    olympus,
    ome_zarr,
)
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.source import JPEG, PNG, SlideFile, Source, unreadable
from napari_ovarian.slides.unsupported import refuse_if_unsupported


def open_slide(
    path: str | Location, mpp: float | Sequence[float] | None = None, *, override: bool = True
) -> Slide:
    """Open a slide, a photograph, a slide's folder or a Deep Zoom address.

    `mpp` is microns per pixel, as a number or a (row, column) pair. It overrides the file's or,
    with `override=False`, applies only if the file states none.
    """
    path = slide_location(path)
    pixel_size = None if mpp is None else given(path, mpp, "given by the user")
    slide = reopen(path, pixel_size if override else None)
    if pixel_size and slide.pixel_size is None:
        slide.pixel_size, slide.mpp_source = pixel_size
    return slide


def slide_location(name: str | Location) -> Location:
    """What a name stands for. The folders of a Deep Zoom slide stand for its .dzi file."""
    path = location(name)
    with suppress(OSError):  # Opening it will say why.
        if isinstance(path, Path) and path.is_dir():
            return descriptor_for(path) or path
    return path


def reopen(path: Location, pixel_size: PixelSize | None) -> Slide:
    try:
        source = _open(path)
    except OvarianError:
        raise
    except FileNotFoundError as error:
        raise OvarianError(f"{path} does not exist; check the path.") from error
    except PermissionError as error:
        raise OvarianError(
            f"{path} cannot be read, because access is denied; check its permissions, and that it "
            "is not open in another program."
        ) from error
    except Exception as error:  # The parser of a damaged header may raise anything.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise OvarianError(
                f"{path} cannot be read ({error.strerror}); check its drive or network connection."
            ) from error
        raise unreadable(path, error) from error
    return Slide(path, source, pixel_size or source.pixel_size)


def is_slide(path: str | Location) -> bool:
    """Whether a file, a folder or an address looks like one image; it may still prove damaged."""
    path = slide_location(path)
    if isinstance(path, Address):
        return is_descriptor(path)
    try:
        if path.is_dir():
            return ome_zarr.is_zarr(path) or len(dicom.series_in(path)) == 1
        if not (path.is_file() and (file := SlideFile(path)).head):
            return False
    except OSError:  # It may be locked. A DICOM file is known by no other sign, but must be listed.
        return path.suffix.lower() == ".dcm"
    # A TIFF is not parsed here, since it may be damaged.
    return file.is_tiff or is_descriptor(path) or any(each.recognises(file) for each in READERS)


def further_parts(folder: Path) -> set[Path]:
    """What in a folder belongs to a slide that another file there stands for."""
    parts = {path for series in dicom.series_in(folder).values() for path in series[1:]}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() == ".vsi":
            parts.add(olympus.folder_of(path))
        elif path not in parts and ".ome.tif" in path.name.lower():
            with suppress(OvarianError):  # Opening it will say why.
                parts |= set(files_of(path)[0]) - {path}
    return parts


def _open(path: Location) -> Source:
    if isinstance(path, Address) or is_descriptor(path):
        return deepzoom.open_deepzoom(path)
    if ome_zarr.is_zarr(path):
        return ome_zarr.read(path)
    file = SlideFile(_file_in(path) if path.is_dir() else path)
    if not file.head:
        raise OvarianError(f"{path} is empty; copy it again.")
    if not (file.is_tiff or file.head.startswith((PNG, JPEG))):
        refuse_if_unsupported(path)
    with file.cleanup:
        reader = next((each for each in READERS if each.recognises(file)), None)
        if reader is None:
            raise OvarianError(
                f"{path} is not a slide or image that can be read; give a scanner's file, a TIFF, "
                "a PNG or a JPEG."
            )
        source = reader.read(file)
        file.cleanup.callback(source.close)
        return replace(source, close=file.cleanup.pop_all().close)


def _file_in(folder: Path) -> Path:
    """A file of the one DICOM slide that a folder holds."""
    refuse_if_unsupported(folder)
    if several := descriptors_in(folder):
        raise OvarianError(
            f"{folder} is a folder with {len(several)} Deep Zoom slides; name one .dzi file."
        )
    series = list(dicom.series_in(folder).values())
    if len(series) != 1:
        raise OvarianError(
            f"{folder} is a folder with {len(series) or 'no'} DICOM slides; name a slide's file."
        )
    return series[0][0]


def _pickled(slide: Slide) -> tuple[Any, ...]:
    """Another process opens the file again, with the same pixel size."""
    pixel_size = PixelSize(slide.pixel_size, slide.mpp_source)
    return reopen, (slide.absolute_path, pixel_size), {"path": slide.path}


copyreg.pickle(Slide, _pickled)
