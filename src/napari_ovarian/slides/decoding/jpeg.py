"""JPEG and JPEG 2000 tiles: their colours, and the signs of damage that decoders overlook."""

import re

import imagecodecs
import numpy as np
from PIL import Image

START, START_OF_SCAN, END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
STRAY_MARKER = re.compile(rb"\xff[^\x00\xff\xc4\xd0-\xd7\xda]")
HUFFMAN_TABLES = re.compile(rb"\xff\xc4(..)", re.DOTALL)
WIPED = bytes(64)
# A JFIF or Adobe marker, or subsampled colour in the frame header, shows how colours are coded.
STATES_COLOURS = re.compile(rb"JFIF\0|Adobe|\xff[\xc0-\xc2]\x00\x11.{7}[^\x11]", re.DOTALL)
CODED_AS_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64" + bytes(5)
CODESTREAM, CHROMA_STEP_AT = b"\xff\x4f\xff\x51", 46  # the SIZ segment of JPEG 2000


def decode_jpeg(
    data: bytes, tagged_rgb: bool, tables: bytes | None = None, factor: int = 1
) -> np.ndarray:
    """The tile's own header is believed before the file's tag, which is sometimes wrong.

    A `factor` of 2, 4 or 8 gives the means of squares of pixels, sooner than the pixels themselves.
    """
    if is_corrupt(data, tables):
        raise ValueError("corrupt JPEG data")
    rgb = tagged_rgb and not STATES_COLOURS.search(data, 0, data.find(START_OF_SCAN))
    if factor > 1:
        header = START + (CODED_AS_RGB if rgb else b"") + (tables or b"")[2:-2]
        return _reduced(header + data[2:], factor)
    return imagecodecs.jpeg8_decode(
        data, tables=tables, colorspace="RGB" if rgb else None, outcolorspace="RGB"
    )


def _reduced(data: bytes, factor: int) -> np.ndarray:
    import cv2  # imagecodecs cannot reduce, and Pillow takes a fifth longer.

    flags = getattr(cv2, f"IMREAD_REDUCED_COLOR_{factor}") | cv2.IMREAD_IGNORE_ORIENTATION
    if (bgr := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is None:
        raise ValueError("corrupt JPEG data")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def decode_jpeg2000(data: bytes, tagged_ycbcr: bool) -> np.ndarray:
    """The decoder converts a bare YCbCr codestream only if its colour is subsampled."""
    samples = imagecodecs.jpeg2k_decode(data)
    if tagged_ycbcr and data.startswith(CODESTREAM) and data[CHROMA_STEP_AT] == 1:
        return from_ycbcr(samples)
    return samples


def from_ycbcr(samples: np.ndarray) -> np.ndarray:
    image = Image.frombytes("YCbCr", samples.shape[1::-1], samples.tobytes())
    return np.asarray(image.convert("RGB"))


def is_corrupt(data: bytes, shared_tables: bytes | None) -> bool:
    """Whether a tile is cut short, or overwritten in part with noise or zeros."""
    start, end = data.find(START_OF_SCAN), data.rfind(END)
    if not 0 <= start < end or STRAY_MARKER.search(data, start, end):
        return True
    return data.find(WIPED, start, end) >= 0 and not _zeros_are_blank(
        data[:start] + (shared_tables or b"")
    )


def _zeros_are_blank(header: bytes) -> bool:
    """Tables fitted to a nearly blank tile code "end of block" as zero bits."""
    for segment in HUFFMAN_TABLES.finditer(header):
        tables = header[segment.end() :][: int.from_bytes(segment[1]) - 2]
        while len(tables) > 17:  # a kind, 16 counts of codes, then the symbols, shortest first
            if tables[0] == 0x10:
                return tables[17] == 0
            tables = tables[17 + sum(tables[1:17]) :]
    return True
