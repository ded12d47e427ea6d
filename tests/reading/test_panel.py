from itertools import combinations
from pathlib import Path

import pytest

from napari_ovarian.errors import OvarianError
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.reading.settings.file import DEFAULTS
from napari_ovarian.reading.settings.panel import StainPanel
from napari_ovarian.reading.settings.report_items import ReportItems

PANEL = StainPanel.default()
separating, unusual = PANEL.separating, PANEL.unusual
RESULTS = [marker.name for marker in PANEL.markers]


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
    docs = Path(__file__).parents[2] / "docs"
    manual, sources = (
        (docs / n).read_text("utf-8") for n in ("immunostains.md", "stain-sources.md")
    )
    for marker in PANEL.markers:
        usual = (marker.usual.get(name, "–") for name in SUBTYPES)
        assert f"| {marker.name} | {' | '.join(usual)} |" in manual and marker.name in sources


def test_further_markers_are_offered_after_the_first_four():
    assert [
        *("WT1", "p53", "Napsin A", "PR", "PAX8", "ER", "p16", "HNF1β", "Mismatch repair"),
        *("CK7", "CK20", "SATB2", "GATA3", "TTF1"),
    ] == RESULTS
    assert list(separating(["HGSC", "clear cell carcinoma"], first_line=False)) == ["ER", "HNF1β"]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("WT-1", "WT1"),
        ("P53", "p53"),
        ("HNF-1b", "HNF1β"),
        ("MSH6", "Mismatch repair"),
        ("CD10",) * 2,
    ],
)
def test_a_marker_is_known_however_it_is_written(written, name):
    assert PANEL.marker(written).name == name


@pytest.mark.parametrize(
    ("diagnosis", "results", "words"),
    [
        ("MC", {}, "metastasis"),
        ("Mucinous borderline tumour", {}, "metastasis"),
        ("EC", {"PR": "negative"}, "mesonephric-like"),
        ("Endometrioid carcinoma, grade 1", {"PR": "negative"}, "mesonephric-like"),
        ("EC", {"PR": "positive"}, None),
        ("EC", {"PR": "failed"}, None),
        ("CC", {"PR": "negative"}, None),
        ("Necrosis", {"PR": "negative"}, None),
        ("EC", dict.fromkeys(["PR", "GATA3", "TTF1"], "negative") | {"ER": "positive"}, None),
    ],
)
def test_prompts_last_until_their_markers_have_results(diagnosis, results, words):
    flags = PANEL.flags(diagnosis, results)
    assert [words in flag for flag in flags] == [True] if words else not flags


def test_a_laboratorys_file_counts_however_notepad_saved_it(tmp_path):
    text = (
        StainPanel.text(DEFAULTS) + '\n[[markers]]\nname = "β-catenin"\nusual = { EC = "positive" }'
    )
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        (tmp_path / "panel.toml").write_text(text, encoding, newline="\r\n")
        assert StainPanel.load(tmp_path).unusual("EC", {"β-catenin": "negative"})


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        (StainPanel, "[[markers]\n", "line 1"),
        (
            StainPanel,
            '[[markers]]\nname = "A"\nusual = { EC = "postive" }',
            "'postive' is not a result",
        ),
        (StainPanel, '[[markers]]\nname = "A"\nusuall = {}', "markers 1 usuall"),
        (
            StainPanel,
            'markers = []\n[[prompts]]\ndiagnoses = []\ntext = ""\nmarkers = ["B"]',
            "'B'",
        ),
        (ReportItems, '[[items]]\nname = "A"\n[[items]]\nname = "A"', "listed twice"),
        (ReportItems, "version = 2", "version"),
    ],
)
def test_a_mistake_is_named_and_not_saved(tmp_path, kind, text, words):
    with pytest.raises(OvarianError, match=f"{kind.file_name} has a mistake.*{words}"):
        kind.save(tmp_path, text)
    assert not any(tmp_path.iterdir())
