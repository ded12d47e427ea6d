import subprocess
import sys
from pathlib import Path

from PIL import Image
from qtpy.QtTest import QTest

from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.plugin.widgets.slide_dialogs import PixelSizeDialog
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.workflows.classify import classify
from tests.plugin.gestures import drag
from tests.reading.made import read, square, table

# Draws a region with the mouse, commits a read, says so, and goes on until it is killed.
DOOMED = """
import sys, napari
from qtpy.QtTest import QTest
from napari_ovarian.plugin.docks.cases.dock import CasesDock
from napari_ovarian.plugin.workstation import Workstation
from tests.plugin.gestures import drag
viewer = napari.Viewer()
dock = CasesDock(viewer)
station = Workstation.of(viewer)
worklist, pane, page = station.worklist, station.pane, dock.read
worklist.open(sys.argv[1])
while not worklist.count: QTest.qWait(10)
worklist.begin("A")
while not worklist.case: QTest.qWait(10)
QTest.qWait(50)
pane.regions.use("add_rectangle")
drag(pane, (500, 500), (600, 650), (700, 800))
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
    assert reader.worklist.case.history.first == read("EC") and not reader.state.blind
    (region,) = reader.state.regions
    assert abs(region.outline.area / (200 * 300) - 1) < 0.1


def test_two_windows_on_one_project_lose_nothing(
    reader, sit_down, make_napari_viewer, folder, diagnosis_model
):
    other = sit_down(make_napari_viewer(show=True))
    for window in reader, other:
        window.open(folder, model=diagnosis_model)
    reader.pane.regions.use("add_rectangle")
    drag(reader.pane, (500, 500), (600, 600), (700, 700))
    other.state.set_regions([square(100)])
    for window, note in (reader, "one"), (other, "two"):
        QTest.keyClicks(window.page.notes, note)
    reader.answer("EC")
    other.answer("MC")
    for window in reader, other:
        window.click(window.dock.next)
    reader.click(reader.dock.previous)
    assert len(reader.state.regions) == 2
    assert reader.page.notes.toPlainText() == "one\n\ntwo"
    assert [one.diagnosis for *_, one in reader.worklist.case.history.reads] == ["EC", "MC"]


def test_while_the_share_is_away_nothing_is_revealed_or_left_behind(
    reader, folder, diagnosis_model
):
    reader.open(folder, model=diagnosis_model)
    index, readers = reader.worklist.index, reader.worklist._sitting.journal.path.parent
    away = readers.rename(folder / "away")
    reader.state.set_regions([square(100)])
    reader.answer("EC")
    reader.click(reader.dock.next)
    assert reader.dock.message.text().startswith("Not saved.")
    assert reader.state.blind and reader.worklist.index == index
    away.rename(readers)
    reader.click(reader.page.commit, reader.dock.next)
    reader.click(reader.dock.previous)
    assert (reader.worklist.case.history.first, reader.state.regions) == (
        read("EC"),
        (square(100),),
    )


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
    first = reader.worklist._project.cases[0]
    reader.answer("EC")
    assert "gives no diagnosis" in reader.page.answers.facts.text()
    reader.worklist.go_to(2)
    reader.state.set_model(diagnosis_model)
    reader.settle()
    (opinion,) = reader.worklist._sitting.journal.history(first).opinions.values()
    assert opinion.diagnosis == first.labels[0]


def test_a_slide_is_mapped_once_its_pixel_size_is_given(reader, folder, diagnosis_model):
    with open_slide(folder / "MC" / "secret-MC.tif") as slide:
        Image.fromarray(slide.thumbnail(1024)).save(folder / "plain.png", compress_level=0)
    reader.open(table(folder, "path", "plain.png"), model=diagnosis_model)
    dialog = reader.pane.window.findChild(PixelSizeDialog)
    dialog.mpp.value = 1
    dialog.ok.click()
    reader.answer("MC")
    assert reader.page.answers.verdict.text().startswith("Model: MC (")
    assert reader.worklist._sitting.journal.history(reader.worklist._project.cases[0]).opinions
