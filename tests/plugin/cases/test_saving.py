import subprocess
import sys
from pathlib import Path

from PIL import Image
from qtpy.QtTest import QTest

from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.plugin.slide_dialogs import PixelSizeDialog
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.workflows.classify import classify
from tests.plugin.gestures import drag
from tests.reading.made import read, square, table

# Draws a region with the mouse, commits a read, says so, and goes on until it is killed.
DOOMED = """
import sys, napari
from qtpy.QtTest import QTest
from napari_ovarian.plugin.docks.cases.dock import CasesDock
from tests.plugin.gestures import drag
viewer = napari.Viewer()
dock = CasesDock(viewer)
desk, page = dock.desk, dock.reading
dock.open(sys.argv[1])
while not desk.project: QTest.qWait(10)
desk.begin("A")
while not desk.workup: QTest.qWait(10)
QTest.qWait(50)
desk.station.regions_layer.use("add_rectangle")
drag(desk.station, (500, 500), (600, 650), (700, 800))
for button in page.form.subtypes["EC"], page.form.confidences["certain"], page.commit:
    button.click()
print("committed", flush=True)
napari.run()
"""


def test_a_killed_process_loses_nothing_even_if_the_folder_then_moves(reader, folder):
    command, root = [sys.executable, "-c", DOOMED, folder], Path(__file__).parents[3]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        said = process.stdout.readline()
        process.kill()
    assert said == "committed\n"
    reader.open(folder.rename(folder.with_name("moved")))
    assert reader.desk.history.first == read("EC") and not reader.station.blind
    (region,) = reader.station.regions
    assert abs(region.outline.area / (200 * 300) - 1) < 0.1


def test_two_windows_on_one_project_lose_nothing(
    reader, sit_down, make_napari_viewer, folder, diagnosis_model
):
    other = sit_down(make_napari_viewer(show=True))
    for window in reader, other:
        window.open(folder, model=diagnosis_model)
    reader.station.regions_layer.use("add_rectangle")
    drag(reader.station, (500, 500), (600, 600), (700, 700))
    other.station.set_regions([square(100)])
    for window, note in (reader, "one"), (other, "two"):
        QTest.keyClicks(window.page.notes, note)
    reader.answer("EC")
    other.answer("MC")
    for window in reader, other:
        window.click(window.dock.next)
    reader.click(reader.dock.previous)
    assert len(reader.station.regions) == 2
    assert reader.page.notes.toPlainText() == "one\n\ntwo"
    assert [one.diagnosis for *_, one in reader.desk.history.reads] == ["EC", "MC"]


def test_while_the_share_is_away_nothing_is_revealed_or_left_behind(
    reader, folder, diagnosis_model
):
    reader.open(folder, model=diagnosis_model)
    case, readers = reader.desk.case, reader.desk.journal.path.parent
    away = readers.rename(folder / "away")
    reader.station.set_regions([square(100)])
    reader.answer("EC")
    reader.click(reader.dock.next)
    assert reader.dock.message.text().startswith("Not saved.")
    assert reader.station.blind and reader.desk.case is case
    away.rename(readers)
    reader.click(reader.page.commit, reader.dock.next)
    reader.click(reader.dock.previous)
    assert (reader.desk.history.first, reader.station.regions) == (read("EC"), (square(100),))


def test_batch_results_and_saved_maps_open_with_their_model_and_no_mapping(
    reader, folder, diagnosis_model, monkeypatch
):
    classify(folder, diagnosis_model, out=folder.with_name("night"), heatmaps=())
    monkeypatch.delattr(Analysis, "_classify")
    for worklist in folder.with_name("night"), folder:
        reader.open(worklist)
        reader.go_to("CC")
        reader.answer("CC")
        assert reader.page.answers.verdict.text().startswith("Model: CC (")
        assert not reader.dock.message.text()


def test_a_case_read_before_its_map_was_done_still_gets_the_models_opinion(
    reader, folder, diagnosis_model
):
    reader.open(folder)
    first = reader.desk.case
    reader.answer("EC")
    assert "gives no diagnosis" in reader.page.answers.facts.text()
    reader.desk.go_to(reader.desk.project.cases[2])
    reader.station.set_model(diagnosis_model)
    reader.settle()
    (opinion,) = reader.desk.journal.history(first).opinions.values()
    assert opinion.diagnosis == first.labels[0]


def test_a_slide_is_mapped_once_its_pixel_size_is_given(reader, folder, diagnosis_model):
    with open_slide(folder / "MC" / "secret-MC.tif") as slide:
        Image.fromarray(slide.thumbnail(1024)).save(folder / "plain.png", compress_level=0)
    reader.open(table(folder, "path", "plain.png"), model=diagnosis_model)
    dialog = reader.station.window.findChild(PixelSizeDialog)
    dialog.mpp.setValue(1)
    dialog.ok.click()
    reader.answer("MC")
    assert reader.page.answers.verdict.text().startswith("Model: MC (")
    assert reader.desk.journal.history(reader.desk.case).opinions
