import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from napari_ovarian import OvarianError, classify, load_model
from napari_ovarian.features.parts import digest
from napari_ovarian.models.file import VERSION, read_model
from napari_ovarian.models.model import METADATA_KEY
from napari_ovarian.models.summary import describe
from napari_ovarian.workflows.model_files import TISSUE


def test_a_saved_model_is_the_same_model(phantoms, tmp_path):
    phantoms.model.save(tmp_path / "copy")
    again = load_model(tmp_path / "copy")
    assert (again.card, again.checksum) == (phantoms.model.card, phantoms.model.checksum)
    assert (tmp_path / "copy").read_bytes() == phantoms.model_path.read_bytes()
    assert classify(phantoms.slides["CC"], again).diagnosis == "CC"


def test_the_file_names_no_patient_and_no_path_and_holds_no_pictures(phantoms):
    content = phantoms.model_path.read_bytes()
    for private in b"patient 1", b".tif", b"cohort.csv", phantoms.cohort.parent.as_posix().encode():
        assert private not in content
    assert phantoms.model.examples.pictures.size == 0


def test_a_newer_format_asks_for_an_upgrade(phantoms, tmp_path):
    with safe_open(phantoms.model_path, "numpy") as file:
        ((key, header),) = file.metadata().items()
    save_file(
        load_file(phantoms.model_path), tmp_path / "new", {key: str(VERSION + 1) + header[1:]}
    )
    with pytest.raises(OvarianError, match=r"newer.*upgrade"):
        load_model(tmp_path / "new")


def test_other_safetensors_are_not_models(tmp_path):
    save_file({"a": np.zeros(3)}, tmp_path / "other", {"card": json.dumps({})})
    with pytest.raises(OvarianError, match="not a napari-ovarian model"):
        load_model(tmp_path / "other")
    with pytest.raises(OvarianError, match="There is no model"):
        load_model(tmp_path / "absent")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255), cut=st.booleans())
def test_damage_anywhere_gets_a_clear_error(tmp_path, place, flip, cut):
    content = bytearray(TISSUE.read_bytes())
    at = int(place**4 * len(content))  # mostly in the header
    content[at] ^= flip
    (tmp_path / "model").write_bytes(content[:at] if cut else content)
    with pytest.raises(OvarianError, match=r"damaged|newer"):
        load_model(tmp_path / "model")


def test_the_bundled_model_is_small_credited_and_gives_no_diagnosis():
    words = describe(load_model("tissue"))
    assert TISSUE.stat().st_size < 10e6
    assert words["Note"] == "trained on other organs, and checked on few ovarian slides"
    assert "Kather" in words["Credit"]
    assert "never a diagnosis" in words["Purpose"]


CHANGES = {
    "shorter": lambda array: array[:-1],
    "narrower": lambda array: array[..., :-1],
    "deeper": lambda array: array[None],
    "bytes": lambda array: np.ones(array.shape, np.uint8),
    "undefined": lambda array: array * np.nan,
}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(change=st.sampled_from([*CHANGES, "missing"]), data=st.data())
def test_arrays_that_do_not_fit_are_refused_despite_a_valid_checksum(tmp_path, change, data):
    model = read_model(TISSUE)
    encoder = model.extractors[0].encoder.learnt
    places = [(encoder, name) for name in sorted(encoder) if name != "images"]
    for part in model.classifier, model.novelty_detector:
        places += [(part.learnt, name) for name in sorted(part.learnt)]
    learnt, name = places[data.draw(st.integers(0, len(places) - 1))]
    array = learnt.pop(name)
    if change != "missing":
        learnt[name] = CHANGES[change](array)
    model.save(tmp_path / "model")
    with pytest.raises(OvarianError, match="damaged"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_model_of_each_released_format_still_opens_and_calls(phantoms, version):
    model = load_model(Path(__file__).with_name("released") / f"format-{version}.safetensors")
    assert model.card.training.patients == {"HGSC": 11, "CC": 11, "MC": 11}
    assert classify(phantoms.slides["CC"], model).diagnosis == "CC"


def test_a_released_model_keeps_the_checksum_that_its_file_states(data, tmp_path):
    folder = data.parent / "released" / "c46bea4"
    expected = json.loads((folder / "expected.json").read_text())["checksum"]
    model = load_model(folder / "lab.safetensors")
    sent = pickle.loads(pickle.dumps(replace(model, name="renamed")))
    assert model.checksum == sent.checksum == expected
    sent.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == (folder / "lab.safetensors").read_bytes()


def test_a_changed_card_makes_another_model(phantoms, tmp_path):
    changed = replace(phantoms.model, card=phantoms.model.card.model_copy(update={"note": "new"}))
    changed.save(tmp_path / "changed")
    assert load_model(tmp_path / "changed").card.note == "new"
    assert load_model(tmp_path / "changed").checksum == changed.checksum != phantoms.model.checksum


def test_an_encoder_that_this_version_lacks_is_named(phantoms, tmp_path):
    card = json.loads(phantoms.model.card.model_dump_json())
    card["recipe"]["encoder"] = {"kind": "future"}
    text, arrays = json.dumps(card), load_file(phantoms.model_path)
    header = f"{VERSION}\n{digest(text, arrays)}\n{text}"
    save_file(arrays, tmp_path / "new", {METADATA_KEY: header})
    with pytest.raises(OvarianError, match=r"uses 'future'.* does not have; upgrade"):
        load_model(tmp_path / "new")
