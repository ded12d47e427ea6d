import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from napari_ovarian import classify
from napari_ovarian.cohorts.rows import Row
from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.parallel import silent
from napari_ovarian.reading.case_analysis import CaseAnalysis
from napari_ovarian.reading.history import History
from napari_ovarian.reading.records import EarlyLook
from napari_ovarian.reading.worklist import block_name, open_row
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.workflows.batches.review import open_project
from tests.reading.made import case_of, label_folders, read, square, table


@pytest.fixture
def folder(tmp_path, phantoms):
    return label_folders(tmp_path / "slides", phantoms)


def test_neither_order_nor_names_follow_the_labels(tmp_path):
    rows = [f"{label}/{label}{i}.svs,{label}" for label in ("CC", "EC") for i in range(50)]
    cases = open_project(table(tmp_path, "path,label", *rows)).cases
    assert 15 < sum(case.labels == ["CC"] for case in cases[:50]) < 35
    assert all(case.blind_name.removeprefix("Case ").isdecimal() for case in cases)
    backwards = open_project(table(tmp_path, "path,label", *rows[::-1])).cases
    assert [case.blind_name for case in backwards] == [case.blind_name for case in cases]


def test_rows_become_cases_of_slides_and_fields(tmp_path):
    rows = "a.png,7,x", "b.png,7,y", "c.png,7,x", "d.png,,7", "e.png,,"
    cases = open_project(table(tmp_path, "path,case,slide", *rows)).cases
    assert sorted((case.own_name, list(case.images.values())) for case in cases) == [
        ("7", ["Slide 1"]),
        ("7", ["Slide 1, field 1", "Slide 1, field 2", "Slide 2"]),
        ("e.png", ["Slide 1"]),
    ]


def test_reads_maps_and_the_model_follow_a_moved_folder_and_a_renamed_slide(folder, phantoms):
    project = open_project(folder)
    with CaseAnalysis(project, case := case_of(project, "CC"), phantoms.model) as case_analysis:
        case_analysis.fill(case_analysis.unfinished, silent)
        case_analysis.save()
        assert case_analysis.opinion().diagnosis == "CC"
    project.journal("A").add(case, phantoms.model.checksum, read("EC"))
    moved = folder.rename(folder.with_name("moved é"))
    project = open_project(moved)
    statuses = {c.labels[0]: project.journal("a").history(c).status for c in project.cases}
    assert statuses == {"CC": "To sign: EC", "HGSC": "To read", "MC": "To read"}

    (moved / "CC").rename(moved / "EC")
    project = open_project(moved)
    with CaseAnalysis(project, case := case_of(project, "EC"), project.model()) as case_analysis:
        assert case_analysis.model.checksum == phantoms.model.checksum
        assert case_analysis.analyses and not case_analysis.unfinished
    assert project.journal("A").history(case).first == read("EC")


def test_a_readers_name_is_never_a_path_and_has_no_letter_case(folder):
    project = open_project(folder)
    for name in "Åsa B", " a\u030asa  b", "Asa B", "../..", "山田":
        project.journal(name).add(case_of(project, "CC"), "", EarlyLook())
    assert sorted(project.readers()) == ["../..", "Asa B", "Åsa B", "山田"]
    with pytest.raises(OvarianError, match="needs a name"):
        project.journal("  ")


def test_a_damaged_journal_stops_neither_other_readers_nor_goes_uncounted(folder):
    project = open_project(folder)
    for name in "AB":
        project.journal(name).add(case_of(project, "CC"), "", EarlyLook())
    project.journal("A").path.write_text("not a database, but long enough to be read as one" * 9)
    assert project.readers() == ["B"]
    with pytest.raises(OvarianError, match="damaged"):
        project.journals()


