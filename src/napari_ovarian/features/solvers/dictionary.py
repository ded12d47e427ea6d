"""Learning a dictionary of atoms from batches of samples and their sparse codes.

scikit-learn's MiniBatchDictionaryLearning took 70 times as long for five batches and 256 atoms.
"""

from collections.abc import Iterator

import numpy as np

from napari_ovarian.features.solvers.lasso import lasso, unit_rows

_BATCH = 1000
_DUPLICATE = 0.9  # the correlation above which two atoms are nearly the same
MEMORY = 0.7  # the weight that earlier batches, coded with worse atoms, keep at each step


class OnlineDictionary:
    """Atoms of length 1, refitted to the running statistics of all the batches so far."""

    def __init__(self, samples: np.ndarray, count: int, rng: np.random.Generator) -> None:
        self._samples, self._rng = samples, rng
        self.atoms = self._drawn(count)
        self._code_products = np.zeros((count, count), np.float32)
        self.sample_products = np.zeros_like(self.atoms)

    def batches(self, count: int) -> Iterator[np.ndarray]:
        for _ in range(count):
            yield self._samples[self._rng.integers(len(self._samples), size=_BATCH)]

    def update(self, batch: np.ndarray, codes: np.ndarray) -> None:
        """Move each atom in turn to its best place, given the others."""
        self._code_products = MEMORY * self._code_products + codes.T @ codes
        self.sample_products = MEMORY * self.sample_products + codes.T @ batch
        used = self._code_products.diagonal() > 1e-8
        for atom in np.flatnonzero(used):
            self.atoms[atom] = 0
            rest = self._code_products[atom] @ self.atoms
            self.atoms[atom] = unit_rows(self.sample_products[atom] - rest)
        self._restart(~used)

    def _restart(self, wasted: np.ndarray) -> None:
        """Replace the unused atoms, and one of a pair of duplicates, which is a local minimum."""
        likeness = np.abs(np.triu(self.atoms @ self.atoms.T, 1)).max(axis=1)
        wasted[likeness.argmax()] |= likeness.max() > _DUPLICATE
        self.atoms[wasted] = self._drawn(wasted.sum())
        self.sample_products[wasted] = 0
        self._code_products[wasted] = self._code_products[:, wasted] = 0

    def _drawn(self, count: int) -> np.ndarray:
        """Random samples, with a little noise so that none is zero or equal to another."""
        drawn = unit_rows(self._samples[self._rng.integers(len(self._samples), size=count)])
        return unit_rows(drawn + 0.1 * unit_rows(self._rng.standard_normal(drawn.shape, "f4")))


def learn_dictionary(
    samples: np.ndarray, atoms: int, penalty: float, rounds: int, rng: np.random.Generator
) -> np.ndarray:
    """The atoms B (atoms, length) that minimise Σ ‖y − xB‖² + penalty ‖x‖₁ over samples y."""
    dictionary = OnlineDictionary(samples, atoms, rng)
    for batch in dictionary.batches(rounds):
        basis = dictionary.atoms
        dictionary.update(batch, lasso(basis @ basis.T, batch @ basis.T, penalty, tolerance=0.05))
    return dictionary.atoms
