"""Choosing the patch size and the resolutions that a cohort can supply."""

from collections.abc import Sequence

import numpy as np

from napari_ovarian.cohorts.checks import RowFacts
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.card import Task
from napari_ovarian.models.geometry import TOLERANCE, Geometry
from napari_ovarian.models.recipe import Recipe

LEAST_PX = 64  # along a patch, at any resolution
STRIDE = 8  # of the coarsest descriptors, which must divide a cell


def choose_geometry(recipe: Recipe, task: Task, facts: Sequence[RowFacts]) -> Geometry:
    """As near to the recipe's wishes as the coarsest and the smallest image allow."""
    available = max(max(fact.pixel_size) for fact in facts)
    room = min(fact.narrowest_um for fact in facts)
    wishes, step = sorted(recipe.resolutions), STRIDE * recipe.pooling.span
    least = -(-LEAST_PX // step) * step
    finest = wishes[0] if available <= wishes[0] * np.sqrt(TOLERANCE) else available
    while room / finest < least - 0.5 and finest > available:  # small fields: look more closely
        finest = max(finest / 2, available)
    wanted = recipe.tissue_patch_px if task == "tissue" else recipe.patch_px
    pixels = int(min(max(wanted, least), room / finest + 0.5)) // step * step
    if pixels < least:
        raise OvarianError(
            f"The cohort's smallest image is {room:.0f} µm across and its coarsest has "
            f"{available:.3g} µm per pixel, which leaves no patch of {least} pixels; leave out "
            "the smallest or the coarsest images."
        )
    views = (round(pixels * wishes[0] / wish / step) * step for wish in wishes)
    kept = tuple(dict.fromkeys(view for view in views if view >= least))
    return Geometry(patch_um=pixels * finest, span=recipe.pooling.span, views=kept)
