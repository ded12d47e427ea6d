"""Signs of damage in a JPEG tile. The decoder makes up pixels for these rather than fail."""

import re

START_OF_SCAN, END = b"\xff\xda", b"\xff\xd9"
STRAY_MARKER = re.compile(rb"\xff[^\x00\xff\xc4\xd0-\xd7\xda]")
HUFFMAN_TABLES = re.compile(rb"\xff\xc4(..)", re.DOTALL)
WIPED = bytes(64)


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
