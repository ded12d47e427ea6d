"""Microns per pixel: the value that a file states, and the value that a user gives."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_ovarian import storage
from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.location import Location

PLAUSIBLE = 0.04, 32.0  # from a 100× camera to a slide's overview
ALLOWED = 0.01, 100.0  # A user's value is accepted over a wider range.
PRINT_DPI = 1000, 1200, 1440, 2400, 2540, 2880, 3200, 4800, 9600  # Lower ones are not plausible.
INCH = 25_400.0
OBJECTIVES = {"40×": 0.25, "20×": 0.5, "10×": 1.0, "5×": 2.0, "4×": 2.5}
VERSION = 1


class PixelSize(NamedTuple):
    size: tuple[float, float] | None  # microns per row and per column
    source: str


UNSTATED = PixelSize(None, "unknown: the file states none")


def stated(row: float | str | None, column: float | str | None, source: str) -> PixelSize:
    """A file's own value, unless it is a placeholder or a printer's resolution."""
    try:
        size = float(row or 0), float(column or 0)
    except ValueError:
        return UNSTATED
    if not all(0 < side < math.inf for side in size):
        return UNSTATED
    for side in size:
        printed = any(math.isclose(INCH / side, dpi, rel_tol=1e-4) for dpi in PRINT_DPI)
        if (printed and side != round(side)) or not PLAUSIBLE[0] <= side <= PLAUSIBLE[1]:
            return PixelSize(None, f"unknown: the file's {side:.5g} µm is not plausible")
    return PixelSize(size, source)


def given(path: Location, mpp: float | Sequence[float], source: str) -> PixelSize:
    """A user's value: one number, or one for rows and one for columns."""
    row, column = np.broadcast_to(mpp, 2)
    if not all(ALLOWED[0] <= side <= ALLOWED[1] for side in (row, column)):
        raise OvarianError(
            f"{mpp} is not a pixel size for {path}; give --mpp in microns per pixel, between "
            f"{ALLOWED[0]:g} and {ALLOWED[1]:g} (about 0.5 at 20× and 0.25 at 40×)."
        )
    return PixelSize((float(row), float(column)), source)


def remember(fingerprint: str, size: tuple[float, float]) -> None:
    with storage.writing(_answer_file(fingerprint)) as draft:
        draft.write_text(json.dumps({"version": VERSION, "pixel_size": size}))


def recall(fingerprint: str) -> tuple[float, float] | None:
    """The value that a user gave earlier. If it cannot be read, the user is asked again."""
    path = _answer_file(fingerprint)
    try:
        answer = json.loads(path.read_bytes())
        return given(path, answer["pixel_size"], "").size if answer["version"] == VERSION else None
    except (OSError, ValueError, KeyError, TypeError, OvarianError):
        return None


def _answer_file(fingerprint: str) -> Path:
    return storage.home() / "pixel-sizes" / f"{fingerprint}.json"
