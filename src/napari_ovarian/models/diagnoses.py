"""Which of a model's classes are diagnoses, and what is said of a model that has none."""

from collections.abc import Sequence

import numpy as np

NO_DIAGNOSIS = (
    "This model maps tissue and gives no diagnosis. For a subtype, train a model on your own "
    "labelled slides, in the Train dock or with: napari-ovarian train COHORT --out MODEL"
)


def diagnostic_mask(classes: Sequence[str], diagnoses: Sequence[str]) -> np.ndarray:
    """True for each class that is a diagnosis, and False for other tissue such as stroma."""
    return np.isin(classes, diagnoses)
