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

from napari_ovarian.diagnosis import evidence, mixtures
from napari_ovarian.diagnosis.verdict import PREMISE
from napari_ovarian.plugin.docks.slide.model_chooser import OPEN
from napari_ovarian.plugin.docks.slide.tabs.findings import NO_SUBTYPE
from napari_ovarian.plugin.docks.wording import RESEARCH_USE
from napari_ovarian.plugin.widgets import file_dialogs
from napari_ovarian.reading.blinding import AnonymousSlide
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.regions import Region
from tests.plugin.gestures import LEFT, add_dock, choose, drag, point, press, readable

MIDDLE = shapely.box(200, 200, 850, 850)


@pytest.fixture
def dock(viewer, pane, qtbot):
    dock = add_dock(viewer, "Review")
    qtbot.wait(20)
    return dock


def test_regions_drawn_on_a_real_slide_are_mapped(viewer, pane, state, dock, settle, qtbot, data):
    assert "No slide is open" in readable(dock) and not dock.slide.isEnabled()
    viewer.open(data / "slides" / "CMU-1-Small-Region.svs", plugin="napari-ovarian")
    qtbot.waitUntil(dock.slide.isEnabled)
    dock.regions.click()
    page, tools = dock.region_list, dock.region_list.drawing.buttons
    tools["add_rectangle"].click()
    drag(pane, (200, 200))
    assert not state.regions
    drag(pane, (1500, 900), (1800, 1200), (2300, 1500))
    settle()
    np.testing.assert_allclose(state.regions[0].outline.bounds, (1500, 900, 2300, 1500), atol=9)
    layer = pane.heatmap.classes.layer
    cells = shapely.points((np.argwhere(layer.data) + 0.5) * state.analysis.map.grid.step)
    rim = state.model.card.context.reach * max(state.analysis.map.grid.step)
    assert state.regions[0].outline.contains(cells).sum() > 100
    assert state.regions[0].outline.buffer(rim, join_style="mitre").contains(cells).all()
    assert page.table.item(0, 2).text() == "0.12" and "%" in page.table.item(0, 3).text()
    for text in NO_SUBTYPE, RESEARCH_USE, state.model.card.note[1:], "0.499 µm":
        assert text in readable(dock)

    tools["add_ellipse"].click()
    drag(pane, (600, 1000), (800, 1200), (1200, 1400))
    tools["add_polygon_lasso"].click()
    drag(pane, (2400, 700), (2400, 1200), (2900, 1200), (2900, 700), (2650, 700))
    tools["add_polygon"].click()
    for corner in (300, 1600), (300, 2100), (900, 2100):
        drag(pane, corner)
    point(pane, (900, 1900))
    press(pane, "Return")
    qtbot.waitUntil(lambda: len(state.regions) == 4)
    areas = [region.outline.area for region in state.regions[1:]]
    assert areas == pytest.approx([math.pi * 300 * 200, 250_000, 150_000], rel=0.06)

    page.editing.buttons["select"].click()
    drag(pane, (1900, 1200))
    drag(pane, (1900, 1200), (1900, 1100), (1900, 1000))
    settle()
    assert state.subject == 0 and state.regions[0].outline.bounds[1] < 850
    assert state.result_of(0).area_mm2 and state.result is None
    drawn = state.regions
    press(pane, "Del")
    assert state.regions == drawn[1:] and pane.regions.layer.nshapes == 3
    press(pane, "Ctrl+Z")
    assert state.regions == drawn and page.table.rowCount() == 4
    page.table.item(1, 0).setText("Fold")
    page.table.item(1, 0).setCheckState(Qt.CheckState.Unchecked)
    assert state.regions[1] == replace(drawn[1], name="Fold", excluded=True)
    assert pane.regions.labels.labels[1].text() == "Fold (excluded)"


