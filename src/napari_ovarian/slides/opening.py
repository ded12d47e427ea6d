"""A path or an address becomes a `Slide`. The content chooses the reader wherever it can."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.location import Address, Location, location
from napari_ovarian.slides.pixel_size import Calibration, given
from napari_ovarian.slides.readers import dicom
from napari_ovarian.slides.readers.deepzoom_folders import (
    descriptor_for,
    descriptors_in,
    is_descriptor,
)
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.source import Source, truncated, unreadable
from napari_ovarian.slides.unsupported import refuse_if_unsupported

HEAD_BYTES = 512
PNG, JPEG = b"\x89PNG", b"\xff\xd8\xff"
TIFF = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
# These index files and databases have no signature that tells them from other files.
SCANNER_SUFFIXES = ".mrxs", ".vms", ".vmu", ".svslide", ".czi"


def open_slide(
    path: str | Location, mpp: float | Sequence[float] | None = None, *, override: bool = True
) -> Slide:
    """Open a slide, a field of view, a slide's folder or a Deep Zoom address.

    `mpp` is microns per pixel, as a number or a (row, column) pair. It overrides the file's or,
    with `override=False`, applies only if the file states none.
    """
    path = slide_location(path)
    calibration = None if mpp is None else given(path, mpp, "given by the user")
    slide = reopen(path, calibration if override else None)
    if calibration and slide.pixel_size is None:
        slide.pixel_size, slide.mpp_source = calibration
    return slide


def slide_location(name: str | Location) -> Location:
    """What a name stands for. The folders of a Deep Zoom slide stand for its .dzi file."""
    path = location(name)
    with suppress(OSError):  # Opening it will say why.
        if isinstance(path, Path) and path.is_dir():
            return descriptor_for(path) or path
    return path


def reopen(path: Location, calibration: Calibration | None) -> Slide:
    try:
        source = _open(path)
    except OvarianError:
        raise
    except FileNotFoundError as error:
        raise OvarianError(f"{path} does not exist; check the path.") from error
    except PermissionError as error:
        raise OvarianError(f"{path} may not be read; check its permissions.") from error
    except Exception as error:  # parsers of damaged headers raise anything
        raise unreadable(path, error) from error
    return Slide(path, source, calibration or source.calibration)


def is_slide(path: str | Location) -> bool:
    """Whether a file, a folder or an address looks like one image; it may still prove damaged."""
    path = slide_location(path)
    if isinstance(path, Address):
        return is_descriptor(path)
    try:
        if path.is_dir():
            return len(dicom.series_in(path)) == 1
        head = _head(path) if path.is_file() else b""
    except OSError:
        return False
    return (
        head.startswith((*TIFF, PNG, JPEG))
        or dicom.is_dicom_slide(head)
        or (bool(head) and (path.suffix.lower() in SCANNER_SUFFIXES or is_descriptor(path)))
    )


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def _open(path: Location) -> Source:
    if isinstance(path, Address) or is_descriptor(path):
        from napari_ovarian.slides.readers.deepzoom import open_deepzoom

        return open_deepzoom(path)
    if path.is_dir():
        refuse_if_unsupported(path)
        if several := descriptors_in(path):
            raise OvarianError(
                f"{path} is a folder with {len(several)} Deep Zoom slides; name one .dzi file."
            )
        return _open_scanned(_dicom_file(path))
    head = _head(path)
    if not head:
        raise OvarianError(f"{path} is empty; copy it again.")
    # A VSI file is a TIFF by its content, but that holds only the slide's preview.
    if path.suffix.lower() == ".vsi" or not head.startswith((*TIFF, PNG, JPEG)):
        refuse_if_unsupported(path)
    if path.suffix.lower() == ".mrxs":  # by content it is a JPEG: the slide's preview
        if not (path.with_suffix("") / "Slidedat.ini").is_file():
            raise OvarianError(
                f"{path} is a MIRAX slide whose pixels are in the folder '{path.stem}', which is "
                "missing or incomplete; copy that folder next to it."
            )
    elif head.startswith((PNG, JPEG)):
        from napari_ovarian.slides.readers.flat import open_flat

        return open_flat(path, is_png=head.startswith(PNG))
    elif head.startswith(TIFF):
        return _open_tiff(path)
    return _open_scanned(path)


def _open_tiff(path: Path) -> Source:
    import tifffile

    from napari_ovarian.slides.readers import tiff

    with ExitStack() as cleanup:
        file = cleanup.enter_context(tifffile.TiffFile(path, _multifile=False))
        if not file.pages:
            raise truncated(path)
        if tiff.may_need_openslide(file):
            from napari_ovarian.slides.readers.scanners import vendor

            if vendor(path) not in (None, "generic-tiff"):
                return _open_scanned(path)
        source = tiff.open_tiff(path, file)
        cleanup.pop_all()
        return source


def _open_scanned(path: Path) -> Source:
    from napari_ovarian.slides.readers import scanners

    if scanners.vendor(path) is None:
        raise OvarianError(
            f"{path} is not a slide or image that can be read; give a scanner's file, a TIFF, "
            "a PNG or a JPEG."
        )
    return scanners.open_scanned(path)


def _dicom_file(folder: Path) -> Path:
    series = list(dicom.series_in(folder).values())
    if len(series) != 1:
        raise OvarianError(
            f"{folder} is a folder with {len(series) or 'no'} DICOM slides; name a slide's file."
        )
    return series[0][0]
