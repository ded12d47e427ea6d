import pytest

from napari_ovarian.models.tumour_names import is_other_tissue, is_tumour


@pytest.mark.parametrize(
    "name",
    [
        "Carcinoma, not otherwise specified",
        "Invasive carcinoma of no special type",
        "Non-small cell carcinoma",
        "Non-necrotic tumour",
        "Tumour (no necrosis)",
        "tumour_without_necrosis",
        "Tumour, excluding stroma",
    ],
)
def test_a_negative_word_may_describe_a_tumour(name):
    assert is_tumour(name) and not is_other_tissue(name)


@pytest.mark.parametrize(
    "name", ["Ovary without tumour", "Tumour absent", "No invasive carcinoma", "Non-viable tumour"]
)
def test_a_name_that_denies_tumour_is_not_tumour(name):
    assert not is_tumour(name)
