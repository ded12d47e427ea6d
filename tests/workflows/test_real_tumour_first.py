"""The bundled finder on slides assembled from real ovarian tissue, none of which it has seen."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.tumour_first import assemble, leader, painted
from napari_ovarian import classify, train
from napari_ovarian.models.recipe import load_recipe


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("assembled")
    cohort, slides = assemble(data, folder, ["HGSC", "EC"], side=1152, kinds=["ovarian"])
    recipe = load_recipe("default").model_copy(update={"stain_augmentations": 1, "megapixels": 1})
    return train(cohort, recipe=recipe), slides


def test_an_immunostain_gets_no_subtype_however_little_the_subtype_model_minds(trained, data):
    model = replace(trained[0], card=trained[0].card.model_copy(update={"novelty_limit": 1e6}))
    result = classify(data / "atlas" / "biopsy-synaptophysin-part.svs", model)
    assert result.composition["unfamiliar"] > 0.8 * result.area_mm2
    assert result.status == "unfamiliar"


def test_slide_labels_teach_a_model_that_leaves_the_stroma_alone(trained):
    model, slides = trained
    results = [(slide, classify(slide.path, model)) for slide in slides]
    shares = [
        painted(result, slide, model.card.diagnoses) for slide, result in results if slide.label
    ]
    stroma, nodule = np.mean(shares, axis=0)
    assert stroma <= 0.05 and nodule > 0.3
    alone = [result for slide, result in results if not slide.label]
    assert [(result.headline, leader(result)) for result in alone] == [
        ("Too little tumour", None)
    ] * 4
