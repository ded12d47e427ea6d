import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from napari_ovarian.cli.app import run
from napari_ovarian.demo.phantoms import draw_phantom
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.reading.loose_regions import LooseRegions
from napari_ovarian.reading.records import ModelOpinion
from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.workflows.batches.review import open_project
from tests.reading.made import case_of, label_folders, read, square, table


@pytest.fixture
def folder(tmp_path, phantoms):
    return label_folders(tmp_path / "slides", phantoms)


@pytest.fixture
def command(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as end:
            run(list(map(str, arguments)))
        return end.value.code, *capsys.readouterr()

    return call


def record(folder, model, reader, **reads):
    project = open_project(folder)
    project.keep(model)
    for label, diagnosis in reads.items():
        opinion = ModelOpinion(model_name="m", diagnosis=label, trained_on=False)
        facts = opinion, read(diagnosis), read(label, signed=True)
        project.journal(reader).add(case_of(project, label), model.checksum, *facts)


def test_a_lone_slide_is_reported_under_the_name_given(command, folder, phantoms, tmp_path):
    slide, out = folder / "CC" / "secret-CC.tif", tmp_path / "out"
    status, *_ = command(
        "report", slide, "--out", out, "--model", phantoms.model_path, "--case=../7"
    )
    (page,) = out.iterdir()
    text = page.read_text(encoding="utf-8")
    assert status == 0 and "<h1>../7</h1>" in text and "Slide 1: CC (" in text
    assert "secret" not in page.name + text
    assert not (folder / "CC" / "ovarian-review").exists()


def test_a_lone_slide_is_reported_with_what_was_drawn_on_it(
    command, folder, phantoms, tmp_path, monkeypatch
):
    monkeypatch.setenv("OVARIAN_HOME", str(tmp_path / "home"))
    with open_slide(path := folder / "CC" / "secret-CC.tif") as slide:
        drawn = LooseRegions.of(slide)
    drawn.save([square(0, 1024, name="Fold", excluded=True)])
    drawn.save_marks([Mark("ruler", ((0, 0), (300, 400)), "Focus")])
    _, page, _ = command("report", path, "--out", tmp_path, "--model", phantoms.model_path)
    text = Path(page.strip()).read_text(encoding="utf-8")
    assert "Slide 1: Too little tissue" in text and "Focus: 500 um" in text


def test_a_tissue_model_is_reported_without_a_command_and_its_map_is_kept(
    command, folder, phantoms, tmp_path
):
    project = open_project(folder)
    project.journal("A").add(case_of(project, "CC"), "", read("CC"))
    _, page, _ = command("report", folder, "--out", tmp_path)
    text = Path(page.strip()).read_text(encoding="utf-8")
    assert "gives no diagnosis" in text and "napari-ovarian train" not in text
    assert len(list(project.maps.iterdir())) == 1


def test_a_reader_gets_only_the_cases_already_read(command, folder, phantoms, tmp_path):
    record(folder, phantoms.model, "A", MC="CC")
    status, _, remark = command("report", folder, "--out", tmp_path / "out")
    assert status == 0 and "A has not read them yet: 2." in remark
    (page,) = (tmp_path / "out").iterdir()
    assert "Slide 1: MC (" in page.read_text(encoding="utf-8")
    status, _, error = command("report", folder, "--out", tmp_path, "--case", "secret-CC.tif")
    assert status == 1 and "would show the answers" in error
    record(folder, phantoms.model, "B", CC="CC")
    for choice in (), ("--reader", "C"):
        status, _, error = command("report", folder, "--out", tmp_path, *choice)
        assert status == 1 and "read by 'A' and 'B'; choose one" in error


def test_batch_results_are_reported_without_mapping_again_and_past_a_bad_slide(
    command, folder, phantoms, tmp_path, monkeypatch
):
    (folder / "CC" / "broken.svs").write_bytes(b"II*\0")
    command("classify", folder, "--out", tmp_path / "night", "--model", phantoms.model_path)
    monkeypatch.delattr(Analysis, "_classify")
    for source in folder, tmp_path / "night":
        status, pages, error = command("report", source, "--out", tmp_path / "out")
        assert (status, len(pages.splitlines())) == (1, 3) and "broken.svs" in error


def test_agreement(command, folder, phantoms):
    status, _, error = command("agreement", folder)
    assert status == 1 and "No one has read" in error
    record(folder, phantoms.model, "A", HGSC="HGSC", CC="CC", MC="CC")
    status, text, _ = command("agreement", folder)
    assert status == 0 and "agree in 2 of 3 cases; kappa 0.50 (95% confidence" in text
    found = json.loads(command("agreement", folder, "--json")[1])
    assert found["comparisons"][0]["confusion"] == [[1, 0, 0], [0, 1, 1], [0, 0, 0]]
    assert [(change["first"], change["signed"]) for change in found["changes"]] == [("CC", "MC")]


def test_reads_of_a_replaced_slide_are_reported(command, folder, phantoms, tmp_path):
    record(folder, phantoms.model, "A", CC="CC", MC="MC")
    assert "no slides" not in command("agreement", folder)[2]
    shutil.copy(phantoms.cohort.with_name("1.tif"), folder / "CC" / "secret-CC.tif")
    for arguments in ("agreement", folder, "--json"), ("report", folder, "--out", tmp_path / "out"):
        assert "A has read 1 case that matches no slides" in command(*arguments)[2]


def test_a_signed_case_is_reported_with_the_model_that_it_was_signed_with(
    command, folder, phantoms, tmp_path
):
    record(folder, phantoms.model, "A", MC="CC")
    _, _, remark = command("report", folder, "--out", tmp_path / "out", "--model", "tissue")
    (page,) = (tmp_path / "out").iterdir()
    assert "Slide 1: MC (" in page.read_text(encoding="utf-8") and "signed with" in remark


def test_slides_of_one_file_name_get_a_report_each(command, phantoms, tmp_path):
    for subtype in "CC", "MC":
        (tmp_path / subtype).mkdir()
        slide = shutil.copy(phantoms.slides[subtype], tmp_path / subtype / "1.tif")
        command("report", slide, "--out", tmp_path / "out", "--model", phantoms.model_path)
    assert len(list((tmp_path / "out").iterdir())) == 2


def test_a_report_made_while_a_slide_is_away_leaves_the_whole_one(command, folder, phantoms):
    worklist, out = table(folder, "path,label", "MC/secret-MC.tif,MC"), folder.with_name("out")
    record(worklist, phantoms.model, "A", MC="MC")
    command("report", worklist, "--out", out)
    (whole,) = out.iterdir()
    before = whole.read_bytes()
    (folder / "MC").rename(folder / "away")
    status, pages, _ = command("report", worklist, "--out", out)
    assert status == 1 and "incomplete" in pages and whole.read_bytes() == before


def test_a_report_of_results_takes_the_pixel_size_given(command, phantoms, tmp_path):
    Image.fromarray(draw_phantom("CC", 5, 400)).save(photograph := tmp_path / "a.png")
    night, out = tmp_path / "night", tmp_path / "out"
    assert command("classify", photograph, "--out", night, "--model", phantoms.model_path)[0] == 1
    assert command("report", night, "--out", out, "--mpp", 1)[0] == 0
    assert "1 µm, given by the user" in next(out.iterdir()).read_text(encoding="utf-8")


def test_a_report_names_the_columns_and_annotations_left_out(command, folder, phantoms, caplog):
    write_regions(folder / "r.geojson", [square(9), square(9000)])
    worklist = table(folder, "path,regions,Remark", "CC/secret-CC.tif,r.geojson,x")
    _, _, remarks = command("report", worklist, "--out", folder, "--model", phantoms.model_path)
    assert "Left out 1 region" in remarks and "Columns not used: 'Remark'" in caplog.text


@pytest.mark.parametrize("listed", [False, True], ids=["folder", "table"])
def test_slides_added_to_a_folder_that_holds_its_results_are_cases(
    command, folder, phantoms, tmp_path, listed
):
    late = (folder / "MC").rename(tmp_path / "late")
    lines = "path", "CC/secret-CC.tif", "HGSC/secret-HGSC.tif", "MC/secret-MC.tif"
    if listed:
        table(folder, *lines[:-1])
    command("classify", folder, "--out", folder, "--model", phantoms.model_path)
    late.rename(folder / "MC")
    if listed:
        table(folder, *lines)
    status, pages, _ = command("report", folder, "--out", tmp_path / "out")
    assert (status, len(pages.splitlines())) == (0, 3)
