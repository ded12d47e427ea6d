"""The bundled finder on slides assembled from real ovarian tissue, none of which it has seen."""

import numpy as np

from benchmarks.tumour_first import assemble, leader, painted
from napari_ovarian import classify, train
from napari_ovarian.models.recipe import load_recipe


def test_slide_labels_teach_a_model_that_leaves_the_stroma_alone(data, tmp_path):
    cohort, slides = assemble(data, tmp_path, ["HGSC", "EC"], side=1152, kinds=["ovarian"])
    recipe = load_recipe("default").model_copy(update={"jitter": 1, "megapixels": 1})
    model = train(cohort, recipe=recipe)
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
