import threading
import time

import napari
import pytest
import shapely

from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin import launch
from napari_ovarian.plugin.slide_state import MAPPING_JOBS
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.slides.regions import Region
from tests.plugin.gestures import add_dock


def test_a_bad_slide_is_refused_before_a_window_opens(tmp_path, monkeypatch):
    monkeypatch.setattr(napari, "Viewer", pytest.fail)
    with pytest.raises(OvarianError, match=r"missing\.svs"):
        launch.view(tmp_path / "missing.svs")


def test_the_window_classifies_and_fits_a_laptop_in_both_themes(
    viewer, pane, state, settle, qtbot, slides, diagnosis_model, monkeypatch
):
    monkeypatch.setattr(napari, "Viewer", type("Ours", (), {"__new__": lambda *_, **__: viewer}))
    launch.open_window(slides["HGSC"], diagnosis_model, classify=True)
    settle()
    assert state.result.diagnosis == "HGSC" and len(viewer.window.dock_widgets) == 3
    for theme in "light", "dark":
        viewer.theme = theme
        least = pane.window.minimumSizeHint()
        assert least.width() <= 1000 and least.height() <= 680  # with room for the desktop's bars


def test_closing_the_window_stops_its_work(viewer, qtbot, slides, monkeypatch):
    def endless(*arguments):
        while True:
            yield time.sleep(0.01), 1, 2

    monkeypatch.setattr(Analysis, "fill", endless)
    add_dock(viewer, "Review")
    pane = Workstation.of(viewer).pane
    pane.open(slides["CC"], regions=[Region(shapely.box(0, 0, 500, 500))])
    pane.live.switch(True)
    qtbot.waitUntil(lambda: pane.heatmap.classes.layer is not None, timeout=60_000)
    viewer.close()
    qtbot.waitUntil(lambda: not {t.name for t in threading.enumerate()} & set(MAPPING_JOBS))
