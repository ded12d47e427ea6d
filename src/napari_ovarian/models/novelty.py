"""How far a patch lies from the training patches, and which patches look alike."""

from typing import Self

import numpy as np

from napari_ovarian.features.parts import Part, Shapes

SIGNATURE = 16  # the number of principal components


class NoveltyDetector(Part):
    """The principal components of the training vectors.

    A patch's novelty is the part of its vector that they leave unexplained. Its signature is its
    position along them, so patches that look alike have similar signatures.
    """

    def fit(self, x: np.ndarray, scale: np.ndarray) -> Self:
        centre = x.mean(axis=0)
        x = (x - centre) * scale
        axes, variances = principal_axes(x, min(SIGNATURE, max(1, len(x) // 8)))
        total = np.vecdot(x, x).mean()
        floor = 1e-4 * total + 1e-12
        rest = max(total - variances.sum(), floor)
        arrays = {"centre": centre, "scale": scale, "axes": axes, "rest": np.array([rest])}
        arrays["variances"] = np.maximum(variances, floor)
        self.learnt.update({k: np.ascontiguousarray(v, np.float32) for k, v in arrays.items()})
        return self

    def shapes(self) -> Shapes:
        scaling = {"centre": ("vector",), "scale": ("vector",)}
        return scaling | {"axes": ("vector", "axes"), "variances": ("axes",), "rest": (1,)}

    def transform(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each vector's novelty, about 1 on the training patches, and its signature."""
        x = x - self.learnt["centre"]
        x *= self.learnt["scale"]
        along, variances = x @ self.learnt["axes"], self.learnt["variances"]
        beyond = np.maximum(np.vecdot(x, x) - np.vecdot(along, along), 0)
        signature = np.zeros((len(x), SIGNATURE), np.float16)
        signature[:, : len(variances)] = along / variances**0.25
        return beyond / self.learnt["rest"], signature


def principal_axes(x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` axes (length, count) of centred rows, and their variances, largest first."""
    if len(x) <= max(2 * count, 512):
        # For a few long rows, such as 1,400 of 8,191, this is 3 times as fast as scikit-learn.
        squares, rows = np.linalg.eigh((x @ x.T).astype(np.float64))
        kept = np.flatnonzero(squares >= 1e-6 * squares[-1])[::-1][:count]
        squares = np.maximum(squares[kept], 1e-12)
        return x.T @ (rows[:, kept] / np.sqrt(squares)).astype(np.float32), squares / len(x)
    from sklearn.utils.extmath import randomized_svd

    _, values, axes = randomized_svd(x, count, n_iter=2, random_state=0)
    return axes.T, values**2 / len(x)
