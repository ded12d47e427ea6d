"""A pane's state, without a window."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import shapely

from napari_ovarian.demo.phantoms import write_phantom
from napari_ovarian.diagnosis import quick
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.models.model import Model
from napari_ovarian.plugin import mapping
from napari_ovarian.plugin.layers.heatmap_arrays import ClassFilter, HeatmapArrays
from napari_ovarian.plugin.slide_state import SlideState
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.regions import Region
from napari_ovarian.workflows.catalogue import load_model
from napari_ovarian.workflows.classify import classify

MIDDLE = shapely.box(400, 400, 800, 800)


@pytest.fixture
def state(qtbot, slides):
    state = SlideState(load_model("tissue"))
    state.load(open_slide(slides["CC"]), "first")
    state.settle = lambda: qtbot.waitUntil(lambda: state.jobs.idle, timeout=120_000)
    yield state
    state.jobs.cancel()
    state.settle()


@pytest.fixture
def predicted(monkeypatch):
    """How many patches each call of the model was given."""
    counts, predict = [], Model.predict
    monkeypatch.setattr(Model, "predict", lambda *a: counts.append(len(a[1])) or predict(*a))
    return counts


@pytest.mark.parametrize("change", ["slide", "model"])
@pytest.mark.parametrize("held", ["__init__", "_classify", "left_out_mm2"])
def test_a_late_answer_never_lands(state, qtbot, monkeypatch, slides, held, change):
    reached, gate, method = threading.Event(), threading.Event(), getattr(Analysis, held)

    def slow(*arguments):
        reached.set()
        gate.wait()
        return method(*arguments)

    monkeypatch.setattr(Analysis, held, slow)
    state.classify_view(MIDDLE)
    state.classify_slide()
    qtbot.waitUntil(reached.is_set, timeout=60_000)
    if change == "slide":
        state.load(open_slide(slides["HGSC"]), "second")
    else:
        state.set_model(replace(state.model))
    gate.set()
    state.settle()
    assert state.analysis is state.result is state.result_of("view") is None


def test_an_analysis_is_taken_only_if_it_is_of_this_slide(state, slides, predicted):
    ready = Analysis(state.slide, state.model)
    list(ready.fill())
    predicted.clear()
    state.load(open_slide(slides["CC"]), "again", ready)
    state.settle()
    assert state.result.slide == "again" and not state.result.provisional and not predicted
    for other in open_slide(slides["HGSC"]), open_slide(slides["CC"], mpp=0.9):
        state.load(other, "other", ready)
        assert state.analysis is None


def test_the_slide_is_provisional_until_it_equals_the_python_call(state, monkeypatch):
    monkeypatch.setattr(quick, "THOROUGH", 32)
    seen = []
    state.result_changed.connect(lambda: seen.append(state.result and state.result.provisional))
    state.classify_slide()
    state.settle()
    assert seen[0] is True and seen[-1] is False
    assert state.result.composition == pytest.approx(classify(state.slide).composition)


def test_part_of_a_slide_gives_no_verdict_on_it_and_is_never_computed_twice(state, predicted):
    for shift in 0, 100, 150, 0:
        state.classify_view(shapely.box(400, 400 + shift, 800, 800 + shift))
    state.set_regions([Region(MIDDLE.buffer(50))])
    state.settle()
    assert state.result is None and state.result_of("view").area_mm2 and state.result_of(0).area_mm2
    state.classify_slide()
    state.settle()
    assert sum(predicted) == (state.analysis.map.state > State.PENDING).sum()


def test_excluding_a_region_changes_the_verdicts_and_can_be_undone(state):
    state.set_regions([Region(MIDDLE.buffer(100), "outer"), Region(MIDDLE)])
    state.classify_slide()
    state.settle()
    whole, (outer, inner) = state.result, state.result.regions
    assert (outer.name, inner.name) == ("outer", "Region 2")
    state.change_region(1, excluded=True)
    assert state.result is None
    state.settle()
    assert state.result.area_mm2 == pytest.approx(whole.area_mm2 - inner.area_mm2)
    assert [r.area_mm2 for r in state.result.regions] == pytest.approx(
        [outer.area_mm2 - inner.area_mm2]
    )
    state.undo()
    state.settle()
    assert state.result == whole


def test_a_wide_view_is_previewed_from_its_centre_and_then_refined(
    state, monkeypatch, predicted, tmp_path
):
    monkeypatch.setattr(mapping, "FIRST_SAMPLES", 4)
    size = round(16 * state.model.card.geometry.patch_um)  # 48 cells, which two lattices need
    write_phantom(tmp_path / "wide.tif", "CC", 101, size=size)
    analysis = Analysis(open_slide(tmp_path / "wide.tif"), state.model)
    whole = shapely.box(0, 0, size, size)
    mapping.preview(analysis, whole, state.previews, 1, lambda *_: None)
    sides = [side for _, side in state.previews]
    assert sides == sorted(sides, reverse=True) and len(set(sides)) > 1
    offsets = np.concatenate([cells for cells, side in state.previews if side == sides[0]])
    assert (np.diff(np.hypot(*(offsets * analysis.map.grid.step - size / 2).T)) >= 0).all()

    arrays, tissue = HeatmapArrays(analysis), analysis.map.state != State.EMPTY
    assert arrays.update(ClassFilter(), state.previews)
    assert sum(predicted) < 0.05 * tissue.sum() and (arrays.labels[0] > 0)[tissue].mean() > 0.8
    assert not arrays.labels[0][~tissue].any()
    list(analysis.fill())
    arrays.update(ClassFilter(), state.previews)
    np.testing.assert_array_equal(arrays.labels[0], analysis.map.labels())
    assert not arrays.update(ClassFilter(), state.previews)


def test_a_refusal_names_the_slide_as_the_reader_knows_it(state, slides):
    messages = []
    state.load(open_slide(slides["CC"], mpp=8), "Case 7")
    state.message.connect(messages.append)
    state.classify_slide()
    state.settle()
    [message] = messages
    assert message.startswith("Case 7 ") and "8 µm per pixel" in message and "secret" not in message
