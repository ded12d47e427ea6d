"""The Review dock in a real window, driven by mouse and keyboard."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
import shapely
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QLabel

from napari_ovarian.diagnosis import mixtures
from napari_ovarian.diagnosis.verdict import PREMISE
from napari_ovarian.plugin import dialogs
from napari_ovarian.plugin.docks.slide import wording
from napari_ovarian.plugin.docks.slide.models import OPEN
from napari_ovarian.plugin.widgets import RESEARCH_USE
from napari_ovarian.slides.regions import Region
from tests.plugin.gestures import LEFT, add_dock, choose, drag, point, press, readable

MIDDLE = shapely.box(200, 200, 850, 850)


@pytest.fixture
def dock(viewer, station, qtbot):
    dock = add_dock(viewer, "Review")
    qtbot.wait(20)
    return dock


def test_regions_drawn_on_a_real_slide_are_mapped(viewer, station, dock, settle, qtbot, data):
    assert "No slide is open" in readable(dock) and not dock.slide.isEnabled()
    viewer.open(data / "slides" / "CMU-1-Small-Region.svs", plugin="napari-ovarian")
    qtbot.waitUntil(dock.slide.isEnabled)
    dock.regions.click()
    page, tools = dock.region_list, dock.region_list.drawing.buttons
    tools["add_rectangle"].click()
    drag(station, (200, 200))
    assert not station.regions
    drag(station, (1500, 900), (1800, 1200), (2300, 1500))
    settle()
    np.testing.assert_allclose(station.regions[0].outline.bounds, (1500, 900, 2300, 1500), atol=9)
    layer = station.heatmap.classes.layer
    cells = shapely.points((np.argwhere(layer.data) + 0.5) * station.analysis.map.grid.step)
    assert len(cells) > 100 and station.regions[0].outline.contains(cells).all()
    assert page.table.item(0, 1).text() == "0.12" and "%" in page.table.item(0, 2).text()
    for text in wording.NO_DIAGNOSIS, RESEARCH_USE, station.model.card.note[1:], "0.499 µm":
        assert text in readable(dock)

    tools["add_ellipse"].click()
    drag(station, (600, 1000), (800, 1200), (1200, 1400))
    tools["add_polygon_lasso"].click()
    drag(station, (2400, 700), (2400, 1200), (2900, 1200), (2900, 700), (2650, 700))
    tools["add_polygon"].click()
    for corner in (300, 1600), (300, 2100), (900, 2100):
        drag(station, corner)
    point(station, (900, 1900))
    press(station, "Return")
    qtbot.waitUntil(lambda: len(station.regions) == 4)
    areas = [region.outline.area for region in station.regions[1:]]
    assert areas == pytest.approx([math.pi * 300 * 200, 250_000, 150_000], rel=0.06)

    page.editing.buttons["select"].click()
    drag(station, (1900, 1200))
    drag(station, (1900, 1200), (1900, 1100), (1900, 1000))
    settle()
    assert station.subject == 0 and station.regions[0].outline.bounds[1] < 850
    assert station.shown(0).area_mm2 and station.result is None
    drawn = station.regions
    press(station, "Del")
    assert station.regions == drawn[1:] and station.regions_layer.layer.nshapes == 3
    press(station, "Ctrl+Z")
    assert station.regions == drawn and page.table.rowCount() == 4
    page.table.item(1, 0).setText("Fold")
    page.table.item(1, 0).setCheckState(Qt.CheckState.Unchecked)
    assert station.regions[1] == replace(drawn[1], name="Fold", excluded=True)
    assert station.regions_layer.tags.labels[1].text() == "Fold · excluded"


def test_a_verdict_comes_with_its_evidence(
    station, dock, settle, qtbot, slides, diagnosis_model, tmp_path, monkeypatch
):
    examples = diagnosis_model.examples
    pictures = np.zeros((len(examples.labels), 64, 64, 3), np.uint8)
    replace(diagnosis_model, examples=examples._replace(pictures=pictures)).save(
        tmp_path / "ours.safetensors"
    )
    monkeypatch.setattr(dialogs, "file_to_open", lambda *_: tmp_path / "ours.safetensors")
    choose(dock.models.box, OPEN)
    qtbot.waitUntil(lambda: dock.models.box.currentText() == "ours")
    station.open(slides["CC"])
    dock.slide.click()
    settle()
    result, text = station.result, readable(dock.findings)
    assert result.diagnosis == "CC"
    for expected in result.headline, PREMISE, "Clear cell carcinoma", "mm²":
        assert expected in text
    assert station.verdict_layer.tags.labels[0].text() == f"Slide · {result.headline}"
    shares = {bar.name: bar for bar in dock.findings.composition.bars}
    assert shares["CC"].value.endswith("%") and shares["CC"].area.endswith(" mm²")
    assert "synthetic" in station.verdict_layer.layer.name

    press(station, "E")
    qtbot.waitUntil(lambda: station.field is not None)
    assert station.field == dock.evidence.fields[0] and station.field.label == "CC"
    assert dock.look.outlines.isChecked()
    dock.evidence.galleries[0].buttons[1].click()
    top, left, height, width = dock.evidence.fields[1].box
    middle = top + height / 2, left + width / 2
    assert station.microscope.view.centroid.coords[0] == pytest.approx(middle)

    dock.tabs.setCurrentIndex(3)
    drag(station, middle)
    point(station, np.add(middle, 5))
    assert station.field is None and dock.overview.readout.text().startswith("CC ")
    assert dock.field.bars.bars[0].name == "CC"
    qtbot.waitUntil(lambda: "speak for CC" in dock.field.caption.text(), timeout=60_000)
    drag(station, middle)
    settle()
    assert dock.field.similar.buttons and dock.field.examples.buttons[0].text() == "CC"


def test_the_tumour_s_share_and_the_cautions_are_given_unless_blind(
    station, dock, settle, nodules, monkeypatch
):
    monkeypatch.setattr(mixtures, "cautions", lambda *_: ["A second component."])
    station.set_model(nodules.model)
    station.open(nodules.slides["CC"], regions=[Region(MIDDLE)])
    dock.slide.click()
    settle()
    result = station.result
    share = (
        1
        - (result.composition["Stroma"] + result.composition.get("unfamiliar", 0)) / result.area_mm2
    )
    assert dock.findings.tissue.text().endswith(f"mm², {share:.0%} tumour")
    assert dock.findings.cautions.text() == "A second component."
    assert re.search(
        r"A second component.*Stroma: \d+%, [\d.]+ mm²", readable(dock.region_list), re.S
    )
    station.blind = True
    assert not re.search("second component|% tumour|Stroma", readable(dock))


def test_live_follows_the_view_and_the_keys_work(viewer, station, dock, settle, qtbot, slides):
    station.open(slides["CC"])
    station.microscope.magnify(40)

    def mapped():
        assert station.shown("view") and station.jobs.idle
        assert not len(station.analysis.pending(station.microscope.view))

    press(station, "L")
    qtbot.waitUntil(mapped, timeout=60_000)
    assert dock.live.isChecked() and not station.analysis.map.complete
    overview = dock.overview.map
    QTest.mouseClick(overview, LEFT, pos=overview.rect().center() * 0.8)
    assert station.microscope.view.centroid.x < 450
    qtbot.waitUntil(mapped, timeout=60_000)
    qtbot.waitUntil(lambda: bool(0 < overview.seen.mean() < 0.3))
    layer = station.heatmap.classes.layer
    np.testing.assert_array_equal(layer.data, station.analysis.map.labels())

    press(station, "H")
    assert not layer.visible and not dock.look.visible.isChecked()
    press(station, "C")
    settle()
    first = f"Probability of {station.model.classes[0]}"
    assert dock.look.what.currentText() == first and layer.visible
    assert station.heatmap.probability.layer.name.startswith(first)
    press(station, "Shift+C")
    dock.look.opacity.setValue(80)
    settle()
    assert layer.opacity == 0.8 and not station.heatmap.probability.layer.visible

    for key, times in zip("12345", (2, 5, 10, 20, 40), strict=True):
        press(station, key)
        assert viewer.scene.camera.zoom == pytest.approx(times / 10)
    press(station, "M")
    start = np.array(station.microscope.view.centroid.coords[0])
    drag(station, start, np.add(start, 20), np.add(start, (30, 40)))
    assert float(station.ruler.tags.labels[0].text().removesuffix(" µm")) == pytest.approx(50, 0.02)
    press(station, "M")
    assert "Ruler" not in viewer.layers and not station.ruler.tags.labels

    viewer.add_points()
    press(station, "L")
    assert station.live.on, "another layer keeps its own keys"


def test_a_blind_read_shows_no_opinion_and_no_path(
    viewer, station, dock, settle, qtbot, slides, diagnosis_model
):
    station.set_model(diagnosis_model)
    viewer.open(slides["CC"], plugin="napari-ovarian")
    qtbot.waitUntil(dock.slide.isEnabled)
    station.set_regions([Region(MIDDLE, label="CC")])
    dock.slide.click()
    station.heatmap.step_class(1)
    dock.tabs.setCurrentIndex(2)
    settle()
    dock.evidence.step(1)
    point(station, station.microscope.view.centroid.coords[0])
    station.heatmap.change(only=None)
    viewer.add_layer(Layer.create(*station.heatmap.classes.layer.as_layer_data_tuple()))
    nudges = iter(range(0, 99, 5))

    def secrets():
        point(station, np.add(station.microscope.view.centroid.coords[0], next(nudges)))
        layers = [f"{layer.get_source_str()} {layer.source}" for layer in viewer.layers]
        text = "\n".join([readable(station.window), str(viewer.status), *layers])
        return [word for word in ("secret", "CC", "HGSC", "Heatmap") if word in text]

    assert {"secret", "CC", "Heatmap"} <= set(secrets())
    station.blind = True
    assert not secrets() and [layer.name for layer in viewer.layers] == ["Slide", "Regions"]
    station.open(slides["HGSC"], "Case 2", regions=[Region(MIDDLE)])
    dock.slide.click()
    settle()
    press(station, "E")
    assert station.result and not secrets() and station.field is None
    assert [layer.name for layer in viewer.layers] == ["Case 2", "Regions"]
    assert not dock.files.isEnabled()
    station.blind = False
    settle()
    assert {"Heatmap", "HGSC"} <= set(secrets()) and "secret" not in secrets()


def test_one_slide_replaces_all_of_another(viewer, station, dock, settle, qtbot, slides):
    station.open(slides["CC"])
    station.set_regions([Region(MIDDLE, "first")])
    dock.slide.click()
    qtbot.waitUntil(lambda: station.heatmap.classes.layer is not None, timeout=60_000)
    station.toggle_ruler()
    with qtbot.assertNotEmitted(station.regions_changed):
        [second] = viewer.open(slides["HGSC"], plugin="napari-ovarian")
        qtbot.waitUntil(lambda: station.layer is second)
        settle()
    assert list(viewer.layers) == [second] and "first" not in readable(station.window)
    assert station.result is station.analysis is None and not station.can_undo

    station.open(slides["CC"])
    settle()
    assert station.regions[0].name == "first", "regions are not lost with a slide"
    area = station.shown(0).area_mm2
    station.slide.set_pixel_size(0.5, "corrected")
    station.layer.scale = 0.5, 0.5
    qtbot.waitUntil(
        lambda: station.analysis.map.grid.pixel_size == (0.5, 0.5) if station.analysis else False
    )
    settle()
    assert station.shown(0).area_mm2 == pytest.approx(area / 4, rel=0.2)
    viewer.layers.remove(station.layer)
    qtbot.waitUntil(lambda: not viewer.layers and station.slide is None)


def test_markup_in_names_stays_text(viewer, station, dock, settle, slides):
    markup = "<b>x</b> & {y}"
    card = station.model.card
    card = card.model_copy(update={"note": markup, "classes": (markup, *card.classes[1:])})
    station.set_model(replace(station.model, card=card, name=markup))
    station.open(slides["CC"], markup, regions=[Region(MIDDLE, markup)])
    train = add_dock(viewer, "Train")
    station.heatmap.step_class(1)
    settle()
    labels = [label for label in station.window.findChildren(QLabel) if markup in label.text()]
    assert len(labels) >= 3
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)
    assert not any("<" in layer.name for layer in viewer.layers)
    assert "&lt;b&gt;" in dock.region_list.table.item(0, 0).toolTip()
    assert f"Note: {markup}" in train.card.text.toPlainText()
