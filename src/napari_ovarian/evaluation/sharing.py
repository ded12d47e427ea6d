"""Recipes with one encoder share its fit, and its pass over the patches."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_ovarian.features.copies import Copies
from napari_ovarian.features.encoders.deconvolutional import DeconvolutionalNetwork
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.features.parts import Encoder, Encoding, Part
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress
from napari_ovarian.training.extraction import extract, fit_extractors, vector_length
from napari_ovarian.training.sampling import Sample

RUN_BYTES = 64e6  # of vectors that are only passing through

Extractors = tuple[Extractor, ...]  # of one recipe: one for each resolution


def learns(recipe: Recipe, geometry: Geometry) -> bool:
    encoders = map(recipe.encoder_at, geometry.resolutions)
    return any(part.learns for part in (*encoders, recipe.encoding))


def kinship(recipe: Recipe, geometry: Geometry) -> Hashable:
    """Equal for the recipes that can share an encoder."""
    encoders = tuple(
        (
            encoder.model_dump_json(exclude={"layers"} if _is_stack(encoder) else None),
            tuple(array.tobytes() for array in encoder.learnt.values()),
        )
        for encoder in map(recipe.encoder_at, geometry.resolutions)
    )
    return encoders, recipe.seed, recipe.copies, learns(recipe, geometry)


def fit_together(
    sample: Sample, recipes: Sequence[Recipe], progress: Progress, mapper: Mapper
) -> list[Extractors]:
    """What `fit_extractors` would give each of these kindred recipes."""
    first, resolutions = recipes[0], sample.geometry.resolutions
    if not learns(first, sample.geometry):
        return [fit_extractors(sample, recipe, progress, mapper) for recipe in recipes]
    used = [recipe.encoder_at(mpp) for recipe in recipes for mpp in resolutions]
    own = {"encoder": first.encoder, "coarse_encoder": first.coarse_encoder}
    parts = {name: _deepest([encoder, *used]) for name, encoder in own.items() if encoder}
    gatherer = first.model_copy(update={**parts, "encoding": _Descriptors()})
    trunks = fit_extractors(sample, gatherer, progress, mapper)
    fitted: dict[tuple[int, int, str], Encoding] = {}

    def branch(recipe: Recipe, view: int) -> Extractor:
        trunk, wish = trunks[view], recipe.encoder_at(resolutions[view])
        encoder, encodings = trunk.encoder, []
        if isinstance(wish, DeconvolutionalNetwork):
            encoder = encoder.model_copy(update={"layers": wish.layers})
        for layer in _layers(encoder, len(trunk.encodings)):
            if (key := (view, layer, recipe.encoding.model_dump_json())) not in fitted:
                descriptors = trunk.encodings[layer].learnt["descriptors"]
                fitted[key] = recipe.encoding.unfitted().fit(descriptors, recipe.seed)
            encodings.append(fitted[key])
        return Extractor(encoder, tuple(encodings), recipe.pooling)

    found = []
    for done, recipe in enumerate(recipes):
        progress("Learning the dictionaries", done, len(recipes))
        found.append(tuple(branch(recipe, view) for view in range(len(trunks))))
    return found


class Pass:
    """Gives the vectors of several kindred recipes, encoding each patch once."""

    def __init__(self, members: Sequence[Extractors], geometry: Geometry) -> None:
        views = list(zip(*members, strict=True))
        self.forks = [
            _Fork(_deepest([e.encoder for e in view]), (), view[0].pooling, view) for view in views
        ]
        lengths = [
            [vector_length([e], geometry.model_copy(update={"views": (px,)})) for e in view]
            for view, px in zip(views, geometry.views, strict=True)
        ]
        owners = np.repeat(np.tile(np.arange(len(members)), len(views)), np.ravel(lengths))
        self.columns = [np.flatnonzero(owners == member) for member in range(len(members))]

    def runs(
        self, sample: Sample, index: np.ndarray, copies: Copies, seed: int, mapper: Mapper
    ) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Some of the ascending indices at a time, with each member's (n, versions, length)."""
        each = 4 * copies.versions * sum(map(len, self.columns))
        step = int(np.clip(RUN_BYTES // each, 1, 1024))
        for run in np.split(index, range(step, len(index), step)):
            joined = extract(sample.take(run), self.forks, copies, seed, mapper=mapper)
            yield run, [joined.take(columns, axis=2) for columns in self.columns]


@dataclass(frozen=True)
class _Fork(Extractor):
    """One encoder, whose maps go to every branch. Their vectors are joined."""

    branches: Extractors

    def summarise(self, maps: list[np.ndarray]) -> np.ndarray:
        chosen = ([maps[i] for i in _layers(e.encoder, len(maps))] for e in self.branches)
        return np.concatenate([e.summarise(m) for e, m in zip(self.branches, chosen, strict=True)])


class _Descriptors(Part):
    """Stands in for an encoding, and keeps what it would have learnt from."""

    def fit(self, descriptors: np.ndarray, seed: int = 0) -> Self:
        self.learnt["descriptors"] = descriptors
        return self


def _is_stack(encoder: Encoder) -> bool:
    return isinstance(encoder, DeconvolutionalNetwork)


def _deepest(encoders: Sequence[Encoder]) -> Encoder:
    """The first encoder, made to give every map that any of these gives."""
    if not _is_stack(encoders[0]):
        return encoders[0]
    depth = 1 + max(max(_layers(encoder, 1)) for encoder in encoders)
    return encoders[0].model_copy(update={"layers": tuple(range(1, depth + 1))})


def _layers(encoder: Encoder, maps: int) -> Sequence[int]:
    """Which of the deepest encoder's maps are this one's."""
    if isinstance(encoder, DeconvolutionalNetwork):
        return [layer - 1 for layer in encoder.layers]
    return range(maps)
