"""The classifiers: scikit-learn fits them, and plain arrays apply them."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
import scipy  # Its subpackages load when they are first used.
from pydantic import AliasChoices, BeforeValidator, Field, SerializeAsAny

from napari_ovarian.features.parts import Arrays, Part, Shapes


class TrainingSet(NamedTuple):
    x: np.ndarray
    targets: np.ndarray  # boolean, (n, classes)
    weights: np.ndarray
    shifts: np.ndarray | None = None  # of vectors under degradation, which should not change scores


class Classifier(Part):
    """Each class against the rest. Scores are near 1 for a patch's class and −1 for the others.

    It is fitted on vectors whose mean squared length is 1, with weights that sum to 1, so that a
    penalty means the same for every recipe and cohort.
    """

    # Held-out patients choose among these.
    penalties: tuple[Annotated[float, Field(ge=1e-6)], ...] = Field(
        (3e-5, 3e-4, 3e-3), min_length=1, max_length=20
    )
    standardise: bool = False  # give every entry of the vectors the same spread
    # The cost of scores that differ among a slide's patches of one class, relative to an error.
    slide_consistency: float = Field(0, ge=0, le=1000)
    last_layer: ClassVar[tuple[str, str]] = "matrix", "offset"  # the names of its arrays

    @property
    def needs_degraded_patches(self) -> bool:
        """Whether it learns from the `shifts` of a training set."""
        return False

    def shapes(self) -> Shapes:
        return {"matrix": ("vector", "scores"), "offset": ("scores",)}

    def fits(self, data: TrainingSet, penalties: Sequence[float]) -> Iterator[Self]:
        """A fitted copy for each penalty."""
        for arrays in self._solve(data, penalties):
            copy = self.unfitted()
            copy.learnt.update({k: np.asarray(v, np.float32) for k, v in arrays.items()})
            yield copy

    def absorb(self, matrix: np.ndarray, offset: np.ndarray) -> None:
        """Fold in the map x @ matrix + offset that its training vectors had passed through."""
        self.learnt["offset"] += offset @ self.learnt["matrix"]
        self.learnt["matrix"] = matrix @ self.learnt["matrix"]

    def last_inputs(self, x: np.ndarray) -> np.ndarray:
        """What the scores are a linear function of."""
        return x

    def scores(self, x: np.ndarray) -> np.ndarray:
        matrix, offset = self.last_layer
        return self.last_inputs(x) @ self.learnt[matrix] + self.learnt[offset]

    def updated(self, gain: float, matrix: np.ndarray, offset: np.ndarray) -> Self:
        """A copy whose scores are gain × these scores + last_inputs @ matrix + offset."""
        copy = self.unfitted()
        copy.learnt.update(self.learnt)
        for name, change in zip(self.last_layer, (matrix, offset), strict=True):
            copy.learnt[name] = (gain * self.learnt[name] + change).astype(np.float32)
        return copy

    def _first_layer(self, x: np.ndarray) -> np.ndarray:
        return x @ self.learnt["matrix"] + self.learnt["offset"]

    @abstractmethod
    def _solve(self, data: TrainingSet, penalties: Sequence[float]) -> Iterator[Arrays]: ...


class LinearSvm(Classifier):
    kind: Literal["linear-svm"] = "linear-svm"

    def _solve(self, data: TrainingSet, penalties: Sequence[float]) -> Iterator[Arrays]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

        x, targets, weights = data.x.astype(np.float64), data.targets, data.weights
        for penalty in penalties:
            matrix, offset = np.zeros((x.shape[1], targets.shape[1])), -np.ones(targets.shape[1])
            for k in _contested(targets):
                svm = LinearSVC(C=0.5 / penalty, dual=False, tol=1e-2, max_iter=100)
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    svm.fit(x, targets[:, k], weights)
                matrix[:, k], offset[k] = svm.coef_[0], svm.intercept_[0]
            yield {"matrix": matrix, "offset": offset}


class LeastSquaresSvm(Classifier):
    """The linear SVM whose margins are equalities, which one system of equations solves."""

    kind: Literal["least-squares-svm"] = "least-squares-svm"
    # The cost of a squared change of score when a patch is degraded, relative to a squared error.
    # Released models and recipes say `steadiness`.
    consistency: float = Field(
        0, ge=0, le=1000, validation_alias=AliasChoices("consistency", "steadiness")
    )

    @property
    def needs_degraded_patches(self) -> bool:
        return self.consistency > 0

    def _solve(self, data: TrainingSet, penalties: Sequence[float]) -> Iterator[Arrays]:
        x, targets, weights, shifts = data
        signs, roots = 2.0 * targets - 1, np.sqrt(weights, dtype=np.float32)[:, None]
        centre, mean = weights.astype(np.float32) @ x, weights @ signs
        scaled = x - centre
        scaled *= roots
        gram, identity = scaled.T @ scaled, np.eye(x.shape[1], dtype=np.float32)
        if shifts is not None and shifts.size:
            gram += np.float32(self.consistency / len(shifts)) * (shifts.T @ shifts)
        products = scaled.T @ ((signs - mean) * roots).astype(np.float32)
        rounding = 3e-7 * float(gram.trace())  # which could leave the matrix indefinite
        for penalty in penalties:
            factor = scipy.linalg.cho_factor(
                gram + max(penalty, rounding) * identity, overwrite_a=True
            )
            matrix = scipy.linalg.cho_solve(factor, products)
            yield {"matrix": matrix, "offset": mean - centre @ matrix}


class RbfSvm(Classifier):
    kind: Literal["rbf-svm"] = "rbf-svm"
    gamma: float = Field(0.5, gt=0, le=1000)
    sample: int = Field(6000, ge=10, le=20_000)  # patches, at most: the kernel grows as its square
    last_layer: ClassVar[tuple[str, str]] = "dual", "bias"

    def shapes(self) -> Shapes:
        first = {"matrix": ("vector", "x"), "offset": ("x",)}
        return first | {"support": ("n", "x"), "dual": ("n", "scores"), "bias": ("scores",)}

    def last_inputs(self, x: np.ndarray) -> np.ndarray:
        return self._kernel(self._first_layer(x), self.learnt["support"])

    def _solve(self, data: TrainingSet, penalties: Sequence[float]) -> Iterator[Arrays]:
        from sklearn.svm import SVC

        x, targets, weights, _ = data
        kept = np.random.default_rng(0).permutation(len(x))[: self.sample]
        x, targets, weights = x[kept], targets[kept], weights[kept] / weights[kept].sum()
        kernel = self._kernel(x, x).astype(np.float64)
        for penalty in penalties:
            dual, bias = np.zeros(targets.shape), -np.ones(targets.shape[1])
            for k in _contested(targets):
                svm = SVC(C=0.5 / penalty, kernel="precomputed").fit(kernel, targets[:, k], weights)
                dual[svm.support_, k], bias[k] = svm.dual_coef_[0], svm.intercept_[0]
            used = dual.any(axis=1)
            unchanged = {"matrix": np.eye(x.shape[1]), "offset": np.zeros(x.shape[1])}
            yield {"support": x[used], "dual": dual[used], "bias": bias, **unchanged}

    def _kernel(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        # scikit-learn's rbf_kernel took 4 times as long for 16 patches, and is slow to import.
        return np.exp(self.gamma * (2 * a @ b.T - np.vecdot(a, a)[:, None] - np.vecdot(b, b)))


class Perceptron(Classifier):
    """One hidden layer of rectifiers, for classes that each have several appearances."""

    kind: Literal["perceptron"] = "perceptron"
    hidden: int = Field(128, ge=2, le=1024)
    last_layer: ClassVar[tuple[str, str]] = "output", "bias"

    def shapes(self) -> Shapes:
        first = {"matrix": ("vector", "hidden"), "offset": ("hidden",)}
        return first | {"output": ("hidden", "scores"), "bias": ("scores",)}

    def last_inputs(self, x: np.ndarray) -> np.ndarray:
        return np.maximum(self._first_layer(x), 0)

    def _solve(self, data: TrainingSet, penalties: Sequence[float]) -> Iterator[Arrays]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        x, targets, weights, _ = data
        drawn = np.random.default_rng(0).choice(len(x), max(len(x), 2000), p=weights)
        for penalty in penalties:
            network = MLPRegressor(hidden_layer_sizes=[self.hidden], batch_size=200, max_iter=30)
            network.set_params(alpha=200 * penalty, learning_rate_init=5e-3, random_state=0)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                network.fit(x[drawn], 2 * targets[drawn].astype(np.float32) - 1)
            (matrix, output), (offset, bias) = network.coefs_, network.intercepts_
            yield {"matrix": matrix, "offset": offset, "output": output, "bias": bias}


AnyClassifier = Annotated[SerializeAsAny[Classifier], BeforeValidator(Classifier.from_settings)]


def _contested(targets: np.ndarray) -> np.ndarray:
    """The classes with examples on both sides; a fold of a small cohort may lack some."""
    return np.flatnonzero(targets.any(axis=0) & ~targets.all(axis=0))


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Over the classes, which are the last axis. Importing scipy's takes a sixth of a short run."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
