"""The few training patches that are shown beside similar tissue."""

from functools import partial

import numpy as np

from napari_ovarian.features import store
from napari_ovarian.features.parts import Arrays
from napari_ovarian.models import example_pictures
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.model import Examples, Model
from napari_ovarian.models.novelty import NoveltyDetector
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.training.extraction import extract
from napari_ovarian.training.patches.sample import Sample
from napari_ovarian.training.patches.source_image import SourceImage

EXAMPLES = 24  # of each class, in the model's file
# On the computer that trained it: this many patches of each of this many images of each class.
LOCAL_PATCHES, LOCAL_IMAGES = 4, 24


def choose_examples(
    sample: Sample, vectors: np.ndarray, detector: NoveltyDetector, keep_pictures: bool
) -> Examples:
    index = _of_each_class(sample, EXAMPLES)
    chosen = sample.take(index)
    pictures = _pictures(chosen) if keep_pictures else np.empty((len(index), 0, 0, 3), np.uint8)
    return _examples(chosen, vectors[index], detector, pictures)


def keep_examples_locally(
    sample: Sample, model: Model, progress: Progress = silent, mapper: Mapper = threaded
) -> None:
    """Save pictures for the viewer on this computer. They name no patient and no slide."""
    if example_pictures.local_path(model).exists():
        return
    groups = sample.source * len(sample.classes) + sample.labels
    firsts = np.unique(groups, return_index=True)[1]
    kept = firsts[_of_each_class(sample.take(firsts), LOCAL_IMAGES)]
    choices = [_of_one_image(sample, np.flatnonzero(groups == groups[first])) for first in kept]
    chosen = sample.take(np.sort(np.hstack(choices)))
    vectors = extract(chosen, model.extractors, mapper=mapper)[:, 0]
    whole = np.isfinite(vectors).all(axis=1)
    chosen = chosen.take(whole)
    pictures = _pictures(chosen, progress, mapper)
    examples = _examples(chosen, vectors[whole], model.novelty_detector, pictures)
    example_pictures.save_locally(model, examples)


def _of_one_image(sample: Sample, index: np.ndarray) -> np.ndarray:
    """A few of one image's patches. The store still has their pictures if its label changes."""
    return sample.sources[sample.source[index[0]]].rng().permutation(index)[:LOCAL_PATCHES]


def _of_each_class(sample: Sample, count: int) -> np.ndarray:
    classes = (np.flatnonzero(sample.labels == k) for k in np.unique(sample.labels))
    return np.sort(np.hstack([own[sample.take(own).fair_share(count, 0)] for own in classes]))


def _examples(
    chosen: Sample, vectors: np.ndarray, detector: NoveltyDetector, pictures: np.ndarray
) -> Examples:
    signatures = detector.transform(vectors)[1]
    # They are sorted by class, since the order of the cohort's rows could hint at its patients.
    order = np.lexsort((signatures[:, 0], chosen.labels))
    return Examples(chosen.labels[order].astype(np.uint8), signatures[order], pictures[order])


def _pictures(sample: Sample, progress: Progress = silent, mapper: Mapper = threaded) -> np.ndarray:
    batches = [(source, corners) for source, _, corners in sample.by_source(len(sample))]
    files: list[bytes] = []
    for stored in store.cached_map(partial(_read, sample.geometry), batches, mapper):
        files += map(bytes, stored["files"])
        progress("Keeping example pictures", len(files), len(sample))
    return example_pictures.padded(files)


def _read(geometry: Geometry, batch: tuple[SourceImage, np.ndarray]) -> Arrays:
    source, corners = batch
    with source.open() as slide:
        step = np.array(geometry.grid(slide).step)
        boxes = ((*(corner * step), *(geometry.span * step)) for corner in corners)
        pictures = [example_pictures.patch_picture(slide, box, geometry) for box in boxes]
    return {"files": example_pictures.padded([picture.jpeg() for picture in pictures])}
