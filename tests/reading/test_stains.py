from itertools import combinations
from pathlib import Path

import pytest

from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.reading.stains import RESULTS, USUAL, separating, unusual


@pytest.mark.parametrize(
    ("differential", "markers"),
    [
        (["HGSC", "LGSC"], ["p53"]),
        (["HGSC", "EC"], ["WT1", "p53"]),
        (["EC", "CC"], ["Napsin A", "PR"]),
        (["EC", "MC"], ["PR"]),
        (["HGSC", "MC"], ["WT1"]),
        (["HGSC", "Metastasis"], []),
    ],
)
def test_the_markers_for_a_differential(differential, markers):
    assert list(separating(differential)) == markers


def test_every_pair_of_subtypes_has_a_marker():
    assert all(map(separating, combinations(SUBTYPES, 2)))
    advice = separating(["HGSC", "LGSC", "EC", "MC"])["p53"]
    assert advice == (
        "Usually abnormal in HGSC, and wild type in LGSC and EC. In MC it may be either."
    )


@pytest.mark.parametrize("pattern", ["overexpression", "complete absence", "cytoplasmic"])
def test_p53_is_a_pattern(pattern):
    assert not unusual("HGSC", {"p53": pattern}) + unusual("MC", {"p53": pattern})
    assert unusual("LGSC", {"p53": pattern}) == [
        f"The p53 result ({pattern}) is unusual for LGSC, which is usually p53 wild type."
    ]


@pytest.mark.parametrize("result", ["equivocal", "failed"])
def test_an_unclear_result_is_never_unusual(result):
    assert not any(unusual(name, dict.fromkeys(RESULTS, result)) for name in SUBTYPES)


def test_common_exceptions_and_other_diagnoses_are_not_flagged():
    assert not unusual("EC", {"PR": "negative"}) + unusual("Benign", {"WT1": "positive"})


def test_the_manual_cites_this_very_table():
    manual = (Path(__file__).parents[2] / "docs" / "review.md").read_text(encoding="utf-8")
    for name, usual in USUAL.items():
        assert f"| {name} | {' | '.join(r or 'either' for r in usual.values())} |" in manual
