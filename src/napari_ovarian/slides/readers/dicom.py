"""Which files of a folder make up one DICOM slide. OpenSlide reads their pixels."""

import re
from collections import defaultdict
from pathlib import Path

from napari_ovarian.slides.source import tail

WHOLE_SLIDE = b"1.2.840.10008.5.1.4.1.1.77.1.6"
# The element (0020,000E), in explicit or implicit little-endian encoding.
SERIES_UID = re.compile(rb"\x20\x00\x0e\x00(?:UI..|..\x00\x00)([0-9.]+)", re.DOTALL)
END_OF_FRAMES = b"\xfe\xff\xdd\xe0\0\0\0\0"
HEADER_BYTES = 1 << 16


def is_dicom_slide(head: bytes) -> bool:
    return head[128:132] == b"DICM" and WHOLE_SLIDE in head


def ends_whole(path: Path) -> bool:
    """Whether a file ends as compressed frames do. Uncompressed ones have no mark."""
    return tail(path).endswith(END_OF_FRAMES)


def series_in(folder: Path) -> dict[str, list[Path]]:
    """The whole-slide files directly in a folder, by series."""
    series = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (".jpg", ".jpeg", ".png") or not path.is_file():
            continue
        with path.open("rb") as file:
            head = file.read(HEADER_BYTES)
        if is_dicom_slide(head) and (uids := SERIES_UID.findall(head)):
            series[uids[-1].decode()].append(path)  # earlier ones refer to other series
    return dict(series)
