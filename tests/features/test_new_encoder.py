"""An encoder that is defined here, and nowhere else, works throughout the product."""

from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from PIL import Image

from napari_ovarian import OvarianError, classify, evaluate, load_model, train
from napari_ovarian.features.encoders.pretrained import PretrainedEncoder
from napari_ovarian.features.parts import Needs
from tests.textures import field_of_view, write_cohort

batch_sizes = []


class Differences(PretrainedEncoder):
    """Like a foundation model, it takes one size and scale, and gives one vector for a patch."""

    kind: Literal["differences"] = "differences"
    file: str
    mpp: float = 0.5

    @property
    def needs(self):
        return Needs(patch_px=50, mpp=self.mpp)

    def locate_weights(self):
        return Path(self.file)

    def transform(self, image):
        return self.transform_batch([image])[0]

    def transform_batch(self, images):
        batch = np.stack(images).astype(np.float32)
        assert batch.shape[1:] == (50, 50, 3)
        batch_sizes.append(len(batch))
        sizes = [np.abs(np.diff(batch, axis=axis)).mean(axis=(1, 2)) for axis in (1, 2)]
        return [[vector[None, None]] for vector in np.hstack(sizes) @ self._matrix]

    @cached_property
    def _matrix(self):
        return np.load(self.verified_weights())


def write_weights(folder, seed):
    np.save(folder / "weights.npy", np.random.default_rng(seed).random((6, 8), np.float32))


def write_recipe(folder, more=""):
    encoder = f"[encoder]\nkind = 'differences'\nfile = '{folder / 'weights.npy'}'\n{more}"
    (folder / "recipe.toml").write_text(f"{encoder}\n[encoding]\nkind = 'moments'")
    return folder / "recipe.toml"


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    labels = ("upright", "level") * 4
    write_cohort(tmp_path, [(label, field_of_view(rng, label, 200)) for label in labels])
    halves = np.hstack([field_of_view(rng, label, 200) for label in ("level", "upright")])
    Image.fromarray(halves).save(tmp_path / "slide.png")
    write_weights(tmp_path, 0)
    return tmp_path


def trained(folder, more=""):
    recipe = write_recipe(folder, more)
    return train(folder / "cohort.csv", folder / "model.safetensors", task="tissue", recipe=recipe)


def classes_on_the_slide(folder):
    model = load_model(folder / "model.safetensors")
    return classify(folder / "slide.png", model, mpp=0.25).maps[0].probabilities.argmax(axis=2)


def test_it_trains_saves_loads_and_classifies_in_batches_at_the_scale_that_it_needs(folder):
    model = trained(folder)
    assert (model.card.geometry.views, model.card.geometry.resolutions) == ((50,), (0.5,))
    assert load_model(folder / "model.safetensors").checksum == model.checksum
    batch_sizes.clear()
    assert classes_on_the_slide(folder).tolist() == [[0, 0, 1, 1]] * 2
    assert max(batch_sizes) > 1


def test_a_cohort_coarser_than_it_needs_is_refused(folder):
    with pytest.raises(OvarianError, match=r"needs images of 0\.2 µm per pixel"):
        trained(folder, "mpp = 0.2")


def test_the_model_opens_without_its_weights_but_classifies_only_with_them(folder):
    assert list(trained(folder).extractors[0].encoder.learnt) == ["sha256"]
    write_weights(folder, 1)
    with pytest.raises(OvarianError, match="other weights"):
        classes_on_the_slide(folder)
    (folder / "weights.npy").unlink()
    assert load_model(folder / "model.safetensors").classes == ("level", "upright")
    with pytest.raises(OvarianError, match="Cannot read the encoder's weights"):
        classes_on_the_slide(folder)


def test_the_key_of_its_vectors_survives_saving_and_changes_with_the_weights(folder):
    key = trained(folder).extractors[0].key
    assert load_model(folder / "model.safetensors").extractors[0].key == key
    write_weights(folder, 1)
    assert trained(folder).extractors[0].key != key


def test_an_evaluation_is_not_reused_once_the_weights_have_changed(folder):
    def probabilities():
        found = evaluate(folder / "cohort.csv", task="tissue", recipe=write_recipe(folder), folds=2)
        return found[0].patch.probabilities

    before = probabilities()
    write_weights(folder, 1)
    assert not np.array_equal(before, probabilities())