def test_the_project_of_a_read_only_archive_stays_on_this_computer(folder, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", refuse)  # since permissions do not bind root
        project = open_project(folder)
    project.journal("A").add(case_of(project, "CC"), "", EarlyLook())
    assert not project.shared and not (folder / "ovarian-review").exists()
    assert open_project(folder).readers() == ["A"]


def test_a_patient_is_a_training_patient_in_all_their_cases(folder, phantoms):
    shutil.copy(phantoms.cohort.with_name("0.tif"), folder / "seen.tif")
    rows = "seen.tif,HGSC,p1", "CC/secret-CC.tif,CC,p1", "MC/secret-MC.tif,MC,p2"
    project = open_project(table(folder, "path,label,patient", *rows))
    seen = {c.labels[0]: project.trained_on(phantoms.model, c) for c in project.cases}
    assert seen == {"HGSC": True, "CC": True, "MC": False}


def test_a_tables_regions_come_without_the_words_that_hold_the_answer(folder, phantoms):
    write_regions(
        folder / "r.geojson", [square(9, name="CC", label="CC"), square(5, excluded=True)]
    )
    project = open_project(table(folder, "path,regions", "CC/secret-CC.tif,r.geojson"))
    with CaseAnalysis(project, project.cases[0], phantoms.model) as case_analysis:
        (regions,) = case_analysis.regions(History()).values()
    assert [(r.name, r.label, r.excluded) for r in regions] == [("", None, False), ("", None, True)]


def test_no_field_is_shown_twice_as_evidence(folder, phantoms):
    with open_slide(phantoms.slides["CC"]) as slide:
        side = round(phantoms.model.card.geometry.patch_um * 1.15)
        Image.fromarray(slide.picture(350, 350, side, side, side)).save(folder / "field.png")
    project = open_project(table(folder, "path,mpp", "field.png,1"))
    with CaseAnalysis(project, project.cases[0], phantoms.model) as case_analysis:
        case_analysis.fill(case_analysis.unfinished, silent)
        assert (
            len(case_analysis.evidence_pictures("CC", case_analysis.regions(History()), 4, 32)) == 1
        )


def test_an_image_listed_twice_counts_once_as_it_does_in_classify(folder, phantoms):
    write_regions(folder / "a.geojson", [square(9)])
    write_regions(folder / "b.geojson", [square(500, excluded=True)])
    worklist = table(folder, "path,regions", *(f"CC/secret-CC.tif,{n}.geojson" for n in "ab"))
    project = open_project(worklist)
    with CaseAnalysis(project, project.cases[0], phantoms.model) as case_analysis:
        case_analysis.fill(case_analysis.unfinished, silent)
        (result,) = case_analysis.results(case_analysis.regions(History())).values()
    assert result.area_mm2 == pytest.approx(classify(worklist, phantoms.model)[0].area_mm2)


def test_an_assumed_pixel_size_is_not_said_to_be_the_users(folder):
    (row,) = open_project(table(folder, "path,mpp", "CC/secret-CC.tif,0.5")).cases[0].rows
    with open_row(row) as given, open_row(replace(row, mpp_assumed=True)) as assumed:
        assert (given.mpp_source, assumed.mpp_source) == ("given by the user", "assumed")


def test_a_map_past_the_limit_is_refused_as_it_is_in_classify(folder, phantoms, monkeypatch):
    monkeypatch.setattr("napari_ovarian.diagnosis.patch_map.MOST_MAP_BYTES", 1000)
    project = open_project(folder)
    with CaseAnalysis(project, project.cases[0], phantoms.model) as case_analysis:
        assert not case_analysis.analyses and "check the pixel size" in str(case_analysis.problems)


@pytest.mark.parametrize(
    ("block", "shown"),
    [("S27-12-A1", "A1"), ("s27-12B", "B"), ("S27-12", ""), ("P7/", ""), ("A1", "A1")],
)
def test_a_block_is_shown_without_the_case_or_the_patient(block, shown):
    assert block_name(Row(1, "a.svs", patient="P7", case="S27-12", block=block)) == shown
