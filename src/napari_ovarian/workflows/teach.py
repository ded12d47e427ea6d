"""Training a tissue model in seconds, from a few regions drawn in the viewer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_ovarian.cohorts.checks import image_facts
from napari_ovarian.cohorts.rows import Labels, Row
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.training.fitting import fit_model
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import SourceImage

NOTE = "taught from drawn regions, not validated"
MEGAPIXELS = 0.8  # of each class, over all the slides
NOVELTY_ROOM = 3.0  # A few regions show far less variety than a whole slide.


def teach(lessons: Sequence[tuple[Slide, Sequence[Region]]]) -> Model:
    """Learn the labels of regions, on one slide or several. The model gives no diagnosis."""
    spell, sources = Labels("tissue"), []
    for number, (slide, regions) in enumerate(lessons):
        drawn = [replace(r, label=spell(r.label)) if r.label else r for r in regions]
        if any(region.label and not region.excluded for region in drawn):
            row = Row(number, slide.path, slide=str(slide.path))
            drawn = [region for region in drawn if region.label or region.excluded]
            sources.append(SourceImage(row, replace(image_facts(slide), regions=drawn)))
    if len({label for source in sources for label in source.labels}) < 2:
        raise OvarianError("Teaching needs two classes; label a region of another class.")

    recipe = load_recipe("default")
    classifier = recipe.classifier.model_copy(update={"penalties": (1e-3,), "consistency": 0})
    changes = {"megapixels": MEGAPIXELS, "stain_augmentations": 1, "classifier": classifier}
    recipe = recipe.model_copy(update=changes)
    sample = Sampler(sources, "tissue", recipe).draw()
    counts = np.bincount(sample.labels, minlength=len(sample.classes))
    if counts.min() < 2:
        raise OvarianError(
            f"The regions labelled {sample.classes[counts.argmin()]!r} hold too little tissue; "
            f"draw one at least {2 * sample.geometry.patch_um:.0f} µm across."
        )
    # With no patients to hold out, the upper and lower halves of each class are treated as two.
    halves = np.zeros(len(sample), np.intp)
    for k in range(len(sample.classes)):
        halves[np.flatnonzero(sample.labels == k)[counts[k] // 2 :]] = 1
    twins = tuple(
        replace(one, row=replace(one.row, patient=half)) for one in sources for half in "ab"
    )
    sample = replace(sample, sources=twins, source=2 * sample.source + halves)
    sample = sample.take(np.argsort(sample.source, kind="stable"))

    model = fit_model(sample, recipe)
    card = model.card.model_copy(
        update={
            "note": NOTE,
            "validation": None,
            "novelty_limit": NOVELTY_ROOM * model.card.novelty_limit,
            "training": model.card.training.model_copy(update={"patients": {}}),
        }
    )
    return replace(model, card=card, name="taught")
