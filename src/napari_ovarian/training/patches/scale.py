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
    """What the encoder needs, and otherwise as near to the recipe as the images allow."""
    available = max(max(fact.pixel_size) for fact in facts)
    room = min(fact.narrowest_um for fact in facts)
    needs = recipe.encoder.needs
    if needs.mpp and available > needs.mpp * TOLERANCE:
        raise OvarianError(
            f"The recipe's encoder needs images of {needs.mpp:.3g} µm per pixel or finer, and the "
            f"cohort's coarsest has {available:.3g}; leave out such images, or use another recipe."
        )
    wishes = [needs.mpp] if needs.mpp else sorted(recipe.resolutions)
    step = needs.patch_px or STRIDE * recipe.pooling.span
    least = needs.patch_px or -(-LEAST_PX // step) * step
    finest = needs.mpp or _finest(wishes[0], available, room / (least - 0.5))
    wanted = needs.patch_px or (recipe.tissue_patch_px if task == "tissue" else recipe.patch_px)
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


def _finest(wish: float, available: float, coarsest: float) -> float:
    """In µm per pixel. Small fields of view are read more closely, so that a patch fits in them."""
    finest = wish if available <= wish * np.sqrt(TOLERANCE) else available
    while finest > max(coarsest, available):
        finest = max(finest / 2, available)
    return finest
