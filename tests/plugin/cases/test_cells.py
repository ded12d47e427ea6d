"""The Cells tab, on a lone slide and in a worklist."""

import shutil

import numpy as np
import pytest
import shapely
from qtpy.QtGui import QColor
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QDialogButtonBox

from napari_ovarian import open_slide, storage
from napari_ovarian.cells.content import Minimums
from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.cells import NUCLEUS_COLOURS
from napari_ovarian.exports.tumour_content import OUT_OF_DATE, reported_areas
from napari_ovarian.plugin.controllers.cells import BLIND
from napari_ovarian.plugin.docks.slide.tabs.cells.figures import EstimateDialog
from napari_ovarian.reading.journal import Journal
from napari_ovarian.reading.records import EarlyLook, Read
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.transforms import applied
from napari_ovarian.workflows.report import report
from tests.plugin.gestures import add_dock, drag, readable
from tests.sections import drawn_section, nodule

BOX = Region(shapely.box(300, 300, 700, 700), "Box")
MPP = 3.0  # A phantom is then 3 mm across, and can hold an area to dissect.


@pytest.fixture(autouse=True)
def no_earlier_records(tmp_path, monkeypatch):
    monkeypatch.setenv("OVARIAN_HOME", str(tmp_path / "home"))


@pytest.fixture
def tab(viewer):
    page = add_dock(viewer, "Review")
    page.tabs.setCurrentIndex(
        [page.tabs.tabText(i) for i in range(page.tabs.count())].index("Cells")
    )
    return page.cells


def pretend_counted(station, path, share):
    """The window then takes a drawn count for the slide's own."""
    with open_slide(path, MPP) as slide:
        section = drawn_section(share, (3.072, 3.072), (MPP, MPP), per_mm2=3000)
        station.ranking.kept[slide.fingerprint, (MPP, MPP)] = section


def look_at(pane, qtbot, angle=0):
    pane.camera.magnify(20)
    pane.camera.centre((500, 500))
    pane.camera.turn_to(angle, mirrored=False)
    QTest.qWait(200)
    qtbot.waitUntil(lambda: pane.dots.dots is not None and pane.state.jobs.idle, timeout=120_000)
    nuclei = pane.dots.dots.nuclei
    nearest = np.hypot(*(nuclei.positions - (540, 560)).T).argmin()
    return nuclei.positions[nearest], nuclei.classes[nearest]


def override(tab, percent, reason):
    tab.figures.override.click()
    dialog = tab.findChildren(EstimateDialog)[-1]
    dialog.percent.setValue(percent)
    dialog.reason.setText(reason)
    dialog.findChild(QDialogButtonBox).accepted.emit()
    return dialog


def test_a_region_is_counted_corrected_and_overridden_and_nothing_is_lost(
    tab, pane, state, slides, settle, qtbot, monkeypatch, tmp_path
):
    pane.open(open_slide(slides["HGSC"], 0.5))
    state.set_regions([BOX])
    state.set_subject(0)
    position, kind = look_at(pane, qtbot, angle=30)
    before, layer = tab.cells.content.figures.counts, pane.dots.slot.layer
    assert sum(before.values()) > 20 and "Lymphocytes in stroma" in readable(tab)
    y, x = applied(pane.camera.to_screen, position[None])[0].astype(int).tolist()
    assert pane.canvas.grabFramebuffer().pixelColor(x, y) == QColor(NUCLEUS_COLOURS[kind])
    tint = layer.metadata["tint"]()
    assert tint.cells[tuple(((position - tint.start) / tint.step).astype(int))] == kind + 1

    was = list(before)[kind]
    now = "lymphocyte" if was != "lymphocyte" else "tumour"
    tab.corrector.buttons[now].click()
    drag(pane, position + 2)
    settle()
    after = before | {was: before[was] - 1, now: before[now] + 1}
    assert tab.cells.content.figures.counts == after
    assert not override(tab, 15, "<b>benign</b> glands").isVisible()

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", lambda *_: (_ for _ in ()).throw(OvarianError("Disk full.")))
        tab.corrector.undo.click()
        dialog = override(tab, 90, "")
        assert dialog.isVisible() and "Not saved. Disk full." in readable(pane.window)
        dialog.reject()

    pane.open(slides["CC"])
    assert pane.dots.dots is None and not tab.cells.journal.records.corrections
    pane.open(open_slide(slides["HGSC"], 0.5))
    state.set_subject(0)
    assert tab.cells.content.figures.counts == after  # before anything has been counted again
    assert "15% of nuclei are tumour (reader's estimate)" in readable(tab)
    assert "<b>benign</b>" in readable(tab)
    tab.corrector.undo.click()
    settle()
    assert (tab.cells.content.figures.counts, tab.cells.content.own_percent) == (before, 15)

    (page,) = report(slides["HGSC"], tmp_path / "report", mpp=0.5)
    text = page.read_text(encoding="utf-8")
    assert "Box: 15% of nuclei are tumour" in text
    assert "&lt;b&gt;benign" in text and "secret" not in text

    look_at(pane, qtbot)
    pane.camera.magnify(5)
    assert not pane.dots.slot.layer.visible
    tab.hide()
    assert pane.dots.slot.layer is None


