"""What the tissue map adds to the detector's view of a nucleus, which is only 80 µm across.

The detector knows epithelium from other cells, but not tumour from benign epithelium.
"""

import numpy as np

from napari_ovarian.cells.nuclei import STROMAL, TUMOUR
from napari_ovarian.diagnosis.context import window_around
from napari_ovarian.diagnosis.patch_map import PatchMap, State
from napari_ovarian.features.pooling import merge_windows

REACH = 4  # cells of the map, on each side
WEIGHT = 0.5  # of the map's evidence against epithelium, beside the detector's own evidence
DOUBT = 0.1  # The map misses scattered tumour cells, so it never rules them out.
BENIGN = 0.6  # Epithelium is benign where this share of the epithelium around it is,
LEAST_BENIGN = 0.5  # with this many cells to spare, since a trace in stroma means nothing.


def classes_in_context(logits: np.ndarray, cells: np.ndarray, tissue_map: PatchMap) -> np.ndarray:
    """The class of each nucleus, from the detector's logits (n, 3) and its cell (n, 2) of the map.

    Where the map has nothing to say, as in unfamiliar tissue, the detector's own class stands.
    """
    if not len(cells):
        return np.empty(0, np.uint8)
    window = window_around(cells, REACH, tissue_map.grid.shape)
    at = tuple((cells - [axis.start for axis in window]).T)
    mapped = tissue_map.state[window] == State.MAPPED

    def around(name: str, reach: int) -> np.ndarray:
        """A class's probabilities, summed near each nucleus."""
        values = tissue_map.probabilities[window][..., tissue_map.classes.index(name)]
        return merge_windows(np.pad(mapped * np.float32(values), reach), 2 * reach + 1)[at]

    # A patch of tumour holds other cells too, so it does not raise the odds of every nucleus.
    epithelium = np.where(mapped[at], around("tumour", 0) + around("benign epithelium", 0), 0.5)
    logits = logits.copy()
    logits[:, TUMOUR] += WEIGHT * np.log(np.minimum((epithelium + DOUBT) / (0.5 + DOUBT), 1))
    classes = logits.argmax(axis=1).astype(np.uint8)

    benign, malignant = around("benign epithelium", REACH), around("tumour", REACH)
    classes[(classes == TUMOUR) & (benign > BENIGN * (benign + malignant) + LEAST_BENIGN)] = STROMAL
    return classes
