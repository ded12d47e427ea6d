"""Sparse codes over a learnt dictionary, of windows of pixels or of SIFT descriptors."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from napari_ovarian.features.encoders.sift import dense_sift
from napari_ovarian.features.encoders.windows import (
    dense_windows,
    pictures,
    random_crops,
    random_windows,
)
from napari_ovarian.features.parts import Encoder, Shapes
from napari_ovarian.features.solvers.dictionary import learn_dictionary
from napari_ovarian.features.solvers.lasso import MAX_ATOMS, lasso


class _SparseCodes(Encoder):
    """The x that minimises ‖y − xB‖² + penalty ‖x‖₁, for the vector y of each window on a grid."""

    size_setting: ClassVar[str] = "atoms"
    window: int = Field(16, ge=8, le=32)
    step: int = Field(8, ge=2, le=64)
    atoms: int = Field(1024, ge=2, le=MAX_ATOMS)
    penalty: float = Field(0.15, ge=0.001, le=100)
    tolerance: float = Field(0.02, ge=0.0001, le=1)
    sample: int = Field(20_000, ge=100, le=500_000)
    rounds: int = Field(20, ge=1, le=1000)

    def shapes(self) -> Shapes:
        return {"atoms": ("atoms", "length"), "gram": ("atoms", "atoms")}

    def _learn(self, vectors: np.ndarray, rng: np.random.Generator) -> Self:
        atoms = learn_dictionary(vectors, self.atoms, self.penalty, self.rounds, rng)
        self.learnt.update(atoms=atoms, gram=atoms @ atoms.T)
        return self

    def _codes(self, vectors: np.ndarray) -> list[np.ndarray]:
        correlations = vectors.reshape(-1, vectors.shape[2]) @ self.learnt["atoms"].T
        codes = lasso(self.learnt["gram"], correlations, self.penalty, self.tolerance)
        return [codes.reshape(*vectors.shape[:2], -1)]


class PatchCodes(_SparseCodes):
    """Sparse codes of colour windows, less the mean window."""

    kind: Literal["patch-codes"] = "patch-codes"
    atoms: int = Field(256, ge=2, le=MAX_ATOMS)
    penalty: float = Field(0.6, ge=0.001, le=100)

    def fit(self, patches: np.ndarray, seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        windows = random_windows(patches, self.window, self.sample, rng)
        self.learnt["mean"] = windows.mean(axis=0)
        return self._learn(windows - self.learnt["mean"], rng)

    def transform(self, image: np.ndarray) -> list[np.ndarray]:
        return self._codes(dense_windows(image, self.window, self.step) - self.learnt["mean"])

    def filters(self) -> list[np.ndarray]:
        return [pictures(self.learnt["atoms"], self.window)]


class SiftCodes(_SparseCodes):
    """Sparse codes of dense SIFT descriptors, as in ScSPM."""

    kind: Literal["sift-codes"] = "sift-codes"

    def fit(self, patches: np.ndarray, seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        # Small crops spread the sample over many patches. Each holds 4 × 4 windows.
        crops = random_crops(patches, 2 * self.window, self.sample // 16, rng)
        sifts = np.stack([dense_sift(crop, self.window, self.window // 3) for crop in crops])
        return self._learn(sifts.reshape(-1, sifts.shape[-1]), rng)

    def transform(self, image: np.ndarray) -> list[np.ndarray]:
        return self._codes(dense_sift(image, self.window, self.step))
