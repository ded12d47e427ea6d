"""What PSD and RISA share: after learning, each is a linear map of colour windows."""

from abc import abstractmethod
from typing import Self

import numpy as np
from pydantic import Field

from napari_ovarian.features.encoders.windows import dense_windows, pictures, random_windows
from napari_ovarian.features.parts import Arrays, Encoder, Shapes


class Projection(Encoder):
    """Learns and works in the leading principal components of windows, for speed."""

    window: int = Field(20, ge=4, le=32)
    step: int = Field(8, ge=2, le=64)
    dimensions: int = Field(192, ge=2, le=3072)
    sample: int = Field(10_000, ge=100, le=500_000)

    def fit(self, patches: np.ndarray, seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        windows = random_windows(patches, self.window, self.sample, rng)
        mean = windows.mean(axis=0)
        windows -= mean
        _, axes = np.linalg.eigh(windows.T @ windows)
        axes = np.ascontiguousarray(axes[:, -self.dimensions :])
        self.learnt.update(self._learn(windows @ axes, rng), axes=axes, centre=mean @ axes)
        return self

    def shapes(self) -> Shapes:
        return {"axes": (3 * self.window**2, "x"), "centre": ("x",), "weights": ("x", "outputs")}

    def transform(self, image: np.ndarray) -> list[np.ndarray]:
        windows = dense_windows(image, self.window, self.step)
        components = windows.reshape(-1, windows.shape[2]) @ self.learnt["axes"]
        responses = (components - self.learnt["centre"]) @ self.learnt["weights"]
        return [responses.reshape(*windows.shape[:2], -1)]

    def filters(self) -> list[np.ndarray]:
        return [pictures(self.learnt["basis"] @ self.learnt["axes"].T, self.window)]

    @abstractmethod
    def _learn(self, samples: np.ndarray, rng: np.random.Generator) -> Arrays:
        """From principal components: `weights` (dimensions, n) and `basis` (n, dimensions)."""
