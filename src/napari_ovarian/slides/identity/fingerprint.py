"""A slide's identity. It follows the pixels, so that renaming or de-identifying does not change it.

Readers' records are stored under it. A change to these functions is a change of stored format.
"""

import hashlib
import math
import mmap
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from napari_ovarian.slides.source import MOST_FLAT_PIXELS, Source

OVERVIEW_PIXELS = 4_200_000  # an image up to this size is decoded whole
BAND_ROWS = 512
SAMPLES, SAMPLE_BYTES = 128, 1 << 16  # a file of up to 8 MiB is read whole
MOST_UNCOMPRESSED_BYTES = 1 << 30  # beyond this, a pyramid's overview stands for its finest level


def fingerprint(source: Source) -> str:
    """A hash of every pixel of the overview, and of the finest level as it is stored."""
    if not source.files:  # Deep Zoom has no header, and its layout is a digest of its tiles.
        return file_fingerprint(source)
    finest = source.levels[0]
    stored = [finest] if source.flat else source.levels
    overview = next((one for one in stored if math.prod(one.shape) <= OVERVIEW_PIXELS), stored[-1])
    too_large = math.prod(overview.shape) > MOST_FLAT_PIXELS
    digest = hashlib.sha256("{} {}".format(*finest.shape).encode())
    has_stored_data = False
    if too_large or overview is not finest:
        for data in _stored_data(source, read_all=too_large):
            digest.update(data)
            has_stored_data = True
    if not (too_large and has_stored_data):
        for band in overview.bands(BAND_ROWS):
            digest.update(band.rgb.data)
    return digest.hexdigest()[:32]


def file_fingerprint(source: Source) -> str:
    """A hash of samples of the files' bytes, headers included. The first release used it."""
    digests = []
    for path in source.files:
        size = path.stat().st_size
        digest = hashlib.sha256(str(size).encode())
        for data in _samples(path, 0, size):
            digest.update(data)
        digests.append(digest.digest())
    return hashlib.sha256(b"".join([*sorted(digests), source.layout()])).hexdigest()[:32]


def is_file_fingerprint_unique(source: Source) -> bool:
    """Two large, uncompressed and mostly blank slides can agree in all the bytes that it reads."""
    size = sum(path.stat().st_size for path in source.files)
    return size <= SAMPLES * SAMPLE_BYTES or size < 3 * math.prod(source.levels[0].shape)


def _stored_data(source: Source, read_all: bool) -> Iterator[bytes]:
    """The image data of a TIFF, PNG or JPEG file, without the header. Other formats give none."""
    path = source.files[0]
    if source.layout() or source.format.endswith("SVS"):  # Some SVS files have no layout.
        yield from _tiff_data(path, read_all)
    elif source.format in ("PNG", "JPEG"):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if source.format == "PNG":
                start, last = data.find(b"IDAT"), data.rfind(b"IDAT")
                stop = last + 4 + int.from_bytes(data[last - 4 : last])
            else:  # The last start-of-scan marker, since a preview in the header has its own.
                start, stop = data.rfind(b"\xff\xda"), data.rfind(b"\xff\xd9")
        # A change anywhere in a compressed stream shifts all that follows it.
        yield from _samples(path, start, stop)


def _tiff_data(path: Path, read_all: bool) -> Iterator[bytes]:
    """The tiles of the largest images. A compressed tile's length changes with its content."""
    from tifffile import TiffFile

    with TiffFile(path, _multifile=False) as tiff, path.open("rb") as file:
        pages = [page.aspage() for page in tiff.pages]
        largest = max(page.imagelength * page.imagewidth for page in pages)
        for page in (page for page in pages if page.imagelength * page.imagewidth == largest):
            tiles = list(zip(page.dataoffsets, page.databytecounts, strict=True))
            yield np.asarray(page.databytecounts, "<i8").tobytes()
            is_plain = page.compression == 1
            if not (is_plain and (read_all or page.nbytes <= MOST_UNCOMPRESSED_BYTES)):
                tiles = tiles[:: len(tiles) // SAMPLES + 1]
            for offset, count in tiles:
                file.seek(offset)
                for done in range(0, count, SAMPLES * SAMPLE_BYTES):
                    yield file.read(min(count - done, SAMPLES * SAMPLE_BYTES))


def _samples(path: Path, start: int, stop: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        if stop - start <= SAMPLES * SAMPLE_BYTES:
            file.seek(start)
            yield file.read(stop - start)
            return
        for sample in range(SAMPLES):
            file.seek(start + sample * (stop - start - SAMPLE_BYTES) // (SAMPLES - 1))
            yield file.read(SAMPLE_BYTES)
