from dataclasses import replace
from pathlib import Path

import pytest

from napari_ovarian import load_model
from napari_ovarian.models.summary import describe


@pytest.fixture(scope="module")
def model():
    return load_model(Path(__file__).with_name("released") / "format-1.safetensors")


def card_with(model, part, **changes):
    changed = getattr(model.card, part).model_copy(update=changes)
    return describe(replace(model, card=model.card.model_copy(update={part: changed})))


def test_the_card_opens_with_its_purpose_each_sensitivity_and_the_patients(model):
    card = card_with(model, "validation", confusion=((9, 1, 2), (3, 1, 0), (0, 0, 0)))
    assert list(card)[:3] == ["Purpose", "Sensitivity", "Measured on"]
    assert "clear cell carcinoma (CC)" in card["Purpose"]
    assert "HGSC 75% (9 of 12), CC 25% (1 of 4), MC not tested" in card["Sensitivity"]
    assert card["Measured on"].startswith("16 slides")
    assert "HGSC 11, CC 11, MC 11" in card["Measured on"]


def test_the_parts_of_slides_that_were_tested_are_not_counted_as_slides(model):
    card, (small, whole) = describe(model), model.card.calibration.rules
    assert small.cases > whole.cases == model.card.training.slides
    assert f"of {whole.cases} slides" in card["Verdicts on slides"]
    assert f"of {small.cases} areas" in card["Small areas"]


def test_the_card_says_what_was_not_tested_and_what_is_never_called(model):
    assert "another laboratory" in card_with(model, "validation", other_site=False)["Limits"]
    assert "another laboratory" not in card_with(model, "validation", other_site=True)["Limits"]
    assert "Not every patient" in card_with(model, "validation", names_patients=False)["Limits"]
    assert "Never called" not in describe(model)
    card = card_with(model, "calibration", confounded_with_site=("MC",))
    assert card["Never called"].startswith("MC. ")
