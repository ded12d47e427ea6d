"""The header and the frames of one DICOM file."""

import io
import mmap
import re
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.decoding.jpeg import decode_jpeg, decode_jpeg2000, from_ycbcr
from napari_ovarian.slides.source import (
    out_of_reach,
    tail,
    truncated,
    unsupported_variant,
)

UNCOMPRESSED, JPEG = "1.2.840.10008.1.2.1", "1.2.840.10008.1.2.4.50"
JPEG_2000 = [f"1.2.840.10008.1.2.4.{number}" for number in (90, 91, 201, 202, 203)]
COLOURS = "RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"
SHARED_GROUPS = 0x52009229
# After the header, a file may describe each of its frames. Finding the three elements that are
# needed by their tags is over 100 times as fast as parsing those descriptions with pydicom.
POSITION = re.compile(rb"\x48\0\x1e\x02SL\x04\0(.{4})\x48\0\x1f\x02SL\x04\0(.{4})", re.DOTALL)
EXTENDED_OFFSETS = b"\xe0\x7f\x01\0OV\0\0"
PIXEL_DATA = re.compile(rb"\xe0\x7f\x10\0O[BW]\0\0.{4}", re.DOTALL)
END_OF_FRAMES = b"\xfe\xff\xdd\xe0\0\0\0\0"


def read_header(path: Path, last_tag: int) -> tuple[Any, int]:
    """A file's elements up to a tag, and the position at which they end."""
    from pydicom.filereader import read_partial

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            return read_partial(file, lambda tag, vr, length: tag > last_tag), file.tell()
        finally:
            if not file.read(1):  # pydicom returns a part of the header, or raises nearly anything.
                raise truncated(path)


def _first(dataset: Any, *sequences: str) -> Any:
    """The first item of nested sequences; it is empty if one of them is absent."""
    for name in sequences:
        dataset = (dataset.get(name) or [{}])[0]
    return dataset


