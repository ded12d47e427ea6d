import pytest

from napari_ovarian.models.subtypes import SUBTYPES, subtype_code

SPELLINGS = {
    "HGSC": ["HGSOC", "high grade serous", "high_grade", "High-grade serous ovarian carcinoma"],
    "LGSC": ["LGSOC", "low grade serous", "low_grade"],
    "EC": ["EN", "ENOC", "endometrioid", "Endometrioid adenocarcinoma", "ＥＣ", " EC."],
    "CC": ["CCC", "CCOC", "clear cell"],
    "MC": ["MOC", "MUC", "mucinous"],
}


@pytest.mark.parametrize("code", SUBTYPES)
def test_every_spelling_in_any_case_gives_the_code(code):
    for text in (code, SUBTYPES[code], *SPELLINGS[code]):
        assert {subtype_code(text), subtype_code(text.lower()), subtype_code(text.upper())} == {
            code
        }


@pytest.mark.parametrize(
    "text", ["", "serous", "carcinoma", "HGSC?", "HGSC/EC", "mucinous borderline", "Other"]
)
def test_doubtful_and_other_labels_are_no_subtype(text):
    assert subtype_code(text) is None


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("Endometrioid carcinoma, grade 1", "EC"),
        ("Low-grade endometrioid adenocarcinoma of the left ovary (FIGO G2)", "EC"),
        ("Serous carcinoma, high grade", "HGSC"),
        ("High-grade serous carcinoma (HGSC), tubo-ovarian", "HGSC"),
        ("Mucinous carcinoma, expansile type", "MC"),
        ("High-grade carcinoma", None),
        ("Low-grade adenocarcinoma", None),
        ("high grade", None),
        ("Serous carcinoma, grade 3", None),
        ("LGSC, high grade", None),
        ("Metastatic mucinous carcinoma", None),
        ("Mucinous cystadenoma", None),
        ("Endometrioid and clear cell carcinoma", None),
        ("Not clear cell", None),
    ],
)
def test_a_diagnosis_in_words_gives_a_subtype_only_if_it_names_one(words, code):
    assert subtype_code(words) == code
