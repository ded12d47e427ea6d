"""The tuning stage: the sparse encoder learns from a pretrained network on the cohort's tissue."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from napari_ovarian.diagnosis.tumour_search import pools_codes_of
from napari_ovarian.features import store
from napari_ovarian.features.encoders.network import CONTEXT, POOLED, SparseNetwork
from napari_ovarian.features.encoders.pretrained import PretrainedNetwork
from napari_ovarian.features.parts import Arrays, Encoder
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import Mapper, Progress
from napari_ovarian.training.network_maps import spread_over_slides, stream_maps
from napari_ovarian.training.patches.patch_pixels import read_patches
from napari_ovarian.training.patches.sample import Sample

MOST_PATCHES = 2000
AXES = 320  # of the teacher's descriptors, which are what the codes must predict
STEPS_PER_PATCH = 10  # at most, since a small cohort would only be learnt by heart
SAVED_EVERY = 250  # steps


def tuned(
    encoders: Sequence[Encoder], sample: Sample, recipe: Recipe, progress: Progress, mapper: Mapper
) -> list[Encoder]:
    """The encoder of each resolution, tuned to the recipe's teacher if it is one that can be.

    No label is used, so the later stages can still be validated on held-out patients.
    """
    if (teacher := recipe.teacher) is None:
        return list(encoders)
    few = sample.take(spread_over_slides(sample, MOST_PATCHES))
    steps = min(recipe.tuning.steps, STEPS_PER_PATCH * len(few))
    lesson = cache(partial(_lesson, few, teacher, progress, mapper))

    def tune(view: int, encoder: SparseNetwork, depth: int, *key: object) -> Arrays:
        from napari_ovarian.features.tuning.distillation import Student

        patches, targets = lesson()
        student = Student(encoder, depth, patches[view], targets, steps, recipe.seed)

        def learn(first: int) -> Arrays:
            for step in range(first, min(first + SAVED_EVERY, steps)):
                progress("Tuning the encoder", view * steps + step, len(encoders) * steps)
                student.learn(step)
            return {"state": student.descent.state()}

        for first in range(0, steps, SAVED_EVERY):
            student.descent.restore(store.cached(partial(learn, first), key, first)["state"])
        progress("Tuning the encoder", (view + 1) * steps, len(encoders) * steps)
        return student.in_bytes()

    found = []
    for view, encoder in enumerate(encoders):
        if isinstance(encoder, SparseNetwork) and steps:
            depth = _fixed_layers(encoder, sample, recipe) if view == 0 else 1
            key = "tuning", teacher, encoder, view, depth, few.pixels_key, steps, recipe.seed
            if depth < max(encoder.layers):
                arrays = store.cached(partial(tune, view, encoder, depth, *key), key)
                (encoder := encoder.unfitted()).learnt.update(arrays)
        found.append(encoder)
    return found


def _fixed_layers(encoder: SparseNetwork, sample: Sample, recipe: Recipe) -> int:
    """The layers that the tumour finder also uses stay as they are, so one pass serves both."""
    finder = sample.finder_decision.finder
    shared = finder and pools_codes_of(finder.model, sample.geometry, encoder)
    return POOLED if shared and recipe.tuning.share_with_finder else 1


def _lesson(
    sample: Sample, teacher: PretrainedNetwork, progress: Progress, mapper: Mapper
) -> tuple[list[np.ndarray], np.ndarray]:
    """The undamaged patches at each resolution, and the teacher's maps of them on a few axes."""
    from napari_ovarian.features.tuning.distillation import target_projection

    maps = np.concatenate(list(stream_maps(sample, teacher, progress, mapper)))
    undamaged = np.isfinite(maps[:, 0, 0, 0])
    maps = maps[undamaged]
    # A transformer's tokens also say where they lie in the patch, which the codes cannot know.
    maps -= maps.mean(axis=0, dtype=np.float32)
    # A quarter of a map is about the size of a crop, in which single tokens' noise averages out.
    side, length = maps.shape[1] // 2, maps.shape[-1]
    quarters = maps.reshape(-1, 2, side, 2, side, length).mean((2, 4), dtype=np.float32)
    project = target_projection(quarters.reshape(-1, length), AXES)
    margins = [CONTEXT] * len(sample.geometry.views)
    patches = read_patches(sample.take(undamaged), margins, mapper)
    return patches, np.stack([project(one) for one in maps])
