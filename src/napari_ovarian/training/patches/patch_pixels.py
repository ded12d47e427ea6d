"""Reading the pixels of a sample's patches."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from napari_ovarian.features import store
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.parallel import Mapper, threaded
from napari_ovarian.training.patches.sample import Sample
from napari_ovarian.training.patches.source_image import SourceImage

Batch = tuple[SourceImage, np.ndarray]  # an image, and the corners of some of its patches


def read_patches(
    sample: Sample, margins: Sequence[int], mapper: Mapper = threaded
) -> list[np.ndarray]:
    """For each resolution, the sample's pixels, (n, size, size, 3)."""
    batches = ((source, corners) for source, _, corners in sample.by_source(store.BATCH))
    views, damaged = zip(
        *mapper(partial(read_batch, sample.geometry, margins), batches), strict=True
    )
    if np.concatenate(damaged).any():
        store.note_damage()
    return [np.concatenate(view) for view in zip(*views, strict=True)]


def read_batch(
    geometry: Geometry, margins: Sequence[int], batch: Batch
) -> tuple[list[np.ndarray], np.ndarray]:
    """The patches at each resolution, and which of them are damaged."""
    source, corners = batch
    with source.open() as slide:
        images, damage = zip(*(geometry.read(slide, margins, at) for at in corners), strict=True)
    return [np.stack(view) for view in zip(*images, strict=True)], np.any(damage, axis=(1, 2))
