import pytest

from napari_ovarian.reading.history import History, edits, mark_edits
from napari_ovarian.reading.journal import Journal
from napari_ovarian.reading.records import EarlyLook, Note, Stain
from napari_ovarian.reading.worklist import Case
from napari_ovarian.slides.marks import Mark
from tests.reading.made import read, square


@pytest.fixture
def after(tmp_path):
    journal, case = Journal(tmp_path / "a.sqlite", "A"), Case("c0de", (), ("f",))

    def history(*facts):
        journal.add(case, "", *facts)
        return journal.history(case)

    return history


def test_an_amendment_supersedes_the_signed_read_but_never_the_first(after):
    assert (after().status, after().revealed) == ("To read", False)
    assert after(read("EC")).status == "To sign: EC"
    history = after(EarlyLook(), read("CC", True), read("MC", True))
    assert (history.first, history.status) == (read("EC"), "Signed: MC")
    assert [words for words, *_ in history.reads] == ["Blind read", "Signed, superseded", "Amended"]
    assert not history.looked_early


def test_a_read_after_an_early_look_is_not_blind(after):
    assert after(EarlyLook()).revealed
    history = after(read("EC"))
    assert history.looked_early
    assert history.reads[0][0] == "Read after seeing the answers"


def test_a_stain_can_be_corrected_or_withdrawn(after):
    steps = ("PR", "failed"), ("WT1", "positive"), ("PR", "negative"), ("WT1", "")
    assert after(*(Stain(marker=m, result=r) for m, r in steps)).stains == {"PR": "negative"}


def test_notes_written_at_once_both_stand(after):
    after(Note(text="old", replaces=()))
    history = after(Note(text="one", replaces=(1,)), Note(text="two", replaces=(1,)))
    assert history.notes == {2: "one", 3: "two"}


def test_regions_are_edited_deleted_and_brought_back(after):
    given, drawn, renamed = square(0), square(1.25), square(1.25, name="é", excluded=True)
    assert after(*edits("f", [given], [given, drawn])).regions("f", [given]) == [given, drawn]
    assert after(*edits("f", [given, drawn], [renamed])).regions("f", [given]) == [renamed]
    assert after(*edits("f", [renamed], [drawn])).regions("f", [given]) == [drawn]
    assert after().regions("another slide") == []


def test_a_change_after_signing_awaits_an_amendment(after):
    positive, negative = (Stain(marker="WT1", result=r) for r in ("positive", "negative"))
    assert not after(read("EC"), positive, *edits("f", [], [square(0)])).unsigned_changes
    history = after(read("EC", True), negative, *edits("f", [square(0)], [square(5, name="New")]))
    assert history.as_signed.stains == {"WT1": "positive"}
    assert history.as_signed.regions("f") == [square(0)]
    assert history.unsigned_changes == ["WT1 negative", "a region removed", "region New drawn"]
    assert history.status == "Signed: EC, with unsigned changes"

    undone = after(positive, *edits("f", [square(5, name="New")], [square(0)]))
    assert undone.status == "Signed: EC"
    amended = after(negative, read("EC", True))
    assert amended.as_signed.stains == {"WT1": "negative"} and not amended.unsigned_changes


@pytest.mark.parametrize(
    ("items", "changes", "standing"),
    [
        ([square(corner) for corner in range(4)], edits, History.regions),
        ([Mark("ruler", ((0, 0), (0, x))) for x in range(1, 5)], mark_edits, History.marks),
    ],
)
def test_an_edited_region_or_mark_keeps_its_number(after, items, changes, standing):
    before = []
    for order in [0, 1, 2], [3, 1, 2], [3, 2], [3, 1, 2]:  # Draw, reshape, delete and undo.
        now = [items[index] for index in order]
        assert standing(after(*changes("f", before, now)), "f") == now
        before = now
