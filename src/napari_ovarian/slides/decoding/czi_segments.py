"""The segments of a Zeiss CZI file: its sub-blocks of pixels, its metadata and its attachments.

A library would be better, but none reads both of the test files. pylibCZIrw 6.1 refuses JPEG XR in
RGB. czifile reads Zstandard only in the versions that need Python 3.12, and 2026.12 fails on the
JPEG XR file. slideio does not read both either.
"""

import struct
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np

from napari_ovarian.slides.source import out_of_reach, truncated, unsupported_variant

SIGNATURE = b"ZISRAWFILE"
SEGMENT = struct.Struct("<16sqq")  # its kind, the bytes set aside for it, and the bytes used
FILE_HEADER = struct.Struct("<52xqq4xq")  # where the directory, metadata and attachments are
ENTRY = struct.Struct("<2xiqii6xi")  # pixel type, position, file part, compression, dimensions
DIMENSION = struct.Struct("<4sii4xi")  # its letter, start, size in level 0, and size as stored
ATTACHMENT = struct.Struct("<12xq20x8s80s")  # position, file type and name
DIRECTORY_HEADER, HEADER = 128, 256  # bytes before the content of a segment
UNCOMPRESSED, JPEG, JPEG_XR, ZSTD, ZSTD_WITH_HEADER = 0, 1, 4, 5, 6
PIXEL_TYPES = {0: ("u1", 1), 1: ("<u2", 1), 2: ("<f4", 1), 3: ("u1", 3), 4: ("<u2", 3)}


class SubBlock(NamedTuple):
    position: int
    pixel_type: int
    compression: int
    start: dict[str, int]  # by dimension: X and Y, S for the scene, Z, C, T, M for the order
    size: tuple[int, int]  # in level-0 pixels
    shape: tuple[int, int]  # as stored


class CziFile:
    """`offset` is where the file starts, since a label is a whole CZI file inside the slide's."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path, self._offset = path, offset
        self._directory, self._metadata, self._attachments = FILE_HEADER.unpack_from(self._read(0))

    def metadata(self) -> bytes:
        segment = self._read(self._metadata)
        return segment[HEADER : HEADER + int.from_bytes(segment[:4], "little")]

    def attached_files(self) -> dict[str, "CziFile"]:
        entries = self._read(self._attachments) if self._attachments else b""
        count = int.from_bytes(entries[:4], "little")
        entries = entries[HEADER : HEADER + count * ATTACHMENT.size]
        return {
            name.rstrip(b"\0").decode(): CziFile(self.path, position + SEGMENT.size + HEADER)
            for position, kind, name in ATTACHMENT.iter_unpack(entries)
            if kind.rstrip(b"\0") in (b"CZI", b"ZISRAW")
        }

    def sub_blocks(self) -> list[SubBlock]:
        directory, at, blocks = self._read(self._directory), DIRECTORY_HEADER, []
        for _ in range(int.from_bytes(directory[:4], "little")):
            pixel_type, position, part, compression, count = ENTRY.unpack_from(directory, at)
            self._require_readable(pixel_type, part, compression)
            first, at = at + ENTRY.size, at + ENTRY.size + count * DIMENSION.size
            axes = {
                chr(name[0]): rest for name, *rest in DIMENSION.iter_unpack(directory[first:at])
            }
            (_, height, rows), (_, width, columns) = axes["Y"], axes["X"]
            start = {name: values[0] for name, values in axes.items()}
            shape = rows or height, columns or width
            blocks.append(
                SubBlock(position, pixel_type, compression, start, (height, width), shape)
            )
        self._read(max(block.position for block in blocks))  # This fails if the file was cut short.
        return blocks

    def decode(self, block: SubBlock) -> np.ndarray:
        """(height, width, samples), in RGB order. Damage raises one of the `DECODING_ERRORS`."""
        segment = self._read(block.position)
        metadata_size, size = struct.unpack_from("<i4xq", segment)
        entry_end = 16 + ENTRY.size + ENTRY.unpack_from(segment, 16)[-1] * DIMENSION.size
        data: bytes | bytearray = segment[max(HEADER, entry_end) + metadata_size :][:size]
        dtype, samples = PIXEL_TYPES[block.pixel_type]
        if block.compression in (JPEG, JPEG_XR):
            is_jpeg = block.compression == JPEG
            decode = imagecodecs.jpeg8_decode if is_jpeg else imagecodecs.jpegxr_decode
            return _fitted(np.atleast_3d(decode(data)), block.shape)
        if block.compression == ZSTD:
            data = imagecodecs.zstd_decode(data)
        elif block.compression == ZSTD_WITH_HEADER:
            low_bytes_first = data[0] > 1 and data[2] & 1
            data = imagecodecs.zstd_decode(data[data[0] :])
            if low_bytes_first and dtype == "<u2":
                data = np.frombuffer(data, np.uint8).reshape(2, -1).T.tobytes()
        return np.frombuffer(data, dtype).reshape(*block.shape, samples)[..., ::-1]

    def _require_readable(self, pixel_type: int, part: int, compression: int) -> None:
        if part:
            detail = "it is divided among several files"
        elif pixel_type not in PIXEL_TYPES:
            detail = f"pixel type {pixel_type}"
        elif compression not in (UNCOMPRESSED, JPEG, JPEG_XR, ZSTD, ZSTD_WITH_HEADER):
            detail = f"compression {compression}"
        else:
            return
        raise unsupported_variant(self.path, "the Zeiss CZI", detail)

    def _read(self, position: int) -> bytes:
        """The content of the segment at a position."""
        start = self._offset + position
        try:
            left = self.path.stat().st_size - start - SEGMENT.size
            with self.path.open("rb") as file:
                if left < 0:
                    raise truncated(self.path)
                file.seek(start)
                kind, allocated, used = SEGMENT.unpack(file.read(SEGMENT.size))
                if not kind.startswith(b"ZISRAW"):
                    raise ValueError("a part of it has been overwritten")
                if not 0 < (used or allocated) <= left:
                    raise truncated(self.path)
                return file.read(used or allocated)
        except OSError as error:
            raise out_of_reach(self.path) from error


def _fitted(samples: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """ZEN sometimes compresses a reduced sub-block with a row or a column too few or too many."""
    missing = np.subtract(shape, samples.shape[:2])
    if np.abs(missing).max() > 2:
        raise ValueError("a sub-block of the wrong size")
    padding = [(0, max(0, count)) for count in (*missing, 0)]
    return (np.pad(samples, padding, "edge") if missing.any() else samples)[: shape[0], : shape[1]]
