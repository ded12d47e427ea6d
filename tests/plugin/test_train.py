"""The Train dock in a real window."""

import pytest

from napari_ovarian.demo.phantoms import tissue_outline, tumour_outline, write_phantom
from napari_ovarian.plugin import dialogs
from napari_ovarian.slides.regions import Region
from napari_ovarian.workflows.catalogue import load_model
from tests.nodules import inner_box, table
from tests.plugin.gestures import add_dock, choose, drag, readable

SIZE = 1024


@pytest.fixture
def dock(viewer, station, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: tmp_path / "ours.safetensors")
    dock = add_dock(viewer, "Train")
    yield dock
    qtbot.waitUntil(lambda: dock.jobs.idle and dock.teaching.teacher.jobs.idle, timeout=60_000)


def test_teaching_maps_and_learns_again_across_slides(station, dock, settle, qtbot, tmp_path):
    page, teacher = dock.teaching, dock.teaching.teacher
    for seed in 1, 2:
        write_phantom(tmp_path / f"{seed}.tif", "HGSC", seed, SIZE, tumour_share=0.3)
    station.open(tmp_path / "1.tif")
    tumour = tumour_outline(1, SIZE, 0.3)
    stroma = tissue_outline(1, SIZE) - tumour
    page.tools.buttons["add_rectangle"].click()
    for label, outline in ("tumour ", tumour), ("Stroma", stroma):
        page.label.setCurrentText(label)
        top, left, bottom, right = inner_box(outline).bounds
        drag(station, (top, left), (top + 30, left + 30), (bottom, right))
    qtbot.waitUntil(lambda: station.model.name == "taught", timeout=120_000)
    settle()
    first, patch_map = station.model, station.analysis.map
    assert set(first.classes) == {"Tumour", "Stroma"} and station.result.status == "mapped"
    assert "not validated" in station.heatmap.classes.layer.name
    for label, outline in ("Tumour", tumour), ("Stroma", stroma):
        shares = patch_map.probabilities[patch_map.grid.cells_in(outline.buffer(-40))]
        assert (shares.argmax(axis=1) == first.classes.index(label)).mean() > 0.8

    station.open(tmp_path / "2.tif")
    station.set_regions([Region(inner_box(tumour_outline(2, SIZE, 0.3)))])
    station.set_subject(0)
    page.label.setCurrentText("Nodule")
    page.relabel.click()
    qtbot.waitUntil(lambda: station.model is not first, timeout=120_000)
    assert len(station.model.classes) == 3 and "from 2 slides" in readable(page)
    page.save.click()
    saved = load_model(tmp_path / "ours.safetensors")
    assert saved.checksum == station.model.checksum and not saved.card.diagnoses

    station.blind = True
    assert not teacher.active and not dock.tabs.isVisible()


def test_a_cohort_trains_in_the_background_and_shows_its_card(
    station, dock, qtbot, phantoms, slides, tmp_path
):
    page = dock.cohort
    assert not page.start.isEnabled()
    page.path.setText(str(tmp_path / "missing.csv"))
    page.start.click()
    qtbot.waitUntil(lambda: "missing.csv" in page.problem.text(), timeout=60_000)

    header, *rows = phantoms.cohort.read_text().splitlines()
    table = tmp_path / "few.csv"
    table.write_text("\n".join([header, *(f"{phantoms.cohort.parent / row}" for row in rows[:9])]))
    page.path.setText(f'"{table}"')
    page.start.click()
    page.busy.cancel.click()
    qtbot.waitUntil(lambda: dock.jobs.idle, timeout=60_000)
    assert not (tmp_path / "ours.safetensors").exists()

    choose(page.task, "A diagnosis for each slide")
    choose(page.finder.box, "None: read all the tissue")
    page.start.click()
    station.open(slides["CC"])
    qtbot.waitUntil(lambda: dock.tabs.currentWidget() is dock.card, timeout=240_000)
    assert "HGSC 3, CC 3 and MC 3" in page.overview.toPlainText()
    validation = load_model(tmp_path / "ours.safetensors").card.validation
    words = dock.card.text.toPlainText().split()
    row = [validation.classes[0], *map(str, validation.confusion[0])]
    assert " ".join(row) in " ".join(words) and "balanced" in words
    assert station.model.name == "tissue"
    dock.card.use.click()
    assert station.model.name == "ours" and station.model.card.diagnoses


def test_a_taught_model_or_a_file_can_be_the_tumour_finder(
    dock, qtbot, nodules, tmp_path, monkeypatch
):
    page, teacher = dock.cohort, dock.teaching.teacher
    assert page.finder.chosen == "tissue"
    monkeypatch.setattr(dialogs, "file_to_open", lambda *_: tmp_path / "finder.safetensors")
    choose(page.finder.box, "A model file…")
    assert page.finder.chosen == tmp_path / "finder.safetensors"

    teacher.model = nodules.finder
    teacher.changed.emit()
    choose(page.finder.box, "The model that you taught")
    page.path.setText(str(table(nodules, tmp_path, more=[(nodules.slides["stroma"], "CC")])))
    page.start.click()
    qtbot.waitUntil(lambda: dock.tabs.currentWidget() is dock.card, timeout=240_000)
    assert dock.card.model.card.finder.checksum == nodules.finder.checksum
    assert "unseen-stroma.tif, so it takes no part" in dock.card.text.toPlainText()
    teacher.forget()
    assert page.finder.chosen == "tissue"
