import re

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QDesktopServices, QGuiApplication
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog, QLineEdit, QListWidget, QPlainTextEdit

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.docks.cases.tabs.stains import HIDDEN
from napari_ovarian.plugin.docks.slide.dock import ReviewDock
from napari_ovarian.plugin.docks.slide.model_chooser import OPEN
from napari_ovarian.plugin.widgets import file_dialogs
from napari_ovarian.slides.opening import open_slide
from tests.plugin.gestures import add_dock, choose, press, readable
from tests.reading.made import square, table

MARKUP = "<b>=1+1</b>"


def on_screen(reader):
    """All the words of the window, with those that napari shows under the mouse."""
    viewer, words = reader.viewer, []
    for tab in "List", "Stains", "Agreement", "Read":
        reader.tab(tab)
    words.append(readable(reader.pane.window))
    for kind, text in (QLineEdit, QLineEdit.text), (QPlainTextEdit, QPlainTextEdit.toPlainText):
        words += map(text, reader.dock.findChildren(kind))
    for listing in reader.dock.findChildren(QListWidget):
        items = map(listing.item, range(listing.count()))
        words += [item.text() + item.toolTip() for item in items]
    words.append(reader.dock.agreement.figures.toPlainText())
    listed = viewer.window._qt_viewer.layers.model()
    words += [
        listed.index(i, 0).data(Qt.ItemDataRole.ToolTipRole) for i in range(listed.rowCount())
    ]
    for layer in viewer.layers:
        words += [layer.name, layer.source.path, layer.get_status((500, 500), world=True)]
        words.append(getattr(getattr(layer, "text", None), "values", ""))
    return "\n".join(map(str, [*words, viewer.title, viewer.status, viewer.tooltip.text]))


def test_a_blind_case_shows_nothing_of_its_answer_until_the_read_is_committed(
    reader, viewer, folder, diagnosis_model
):
    viewer.window.add_dock_widget(ReviewDock(viewer))
    (folder / "CC").rename(folder / "secret label")
    (folder / "secret label" / "secret-broken.svs").write_bytes(b"II*\0")
    reader.open(folder, model=diagnosis_model)
    reader.go_to("HGSC")
    blank = on_screen(reader)

    def hidden(screen):
        return "secret" not in screen and not re.search(
            r"[CM]C \(\d|Reference:|To separate", screen
        )

    for index, case in enumerate(reader.worklist._project.cases):
        reader.worklist.go_to(index)
        reader.settle()
        if reader.state.slide:
            (opinion,) = reader.worklist._sitting.journal.history(case).opinions.values()
            assert opinion.diagnosis and reader.state.result is None
            reader.state.set_regions([square(300, 500)])
            reader.settle()
        else:
            assert "cannot be opened" in reader.page.answers.flags.text()
        screen = on_screen(reader)
        assert hidden(screen) and HIDDEN in screen
        assert all(screen.count(name) <= blank.count(name) for name in ("HGSC", "CC", "MC"))
        assert not [layer for layer in viewer.layers if "eatmap" in layer.name and layer.visible]

    reader.go_to("MC")
    reader.answer("EC")
    assert re.search(r"Model: MC \(\d+%\)\nReference: MC", screen := on_screen(reader))
    assert "secret-MC.tif" in screen and "secret-HGSC" not in screen and "secret-CC" not in screen
    assert [layer for layer in viewer.layers if "eatmap" in layer.name and layer.visible]
    reader.go_to("HGSC")
    assert reader.state.blind and not re.search(r"MC \(\d|Reference:", on_screen(reader))


def test_commit_disagree_stain_sign_amend_and_report(
    reader, folder, diagnosis_model, tmp_path, monkeypatch
):
    rows = "CC/secret-CC.tif,CC,S27-1,A1", "MC/secret-MC.tif,CC,S27-1,B2"
    reader.open(table(folder, "path,label,case,block", *rows), model=diagnosis_model)
    page, stains, worklist = reader.page, reader.dock.stains, reader.worklist
    reader.click(page.form.subtypes["CC"])
    assert not page.commit.isEnabled()  # without a confidence
    reader.pick(page.slides, 1)
    assert reader.state.slide.fingerprint == open_slide(folder / "MC/secret-MC.tif").fingerprint
    reader.click(page.form.confidences["unsure"], page.commit)
    QTest.mouseDClick(page.commit, Qt.MouseButton.LeftButton)  # the second half of a double click
    assert worklist.case.history.status == "To sign: CC"
    lines = [page.slides.item(i).text()[:18] for i in range(2)]
    assert lines == ["≠ Slide 1 (A1): CC", "≠ Slide 2 (B2): MC"]
    assert "disagrees with the diagnosis of CC on Slide 2" in page.answers.flags.text()

    reader.click(next(b for b in page.answers.disputed.buttons if b.text() == "CC"))
    assert (reader.state.slide.path.name, reader.pane.selected.patch.label) == (
        "secret-CC.tif",
        "CC",
    )

    before = reader.state.result
    reader.tab("Stains")
    assert re.fullmatch("Napsin A: .*positive in CC.* negative in MC.?", stains.advice.text())
    choose(stains.results["Napsin A"], "negative")
    choose(stains.results["p53"], "equivocal")
    reader.answer("CC")
    assert "unusual for CC" in stains.unusual.text()
    assert reader.state.result == before and not page.commit.isEnabled()

    QTest.keyClicks(page.form.other, MARKUP)
    assert not page.commit.isEnabled()  # without a reason
    QTest.keyClicks(page.reason, "Seen again")
    reader.click(page.commit)
    assert page.reads.text().splitlines() == [
        "Blind read: CC, unsure",
        "Signed, superseded: CC, certain",
        f"Amended: {MARKUP}, certain",
    ]
    assert {entry.model for entry in worklist._sitting.journal.entries} == {
        diagnosis_model.checksum
    }

    path, opened = tmp_path / "report.html", []
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    page.report.name.selectAll()
    QTest.keyClicks(page.report.name, "Study 12")
    reader.click(page.report.page, page.report.text)
    assert "<h1>Study 12</h1>" in path.read_text(encoding="utf-8")
    assert [url.toLocalFile() for url in opened] == [path.as_posix()]
    assert QGuiApplication.clipboard().text().startswith(f"Study 12\nAmended: {MARKUP}, certain (A")
    reader.tab("Agreement")
    assert f"CC to {MARKUP}" in reader.dock.agreement.figures.toPlainText()


