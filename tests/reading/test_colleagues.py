"""Stain results that belong to the case, colleagues' reads, and the consensus."""

import json

import pytest
from typer.testing import CliRunner

from napari_ovarian.cli.app import app
from napari_ovarian.reading.colleagues import (
    SharedWork,
    case_stains,
    stain_remarks,
    stains_to_adopt,
)
from napari_ovarian.reading.history import edits
from napari_ovarian.reading.records import Consensus, EarlyLook, Note, Stain
from napari_ovarian.workflows.agreement import agreement, differences
from napari_ovarian.workflows.batches.review import open_project
from tests.reading.made import case_of, label_folders, read, square


@pytest.fixture
def project(tmp_path, phantoms):
    return open_project(label_folders(tmp_path, phantoms))


@pytest.fixture
def after(project):
    """A reader's history, and what they may see of the others', after recording some facts."""

    def record(reader, *facts, label="CC"):
        journal, case = project.journal(reader), case_of(project, label)
        journal.add(case, "", *facts)
        return journal.history(case), project.shared_work(case, journal.history(case))

    return record


def wt1(result):
    return Stain(marker="WT1", result=result)


def results(pair):
    return {marker: (stain.result, stain.by) for marker, stain in case_stains(*pair).items()}


def test_a_colleagues_work_shows_step_by_step_and_their_notes_never(project, after):
    (slide,) = case_of(project, "CC").fingerprints
    private = Note(text="private", replaces=())
    after("A", read("CC"), wt1("negative"), private, *edits(slide, [], [square(0)]))
    after("C", *edits(slide, [], [square(9)]))
    assert after("B")[1] == after("B", Stain(marker="PR", result="failed"))[1] == SharedWork()
    own, shared = after("B", EarlyLook())
    assert results((own, shared))["WT1"] == ("negative", "A") and not shared.reads
    theirs = after("B", read("EC"))[1].reads
    assert list(theirs) == ["A"] and theirs["A"].regions(slide) == [square(0)]
    assert "private" not in repr(theirs)


def test_a_signature_keeps_a_colleagues_result_as_it_was(after):
    after("A", read("CC"), wt1("negative"))
    pair = after("B", read("CC"))
    own, shared = after("B", *stains_to_adopt(*pair), read("CC", True))
    assert own.stains == {"WT1": "negative"} and not stain_remarks(own, shared)
    for result in "positive", "":
        after("A", wt1(result))
        own, shared = after("B")
        assert own.as_signed.stains == {"WT1": "negative"} and not own.unsigned_changes
        (remark,) = stain_remarks(own, shared)
        assert f"not under this signature: WT1 {result or 'withdrawn'} (A)" in remark
    assert not after("B", *stains_to_adopt(own, shared), read("CC", True))[0].stains


def test_a_readers_own_result_stands_and_the_conflict_is_shown(after):
    after("A", read("CC"), wt1("negative"))
    after("B", read("CC"), wt1("positive"))
    assert results(after("A")) == {"WT1": ("negative", "")}
    assert stain_remarks(*after("A")) == ["B recorded WT1 as positive."]
    assert results(after("C", read("CC"))) == {"WT1": ("positive", "B")}


def test_a_colleagues_damaged_journal_is_named_and_stops_nothing(project, after):
    after("A", read("CC"))
    project.journal("A").path.write_bytes(b"damaged" * 999)
    (problem,) = after("B", read("EC"))[1].problems
    assert problem.startswith("a-") and "is damaged" in problem


def test_the_consensus_settles_differences_and_can_be_the_reference(project, after):
    for label, first, second in (
        ("CC", "CC", "EC"),
        ("MC", "MC", "EC"),
        ("HGSC", "LGSC", "low grade serous"),
    ):
        after("A", read(first), label=label)
        after("B", read(second), label=label)
    after("C", EarlyLook())
    after("A", Consensus(diagnosis="CC", readers=("A", "B")))
    after("B", Consensus(diagnosis="EC", comment="PR decided it.", readers=("B", "A")))
    assert after("A")[1].consensus_text.startswith("Consensus of A and B: EC (recorded by B, ")
    assert after("C")[1].consensus is None and not differences(project, "C")
    assert {one.summary for one in differences(project)} == {
        "A: CC; B: EC. Consensus: EC.",
        "A: MC; B: EC. No consensus yet.",
    }
    pairs = agreement(project, reference="consensus").comparisons
    scores = {(pair.first, pair.second): (pair.agreed, pair.cases) for pair in pairs}
    assert scores == {("A", "B"): (1, 3), ("A", "Consensus"): (1, 2), ("B", "Consensus"): (2, 2)}

    command = ["agreement", str(project.source), "--reference", "consensus"]
    text = CliRunner().invoke(app, command).stdout
    assert "readers differ: 2." in text and "No consensus yet" in text and "optimistic" in text
    plain = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert {one["consensus"] for one in plain["differences"]} == {"EC", None}
