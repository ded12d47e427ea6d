"""The few training patches that a model keeps, to show beside similar tissue."""

from dataclasses import replace

import numpy as np

from napari_ovarian.features import store
from napari_ovarian.features.parts import Arrays
from napari_ovarian.models.model import Examples
from napari_ovarian.models.novelty import NoveltyDetector
from napari_ovarian.training.extraction import read_patches
from napari_ovarian.training.sample import Sample

EXAMPLES = 24  # of each class
PICTURE_PX = 96


def choose_examples(
    sample: Sample, vectors: np.ndarray, detector: NoveltyDetector, keep_pictures: bool
) -> Examples:
    classes = (np.flatnonzero(sample.labels == k) for k in np.unique(sample.labels))
    index = np.sort(np.hstack([own[sample.take(own).fair_share(EXAMPLES, 0)] for own in classes]))
    chosen, signatures = sample.take(index), detector.transform(vectors[index])[1]
    pictures = _pictures(chosen) if keep_pictures else np.empty((len(index), 0, 0, 3), np.uint8)
    # They are sorted by class, since the order of the cohort's rows could hint at its patients.
    order = np.lexsort((signatures[:, 0], chosen.labels))
    return Examples(chosen.labels[order].astype(np.uint8), signatures[order], pictures[order])


def _pictures(sample: Sample) -> np.ndarray:
    views = (min(PICTURE_PX, sample.geometry.views[0]),)
    sample = replace(sample, geometry=sample.geometry.model_copy(update={"views": views}))

    def read() -> Arrays:
        return {"pictures": read_patches(sample, [0])[0]}

    return store.cached(read, "pictures", sample.pixels_key)["pictures"]
