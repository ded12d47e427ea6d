"""What a pretrained network sees in a sample's patches. The store keeps it for every fold."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from napari_ovarian.diagnosis.blocks import GOLDEN
from napari_ovarian.diagnosis.second_look import network_maps
from napari_ovarian.features import store
from napari_ovarian.features.encoders.pretrained import CELLS, PretrainedNetwork
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.parallel import Mapper, Progress
from napari_ovarian.training.patches.patch_pixels import Batch
from napari_ovarian.training.patches.sample import Sample

PATCHES = 128  # in one entry of the store


def stream_maps(
    sample: Sample, network: PretrainedNetwork, progress: Progress, mapper: Mapper
) -> Iterator[np.ndarray]:
    """The maps (n, rows, columns, length), a few at a time. Those of a damaged patch are NaN."""
    jobs = [
        (store.key_of(network, sample.geometry, source.pixels_key, number), source, corners)
        for source, number, corners in sample.by_source(PATCHES)
    ]
    work, done = partial(_maps, sample.geometry, network), 0
    for rows in store.patch_vectors(work, jobs, ["map"], mapper):
        progress(f"Reading patches with {network.name}", done := done + len(rows), len(sample))
        yield rows.reshape(len(rows), CELLS, CELLS, -1)


def slide_ranks(sample: Sample, allowed: np.ndarray) -> np.ndarray:
    """Each allowed patch's turn in its slide, in an even order; infinite for the others.

    Tuning, the second look and every fold take the first few, so they share the network's work.
    """
    slides, ranks = sample.groups("slide"), np.full(len(sample), np.inf)
    for slide in np.unique(slides):
        index = np.flatnonzero(slides == slide)
        index = index[np.argsort(np.arange(len(index)) * GOLDEN % 1)]
        index = index[allowed[index]]
        ranks[index] = np.arange(len(index))
    return ranks


def spread_over_slides(sample: Sample, count: int) -> np.ndarray:
    """Ascending indices of at most `count` patches, taken from each slide in turn."""
    ranks = slide_ranks(sample, np.ones(len(sample), bool))
    return np.sort(np.lexsort((np.arange(len(sample)) * GOLDEN % 1, ranks))[:count])


def _maps(geometry: Geometry, network: PretrainedNetwork, batch: Batch) -> np.ndarray:
    source, corners = batch
    with source.open() as slide:
        return network_maps(network, slide, geometry, corners).reshape(len(corners), 1, -1)
