"""The places that a cohort comes from: a table, a folder, or a UBC-OCEAN download."""

import os
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PureWindowsPath

from napari_ovarian.cohorts.clutter import is_clutter
from napari_ovarian.cohorts.tables.records import Record
from napari_ovarian.errors import OvarianError
from napari_ovarian.slides import suffixes, unsupported
from napari_ovarian.slides.deepzoom_folders import (
    descriptor_beside,
    descriptor_for,
    descriptors_in,
)
from napari_ovarian.slides.location import Location, location
from napari_ovarian.slides.opening import further_parts, is_slide
from napari_ovarian.slides.readers.ome_zarr import is_zarr

# A file with such a name belongs to the cohort even if damaged, so that its damage is reported.
_SCAN_SUFFIXES = *suffixes.SCANS, *unsupported.SCANS
_PICTURE_SUFFIXES = *suffixes.PICTURES, *unsupported.PICTURES
_OCEAN_SLIDE_MPP, _OCEAN_CORE_MPP = 0.5, 0.25  # documented as 20x and 40x
_OCEAN_WIDEST_CORE = 5000  # pixels; its test.csv does not say which images are cores


def table_in(folder: Path) -> Path | None:
    """The table that describes a folder, and knows its patients better than its layout does."""
    if (folder / "train_images").is_dir() and (folder / "train.csv").is_file():
        return folder / "train.csv"
    return folder / "cohort.csv" if (folder / "cohort.csv").is_file() else None


def read_folder(folder: Path) -> dict[int, Record]:
    """A record for each slide in a folder, labelled by the subfolder that it is in."""
    if descriptor_beside(folder.parent):
        raise OvarianError(f"{folder} holds the tiles of a Deep Zoom slide; name its .dzi file.")
    try:
        slides = [path.relative_to(folder) for path in _slides_in(folder, set())]
    except OSError as error:
        raise OvarianError(
            f"Cannot list {error.filename} ({error.strerror}); check its permissions."
        ) from error
    return {
        number: {"path": str(path)} | ({"label": path.parts[0]} if path.parent.name else {})
        for number, path in enumerate(slides, start=1)
    }


def is_one_slide(folder: Path) -> bool:
    """Whether a folder holds the parts of one MIRAX, DICOM, Deep Zoom or OME-Zarr slide alone."""
    if descriptor_beside(folder) or is_zarr(folder) or folder.suffix.lower() in unsupported.SCANS:
        return True
    if descriptor_for(folder) and not table_in(folder):
        return len(list(islice(_slides_in(folder, set()), 2))) == 1
    return _is_one_scan(folder)


def _is_one_scan(folder: Path) -> bool:
    """Whether a folder holds the parts of one MIRAX or DICOM slide, and no slide besides."""
    if any(map(os.path.isfile, (folder / "Slidedat.ini", Path(f"{folder}.mrxs")))):
        return True
    return is_slide(folder) and not any(
        path.suffix.lower() in _SCAN_SUFFIXES or (path.is_dir() and is_slide(path))
        for path in folder.iterdir()
    )


def _slides_in(folder: Path, seen: set[Path], in_website: bool = False) -> Iterator[Path]:
    seen.add(folder.resolve())  # a link may lead back
    # A pyramid that is published with its web page comes with icons and screenshots.
    in_website |= any(path.with_suffix(".html").is_file() for path in descriptors_in(folder))
    parts = further_parts(folder)
    for path in sorted(folder.iterdir()):
        if path in parts or is_clutter(path):
            continue
        if not path.is_dir():
            if path.suffix.lower() in _PICTURE_SUFFIXES:
                yield from () if in_website else [path]
            elif path.suffix.lower() in _SCAN_SUFFIXES or is_slide(path):
                yield path
        elif is_zarr(path) or path.suffix.lower() in unsupported.SCANS:
            yield path
        elif descriptor := descriptor_beside(path):
            if not descriptor.exists():  # It is listed so that its loss is reported.
                yield descriptor
        elif not _is_one_scan(path):
            yield from () if path.resolve() in seen else _slides_in(path, seen, in_website)
        elif is_slide(path):  # DICOM; for MIRAX, the file beside the folder stands for it
            yield path


def from_ocean(record: Record, table: Path) -> Record:
    """A record of UBC-OCEAN's train.csv or test.csv, with the path and scale that it implies."""
    if "path" in record or "image_id" not in record:
        return record
    width = record.get("image_width", "")
    small = width.isdecimal() and int(width) <= _OCEAN_WIDEST_CORE
    core = record["is_tma"].casefold() in ("true", "1") if "is_tma" in record else small
    images = "test_images" if table.stem.casefold().startswith("test") else "train_images"
    return {
        "path": f"{images}/{record['image_id']}.png",
        "slide": record["image_id"],
        "assumed_mpp": str(_OCEAN_CORE_MPP if core else _OCEAN_SLIDE_MPP),
    } | record


def locate(texts: list[str], folder: Path) -> dict[str, Location]:
    """The file or address that each path in a table means, wherever the table was written."""
    files = {text: location(text.strip('"')) for text in texts}
    written = {
        text: PureWindowsPath(text.strip('"')) for text in texts if isinstance(files[text], Path)
    }
    on_drives = [path for path in written.values() if path.drive]
    # If any file is still where the table says, the others are missing and have not moved.
    moved = on_drives and not any(map(os.path.exists, on_drives))
    root = _windows_root(on_drives, folder) if moved else None
    for text, path in written.items():
        if root and path.is_relative_to(root):
            path = path.relative_to(root)
        spellings = [text, path.as_posix()]
        spellings += [unicodedata.normalize(form, path.as_posix()) for form in ("NFC", "NFD")]
        candidates = [folder / os.path.expanduser(spelling) for spelling in spellings]  # noqa: PTH111
        files[text] = next(filter(os.path.exists, candidates), candidates[1])
    return files


def _windows_root(paths: list[PureWindowsPath], folder: Path) -> PureWindowsPath | None:
    """What the table's folder was called on Windows.

    One answer serves the whole table, so that two files of one name are never confused.
    """

    def found(root: PureWindowsPath) -> int:
        inside = (path.relative_to(root) for path in paths if path.is_relative_to(root))
        return sum(map(os.path.exists, (folder / path.as_posix() for path in inside)))

    root = max(reversed(paths[0].parents), key=found, default=None)
    return root if root and found(root) else None
