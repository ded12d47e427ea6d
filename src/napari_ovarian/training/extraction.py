"""Fitting the extractors on a few patches, then streaming a whole sample through them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from napari_ovarian.features.copies import NO_COPIES, Copies
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.features.parts import Encoder
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress, silent, threaded
from napari_ovarian.training.sampling import Sample, Source

LEARNING_PIXELS = 3e6  # that encoders and encodings learn from, at the finest resolution
DESCRIPTORS = 20_000  # that an encoding learns from
_RUN = 32  # patches in one piece of work


def read_patches(
    sample: Sample, margins: Sequence[int], mapper: Mapper = threaded
) -> list[np.ndarray]:
    """For each resolution, the sample's pixels, (n, size, size, 3)."""
    runs = mapper(partial(_read, sample.geometry, margins), sample.by_source(_RUN))
    return [np.stack(view) for view in zip(*(p for run in runs for p in run), strict=True)]


def _read(
    geometry: Geometry, margins: Sequence[int], job: tuple[Source, np.ndarray]
) -> list[list[np.ndarray]]:
    with job[0].open() as slide:
        return [geometry.read(slide, margins, corner)[0] for corner in job[1]]


def fit_extractors(
    sample: Sample, recipe: Recipe, progress: Progress = silent, mapper: Mapper = threaded
) -> tuple[Extractor, ...]:
    views = enumerate(sample.geometry.resolutions)
    encoders = [recipe.encoder_at(mpp).at_view(view) for view, mpp in views]
    learns = any(part.learns for part in (*encoders, recipe.encoding))
    count = max(16, int(LEARNING_PIXELS / sample.geometry.views[0] ** 2)) if learns else 1
    few = sample.take(sample.fair_share(count, recipe.seed))
    patches = read_patches(few, [encoder.margin for encoder in encoders], mapper)
    extractors = []
    for view, (encoder, pixels) in enumerate(zip(encoders, patches, strict=True)):
        progress("Learning the filters", view, len(encoders))
        encoder = encoder.fit(pixels, recipe.seed)
        descriptors = sample_descriptors(encoder, pixels, recipe.seed)
        encodings = tuple(recipe.encoding.unfitted().fit(d, recipe.seed) for d in descriptors)
        extractors.append(Extractor(encoder, encodings, recipe.pooling))
    return tuple(extractors)


def sample_descriptors(encoder: Encoder, patches: np.ndarray, seed: int) -> list[np.ndarray]:
    """For each of the encoder's maps, some descriptors of every patch."""

    def some(index: int) -> list[np.ndarray]:
        rng, count = np.random.default_rng([seed, index]), -(-DESCRIPTORS // len(patches))
        maps = [m.reshape(-1, m.shape[-1]) for m in encoder.transform(patches[index])]
        return [m[rng.permutation(len(m))[:count]] for m in maps]

    layers = zip(*threaded(some, range(len(patches))), strict=True)
    return [np.concatenate(layer, dtype=np.float32) for layer in layers]


def patch_vector(extractors: Sequence[Extractor], images: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([e.transform(image) for e, image in zip(extractors, images, strict=True)])


def vector_length(extractors: Sequence[Extractor], geometry: Geometry) -> int:
    sizes = (px + 2 * e.encoder.margin for px, e in zip(geometry.views, extractors, strict=True))
    return len(patch_vector(extractors, [np.zeros((size, size, 3), np.uint8) for size in sizes]))


def extract(
    sample: Sample,
    extractors: Sequence[Extractor],
    copies: Copies = NO_COPIES,
    seed: int = 0,
    progress: Progress = silent,
    mapper: Mapper = threaded,
) -> np.ndarray:
    """Vectors (n, versions, length), each patch's own first. Those of a damaged patch are NaN."""
    length = vector_length(extractors, sample.geometry)
    vectors, done = np.empty((len(sample), copies.versions, length), np.float32), 0
    work = partial(_vectors, sample.geometry, extractors, copies, seed)
    for run in mapper(work, sample.by_source(_RUN)):
        vectors[done : done + len(run)] = run
        done += len(run)
        progress("Describing patches", done, len(sample))
    return vectors


def _vectors(
    geometry: Geometry,
    extractors: Sequence[Extractor],
    copies: Copies,
    seed: int,
    job: tuple[Source, np.ndarray],
) -> np.ndarray:
    source, corners = job
    margins, vectors = [extractor.encoder.margin for extractor in extractors], []
    with source.open() as slide:
        for corner in corners:
            images, damaged = geometry.read(slide, margins, corner)
            views = [
                copies.of(image, margin, source.rng(seed, *corner))
                for image, margin in zip(images, margins, strict=True)
            ]
            found = np.stack([patch_vector(extractors, one) for one in zip(*views, strict=True)])
            vectors.append(found * np.nan if damaged.any() else found)
    return np.stack(vectors)
