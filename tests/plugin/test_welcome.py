from pathlib import Path

import napari
import pytest
from napari.utils.notifications import Notification

from napari_ovarian import storage
from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin import launch, samples
from napari_ovarian.plugin.welcome import Welcome
from tests.plugin.gestures import drop


@pytest.fixture
def welcome(viewer, pane, monkeypatch):
    monkeypatch.setattr(napari, "Viewer", type("Ours", (), {"__new__": lambda *_, **__: viewer}))
    pane.widget.show_welcome_screen = True
    launch.open_window()
    return pane.window.findChild(Welcome)


def test_dropped_files_open_without_a_question(welcome, station, pane, slides, tmp_path, qtbot):
    assert welcome.isVisible()
    (tmp_path / "a.kfb").write_bytes(b"KFB")
    drop(pane, tmp_path / "a.kfb")
    assert "KFBIO" in welcome.problem.text()

    drop(pane, slides["HGSC"], slides["CC"])  # napari's own reader also takes a TIFF.
    assert [one.state.slide.path for one in station.panes.shown] == [slides["HGSC"], slides["CC"]]
    assert not welcome.isVisible()
    pane.close()
    assert welcome.isVisible()

    drop(pane, Path(slides["CC"]).parent)
    qtbot.waitUntil(lambda: station.worklist.count == len(slides), timeout=30_000)


def test_the_sample_opens_or_says_why_not(welcome, state, slides, qtbot, monkeypatch, tmp_path):
    monkeypatch.setattr(samples, "OVARY_URL", str(tmp_path / "absent.dzi"))
    welcome.sample.click()
    qtbot.waitUntil(lambda: "does not exist" in welcome.problem.text(), timeout=30_000)
    monkeypatch.setattr(samples, "OVARY_URL", str(slides["CC"]))
    welcome.sample.click()
    qtbot.waitUntil(lambda: state.slide is not None, timeout=30_000)
    assert state.slide.mpp_source == "assumed"


def test_an_unexpected_error_is_logged_without_its_text(monkeypatch, tmp_path):
    monkeypatch.setenv("OVARIAN_HOME", str(tmp_path))
    monkeypatch.setattr(launch, "show_warning", (shown := []).append)
    launch.log_if_unexpected(Notification.from_exception(OvarianError("Jane Roe.svs is empty.")))
    assert not shown
    try:
        try:
            {}["Jane Roe"]
        except KeyError as error:
            raise ValueError("Jane Roe.svs") from error
    except ValueError as error:
        launch.log_if_unexpected(Notification.from_exception(error))
    log = storage.home() / "errors.log"
    assert str(log) in shown[0] and "Roe" not in shown[0] + log.read_text()
    assert all(part in log.read_text() for part in ("ValueError", "KeyError", "without_its_text"))


def test_no_file_opens_during_a_blind_read(welcome, station, pane, slides, qtbot, tmp_path):
    (table := tmp_path / "cases.csv").write_text(f"path\n{slides['CC']}")
    worklist = station.worklist
    worklist.open(table)
    qtbot.waitUntil(lambda: worklist.count == 1, timeout=30_000)
    worklist.begin("A")
    qtbot.waitUntil(lambda: worklist.case is not None, timeout=30_000)
    slide = pane.state.slide

    drop(pane, slides["HGSC"])
    drop(pane, slides["HGSC"], slides["MC"])
    assert worklist.blind and pane.state.slide is slide and len(pane.viewer.layers) == 1
    assert not pane.widget.show_welcome_screen  # A case may have no slide to cover it.
    worklist.change_reader()
    qtbot.waitUntil(lambda: worklist.jobs.idle, timeout=60_000)
    assert pane.widget.show_welcome_screen
