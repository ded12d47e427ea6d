"""The augmented versions of a training patch."""

from typing import NamedTuple

import numpy as np

from napari_ovarian.features.degradation import DEGRADATIONS
from napari_ovarian.features.restaining import restain

CROP_PX = 112


class Augmentation(NamedTuple):
    """The versions are the patch, its restained copies, and the last of those degraded each way."""

    restained: int = 0
    degraded: bool = False
    cropped: bool = False  # Crops are quicker, and as good if a vector does not depend on the area.

    @property
    def versions(self) -> int:
        return 1 + self.restained + (len(DEGRADATIONS) if self.degraded else 0)

    @property
    def training_versions(self) -> int:
        """How many, from the first, a classifier learns from: up to the compressed one."""
        return 1 + self.restained + (1 if self.degraded else 0)

    def apply(self, image: np.ndarray, margin: int, rng: np.random.Generator) -> list[np.ndarray]:
        """All the versions. Equal generators treat each resolution of one patch alike."""
        side = min(len(image), CROP_PX + 2 * margin) if self.cropped else len(image)
        images = [image]
        for _ in range(self.restained):
            top, left = (rng.random(2) * (len(image) - side + 1)).astype(int)
            images.append(restain(image[top : top + side, left : left + side], rng))
        if self.degraded:
            streams = zip(DEGRADATIONS, rng.spawn(len(DEGRADATIONS)), strict=True)
            images += [degrade(images[-1], own) for degrade, own in streams]
        return images

    def shifts(self, vectors: np.ndarray) -> np.ndarray:
        """How far each degradation moved each patch's vector: (n, degradations, length)."""
        return vectors[:, 1 + self.restained :] - vectors[:, self.restained, None]


NO_AUGMENTATION = Augmentation()