def test_a_coarse_slide_is_refused_in_words(tab, pane, slides, settle):
    pane.open(open_slide(slides["HGSC"], 2))
    settle()
    assert "too coarse" in tab.problem.text() and not tab.body.isVisible()


def test_a_case_is_ranked_and_its_area_is_reported_as_signed(
    reader, tab, station, slides, tmp_path, qtbot
):
    rows = ["path,case,block,mpp"]
    for block, (name, inside) in enumerate([("CC", 0.1), ("HGSC", 0.9)], start=1):
        pretend_counted(station, slides[name], nodule((1.5, 1.5), 1.3, inside))
        rows.append(f"{shutil.copy(slides[name], tmp_path)},S26-1,A{block},{MPP}")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    reader.open(tmp_path / "list.csv")
    worklist, state, cells = reader.worklist, reader.state, tab.cells

    reader.pane.camera.magnify(20)
    QTest.qWait(200)
    cells.propose(print)
    assert tab.problem.text() == BLIND and not tab.body.isVisible() and state.jobs.idle
    assert reader.pane.dots.slot.layer is None and not station.ranking.slides

    worklist.record(EarlyLook())
    reader.click(tab.chooser.rank)
    titles = [tab.chooser.slides.item(row).text() for row in range(2)]
    assert "(A2)" in titles[0] and "meets" in titles[0] and "no area" in titles[1]
    reader.click(tab.chooser.propose)
    assert not state.regions and "No area" in tab.chooser.no_area.text()
    reader.pick(tab.chooser.slides, 0)
    reader.click(tab.chooser.propose, tab.chooser.propose)
    (area,) = state.regions
    assert cells.reported and cells.content.adequacy == "adequate"
    assert cells.journal.labels == {"Case": "S26-1", "Block": "A2", "Slide": "Slide 2"}
    cells.save_sheet(area, tmp_path / "sheet.pdf", print)
    reader.settle()
    assert (tmp_path / "sheet.pdf").read_bytes().startswith(b"%PDF")

    def reported():
        return list(reported_areas(worklist._open.analysis, worklist.case.history.as_signed))

    override(tab, 60, "")
    state.change_region(0, outline=area.outline.buffer(-60))
    assert reported()[0].summary == OUT_OF_DATE
    reader.settle()
    assert reported()[0].content == cells.content and cells.content.own_percent is None
    state.undo()
    worklist.record(Read(diagnosis="HGSC", confidence="certain", signed=True))
    tab.chooser.percent.setValue(70)
    assert cells.content.minimums == Minimums(70) and cells.content.adequacy == "inadequate"
    assert "the tumour content" in worklist.case.history.unsigned_changes
    (signed,) = reported()
    assert signed.title == "Slide 2, block A2, Area to dissect"
    assert signed.content.own_percent == 60 and signed.content.adequacy == "adequate"
    assert not (storage.home() / "cells").exists()
