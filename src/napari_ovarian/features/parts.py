"""The kinds of part that a recipe is built from."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PrivateAttr


class Part(BaseModel, ABC):
    """Settings as validated fields, and all that `fit` learns as plain arrays in `learnt`.

    So a part is data: the model file stores its fields as JSON and its arrays as they are.
    Each subclass has a literal field `kind`, its name in a recipe.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    learns: ClassVar[bool] = True  # if not, `fit` ignores its data and no one need gather any
    _learnt: dict[str, np.ndarray] = PrivateAttr(default_factory=dict)

    @property
    def learnt(self) -> dict[str, np.ndarray]:
        return self._learnt

    def unfitted(self) -> Self:
        """A copy with the same settings that has learnt nothing."""
        return self.model_validate(self.model_dump())


class Encoder(Part):
    """Turns an image into maps of local descriptors. `transform` is safe on many threads."""

    @property
    def margin(self) -> int:
        """The pixels on each side of an image that are only context."""
        return 0

    def at_view(self, view: int) -> Self:
        """An unfitted copy for one of a patch's resolutions, where 0 is the finest."""
        return self.unfitted()

    @abstractmethod
    def fit(self, patches: np.ndarray, seed: int = 0) -> Self:
        """Learn from uint8 RGB patches, (n, size, size, 3)."""

    @abstractmethod
    def transform(self, image: np.ndarray) -> list[np.ndarray]:
        """A uint8 RGB image becomes one map (rows, columns, length) for each layer.

        Its descriptors, float32 or uint8, are spread evenly over the image less its margin.
        """

    def has_seen(self, images: np.ndarray) -> np.ndarray:
        """Which of these uint64 identities are of images that it was built from, before `fit`."""
        return np.zeros(len(images), bool)

    def filters(self) -> list[np.ndarray]:
        """Pictures of what was learnt: for each layer, (n, size, size, 3) in the range 0 to 1."""
        return []


class Encoding(Part):
    """Summarises descriptors in statistics, which merge, so that neighbours share their work."""

    merge: ClassVar[np.ufunc] = np.add

    @abstractmethod
    def fit(self, descriptors: np.ndarray, seed: int = 0) -> Self:
        """Learn from float32 descriptors, (n, length)."""

    @abstractmethod
    def statistics(self, descriptors: np.ndarray, bins: tuple[int, int]) -> np.ndarray:
        """A map (h, w, length) becomes float32 statistics (rows, columns, size) in `bins`.

        Descriptor (i, j) falls in bin (i * rows // h, j * columns // w). A bin may stay empty.
        """

    @abstractmethod
    def normalise(self, statistics: np.ndarray) -> np.ndarray:
        """Merged statistics (n, size) become float32 vectors (n, length)."""

    def transform(self, descriptors: np.ndarray) -> np.ndarray:
        """The vector of one set of descriptors, (n, length)."""
        return self.normalise(self.statistics(descriptors[None], (1, 1))[0])[0]
