import shutil

import pytest

from napari_ovarian.cohorts.cohort import read_cohort
from napari_ovarian.reading.unmatched import unmatched_reads, unmatched_remark
from napari_ovarian.reading.worklist import cases_of
from napari_ovarian.workflows.agreement import agreement
from napari_ovarian.workflows.batches.review import open_project
from tests.reading.made import read, table


@pytest.fixture
def worklist(tmp_path, phantoms):
    """Opens a table of the cases given, each as the letters of its files. x and y are copies."""
    for name, subtype in {"a": "CC", "b": "MC", "x": "HGSC", "y": "HGSC"}.items():
        shutil.copy(phantoms.slides[subtype], tmp_path / f"{name}.tif")

    def of(**cases):
        rows = (f"{file}.tif,{case},CC" for case, files in cases.items() for file in files)
        return open_project(table(tmp_path, "path,case,label", *rows))

    return of


def sign(project, name):
    case = next(case for case in project.cases if case.own_name == name)
    case.identify()
    project.journal("R").add(case, "", read("CC"), read("CC", True))


def revealed(project):
    """As in the dock, each case is opened only when its turn comes."""
    journal = project.journal("R")
    return {c.own_name for c in project.cases if c.identify() and journal.history(c).revealed}


@pytest.mark.parametrize(
    ("one", "other"),
    [("ax", "by"), ("ax", "bx"), ("x", "y"), ("x", "by"), ("ax", "y"), ("x", "bx")],
)
def test_cases_that_share_an_image_share_no_reads(worklist, one, other):
    sign(project := worklist(A=one, B=other), "A")
    assert revealed(project) == revealed(worklist(A=one, B=other)) == {"A"}
    assert len({case.blind_name for case in project.cases}) == 2


@pytest.mark.parametrize("other", ["by", "bx"])
def test_a_removed_cases_reads_are_reported_and_go_to_no_other(worklist, other):
    sign(worklist(A="ax", B=other), "A")
    project = worklist(B=other)
    assert not revealed(project)
    assert "R has read 1 case that matches no slides" in unmatched_remark(project.journal("R"))


@pytest.mark.parametrize(("before", "after"), [("a", "ab"), ("b", "ab"), ("ab", "a"), ("ab", "b")])
def test_a_case_keeps_its_reads_when_it_gains_or_loses_a_slide(worklist, before, after):
    sign(worklist(A=before, B="x"), "A")
    assert revealed(worklist(A=after, B="x")) == {"A"}
    assert not unmatched_reads(worklist(A=after, B="x").journal("R"))


def test_reads_follow_slides_whose_names_are_exchanged(worklist, tmp_path):
    sign(worklist(A="ax", B="by"), "A")
    for old, new in "at", "ba", "tb":
        (tmp_path / f"{old}.tif").rename(tmp_path / f"{new}.tif")
    assert revealed(worklist(A="ax", B="by")) == {"B"}


def test_agreement_counts_cases_that_share_a_control_and_the_copy_that_was_read(worklist):
    for name in "AB":
        sign(project := worklist(A="ax", B="by"), name)
    assert agreement(project).comparisons[0].cases == 2
    for name in "AB":
        shutil.rmtree(project.folder)
        sign(project := worklist(A="x", B="y"), name)
        assert agreement(project).comparisons[0].cases == 1


def test_blind_codes_differ_and_only_a_repeated_one_changes(tmp_path):
    rows = [f"{number}.svs" for number in range(3000)]
    plain = cases_of(read_cohort(table(tmp_path, "path", *rows)).rows, tmp_path)
    before = {case.blind_name for case in plain}
    names = {c.own_name: c.blind_name for c in open_project(tmp_path / "cohort.csv").cases}
    assert len(before) < len(set(names.values())) == 3000
    assert sum(names[case.own_name] == case.blind_name for case in plain) == len(before)
    backwards = open_project(table(tmp_path, "path", *rows[::-1])).cases
    assert {case.own_name: case.blind_name for case in backwards} == names
