"""What any widget, including one that is yet to be written, can reach during a blind read."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path

import pytest
from qtpy.QtCore import QObject
from qtpy.QtGui import QGuiApplication
from qtpy.QtTest import QTest
from qtpy.QtWidgets import (
    QLineEdit,
    QPlainTextEdit,
    QTextBrowser,
)

from napari_ovarian.cells.content import TumourContent
from napari_ovarian.cells.nuclei import Nuclei
from napari_ovarian.cells.section import CountedSection
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.result import Result
from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.reading.case_analysis import CaseAnalysis
from napari_ovarian.reading.history import History
from napari_ovarian.reading.records import Consensus, ModelOpinion, Stain
from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.regions import Region
from tests.networks import second_look_model
from tests.plugin.gestures import add_dock, readable
from tests.reading.made import read, square, table

ANSWERS = Analysis, Result, ModelOpinion, Consensus, Nuclei, CountedSection, TumourContent


def reachable(start):
    """Everything that public attributes lead to, through our objects and through containers."""
    found, waiting = {}, [start]
    while waiting:
        if id(one := waiting.pop()) in found:
            continue
        found[id(one)] = one
        if isinstance(one, Mapping):
            waiting += [*one, *one.values()]
        elif isinstance(one, list | tuple | set):
            waiting += one
        elif isinstance(one, History):  # Its properties make further histories without end.
            waiting += vars(one).values()
        elif type(one).__module__.startswith(("napari_ovarian", "types")):
            names = {name for name in dir(one) if name[0] != "_"} - set(dir(QObject))
            names -= {"model_fields", "model_computed_fields", "model_fields_set"}
            values = (getattr(one, name, None) for name in names if not isinstance(one, ANSWERS))
            waiting += [value for value in values if not callable(value)]
        elif hasattr(one, "metadata"):  # a layer
            waiting += [one.metadata, one.name, one.source.path]
    return list(found.values())


def leaks(reader):
    worklist = reader.worklist
    listed = [worklist.listed(index) for index in range(worklist.count)]
    things = reachable([Workstation.of(reader.viewer), list(reader.viewer.layers), listed])
    texts = {str(one) for one in things if isinstance(one, str | Path) and "secret" in str(one)}
    return texts | {type(one).__name__ for one in things if isinstance(one, ANSWERS)}


def test_committing_before_the_model_has_finished_gives_its_verdict_and_opinion(
    reader, folder, diagnosis_model, monkeypatch, qtbot
):
    def stalled(case_analysis, rows, progress, workers=None):
        while True:
            progress("Classifying", 0, 1)
            time.sleep(0.01)

    reader.state.set_model(diagnosis_model)
    with monkeypatch.context() as patch:
        patch.setattr(CaseAnalysis, "fill", stalled)
        reader.worklist.open(table(folder, "path", "CC/secret-CC.tif"))
        reader.settle()
        reader.worklist.begin("A")
        qtbot.waitUntil(
            lambda: reader.worklist.jobs.progress("map") == ("Classifying", 0, 1), timeout=60_000
        )
    reader.worklist.record(read("EC"))
    reader.settle()
    assert reader.page.answers.verdict.text().startswith("Model: CC (")
    (opinion,) = reader.worklist._sitting.journal.history(
        reader.worklist._open.analysis.case
    ).opinions.values()
    assert opinion.diagnosis == "CC"


def test_no_answer_can_be_reached_until_the_read_is_committed(reader, folder, diagnosis_model):
    rows = [
        f"{path},secret label,secret case,secret block"
        for path in ("CC/secret-CC.tif", "MC/secret-MC.tif")
    ]
    train = add_dock(reader.viewer, "Train")
    reader.open(table(folder, "path,label,case,block", *rows), model=diagnosis_model)
    reader.state.set_regions([square(300, 500)])
    reader.state.classify_slide()
    reader.settle()
    assert isinstance(reader.worklist._sitting.journal.entries[0].fact, ModelOpinion), (
        "the model has finished"
    )
    assert any(isinstance(one, Region) for one in reachable(Workstation.of(reader.viewer)))
    assert leaks(reader) == set() and train.tabs.isHidden()
    with pytest.raises(AttributeError):
        reader.state.slide.source.files  # noqa: B018
    with pytest.raises(OvarianError, match="no report until"):
        reader.worklist.report_names()

    view, layer = reader.pane.camera.view, reader.pane.layer
    reader.answer("EC")
    assert leaks(reader) >= {
        *("Analysis", "Result", "ModelOpinion", "secret label", "secret case", "secret block"),
        str(folder / "CC" / "secret-CC.tif"),
    }
    assert not train.tabs.isHidden() and reader.state.can_undo
    assert (reader.pane.camera.view, reader.pane.layer) == (view, layer)


def seen_blind(reader, station, page):
    """All the words and pictures that a reader can get with two slides side by side at 20×."""
    panes = station.panes
    assert len(panes.hidden_images) == 1
    panes.show_image(*panes.hidden_images)
    for pane in panes.shown:
        pane.state.set_regions([square(300, name="Mine")])
        pane.state.set_marks([Mark("ruler", ((400, 400), (600, 700)))])
        pane.state.set_subject(0)
        pane.state.classify_slide()
        pane.camera.magnify(20)
        pane.camera.centre((500, 500))
    for tabs in reader.dock.tabs, page.tabs:
        for index in filter(tabs.isTabVisible, range(tabs.count())):
            tabs.setCurrentIndex(index)
            reader.settle()
    page.tabs.setCurrentIndex(
        [page.tabs.tabText(i) for i in range(page.tabs.count())].index("Cells")
    )
    QTest.qWait(400)  # for the dots, which would come once the view is still
    reader.settle()
    page.figure.copy()
    reader.wait_for(page.figure.jobs, *(pane.state.jobs for pane in panes.shown))

    window, listing = reader.pane.window, reader.dock.case_list.list
    words = [readable(reader.dock), readable(page), *(pane.state.name for pane in panes.shown)]
    words += [field.text() for field in reader.dock.findChildren(QLineEdit)]
    words += [
        w.toPlainText()
        for kind in (QPlainTextEdit, QTextBrowser)
        for w in window.findChildren(kind)
    ]
    words += [
        listing.item(0).text(),
        *(layer.name for p in panes.shown for layer in p.viewer.layers),
    ]
    pictures = QGuiApplication.clipboard().image(), listing.item(0).icon().pixmap(44).toImage()
    assert not pictures[0].isNull() and not leaks(reader)
    return "\n".join(words), pictures


def test_a_blind_read_looks_the_same_whatever_stains_answers_and_colleagues_the_case_has(
    reader, station, stained_case, folder, diagnosis_model, tmp_path
):
    page, worklist = add_dock(reader.viewer, "Review"), reader.worklist
    reader.pane.window.setFixedSize(900, 768)  # Otherwise a long page could enlarge the figure.
    bare = shutil.copytree(folder, tmp_path / "bare")
    rows = "CC/secret-CC.tif,S1,0.5", "HGSC/secret-HGSC.tif,S1,0.5"  # fine enough to count nuclei
    reader.open(table(bare, "path,case,mpp", *rows), "B", diagnosis_model)
    without = seen_blind(reader, station, page)

    # A colleague reads the whole case in this very window, and leaves all that they can.
    named = "MC/secret-MC.tif,S1,,secret marker,secret block,secret label"
    header = "path,case,mpp,stain,block,label"
    table(folder, header, "secret-unnamed.svs,S1", rows[0], named, rows[1])
    worklist.change_reader()
    reader.open(stained_case, "A")
    worklist.record(read("MC"))
    for index in 1, 2, 3:
        station.panes.show_image(index)
    for pane in station.panes.shown:
        pane.state.set_regions([square(200, name="secret region")])
        pane.state.set_marks([Mark("arrow", ((450, 450), (550, 550)), "secret arrow")])
    reader.pane.camera.magnify(20)
    QTest.qWait(400)
    reader.wait_for(*(pane.state.jobs for pane in station.panes.shown))
    worklist.type(note="secret note", comment="secret comment", items={"Side": "secret side"})
    worklist.record(
        Stain(marker="secret stain", result="positive"),
        Stain(marker="WT1", result="positive"),
        Consensus(diagnosis="secret consensus", readers=("A", "C")),
        read("secret diagnosis", True),
    )
    reader.dock.agreement.consensus.regions.setChecked(True)
    reader.tab("Agreement")
    assert leaks(reader) >= {"Result", "Consensus", "Nuclei", "secret marker", "secret arrow"}

    worklist.change_reader()
    reader.open(stained_case, "B")
    words, pictures = seen_blind(reader, station, page)
    assert words.splitlines() == without[0].splitlines() and pictures == without[1]


def test_a_second_look_is_taken_unseen(reader, tmp_path):
    page, model = add_dock(reader.viewer, "Review"), second_look_model(tmp_path)
    (tmp_path / "list.csv").write_text("path,mpp\nnew.png,0.25")
    reader.open(tmp_path / "list.csv", model=model)
    (analysis,) = reader.worklist._open.analysis.analyses.values()
    second_look = page.findings.second_look
    assert analysis.second_look and not leaks(reader)
    assert not (second_look.words.text() or second_look.gallery.buttons)
    reader.answer("EC")
    assert "second look at" in second_look.words.text() and second_look.gallery.buttons
