"""The versions of a training patch: itself, its restained copies, and the last of those worn."""

from typing import NamedTuple

import numpy as np

from napari_ovarian.features.jitter import jittered
from napari_ovarian.features.wear import WEAR

PART_PX = 112


class Copies(NamedTuple):
    restained: int = 0
    worn: bool = False
    of_parts: bool = False  # quicker, and as good where a vector does not depend on the area

    @property
    def versions(self) -> int:
        return 1 + self.restained + self.worn * len(WEAR)

    def of(self, image: np.ndarray, margin: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Equal generators treat each resolution of one patch alike."""
        side = min(len(image), PART_PX + 2 * margin) if self.of_parts else len(image)
        images = [image]
        for _ in range(self.restained):
            top, left = (rng.random(2) * (len(image) - side + 1)).astype(int)
            images.append(jittered(image[top : top + side, left : left + side], rng))
        if self.worn:
            streams = zip(WEAR, rng.spawn(len(WEAR)), strict=True)
            images += [wear(images[-1], own) for wear, own in streams]
        return images

    @property
    def taught(self) -> int:
        """How many, from the first, a classifier learns from: up to the compressed one."""
        return 1 + self.restained + self.worn

    def drifts(self, vectors: np.ndarray) -> np.ndarray:
        """How far each kind of wear moved each patch's vector: (n, kinds, length)."""
        return vectors[:, 1 + self.restained :] - vectors[:, self.restained, None]


NO_COPIES = Copies()
