"""The papers' recipes, from a cohort to a classified slide."""

import numpy as np
import pytest
from PIL import Image

from napari_ovarian import classify, load_model, train
from napari_ovarian.models.recipe import Recipe, load_recipe, recipe_names
from tests.textures import field_of_view, stained, stripes, write_cohort

PAPERS = [
    "sift-bow", "sift-bow-spm", "sift-fv-spm", "sc-bow", "sc-bow-spm", "dn1-bow", "dn2-bow",
    "dn3-bow", "dn12-fv-spm", "dn23-fv-spm", "dn123-fv-spm", "psd", "psd-spm", "sc-spm", "k-spm",
    "risa",
]  # fmt: skip
SMALL = {
    "atoms": 16, "components": 2, "dimensions": 8, "maps": (3, 3, 3), "rounds": 2,
    "subspaces": 8, "words": 8,
}  # fmt: skip


def shrunk(name, **changes):
    settings = load_recipe(name).model_dump() | {"tissue_patch_px": 128} | changes
    for part in (settings["encoder"], settings["encoding"]):
        part.update({key: SMALL[key] for key in SMALL.keys() & part.keys()})
        if "sample" in part:
            part["sample"] = 4 if part["kind"] == "deconvolutional" else 400
    settings["classifier"]["penalties"] = [1e-3]
    return Recipe.model_validate(settings)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    rng = np.random.default_rng(0)
    images = [(label, field_of_view(rng, label, 128)) for label in ("upright", "level") * 4]
    return write_cohort(tmp_path_factory.mktemp("cohort"), images)


def test_the_named_recipes_are_the_papers_and_the_baselines():
    assert set(recipe_names()) >= {*PAPERS, "colour-histogram", "default"}


def accuracy_on_a_new_slide(name, cohort, tmp_path):
    """Trains, saves, loads and classifies. The classes have one colour, and two textures."""
    rng = np.random.default_rng(1)
    labels = ("level", "upright") * 3
    slide = np.hstack([field_of_view(rng, label, 256) for label in labels])
    Image.fromarray(slide).save(tmp_path / "slide.png")
    trained = train(cohort, tmp_path / "model.safetensors", task="tissue", recipe=shrunk(name))
    before, after = (
        classify(tmp_path / "slide.png", model, mpp=0.25).maps[0].probabilities
        for model in (trained, load_model(tmp_path / "model.safetensors"))
    )
    np.testing.assert_array_equal(before, after)
    assert after.shape == (2, 12, 2)
    return (np.take(trained.classes, after.argmax(axis=2)) == np.repeat(labels, 2)).mean()


@pytest.mark.parametrize("name", PAPERS)
def test_a_recipe_tells_two_textures_of_one_colour_apart(name, cohort, tmp_path):
    assert accuracy_on_a_new_slide(name, cohort, tmp_path) == 1


def test_the_colour_histogram_is_blind_to_texture_and_fails_that_test(cohort, tmp_path):
    assert accuracy_on_a_new_slide("colour-histogram", cohort, tmp_path) < 0.75


def test_two_resolutions_beat_either_alone(tmp_path):
    """A class is a pair of directions: of stripes too fine for the coarse view to resolve, and of
    bands whose gentle slope the fine view loses under those stripes."""
    rng = np.random.default_rng(0)

    def phantom(fine, broad):
        return stained(rng, 40 * stripes(rng, 256, 4, fine) + 3 * stripes(rng, 256, 64, broad))

    pairs = [(False, False), (False, True), (True, False), (True, True)] * 10
    table = write_cohort(tmp_path, [(f"{a} {b}", phantom(a, b)) for a, b in pairs])

    def accuracy(resolutions, pixels):
        recipe = shrunk("sift-bow", resolutions=resolutions, tissue_patch_px=pixels)
        card = train(table, task="tissue", recipe=recipe).card
        assert card.geometry.resolutions == resolutions
        return card.validation.accuracy

    fine, coarse, both = accuracy((0.25,), 256), accuracy((1.0,), 64), accuracy((0.25, 1.0), 256)
    assert both > 0.95
    assert max(fine, coarse) < 0.75
