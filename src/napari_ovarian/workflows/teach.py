"""A tissue model from a few regions drawn a moment ago, on the bundled encoder."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_ovarian.cohorts.checks import RowFacts
from napari_ovarian.cohorts.rows import Labels, Row
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.training.extraction import extract, fit_extractors
from napari_ovarian.training.fitting import model_from
from napari_ovarian.training.sampling import Source, draw_sample
from napari_ovarian.training.scale import choose_geometry

NOTE = "taught from drawn regions, not validated"
MEGAPIXELS = 0.8  # of each class, over all the slides
NOVELTY_ROOM = 3.0  # a few regions show far less variety than a slide has


def teach(lessons: Sequence[tuple[Slide, Sequence[Region]]]) -> Model:
    """Learn the labels of regions, on one slide or several. The model gives no diagnosis."""
    spell, sources = Labels("tissue"), []
    for number, (slide, regions) in enumerate(lessons):
        drawn = [replace(r, label=spell(r.label)) if r.label else r for r in regions]
        if any(region.label and not region.excluded for region in drawn):
            slide.require_analysable()
            name = str(slide.path)
            row = Row(number, slide.path, None, "", None, None, None, name, None, False, None)
            drawn = [region for region in drawn if region.label or region.excluded]
            facts = RowFacts(slide.shape, slide.known_pixel_size(), slide.fingerprint, drawn)
            sources.append(Source(row, facts))
    if len({label for source in sources for label in source.labels}) < 2:
        raise OvarianError("Teaching needs two classes; label a region of another class.")

    recipe = load_recipe("default")
    classifier = recipe.classifier.model_copy(update={"penalties": (1e-3,), "steadiness": 0})
    changes = {"megapixels": MEGAPIXELS, "jitter": 1, "classifier": classifier}
    recipe = recipe.model_copy(update=changes)
    geometry = choose_geometry(recipe, "tissue", [source.facts for source in sources])
    sample = draw_sample(sources, geometry, "tissue", recipe)
    counts = np.bincount(sample.labels, minlength=len(sample.classes))
    if counts.min() < 2:
        raise OvarianError(
            f"The regions labelled {sample.classes[counts.argmin()]!r} hold too little tissue; "
            f"draw one at least {2 * geometry.patch_um:.0f} µm across."
        )
    # With no patients to hold out, the upper and lower halves of each class stand in for two.
    halves = np.zeros(len(sample), np.intp)
    for k in range(len(sample.classes)):
        halves[np.flatnonzero(sample.labels == k)[counts[k] // 2 :]] = 1
    twins = tuple(
        Source(replace(row, patient=half), facts) for row, facts in sources for half in "ab"
    )
    sample = replace(sample, sources=twins, source=2 * sample.source + halves)
    sample = sample.take(np.argsort(sample.source, kind="stable"))

    extractors = fit_extractors(sample, recipe)
    model = model_from(sample, extract(sample, extractors, recipe.copies), recipe, extractors)
    card = model.card.model_copy(
        update={
            "note": NOTE,
            "validation": None,
            "novelty_limit": NOVELTY_ROOM * model.card.novelty_limit,
            "training": model.card.training.model_copy(update={"patients": {}}),
        }
    )
    return replace(model, card=card, name="taught")
