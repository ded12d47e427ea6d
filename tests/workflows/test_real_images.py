"""The main job on real images. These check the plumbing; benchmarks/ measures the accuracy."""

from dataclasses import replace

import numpy as np
from PIL import Image

from napari_ovarian import classify, read_cohort, train
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.slides.pyramid import write_pyramid


def test_a_slide_assembled_from_an_unseen_patients_fields_gets_a_verdict(data, tmp_path):
    cohort = read_cohort(data / "ovarian-low-power")
    clear = [row.patient for row in cohort if row.label == "CC"]
    unseen = max(clear, key=clear.count)
    others = tuple(row for row in cohort if row.patient != unseen)[::5]
    recipe = load_recipe("default").model_copy(update={"stain_augmentations": 0})
    model = train(replace(cohort, rows=others), recipe=recipe)
    fields = [np.asarray(Image.open(row.path)) for row in cohort if row.patient == unseen]
    slide = np.vstack([np.hstack(fields[start : start + 4]) for start in (0, 4, 8)])
    write_pyramid(slide, tmp_path / "assembled.tif", 7.0)

    result = classify(tmp_path / "assembled.tif", model, out=tmp_path / "out")
    assert model.card.geometry.resolutions == (7.0,)
    assert "CC" in (result.diagnosis, *result.differential)
    assert result.maps[0].classified.mean() > 0.5
    assert not result.remarks
