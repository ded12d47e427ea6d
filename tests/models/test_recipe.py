import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from napari_ovarian import OvarianError
from napari_ovarian.features.encoders.pretrained import PretrainedNetwork
from napari_ovarian.models.recipe import NAMED, load_recipe, recipe_names

DEFAULT = (NAMED / "default.toml").read_text()
VALUES = [
    "0",
    "-1",
    "1e400",
    "nan",
    "9" * 30,
    '""',
    '"max"',
    "true",
    "[]",
    "[[1]]",
    "{}",
    "00:00:00",
]
many = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)


def read_or_refuse(path):
    """Whatever is read is a whole recipe, and a refusal names the file."""
    try:
        recipe = load_recipe(path)
    except OvarianError as error:
        assert str(path) in str(error)
    else:
        assert recipe.model_validate_json(recipe.model_dump_json()) == recipe


@many
@given(name=st.sampled_from(recipe_names()), data=st.data())
def test_damaged_bytes_get_a_clear_error(tmp_path, name, data):
    content = (NAMED / f"{name}.toml").read_bytes()
    at = data.draw(st.integers(0, len(content)))
    damage, lost = data.draw(st.binary(max_size=3)), data.draw(st.integers(0, 30))
    (tmp_path / "r.toml").write_bytes(content[:at] + damage + content[at + lost :])
    read_or_refuse(tmp_path / "r.toml")


@many
@given(name=st.sampled_from(recipe_names()), value=st.sampled_from(VALUES), data=st.data())
def test_a_wrong_value_gets_a_clear_error(tmp_path, name, value, data):
    lines = (NAMED / f"{name}.toml").read_text("utf-8").splitlines()
    at = data.draw(st.sampled_from([n for n, line in enumerate(lines) if " = " in line]))
    lines[at] = f"{lines[at].partition(' = ')[0]} = {value}"
    (tmp_path / "r.toml").write_text("\n".join(lines), "utf-8")
    read_or_refuse(tmp_path / "r.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jiter = 1\n" + DEFAULT, "jiter"),
        ("a = " + "[" * 5000, "Cannot read"),
        ("#" * 200_000, "too large"),
    ],
    ids=["misspelt", "nested", "huge"],
)
def test_the_cause_is_named(tmp_path, text, cause):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(OvarianError, match=cause):
        load_recipe(tmp_path / "r.toml")


def test_an_impossible_name_lists_the_recipes():
    with pytest.raises(OvarianError, match="psd-spm"):
        load_recipe("x" * 5000)


def test_a_file_saved_on_windows_is_the_same_recipe(tmp_path):
    (tmp_path / "default.toml").write_text(DEFAULT, "utf-8-sig", newline="\r\n")
    assert load_recipe(tmp_path / "default.toml") == load_recipe(" Default ")


def test_the_released_names_of_settings_are_still_read(tmp_path):
    text = DEFAULT.replace("stain_augmentations", "jitter")
    text = text.replace("\nconsistency", "\nsteadiness")
    (tmp_path / "default.toml").write_text(text)
    assert "jitter = 2" in text and "steadiness = 8" in text
    assert load_recipe(tmp_path / "default.toml") == load_recipe("default")


def test_only_a_tuned_diagnosis_model_takes_the_classifier_of_tuning():
    recipe, colours = load_recipe("default"), ((0, 0, 0), (1, 1, 1))
    teacher = PretrainedNetwork(name="any", sha256="0" * 64, size=224, normalisation=colours)
    untuned = recipe.model_copy(update={"tuning": recipe.tuning.model_copy(update={"steps": 0})})
    assert recipe.taught_by(teacher, diagnosis=True).classifier.slide_consistency > 0
    assert recipe.taught_by(teacher, diagnosis=False).classifier == recipe.classifier
    assert untuned.taught_by(teacher, diagnosis=True).classifier == recipe.classifier