def test_readers_are_blind_to_each_other_and_early_looks_are_recorded(
    reader, folder, diagnosis_model
):
    reader.open(folder, "A", diagnosis_model)
    for label in "HGSC", "CC", "MC":
        reader.go_to(label)
        QTest.keyClicks(reader.page.notes, "secret of A")
        reader.answer(label)
    reader.tab("List")
    reader.click(reader.dock.case_list.leave)
    assert not reader.viewer.layers and not reader.dock.start.reader.currentText()

    reader.open(folder, "B")
    assert reader.state.blind and "secret" not in on_screen(reader)
    assert not reader.page.commit.isEnabled()
    reader.go_to("CC")
    reader.click(reader.page.reveal)
    assert not reader.state.blind
    reader.answer("CC")
    reader.go_to("MC")
    reader.answer("EC")
    reader.tab("Agreement")
    text = reader.dock.agreement.figures.toPlainText()
    assert "A (rows) and B\nThey agree in 0 of 1" in text and "answers first: 1" in text
    assert "HGSC" not in text  # B has yet to read that case

    reader.tab("List")
    reader.dock.case_list.blind.click()
    reader.go_to("HGSC")
    assert reader.worklist.case.history.looked_early and not reader.state.blind


def test_the_next_case_is_ready_and_nothing_of_the_last_one_stays(reader, folder, diagnosis_model):
    reader.open(folder, model=diagnosis_model)
    pane, state, page, first = reader.pane, reader.state, reader.page, reader.state.slide
    state.set_regions([square(300, name="Left behind")])
    QTest.keyClicks(page.notes, "Left behind")
    reader.answer("LGSC")
    picture = np.array(first.thumbnail(32))

    reader.dock.next.click()
    QApplication.processEvents()
    assert state.slide and not reader.worklist._open.analysis.unfinished  # with no waiting
    reader.settle()
    assert not np.array_equal(state.slide.thumbnail(32), picture)
    slide_layer, regions_layer = reader.viewer.layers  # The second is emptied and used again.
    assert slide_layer.name == reader.worklist.case.code
    assert not regions_layer.data and not state.regions
    assert "Left behind" not in on_screen(reader)
    assert page.form.read(False) is None and not page.answers.disputed.buttons

    press(pane, "PgUp")
    reader.settle()
    assert (page.notes.toPlainText(), state.regions[0].name) == ("Left behind",) * 2
    reader.tab("List")
    listing = reader.dock.case_list.list
    reader.settle()
    assert [listing.item(i).text().split("\n")[1] for i in (0, 1)] == ["To sign: LGSC", "To read"]
    assert listing.item(0).icon().pixmap(44).toImage().pixelColor(22, 22).alpha()
    reader.pick(listing, 2)
    assert reader.dock.title.text().endswith("3 of 3 · A") and not reader.dock.next.isEnabled()
    assert reader.dock.minimumSizeHint().width() <= 290

    pane.open(folder / "CC" / "secret-CC.tif")  # as with File > Open
    records = len(reader.worklist._sitting.journal.entries)
    state.set_regions([square(100)])
    assert reader.worklist.case is None and len(reader.worklist._sitting.journal.entries) == records


def test_a_failure_in_the_background_names_no_file(reader, folder):
    reader.open(folder)
    ahead = reader.worklist._project.cases[1]
    reader.worklist.jobs.failed.emit("map", OvarianError(f"Cannot read {ahead.rows[0].path}."))
    assert reader.dock.message.text() == f"Cannot read {ahead.blind_name}."


def test_no_dialog_lists_files_for_a_model_during_a_blind_read(reader, folder, monkeypatch):
    page, asked = add_dock(reader.viewer, "Review"), []
    monkeypatch.setattr(file_dialogs, "file_to_open", lambda *arguments: asked.append(arguments))
    reader.open(folder)
    page.models.box.activated.emit(page.models.box.findText(OPEN))
    assert not asked and "once you have committed" in page.message.text()
    reader.answer("EC")
    page.models.box.activated.emit(page.models.box.findText(OPEN))
    assert asked
