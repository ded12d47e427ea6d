from dataclasses import replace
from typing import Literal

import numpy as np
import pytest
from PIL import Image

from napari_ovarian import OvarianError, classify, evaluate, load_model, read_cohort, train
from napari_ovarian.models.aggregators import Aggregator, GeometricMean
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.parallel import silent
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.training.refitting import refit
from napari_ovarian.training.source_image import labelled_sources
from tests import nodules as made


@pytest.fixture(scope="module")
def new_slides(nodules, tmp_path_factory):
    rows = [f"{nodules.folder / f'{n}.tif'},{name},{n}" for n, name in made.FINDER_SEEDS.items()]
    table = tmp_path_factory.mktemp("new") / "cohort.csv"
    table.write_text("\n".join(["path,label,patient", *rows]))
    return labelled_sources(table, "diagnosis", None, silent)


@pytest.mark.parametrize("stage", ["finder", "classifier", "novelty", "aggregation", "calibration"])
def test_one_stage_is_redone_and_the_others_are_kept(nodules, new_slides, tmp_path, stage):
    old, calibration = nodules.model, nodules.model.card.calibration
    # No fitting gives these values, so it shows whether they were kept.
    calibration = calibration.model_copy(update={"aggregator": GeometricMean(focus=1)})
    old = replace(
        old,
        card=old.card.model_copy(update={"calibration": calibration}),
        finder=old.finder._replace(correction=old.finder.correction - np.float32(1e-6)),
    )
    refit(old, new_slides, [stage]).save(tmp_path / "new")
    new = load_model(tmp_path / "new")
    changed = {
        "finder": (new.finder.correction != old.finder.correction).any(),
        "classifier": new.classifier.key != old.classifier.key,
        "novelty": new.novelty_detector.key != old.novelty_detector.key,
        "aggregation": new.card.aggregator.focus != 1,
        "calibration": new.card.calibration.biases != calibration.biases,
    }
    assert {name for name in changed if changed[name]} == {stage, "calibration"}
    assert new.card.calibration.rules[-1].cases == len(new_slides)
    assert new.has_seen(new_slides[0].facts) and len(new.seen) == len(old.seen) + len(new_slides)
    assert classify(nodules.slides["CC"], new).differential[0] == "CC"


def test_a_model_is_not_recalibrated_on_its_own_training_slides(nodules):
    with pytest.raises(OvarianError, match="was trained on some of these slides"):
        refit(nodules.model, labelled_sources(nodules.cohort, "diagnosis", None, silent), [])


class Templates(Aggregator):
    """A patch counts more the more it is like the mean patch."""

    kind: Literal["templates"] = "templates"

    def candidates(self, slides, truth):
        fitted = self.unfitted()
        fitted.learnt["mean"] = np.exp(np.vstack(slides)).mean(axis=0)
        return [fitted]

    def weights(self, logs):
        return np.exp(logs) @ self.learnt["mean"]


def test_a_new_aggregator_needs_no_other_edit(nodules, tmp_path):
    recipe = Recipe.model_validate(made.RECIPE.model_dump() | {"aggregation": "templates"})
    trained = train(nodules.cohort, tmp_path / "model", recipe=recipe, tumour_model=nodules.finder)
    loaded = load_model(tmp_path / "model")
    assert (loaded.checksum, loaded.card.aggregator.key) == (
        trained.checksum,
        trained.card.aggregator.key,
    )
    assert loaded.card.aggregator.learnt["mean"].sum() == pytest.approx(1)
    assert classify(nodules.slides["CC"], loaded).differential[0] == "CC"


def test_a_converted_copy_of_a_training_slide_is_not_new(nodules, tmp_path):
    row = read_cohort(nodules.cohort).rows[0]
    with open_slide(row.path) as slide:
        Image.fromarray(slide.thumbnail(made.SIZE)).save(tmp_path / "copy.jpg", quality=80)
    rows = ["path,label,mpp", f"copy.jpg,{row.label},1", f"{nodules.slides['CC']},CC,"]
    (tmp_path / "c.csv").write_text("\n".join(rows))
    found = evaluate(tmp_path / "c.csv", model=nodules.model)
    assert [slide.truth for slide in found[0].slides] == ["CC"]
    assert "1 that the model was trained on" in found.notes[0]
