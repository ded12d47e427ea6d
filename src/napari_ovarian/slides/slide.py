"""A slide of any format: its size, its pixel size, and its pixels at any scale."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress, silent, threaded
from napari_ovarian.slides.cache import DAMAGED, Pixels
from napari_ovarian.slides.display import LevelArray, display_levels, shown
from napari_ovarian.slides.fluorescence import is_fluorescence
from napari_ovarian.slides.identity.aliases import recorded_as
from napari_ovarian.slides.identity.fingerprint import file_fingerprint, fingerprint
from napari_ovarian.slides.identity.likeness import likeness
from napari_ovarian.slides.level import Level, Shape, with_reduced
from napari_ovarian.slides.location import Location
from napari_ovarian.slides.pixel_size import PixelSize, given, recall
from napari_ovarian.slides.resampling import SLACK, mirrored, resample, resample_whole
from napari_ovarian.slides.sampling import sampled_pixels
from napari_ovarian.slides.source import MOST_FLAT_PIXELS, Source

CHUNK = 512
OVERVIEW_PIXELS = 8_000_000


class Slide:
    """Made by `open_slide`. Any thread may read it, and it can be pickled."""

    def __init__(self, path: Location, source: Source, pixel_size: PixelSize) -> None:
        self.path = path
        self.source = source
        self.shape: Shape = source.levels[0].shape
        self._decoded = with_reduced(source.levels)
        self.stored_levels = 1 if source.flat else len(source.levels)
        self.pixel_size, self.mpp_source = pixel_size
        self.absolute_path = path.absolute()  # The working directory may change.
        self.h_and_e: bool | None = None  # as a cohort states; None leaves it to the colours

    @property
    def mpp(self) -> float | None:
        """Microns per pixel, along the coarser side."""
        return max(self.pixel_size) if self.pixel_size else None

    def set_pixel_size(self, mpp: float | Sequence[float], source: str) -> None:
        self.pixel_size, self.mpp_source = given(self.path, mpp, source)

    def known_pixel_size(self) -> tuple[float, float]:
        if self.pixel_size is None:
            raise OvarianError(
                f"The pixel size of {self.path} is {self.mpp_source}; give it in microns with "
                "--mpp (about 0.5 at 20× and 0.25 at 40×)."
            )
        return self.pixel_size

    @cached_property
    def fingerprint(self) -> str:
        """Its identity, which follows the pixels and not the file's name or header."""
        return fingerprint(self.source)

    @cached_property
    def file_fingerprint(self) -> str:
        return file_fingerprint(self.source)

    @cached_property
    def likeness(self) -> bytes:
        """Unlike the fingerprint, it is nearly the same in a converted copy."""
        return likeness(display_levels(self.source.levels, None))

    def recall_pixel_size(self) -> None:
        """Take the pixel size that a user gave for it earlier, if nothing else states one."""
        if self.pixel_size is None and (answer := recall(recorded_as(self, recall))):
            self.set_pixel_size(answer, "given in the viewer earlier")

    @property
    def needs_pyramid(self) -> bool:
        """Whether a view of the whole slide takes a long pass over the file."""
        return math.prod(self.source.levels[self.stored_levels - 1].shape) > MOST_FLAT_PIXELS

    def prepare(self, progress: Progress = silent) -> None:
        """Make that pass now, with progress, rather than at the first read."""
        self.source.prepare(progress)
        level = next(one for one in self.pyramid if math.prod(one.shape) <= OVERVIEW_PIXELS)
        tiles = level.all_tiles()
        for done, _ in enumerate(threaded(lambda tile: level.tile(*tile), tiles), 1):
            progress("Making an overview", done, len(tiles))

    @cached_property
    def pyramid(self) -> list[Level]:
        """The levels for display: one at every factor of 2, with the colour profile applied."""
        return display_levels(self._decoded, self.source.profile)

    @cached_property
    def levels(self) -> list[Any]:
        """The pyramid as lazy dask arrays of uint8 RGB."""
        import dask.array as da

        return [
            da.from_array(
                LevelArray(level),
                chunks=(CHUNK, CHUNK, 3),
                name=False,
                fancy=False,
                meta=np.empty((0, 0, 0), np.uint8),
            )
            for level in self.pyramid
        ]

    def require_analysable(self) -> None:
        """Refuse what is not a brightfield colour image of known pixel size."""
        if unfit := self.source.unfit or (self._is_fluorescence and "a fluorescence image"):
            raise OvarianError(
                f"{self.path} is {unfit}, and only brightfield colour images can be analysed; "
                "use a scan of the H&E section."
            )
        self.known_pixel_size()

    def read_at(
        self, mpp: float, top: int, left: int, height: int, width: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """A box of the raster of square `mpp` pixels that starts at the slide's corner.

        Returns uint8 RGB as stored, mirrored beyond the slide, and a mask of the damaged pixels,
        or None. A pixel's value does not depend on the box.
        """
        down, across = (mpp / side for side in self.known_pixel_size())
        rows = mirrored(top, height, max(1, round(self.shape[0] / down)))
        columns = mirrored(left, width, max(1, round(self.shape[1] / across)))
        rgb, gaps = resample(*self._fine_enough(self._decoded, (down, across)), rows, columns)
        damaged = None if gaps is None else gaps == DAMAGED
        return rgb, damaged if damaged is not None and damaged.any() else None

    def overview(self, shape: Shape) -> Pixels:
        """The whole slide as stored, averaged to a shape."""
        step = self.shape[0] / shape[0], self.shape[1] / shape[1]
        return resample_whole(*self._fine_enough(self._decoded, step), shape)

    def thumbnail(self, size: int) -> np.ndarray:
        return self.picture(0, 0, *self.shape, size)

    def picture(
        self, top: float, left: float, height: float, width: float, size: int
    ) -> np.ndarray:
        """A level-0 box for display, with square pixels and a longest side of about `size`."""
        pixel = self.pixel_size or (1.0, 1.0)
        scale = max(height * pixel[0], width * pixel[1]) / size
        steps, indices = [], []
        for axis, (start, length) in enumerate([(top, height), (left, width)]):
            count = max(1, round(length * pixel[axis] / scale))
            step = length / count
            steps.append(step)
            indices.append(
                mirrored(round(start / step), count, max(1, round(self.shape[axis] / step)))
            )
        return shown(resample(*self._fine_enough(self.pyramid, steps), *indices))

    def _fine_enough(
        self, levels: list[Level], step: Sequence[float]
    ) -> tuple[Level, tuple[float, float]]:
        """The coarsest level that resolves `step` level-0 pixels, and the step in its pixels."""
        for level in reversed(levels):
            down, across = (step[i] * (level.extent[i] / self.shape[i]) for i in (0, 1))
            if min(down, across) >= 1 - SLACK:
                break
        return level, (down, across)

    @cached_property
    def _is_fluorescence(self) -> bool:
        """Scanners may store fluorescence as plain RGB, so a few tiles are looked at."""
        return is_fluorescence(sampled_pixels(self.source.levels[-1])[1])

    def close(self) -> None:
        for level in {*self._decoded, *vars(self).get("pyramid", ())}:
            level.forget()
        self.source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
