"""What the reader of a format hands to `Slide`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress
from napari_ovarian.slides.level import Level
from napari_ovarian.slides.location import Location
from napari_ovarian.slides.pixel_size import UNSTATED, Calibration

MOST_FLAT_PIXELS = 100_000_000  # of an image without tiles, to be held in memory


class AccessDenied(OvarianError):
    """A server's refusal, which some servers also give for a file that they do not have."""


@dataclass
class Source:
    format: str
    levels: list[Level]  # finest first; each spans the whole slide
    files: list[Path]  # every file that holds a part of the slide
    calibration: Calibration = UNSTATED
    profile: bytes | None = None  # ICC
    unfit: str | None = None  # what it is, if the file says that it is not brightfield RGB
    flat: bool = False  # without tiles, so that no part can be read alone
    bounds_origin: tuple[int, int] = (0, 0)  # of the scanned area
    extras: dict[str, Callable[[], np.ndarray]] = field(default_factory=dict)  # label, macro
    remarks: list[str] = field(default_factory=list)  # for the user: scenes, planes, omissions
    layout: Callable[[], bytes] = bytes  # a summary that changes when any tile does
    prepare: Callable[[Progress], object] = lambda progress: None  # a long first read
    close: Callable[[], None] = lambda: None


def tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        return file.read()


def unreadable(path: Location, cause: object) -> OvarianError:
    detail = " ".join(str(cause).split()).rstrip(".")[:160]
    return OvarianError(
        f"{path} is damaged, truncated or of a kind that cannot be read ({detail}); copy or "
        "export it again."
    )


def out_of_reach(path: Path) -> OvarianError:
    return OvarianError(f"{path} was closed or its drive has gone; open it again.")


def truncated(path: Path) -> OvarianError:
    return OvarianError(f"{path} is truncated: it ends before its image does; copy it again.")