class Frames:
    """One file of a slide. Its frames are the tiles of a level, or one small picture."""

    def __init__(self, path: Path) -> None:
        self.path = path
        header, self._header_end = read_header(path, SHARED_GROUPS)
        with warnings.catch_warnings(action="ignore"):  # of values that bend the standard's rules
            self._describe(header)
        if self.kind == "VOLUME":
            self._require_readable(header)

    def _describe(self, header: Any) -> None:
        self.uid, self.kind = str(header.SOPInstanceUID), header.ImageType[2]
        self.shape = int(header.TotalPixelMatrixRows), int(header.TotalPixelMatrixColumns)
        self.tile_shape = int(header.Rows), int(header.Columns)
        self.count = int(header.get("NumberOfFrames") or 1)
        self.profile = _first(header, "OpticalPathSequence").get("ICCProfile")
        measures = _first(header, "SharedFunctionalGroupsSequence", "PixelMeasuresSequence")
        down, across = (1000 * float(mm) for mm in measures.get("PixelSpacing") or (0, 0))
        self.pixel_size = (down, across) if down > 0 and across > 0 else None
        corner = _first(header, "TotalPixelMatrixOriginSequence")
        x, y, z = (float(corner.get(f"{a}OffsetInSlideCoordinateSystem") or 0) for a in "XYZ")
        self.origin = x, y
        # A large image may be divided among several files, which is called a concatenation.
        self.parts = int(header.get("InConcatenationTotalNumber") or 1)
        whole = str(header.get("ConcatenationUID") or "")
        self.order = z, whole, int(header.get("InConcatenationNumber") or 0)
        self._in_order = header.get("DimensionOrganizationType") == "TILED_FULL"
        self._syntax = header.file_meta.TransferSyntaxUID
        self._colours = str(header.PhotometricInterpretation)
        self._planar = bool(header.get("PlanarConfiguration"))

    def _require_readable(self, header: Any) -> None:
        if self._colours.startswith("MONOCHROME"):
            raise OvarianError(
                f"{self.path} is a fluorescence or greyscale image; use a brightfield colour scan "
                "of the H&E section."
            )
        if self._syntax not in (UNCOMPRESSED, JPEG, *JPEG_2000):
            raise unsupported_variant(self.path, "the DICOM", self._syntax.name)
        if self._colours not in COLOURS or header.BitsAllocated != 8:
            detail = f"{header.BitsAllocated}-bit {self._colours} colours"
            raise unsupported_variant(self.path, "the DICOM", detail)
        if self._syntax == UNCOMPRESSED:
            is_whole = self._offsets[-1] <= self.path.stat().st_size
        else:
            is_whole = END_OF_FRAMES in tail(self.path)
        if not is_whole:
            raise truncated(self.path)

    @property
    def is_sparse(self) -> bool:
        """Whether each frame states its own position."""
        return not self._in_order and len(self._positions) > 0

    def tiles(self) -> np.ndarray:
        """The row and column of each frame in the grid of tiles."""
        tiles, remainder = np.divmod(self._positions, self.tile_shape)
        if remainder.any() or len(tiles) != self.count:
            raise unsupported_variant(self.path, "the DICOM", "its tiles do not lie on a grid")
        return tiles

    @property
    def is_jpeg(self) -> bool:
        return bool(self._syntax == JPEG)

    def decode(self, frame: int, factor: int = 1) -> np.ndarray:
        """Returns uint8 RGB. A damaged frame raises one of the `DECODING_ERRORS`.

        Only JPEG can be reduced by a `factor`.
        """
        data, shape = self._bytes(frame), (*(side // factor for side in self.tile_shape), 3)
        ycbcr = self._colours.startswith("YBR_FULL")
        if self.is_jpeg:
            rgb = decode_jpeg(data, tagged_rgb=not ycbcr, factor=factor)
        elif self._syntax in JPEG_2000:
            rgb = decode_jpeg2000(data, ycbcr)
        else:
            samples = np.frombuffer(data, np.uint8)
            rgb = (samples.reshape(3, -1).T if self._planar else samples).reshape(shape)
            rgb = from_ycbcr(rgb) if ycbcr else rgb
        return rgb.reshape(shape)

    def _bytes(self, frame: int) -> bytes:
        from pydicom.encaps import generate_fragments

        try:
            start, stop = self._offsets[frame : frame + 2].tolist()
            with self.path.open("rb") as file:
                file.seek(start)
                data = file.read(max(0, stop - start))
        except OSError as error:
            raise out_of_reach(self.path) from error
        return data if self._syntax == UNCOMPRESSED else b"".join(generate_fragments(data))

    @cached_property
    def _positions(self) -> np.ndarray:
        found = b"".join(row + column for column, row in POSITION.findall(self._descriptions))
        return np.frombuffer(found, "<i4").reshape(-1, 2) - 1

    @property
    def _descriptions(self) -> bytes:
        """Everything between the header and the first byte of the pixel data."""
        with (
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if found := PIXEL_DATA.search(content, self._header_end):
                return content[self._header_end : found.end()]
        raise truncated(self.path)

    @cached_property
    def _offsets(self) -> np.ndarray:
        """Where each frame starts in the file, and where the last one ends."""
        from pydicom.encaps import parse_basic_offsets, parse_fragments

        descriptions = self._descriptions
        start = self._header_end + len(descriptions)
        if self._syntax == UNCOMPRESSED:
            return start + np.arange(self.count + 1) * (3 * np.prod(self.tile_shape))
        with self.path.open("rb") as file:
            file.seek(start)
            table = np.array(parse_basic_offsets(file), np.int64)
            if (at := descriptions.find(EXTENDED_OFFSETS)) >= 0:
                table = np.frombuffer(descriptions, "<i8", self.count, at + 12)
            starts = file.tell() + table if len(table) else np.array(parse_fragments(file)[1])
            end = file.seek(0, io.SEEK_END)
        if len(starts) > self.count > 1:
            raise unsupported_variant(self.path, "the DICOM", "divided frames without an index")
        return np.append(starts[: self.count], end)
