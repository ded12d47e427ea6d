"""Regions from the annotation files of QuPath, ASAP, ImageScope and NDP.view, or our CSV."""

import csv
import gzip
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import shapely
from defusedxml import ElementTree

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.annotations.asap import read_asap
from napari_ovarian.slides.annotations.imagescope import read_imagescope
from napari_ovarian.slides.annotations.ndpa import read_ndpa
from napari_ovarian.slides.annotations.qupath import read_geojson
from napari_ovarian.slides.annotations.vertex_table import is_vertex_table, read_csv
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.text import count_of

_LARGEST_FILE = 200_000_000  # bytes; parsing takes about ten times as much memory
_FORMATS = "QuPath GeoJSON, ASAP XML, ImageScope XML or NDP.view NDPA"
_BEFORE_CONTENT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # byte-order marks and blanks
_DAMAGE = (
    *(ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError),
    *(SyntaxError, csv.Error, shapely.errors.ShapelyError),
    *(gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
)


@dataclass(frozen=True)
class Annotations:
    regions: list[Region]
    skipped: int  # points, lines, QuPath's detections and outlines without an area
    notes: list[str]  # sentences for the user


def read_regions(path: str | Path, slide: Slide | None = None) -> Annotations:
    """Read a file of any known format. Given its slide, leave out the regions that miss it."""
    path = Path(path)
    drawn = _parse(path, slide)
    regions = [region for region in drawn if region and not region.outline.is_empty]
    skipped = len(drawn) - len(regions)
    notes = []
    if skipped:
        notes.append(f"Skipped {count_of(skipped, 'annotation')} (points, lines, cells or tiles).")
    if slide is not None and regions:
        regions, off_slide = _on_slide(path, regions, slide.shape)
        notes += off_slide
    return Annotations(regions, skipped, notes)


def qupath_origin(slide: Slide | None) -> tuple[int, int]:
    """Where QuPath's coordinates start: at the scanned area of a MIRAX or Leica slide."""
    return slide.source.bounds_origin if slide else (0, 0)


def _parse(path: Path, slide: Slide | None) -> list[Region | None]:
    try:
        with _unpacked(path) as file:
            head = file.read(4096)
            start = head.lstrip(_BEFORE_CONTENT)
            if not (start.startswith((b"{", b"[", b"<")) or is_vertex_table(start)):
                raise OvarianError(
                    f"{path} is not an annotation file; export regions as {_FORMATS}."
                )
            content = head + file.read(_LARGEST_FILE)
        if len(content) > _LARGEST_FILE:
            raise OvarianError(
                f"{path} holds over {_LARGEST_FILE // 10**6} MB; export the annotations without "
                "the cell detections."
            )
        if start.startswith(b"<"):
            return _read_xml(content.lstrip(), slide)
        if is_vertex_table(start):
            return read_csv(content.lstrip())
        return read_geojson(content.lstrip(), qupath_origin(slide))
    except KeyError as error:
        raise _damaged(path, f"{error} is missing") from error
    except _DAMAGE as error:
        raise _damaged(path, str(error)) from error
    except OSError as error:
        raise OvarianError(f"Cannot read {path} ({error.strerror}); check its name.") from error


def _read_xml(content: bytes, slide: Slide | None) -> list[Region | None]:
    match (root := ElementTree.fromstring(content)).tag:
        case "ASAP_Annotations":
            return read_asap(root)
        case "Annotations":
            return read_imagescope(root)
        case "annotations":
            return read_ndpa(root, slide)
    raise ValueError(f"its root element is <{root.tag}>")


def _unpacked(path: Path) -> IO[bytes] | gzip.GzipFile:
    """QuPath can compress its GeoJSON with gzip or zip."""
    with path.open("rb") as file:
        signature = file.read(2)
    if signature == b"\x1f\x8b":
        return gzip.open(path)
    if signature != b"PK":
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        files = [name for name in names if not name.endswith(("/", ".DS_Store"))]
        if len(files) != 1:
            raise OvarianError(
                f"{path} holds {len(files):,} files; unzip it, and choose the one for this slide."
            )
        return archive.open(files[0])


def _damaged(path: Path, cause: str) -> OvarianError:
    return OvarianError(f"Cannot read the regions in {path} ({cause}); export them as {_FORMATS}.")


def _on_slide(
    path: Path, regions: list[Region], shape: tuple[int, int]
) -> tuple[list[Region], list[str]]:
    frame = shapely.box(0, 0, *shape)
    shares = [region.outline.intersection(frame).area / region.outline.area for region in regions]
    kept = [region for region, share in zip(regions, shares, strict=True) if share > 0]
    if not kept:
        raise OvarianError(
            f"Every region in {path} lies off the slide, which is {shape[1]:,} × {shape[0]:,} "
            "pixels; choose the file that was drawn on this slide."
        )
    notes = []
    advice = f"check that {path.name} was drawn on this slide"
    if off := len(regions) - len(kept):
        notes.append(f"Left out {count_of(off, 'region')} lying off the slide; {advice}.")
    if partly := sum(0 < share < 0.99 for share in shares):
        notes.append(f"Kept {count_of(partly, 'region')} lying partly off the slide; {advice}.")
    return kept, notes
