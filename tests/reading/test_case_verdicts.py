from napari_ovarian.diagnosis.verdict import Verdict
from napari_ovarian.reading.case_verdicts import case_call, flags, named

CC, MC = Verdict("called", "CC"), Verdict("called", "MC")
EITHER, STROMA = Verdict("differential", None, ["EC", "CC"]), Verdict("insufficient")


def test_a_call_stands_for_the_case_unless_a_slide_contradicts_it():
    assert case_call([STROMA, EITHER, CC]) == "CC"
    assert case_call([CC, MC]) is case_call([EITHER, MC]) is case_call([EITHER]) is None


def test_leaders_come_before_runners_up():
    assert named([EITHER, MC, STROMA]) == ["EC", "MC", "CC"]


def test_only_what_the_model_rules_out_is_a_disagreement():
    assert not flags("clear cell", {"Slide 1": EITHER, "Slide 2": STROMA, "Slide 3": CC})
    assert flags("Metastasis", {"Slide 1": CC}) == [
        "The model disagrees with the diagnosis of Metastasis."
    ]
    assert flags("CC", {"Slide 1": CC, "Slide 2": MC}) == [
        "Slide 1 and Slide 2 disagree with each other.",
        "The model disagrees with the diagnosis of CC on Slide 2.",
    ]


def test_a_differential_with_other_does_not_rule_out_a_borderline_tumour():
    other = Verdict("differential", None, ["Other", "MC"])
    assert not flags("Serous borderline tumour", {"Slide 1": other})
    assert flags("HGSC", {"Slide 1": other})
