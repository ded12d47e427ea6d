"""From a sample's patches to their feature vectors. Whatever the store holds is not done again."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from napari_ovarian.features import store
from napari_ovarian.features.augmentation import NO_AUGMENTATION, Augmentation
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.features.parts import Arrays, Encoder, Encoding
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.training.patches.patch_pixels import Batch, read_batch, read_patches
from napari_ovarian.training.patches.sample import Sample
from napari_ovarian.training.tuning import tuned

LEARNING_PIXELS = 3e6  # that encoders and encodings learn from, at the finest resolution
DESCRIPTORS = 20_000  # that an encoding learns from


def learns_features(recipe: Recipe, geometry: Geometry) -> bool:
    """Whether any of its parts is fitted to the patches that it is trained on."""
    parts = *map(recipe.encoder_at, geometry.resolutions), recipe.encoding
    return any(part.learns for part in parts)


def shares_vectors(recipe: Recipe, geometry: Geometry) -> bool:
    """Whether every fold of an evaluation gets the same vectors."""
    return not (recipe.teacher or learns_features(recipe, geometry))


def starting_encoders(recipe: Recipe, geometry: Geometry) -> list[Encoder]:
    """One for each resolution. Those that learn from no patches already have their weights."""
    encoders = [recipe.encoder_at(mpp).at_view(v) for v, mpp in enumerate(geometry.resolutions)]
    no_patches = np.empty((0, 0, 0, 3), np.uint8)
    return [one if one.learns else one.fit(no_patches, recipe.seed) for one in encoders]


def fit_extractors(
    sample: Sample, recipe: Recipe, progress: Progress = silent, mapper: Mapper = threaded
) -> tuple[Extractor, ...]:
    """One for each resolution. Recipes with the same encoder share its fit, through the store."""
    geometry, seed, extractors = sample.geometry, recipe.seed, []
    encoders = tuned(starting_encoders(recipe, geometry), sample, recipe, progress, mapper)
    margins = [encoder.margin for encoder in encoders]
    few = sample.take(
        sample.fair_share(max(16, int(LEARNING_PIXELS / geometry.views[0] ** 2)), seed)
    )
    patches = cache(lambda: read_patches(few, margins, mapper))

    def fit_encoder(view: int) -> Arrays:
        encoder = encoders[view].fit(patches()[view], seed)
        maps = sample_descriptors(encoder, patches()[view], seed)
        return encoder.learnt | {f"map {layer}": found for layer, found in enumerate(maps)}

    def fit_encoding(descriptors: np.ndarray) -> Arrays:
        return recipe.encoding.unfitted().fit(descriptors, seed).learnt

    for view, encoder in enumerate(encoders):
        encodings: list[Encoding] = [recipe.encoding.unfitted() for _ in range(encoder.map_count)]
        if learns_features(recipe, geometry):
            progress("Learning the filters", view, len(encoders))
            arrays = store.cached(partial(fit_encoder, view), encoder, view, few.pixels_key, seed)
            for layer, encoding in enumerate(encodings):
                work = partial(fit_encoding, descriptors := arrays.pop(f"map {layer}"))
                encoding.learnt.update(store.cached(work, encoding, descriptors, seed))
            encoder.learnt.update(arrays)
        extractors.append(Extractor(encoder, tuple(encodings), recipe.pooling))
    return tuple(extractors)


def sample_descriptors(encoder: Encoder, patches: np.ndarray, seed: int) -> list[np.ndarray]:
    """For each of the encoder's maps, some descriptors of every patch."""

    def some(index: int) -> list[np.ndarray]:
        rng, count = np.random.default_rng([seed, index]), -(-DESCRIPTORS // len(patches))
        maps = [m.reshape(-1, m.shape[-1]) for m in encoder.transform(patches[index])]
        return [m[rng.permutation(len(m))[:count]] for m in maps]

    layers = zip(*threaded(some, range(len(patches))), strict=True)
    return [np.concatenate(layer, dtype=np.float32) for layer in layers]


def vector_length(extractors: Sequence[Extractor], geometry: Geometry) -> int:
    sizes = (
        (e, px + 2 * e.encoder.margin) for e, px in zip(extractors, geometry.views, strict=True)
    )
    return sum(len(e.transform(np.zeros((size, size, 3), np.uint8))) for e, size in sizes)


def extract(
    sample: Sample,
    extractors: Sequence[Extractor],
    augmentation: Augmentation = NO_AUGMENTATION,
    seed: int = 0,
    progress: Progress = silent,
    mapper: Mapper = threaded,
) -> np.ndarray:
    """Vectors (n, versions, length), with the original first. Those of a damaged patch are NaN."""
    length = vector_length(extractors, sample.geometry)
    vectors, done = np.empty((len(sample), augmentation.versions, length), np.float32), 0
    for batch in stream_vectors(sample, extractors, augmentation, seed, progress, mapper):
        vectors[done : done + len(batch)] = batch
        done += len(batch)
    return vectors


def stream_vectors(
    sample: Sample,
    extractors: Sequence[Extractor],
    augmentation: Augmentation,
    seed: int,
    progress: Progress,
    mapper: Mapper,
) -> Iterator[np.ndarray]:
    """The same vectors, a few at a time, so that they need not all fit in memory."""
    geometry, done = sample.geometry, 0
    patch_bytes = 4 * vector_length(extractors, geometry) * augmentation.versions
    method = store.key_of(geometry, extractors)
    jobs = [
        (store.key_of(method, source.pixels_key, number), source, corners)
        for source, number, corners in sample.by_source(
            max(1, int(store.ENTRY_BYTES / patch_bytes))
        )
    ]
    encode = partial(_encode, geometry, extractors, augmentation, seed)
    for vectors in store.patch_vectors(encode, jobs, _version_names(augmentation, seed), mapper):
        progress("Encoding patches", done := done + len(vectors), len(sample))
        yield vectors


def _version_names(augmentation: Augmentation, seed: int) -> list[str]:
    """A restained copy is the same whatever follows it. A degraded one is made from the last."""
    copies = [f"{seed} {augmentation.cropped} {n}" for n in range(augmentation.restained)]
    names = ["original", *copies]
    degraded = range(augmentation.versions - len(names))
    return names + [f"{names[-1]} degraded {seed} {n}" for n in degraded]


def _encode(
    geometry: Geometry,
    extractors: Sequence[Extractor],
    augmentation: Augmentation,
    seed: int,
    batch: Batch,
) -> np.ndarray:
    (source, corners), columns = batch, []
    views, damaged = read_batch(geometry, [e.encoder.margin for e in extractors], batch)
    for extractor, patches in zip(extractors, views, strict=True):
        images = [
            image
            for patch, at in zip(patches, corners, strict=True)
            for image in augmentation.apply(patch, extractor.encoder.margin, source.rng(seed, *at))
        ]
        columns.append(extractor.transform_batch(images))
    vectors = np.hstack(columns, dtype=np.float32).reshape(len(corners), augmentation.versions, -1)
    vectors[damaged] = np.nan
    return vectors
