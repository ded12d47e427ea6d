"""Bytes become text, in the encodings that spreadsheet programs write."""

import math

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The last reads almost any bytes, so it comes last.


def decoded(content: bytes) -> str:
    """Raises ValueError if the bytes are in none of the encodings."""
    from charset_normalizer import from_bytes

    readings = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    return str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)))
