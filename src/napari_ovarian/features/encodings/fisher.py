"""Fisher vectors: equation 3 of BenTaieb et al. (2015)."""

import warnings
from typing import ClassVar, Literal, Self

import numba
import numpy as np
from pydantic import Field

from napari_ovarian.features.encodings.posteriors import weighted_sums
from napari_ovarian.features.parts import Encoding, Shapes
from napari_ovarian.features.solvers.lasso import unit_rows


class FisherVector(Encoding):
    """How descriptors pull on the means and variances of a mixture of diagonal Gaussians.

    Its length is 2 × components × dimensions, with power and L2 normalisation. scikit-image's
    fisher_vector takes at least 3 times as long (`benchmarks.parts`).
    """

    kind: Literal["fisher"] = "fisher"
    signed: ClassVar[bool] = True
    size_setting: ClassVar[str] = "components"
    components: int = Field(64, ge=1, le=1024)
    dimensions: int = Field(64, ge=1, le=1024)  # principal components of the descriptors, at most
    sample: int = Field(10_000, ge=100, le=1_000_000)
    rounds: int = Field(10, ge=1, le=1000)

    def fit(self, descriptors: np.ndarray, seed: int = 0) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        chosen = np.random.default_rng(seed).permutation(len(descriptors))[: self.sample]
        sample = descriptors[np.resize(chosen, max(len(chosen), self.components, 2))]
        centre = sample.mean(axis=0, dtype=np.float64)
        spreads, axes = np.linalg.eigh((sample - centre).T @ (sample - centre) / len(sample))
        axes = axes[:, -self.dimensions :] / np.sqrt(spreads[-self.dimensions :].mean() + 1e-12)
        mixture = GaussianMixture(
            self.components,
            covariance_type="diag",
            reg_covar=1e-3,
            max_iter=self.rounds,
            init_params="k-means++",
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit((sample - centre) @ axes)
        arrays = {
            "axes": axes,
            "centre": centre @ axes,
            "priors": np.maximum(mixture.weights_, 1e-6),
            "means": mixture.means_,
            "variances": mixture.covariances_,
        }
        self.learnt.update({k: np.ascontiguousarray(v, np.float32) for k, v in arrays.items()})
        return self

    def shapes(self) -> Shapes:
        return {
            "axes": ("descriptor", "dimensions"),
            "centre": ("dimensions",),
            "priors": (self.components,),
            "means": (self.components, "dimensions"),
            "variances": (self.components, "dimensions"),
        }

    def statistics(self, descriptors: np.ndarray, bins: tuple[int, int]) -> np.ndarray:
        return weighted_sums(descriptors, self.learnt, bins).reshape(*bins, -1)

    def normalise(self, statistics: np.ndarray) -> np.ndarray:
        sums = np.ascontiguousarray(statistics).reshape(len(statistics), -1, self.components)
        means, variances = (self.learnt[name].T.copy() for name in ("means", "variances"))
        gradients = _gradients(sums, self.learnt["priors"], means, variances)
        return unit_rows(gradients.reshape(len(sums), -1))


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _gradients(
    sums: np.ndarray, priors: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """Signed square roots of the gradients. The L2 normalisation cancels the paper's 1 / D."""
    length, components = means.shape
    out = np.empty((len(sums), 2, length, components), np.float32)
    for d in range(length):
        mean, variance = means[d], variances[d]
        first_scale = np.float32(1) / np.sqrt(priors * variance)
        second_scale = np.float32(1) / (np.sqrt(np.float32(2) * priors) * variance)
        for i in range(len(sums)):
            first, second, mass = sums[i, d], sums[i, length + d], sums[i, -1]
            shifts, spreads = out[i, 0, d], out[i, 1, d]
            for k in range(components):
                shift = first[k] - mass[k] * mean[k]
                spread = second[k] - mean[k] * (first[k] + shift) - mass[k] * variance[k]
                shifts[k] = np.copysign(np.sqrt(abs(shift) * first_scale[k]), shift)
                spreads[k] = np.copysign(np.sqrt(abs(spread) * second_scale[k]), spread)
    return out
