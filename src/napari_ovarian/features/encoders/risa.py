"""Reconstruction independent subspace analysis, which Chang et al. (2013) compare with."""

from typing import ClassVar, Literal

import numpy as np
import scipy
from pydantic import Field

from napari_ovarian.features.encoders.projection import Projection

_NOISE = 1e-3  # Whitening does not amplify variances much below this.
_SMOOTHING = 1e-2  # rounds off the square root at zero


class Risa(Projection):
    """Groups of filters whose joint energy is sparse, and which reconstruct whitened windows.

    The descriptor of a window is the length of its projection on each group, or subspace.
    """

    kind: Literal["risa"] = "risa"
    size_setting: ClassVar[str] = "subspaces"
    dimensions: int = Field(128, ge=2, le=3072)
    subspaces: int = Field(128, ge=1, le=2048)
    subspace_size: int = Field(2, ge=1, le=16)
    penalty: float = Field(0.5, ge=0.001, le=100)
    rounds: int = Field(60, ge=1, le=2000)

    def transform(self, image: np.ndarray) -> list[np.ndarray]:
        (responses,) = super().transform(image)
        return [np.sqrt(_energies(responses, self.subspaces))]

    def _learn(self, samples: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        spreads = np.sqrt(samples.var(axis=0) + _NOISE)
        shape = (len(spreads), self.subspace_size * self.subspaces)
        best = scipy.optimize.minimize(
            risa_cost,
            rng.normal(scale=shape[1] ** -0.5, size=shape).ravel(),
            args=(samples / spreads, self.subspaces, self.penalty),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": self.rounds},
        )
        filters = best.x.reshape(shape).astype(np.float32)
        return {"weights": filters / spreads[:, None], "basis": filters.T.copy() * spreads}


def risa_cost(
    flat_filters: np.ndarray, whitened: np.ndarray, subspaces: int, penalty: float
) -> tuple[float, np.ndarray]:
    """The mean of ‖yWWᵀ − y‖² + penalty Σ √energy over white samples y, and its gradient in W."""
    filters = flat_filters.reshape(whitened.shape[1], -1).astype(whitened.dtype)
    # For white samples the mean error of reconstruction depends on the filters alone.
    errors = filters @ filters.T - np.eye(len(filters), dtype=filters.dtype)
    responses = whitened @ filters
    lengths = np.sqrt(_energies(responses, subspaces) + _SMOOTHING)
    slopes = responses.reshape(len(whitened), -1, subspaces) / lengths[:, None]
    weight = penalty / len(whitened)
    cost = np.sum(errors**2, dtype=float) + weight * lengths.sum(dtype=float)
    gradient = 4 * errors @ filters + weight * (whitened.T @ slopes.reshape(responses.shape))
    return float(cost), gradient.astype(float).ravel()


def _energies(responses: np.ndarray, subspaces: int) -> np.ndarray:
    """Filter i belongs to subspace i modulo `subspaces`."""
    grouped = responses.reshape(*responses.shape[:-1], -1, subspaces)
    return np.einsum("...ij,...ij->...j", grouped, grouped)
