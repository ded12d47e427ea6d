"""Colours alone: the baseline that shows how much of a result is only stain."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from napari_ovarian.features.encoders.windows import dense_windows
from napari_ovarian.features.parts import Encoder


class Colour(Encoder):
    """The descriptors are single pixels on a grid, so a bag of words is a colour histogram."""

    kind: Literal["colour"] = "colour"
    learns: ClassVar[bool] = False
    step: int = Field(3, ge=1, le=64)

    def transform(self, image: np.ndarray) -> list[np.ndarray]:
        return [dense_windows(image, 1, self.step)]
