"""The tumour finder inside a model's file."""

from dataclasses import replace

import numpy as np
import pytest

from napari_ovarian import OvarianError, load_model
from napari_ovarian.models.file import read_model


def test_the_finder_is_saved_whole_and_is_part_of_the_checksum(nodules, tmp_path):
    model = nodules.model
    assert model.finder.model.checksum == model.card.finder.checksum == nodules.finder.checksum
    model.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == (nodules.folder / "model.safetensors").read_bytes()
    changed = read_model(tmp_path / "copy")
    changed.finder.model.classifier.learnt["offset"] += 1
    assert changed.checksum != model.checksum


def cut_filters(model):
    learnt = model.finder.model.extractors[0].encoder.learnt
    learnt["filters2"] = learnt["filters2"][:, :, :-1]
    return model.finder


def other_classes(model):
    inner = model.finder.model
    card = inner.card.model_copy(update={"classes": ("Fat", "Tumor")})
    return model.finder._replace(model=replace(inner, card=card))


DAMAGE = {
    "absent": lambda model: None,
    "short correction": lambda model: model.finder._replace(correction=np.zeros(3, np.float32)),
    "undefined": lambda model: model.finder._replace(correction=model.finder.correction * np.nan),
    "diagnosis model": lambda model: model.finder._replace(model=model),
    "filters": cut_filters,
    "classes": other_classes,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_finder_that_does_not_fit_is_refused_despite_a_valid_checksum(nodules, tmp_path, damage):
    model = read_model(nodules.folder / "model.safetensors")
    replace(model, finder=DAMAGE[damage](model)).save(tmp_path / "model")
    with pytest.raises(OvarianError, match="damaged"):
        load_model(tmp_path / "model")