def test_a_verdict_comes_with_its_evidence(
    pane, state, dock, settle, qtbot, slides, diagnosis_model, tmp_path, monkeypatch
):
    examples = diagnosis_model.examples
    pictures = np.zeros((len(examples.labels), 64, 64, 3), np.uint8)
    replace(diagnosis_model, examples=examples._replace(pictures=pictures)).save(
        tmp_path / "ours.safetensors"
    )
    monkeypatch.setattr(file_dialogs, "file_to_open", lambda *_: tmp_path / "ours.safetensors")
    choose(dock.models.box, OPEN)
    qtbot.waitUntil(lambda: dock.models.box.currentText() == "ours")
    pane.open(slides["CC"])
    dock.slide.click()
    settle()
    result, text = state.result, readable(dock.findings)
    assert result.diagnosis == "CC"
    for expected in result.headline, PREMISE, "Clear cell carcinoma", "mm²":
        assert expected in text
    assert pane.verdict.labels.labels[0].text() == f"Whole slide: {result.headline}"
    shares = {bar.name: bar for bar in dock.findings.composition.entries}
    assert shares["CC"].value.endswith("%") and shares["CC"].area.endswith(" mm²")
    assert "synthetic" in pane.heatmap.caveat.text.lower()

    press(pane, "E")
    qtbot.waitUntil(lambda: pane.selected.patch is not None)
    assert pane.selected.patch == dock.evidence.patches[0] and pane.selected.patch.label == "CC"
    assert dock.controls.outlines.isChecked()
    dock.evidence.galleries[0].buttons[0].click()
    window = dock.evidence.comparison.window
    qtbot.waitUntil(window.isVisible)
    second = evidence.candidates(result)[1]
    headings = [one.heading.text().split("\n")[0] for one in window.columns]
    assert headings == ["This slide", "CC", second]
    assert min(one.large.height() for one in window.columns) > 350
    box = dock.evidence.patches[0].box
    np.testing.assert_array_equal(
        window.columns[0].large.picture.rgb, state.slide.picture(*box, 288)
    )
    window.next.click()
    qtbot.waitUntil(lambda: window.windowTitle().startswith("Patch 2 of"))
    window.close()
    top, left, height, width = dock.evidence.patches[1].box
    middle = top + height / 2, left + width / 2
    assert pane.camera.view.centroid.coords[0] == pytest.approx(middle)

    dock.tabs.setCurrentIndex(3)
    drag(pane, middle)
    point(pane, np.add(middle, 5))
    assert pane.selected.patch is None and pane.overview.readout.text().startswith("CC ")
    assert dock.patch.probabilities.entries[0].name == "CC"
    drag(pane, middle)
    qtbot.waitUntil(lambda: bool(dock.patch.similar.buttons and dock.patch.picture.buttons))
    dock.patch.picture.buttons[0].click()
    window = dock.patch.comparison.window
    qtbot.waitUntil(window.isVisible)
    assert "CC\nin training" in readable(window)
    pane.open(AnonymousSlide(state.slide, "Case"), "Case", regions=[])
    assert window.isHidden() and "CC" not in readable(window) + readable(dock.evidence)


def test_the_tumour_s_share_and_the_cautions_are_given_unless_blind(
    pane, state, dock, settle, nodules, monkeypatch
):
    monkeypatch.setattr(mixtures, "cautions", lambda *_: ["A second component."])
    state.set_model(nodules.model)
    pane.open(nodules.slides["CC"], regions=[Region(MIDDLE)])
    dock.slide.click()
    settle()
    result = state.result
    share = (
        1
        - (result.composition["Stroma"] + result.composition.get("unfamiliar", 0)) / result.area_mm2
    )
    assert dock.findings.tissue.text().endswith(f"mm², {share:.0%} tumour")
    assert dock.findings.cautions.text() == "A second component."
    assert re.search(
        r"A second component.*Stroma: \d+%, [\d.]+ mm²", readable(dock.region_list), re.S
    )
    pane.open(
        AnonymousSlide(state.slide, "Case"), "Case", analysis=state.analysis, regions=state.regions
    )
    settle()
    assert not re.search("second component|% tumour|Stroma", readable(dock))


def test_live_follows_the_view_and_the_keys_work(viewer, pane, state, dock, settle, qtbot, slides):
    pane.open(slides["CC"])
    pane.camera.magnify(40)

    def mapped():
        assert state.result_of("view") and state.jobs.idle
        assert not len(state.analysis.pending(pane.camera.view))

    press(pane, "L")
    qtbot.waitUntil(mapped, timeout=60_000)
    assert dock.live.isChecked() and not state.analysis.map.complete
    overview = pane.overview.map
    QTest.mouseClick(overview, LEFT, pos=overview.rect().center() * 0.8)
    assert pane.camera.view.centroid.x < 450
    qtbot.waitUntil(mapped, timeout=60_000)
    qtbot.waitUntil(lambda: bool(0 < overview.seen.mean() < 0.3))
    layer = pane.heatmap.classes.layer
    np.testing.assert_array_equal(layer.data, state.analysis.map.labels())

    press(pane, "H")
    assert not layer.visible and not dock.controls.visible.isChecked()
    press(pane, "C")
    settle()
    first = f"Probability of {state.model.classes[0]}"
    assert dock.controls.what.currentText() == first and layer.visible
    assert pane.heatmap.probability.layer.name.startswith(first)
    press(pane, "Shift+C")
    dock.controls.opacity.setValue(80)
    settle()
    assert layer.opacity == 0.8 and not pane.heatmap.probability.layer.visible

    for key, times in zip("12345", (2, 5, 10, 20, 40), strict=True):
        press(pane, key)
        assert viewer.scene.camera.zoom == pytest.approx(times / 10)
    viewer.add_points()
    press(pane, "L")
    assert pane.live.on, "another layer keeps its own keys"


