"""Found nuclei against people's dots."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

from napari_ovarian.cells.network import MPP
from napari_ovarian.cells.nuclei import CLASSES, LYMPHOCYTE, TUMOUR

MATCH_UM = 3


def tallies(field, positions, classes):
    """(4, 3): the matched, found and dotted nuclei, of any class and then of each class."""
    near, truth = cdist(positions, field.dots) <= MATCH_UM / MPP, field.classes.argmax(axis=1)
    parts = [near, *(near[classes == k][:, truth == k] for k in range(len(CLASSES)))]
    return np.array(
        [((maximum_bipartite_matching(csr_array(part)) >= 0).sum(), *part.shape) for part in parts]
    )


def intraepithelial_found(field, nuclei):
    """Whether each lymphocyte was found as one, if most of its five neighbours are epithelial."""
    truth = field.classes.argmax(axis=1)
    neighbours = truth[cdist(field.dots, field.dots).argsort(axis=1)[:, 1:6]]
    dots = field.dots[(truth == LYMPHOCYTE) & ((neighbours == TUMOUR).sum(axis=1) >= 3)]
    distances = cdist(dots, nuclei.positions[nuclei.classes == LYMPHOCYTE])
    return (distances <= MATCH_UM / MPP).any(axis=1)


def shares(fields):
    """The found and the true share of tumour nuclei in each field, from tallies (n, 4, 3)."""
    return (fields[:, 1, 1:] / np.maximum(fields[:, 0, 1:], 1)).T


def scores(fields):
    matched, found, dotted = fields.sum(axis=0).T
    f = 2 * matched / np.maximum(found + dotted, 1)
    errors = 100 * np.subtract(*shares(fields))
    return {
        "detection F": f[0],
        **{f"{name} F": value for name, value in zip(CLASSES, f[1:], strict=True)},
        "mean F": f[1:].mean(),
        "error, points": np.abs(errors).mean(),
        "bias, points": errors.mean(),
        "found / dotted": found[0] / dotted[0],
    }
