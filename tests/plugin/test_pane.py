import threading

import pytest
import shapely
from napari.components import ViewerModel
from napari.qt import QtViewer

from napari_ovarian import storage
from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.layers import warm_up
from napari_ovarian.plugin.pane import Pane
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.reading.blinding import AnonymousSlide
from napari_ovarian.reading.loose_regions import LooseRegions
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.regions import Region
from napari_ovarian.workflows.classify import classify
from tests.plugin.gestures import drag

ONE, TWO = (Region(shapely.box(n, n, 400.5, 400), f"Region {n}", "Tumour") for n in (1, 2))


def test_the_console_example_of_the_released_manual_works(viewer, slides, qtbot):
    station = Workstation.of(viewer)
    station.open(str(slides["CC"]))
    assert station.result is None
    station.classify_slide()
    qtbot.waitUntil(lambda: station.pane.state.jobs.idle, timeout=120_000)
    assert station.result.composition == pytest.approx(classify(slides["CC"]).composition)


def test_two_panes_in_one_window_each_have_their_own_slide_view_and_results(
    viewer, pane, slides, diagnosis_model, qtbot
):
    beside = QtViewer(ViewerModel())
    beside.setMinimumWidth(400)
    viewer.window.add_dock_widget(beside, name="Second slide")
    other = Pane(beside, pane.window)
    for one, subtype in (pane, "CC"), (other, "HGSC"):
        one.state.set_model(diagnosis_model)
        one.open(slides[subtype])
        one.state.classify_slide()
    qtbot.waitUntil(lambda: pane.state.jobs.idle and other.state.jobs.idle, timeout=120_000)
    for one, subtype in (pane, "CC"), (other, "HGSC"):
        assert one.state.result.diagnosis == subtype and one.overview.isVisible()
        assert [layer.name for layer in one.viewer.layers][1:] == ["Heatmap", "Verdict"]
        assert subtype in one.verdict.labels.labels[0].text()
        assert one.verdict.labels.labels[0].parent() is one.canvas

    view = pane.camera.view
    other.camera.magnify(4)
    other.regions.use("add_rectangle")
    drag(other, (400, 400), (500, 500), (600, 600))
    qtbot.waitUntil(lambda: len(other.state.regions) == 1)
    assert pane.camera.view == view and not pane.state.regions
    other.close()
    assert not other.viewer.layers and len(viewer.layers) == 3 and pane.state.result
    qtbot.waitUntil(lambda: other.state.jobs.idle, timeout=60_000)
    beside.close()


def test_regions_are_on_disk_at_once_and_apart_from_a_worklists(pane, state, slides, tmp_path):
    pane.open(slides["CC"])
    fingerprint = state.slide.fingerprint
    other_window = LooseRegions(fingerprint)
    state.set_regions([ONE])
    other_window.save([TWO])
    assert set(LooseRegions(fingerprint).saved) == {ONE, TWO}  # Each was its window's first.
    with pytest.raises(OvarianError):
        pane.open(tmp_path / "missing.svs")
    assert state.regions == (ONE,)

    pane.open(slides["CC"], "Case 1", regions=[])
    state.set_regions([Region(ONE.outline, "A reader's own")])
    pane.open(slides["CC"])
    assert set(state.regions) == {ONE, TWO}

    pane.close()
    file, messages = storage.home() / "regions" / f"{fingerprint}.sqlite", []
    file.write_bytes(b"damaged" * 100)
    state.message.connect(messages.append)
    pane.open(slides["CC"])
    state.set_regions([ONE])
    assert "will not be saved" in messages[-1] and file.read_bytes() == b"damaged" * 100


def test_opening_a_blind_slides_file_does_not_replace_it(viewer, pane, state, slides, qtbot):
    pane.open(AnonymousSlide(open_slide(slides["CC"]), "Case 1"), "Case 1", regions=[])
    with qtbot.assertNotEmitted(state.slide_changed):
        viewer.open(slides["CC"], plugin="napari-ovarian")
        qtbot.waitUntil(lambda: list(viewer.layers) == [pane.layer])


def test_live_takes_a_jump_at_once_and_a_pan_in_steps(pane, state, slides, settle, monkeypatch):
    pane.open(slides["CC"])
    state.prepare()
    settle()
    views = []
    monkeypatch.setattr(state, "classify_view", views.append)
    pane.camera.magnify(40)
    pane.live.switch(True)
    for place in (200, 200), (200, 205), (800, 800):
        pane.camera.centre(place)
    assert [round(view.centroid.y) for view in views] == [200, 800]


def test_the_first_layer_is_never_made_by_the_warming_thread(viewer, monkeypatch, qtbot):
    """It would race the window for pint's units, and a slide opened at once could fail."""
    threads = []
    monkeypatch.setattr(warm_up, "Image", lambda _: threads.append(threading.current_thread()))
    monkeypatch.setattr(warm_up, "_compile_once", lambda: threads.append(None))
    Workstation.of(viewer)
    qtbot.waitUntil(lambda: None in threads)
    assert threads[0] is threading.main_thread()