def test_a_blind_read_shows_no_opinion_and_no_path(
    viewer, pane, state, dock, settle, qtbot, slides, diagnosis_model
):
    state.set_model(diagnosis_model)
    viewer.open(slides["CC"], plugin="napari-ovarian")
    qtbot.waitUntil(dock.slide.isEnabled)
    state.set_regions([Region(MIDDLE, label="CC")])
    dock.slide.click()
    pane.heatmap.step_class(1)
    dock.tabs.setCurrentIndex(2)
    settle()
    dock.evidence.step(1)
    point(pane, pane.camera.view.centroid.coords[0])
    pane.heatmap.change(only=None)
    viewer.add_layer(Layer.create(*pane.heatmap.classes.layer.as_layer_data_tuple()))
    nudges = iter(range(0, 99, 5))

    def secrets():
        point(pane, np.add(pane.camera.view.centroid.coords[0], next(nudges)))
        layers = [f"{layer.get_source_str()} {layer.source}" for layer in viewer.layers]
        text = "\n".join([readable(pane.window), str(viewer.status), *layers])
        return [word for word in ("secret", "CC", "HGSC", "Heatmap") if word in text]

    assert {"secret", "CC", "Heatmap"} <= set(secrets())
    slide = open_slide(slides["HGSC"])
    pane.open(AnonymousSlide(slide, "Case 2"), "Case 2", regions=[Region(MIDDLE)])
    for keys in "L", "C", "E", "Shift+C":
        press(pane, keys)
    state.classify_slide()
    settle()
    assert state.result is state.analysis is pane.selected.patch is None and not secrets()
    assert [layer.name for layer in viewer.layers] == ["Case 2", "Regions"]
    assert not dock.files.isEnabled() and not dock.slide.isEnabled()
    pane.reveal(slide, None, pane.state.name)
    dock.slide.click()
    settle()
    assert {"Heatmap", "HGSC"} <= set(secrets()) and "secret" not in secrets()


def test_one_slide_replaces_all_of_another(viewer, pane, state, dock, settle, qtbot, slides):
    pane.open(slides["CC"])
    state.set_regions([Region(MIDDLE, "Cyst wall")])
    dock.slide.click()
    qtbot.waitUntil(lambda: pane.heatmap.classes.layer is not None, timeout=60_000)
    pane.marks.toggle()
    with qtbot.assertNotEmitted(state.regions_changed):
        [second] = viewer.open(slides["HGSC"], plugin="napari-ovarian")
        qtbot.waitUntil(lambda: pane.layer is second)
        settle()
    assert list(viewer.layers) == [second] and "Cyst wall" not in readable(pane.window)
    assert state.result is state.analysis is None and not state.can_undo

    pane.open(slides["CC"])
    settle()
    assert state.regions[0].name == "Cyst wall", "regions are not lost with a slide"
    area = state.result_of(0).area_mm2
    state.slide.set_pixel_size(0.5, "corrected")
    pane.layer.scale = 0.5, 0.5
    qtbot.waitUntil(
        lambda: state.analysis.map.grid.pixel_size == (0.5, 0.5) if state.analysis else False
    )
    settle()
    assert state.result_of(0).area_mm2 == pytest.approx(area / 4, rel=0.2)
    viewer.layers.remove(pane.layer)
    qtbot.waitUntil(lambda: not viewer.layers and state.slide is None)


def test_markup_in_names_stays_text(viewer, pane, state, dock, settle, slides):
    markup = "<b>x</b> & {y}"
    card = state.model.card
    card = card.model_copy(update={"note": markup, "classes": (markup, *card.classes[1:])})
    state.set_model(replace(state.model, card=card, name=markup))
    pane.open(slides["CC"], markup, regions=[Region(MIDDLE, markup)])
    train = add_dock(viewer, "Train")
    pane.heatmap.step_class(1)
    settle()
    labels = [label for label in pane.window.findChildren(QLabel) if markup in label.text()]
    assert len(labels) >= 3
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)
    assert not any("<" in layer.name for layer in viewer.layers)
    assert "&lt;b&gt;" in dock.region_list.table.item(0, 0).toolTip()
    assert f"Note: {markup}" in train.card.text.toPlainText()
