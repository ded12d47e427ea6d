"""The heatmap as the real canvas shows it."""

import numpy as np
import pytest
import shapely
from PIL import Image

from napari_ovarian.diagnosis import evidence
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.exports.colours import as_rgb, blend, legend
from napari_ovarian.plugin.layers import heatmap_arrays
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.tissue.mask import Kind
from tests.exports.seeing import LEGENDS, STAINS, read_as
from tests.plugin.gestures import add_dock, drag, on_screen, point, press

CLASSES = LEGENDS["diagnosis"]
UNFAMILIAR, GLASS, WAITING = range(len(CLASSES), len(CLASSES) + 3)  # columns, after the classes'
TISSUE = np.uint8([*STAINS.values()])


@pytest.fixture
def chart(viewer, pane, state, settle, tmp_path):
    """A row of cells for each stain and a column for each class. The last row is cut short."""
    cell_um = state.model.card.geometry.patch_um / 3
    rgb = np.tile(TISSUE.repeat(40, axis=0)[:-20, None], (1, 40 * (WAITING + 1), 1))
    Image.fromarray(rgb).save(tmp_path / "chart.png")
    slide = open_slide(tmp_path / "chart.png", cell_um / 40)
    analysis = Analysis(slide, state.model)
    patch_map = analysis.map
    patch_map.classes, patch_map.tissue[:] = CLASSES, 1
    shares = np.eye(WAITING + 1, len(CLASSES), dtype=np.float32)
    patch_map.probabilities = np.tile(shares, (len(TISSUE), 1, 1))
    patch_map.state[:] = [
        *[State.MAPPED] * len(CLASSES),
        State.UNFAMILIAR,
        State.GLASS,
        State.PENDING,
    ]
    analysis.tissue.kinds[:] = Kind.USABLE
    pane.open(slide, analysis=analysis)
    settle()
    viewer.canvas.overlays.scale_bar.visible = pane.heatmap.caveat.visible = False
    return analysis


@pytest.fixture
def seen(viewer, pane, settle, qtbot):
    """Call it with (..., 2) level-0 positions, for the colours on the screen there."""

    def colours(positions):
        settle()
        for _ in range(2):  # napari chooses a level as it draws
            qtbot.wait(30)
            shot = viewer.screenshot(flash=False)[..., :3]
        points = [on_screen(pane, position) for position in np.reshape(positions, (-1, 2))]
        return np.reshape([shot[at.y(), at.x()] for at in points], (*np.shape(positions)[:-1], 3))

    return colours


def inside_cells():
    return np.stack(np.mgrid[: len(TISSUE), : WAITING + 1], axis=-1) * 40 + (10, 20)


def test_a_class_looks_like_its_legend_on_any_stain(viewer, pane, chart, seen):
    pixels = seen(inside_cells())
    assert (read_as(pixels[:, :GLASS], CLASSES) == np.arange(GLASS) + 1).all()
    exported = blend(np.uint8([as_rgb(colour) for _, colour in legend(CLASSES)]), TISSUE[:, None])
    np.testing.assert_allclose(pixels[:, :GLASS], exported, atol=2)
    assert (pixels[:, GLASS:] == TISSUE[:, None]).all(), "glass and waiting cells stay as they are"

    pane.heatmap.change(opacity=0.3)
    assert np.ptp(seen(inside_cells())[:, UNFAMILIAR], axis=-1).max() <= 1, "no stain tints it"
    pane.heatmap.change(opacity=0)
    assert (seen(inside_cells()) == TISSUE[:, None]).all()


def test_a_probability_has_the_colour_of_its_class(pane, chart, seen):
    pane.heatmap.change(only=2)
    pixels = seen(inside_cells())
    assert (read_as(pixels[:, 2], CLASSES) == 3).all() and (pixels[:, 1] == TISSUE).all()


def test_a_probability_is_outlined_where_it_is_over_a_half(pane, chart, settle):
    chart.map.probabilities[0, :4, 2] = 0.1, 0.4, 0.6, 0.9
    heatmap = pane.heatmap
    heatmap.change(only=2, outlines=True)
    settle()
    assert list(heatmap.classes.layer.data[0, :4]) == [0, 0, 3, 3]
    assert not heatmap.probability.layer.visible


def test_the_map_keeps_its_colours_without_the_slide_and_after_3d(viewer, pane, chart, seen):
    before = seen(inside_cells())
    pane.layer.visible = False
    assert (read_as(seen(inside_cells())[:, :GLASS], CLASSES) == np.arange(GLASS) + 1).all()
    pane.layer.visible = True
    viewer.dims.ndisplay = 3
    viewer.screenshot(flash=False)
    viewer.dims.ndisplay = 2
    viewer.reset_view()
    np.testing.assert_array_equal(seen(inside_cells()), before)


@pytest.mark.parametrize("look", [{}, {"only": 0}, {"outlines": True}], ids=str)
def test_edge_cells_end_with_the_slide(pane, chart, seen, look):
    beyond = [(chart.slide.shape[0] + 2, column) for column in range(1, 200)]
    pane.heatmap.change(visible=False)
    background = seen(beyond)
    pane.heatmap.change(visible=True, **look)
    np.testing.assert_array_equal(seen(beyond), background)


def test_outlines_are_thin_at_any_power_and_leave_the_tissue_as_it_is(viewer, pane, chart, seen):
    dock = add_dock(viewer, "Review")
    press(pane, "O")
    assert dock.controls.outlines.isChecked()
    pane.camera.centre((100, 40))
    for times in 20, 100:
        pane.camera.magnify(times)
        screen_px = 10 / times / chart.slide.mpp
        line = seen([(100, 40 + step * screen_px) for step in range(-12, 13)])
        assert 7 <= (line != TISSUE[2]).any(axis=1).sum() <= 9
        sides = [as_rgb(colour) for _, colour in legend(CLASSES)[:2]]
        np.testing.assert_allclose(line[[9, 14]], sides, atol=1)
    dock.controls.outlines.click()
    assert read_as(seen([(100, 35)]), CLASSES) == 1


def test_a_patch_is_visited_in_outlines_until_the_user_zooms_out(pane, chart):
    field = evidence.patch_at(chart, (len(TISSUE) - 1, 0))
    pane.selected.go_to(field)
    assert pane.heatmap.settings.outlines
    assert (pane.selected.layer.data[0] <= chart.slide.shape).all()
    pane.camera.magnify(20)
    assert pane.heatmap.settings.outlines
    pane.camera.magnify(2)
    assert not pane.heatmap.settings.outlines

    pane.heatmap.change(outlines=True)
    pane.selected.go_to(field)
    pane.camera.magnify(2)
    assert pane.heatmap.settings.outlines, "the user's own choice is kept"


def test_glass_is_named_as_glass(viewer, pane, chart, qtbot):
    qtbot.wait(50)
    viewer.reset_view()
    point(pane, inside_cells()[6, GLASS])
    assert pane.overview.readout.text() == "Glass"
    row = heatmap_arrays.left_out(chart)[0][0]
    assert {heatmap_arrays.LEFT_OUT[key][0] for key in row if key} == {Kind.GLASS.words}


def test_twelve_classes_fit_a_laptop(viewer, pane, chart, qtbot):
    dock = add_dock(viewer, "Review")
    qtbot.wait(50)
    bars = dock.findings.composition
    assert [bar.name for bar in bars.entries] == [*CLASSES, "unfamiliar"]
    assert dock.controls.what.itemText(dock.controls.what.count() - 1) == "Probability of blood"
    qtbot.waitUntil(lambda: bars.visibleRegion().boundingRect() == bars.rect())
    assert bars.height() <= 13 * 15
    assert pane.window.minimumSizeHint().height() <= 768


def test_the_verdict_is_framed_without_diagonals(chart):
    chart.map.state[:] = State.EMPTY
    chart.map.state[1, 2] = chart.map.state[-1, 9] = State.MAPPED
    assert heatmap_arrays.tissue_frame(chart.map).equals(
        shapely.box(40, 80, chart.slide.shape[0], 400)
    )


@pytest.mark.parametrize("tool", ["select", "direct"])
def test_an_edited_region_shows_no_join_to_its_hole(pane, state, chart, seen, qtbot, tool):
    pane.open(chart.slide)
    ring = shapely.box(20, 20, 260, 500) - shapely.box(120, 200, 160, 300)
    state.set_regions([Region(ring)])
    pane.heatmap.change(visible=False)
    layer = pane.regions.layer
    pane.regions.use(tool)
    layer.selected_data = {0}
    corner = layer.data[0][0].copy()
    drag(pane, corner, corner + 8, corner + 15)
    qtbot.waitUntil(lambda: state.regions[0].outline != ring)
    outline = state.regions[0].outline.simplify(0.01)
    assert len(outline.exterior.coords) == len(outline.interiors[0].coords) == 5
    assert layer.selected_data == {0}
    pane.regions.use("pan_zoom")
    join = np.linspace(layer.data[0][0], layer.data[0][5], 20)[3:-3]
    drawn = seen(join)
    layer.visible = False
    np.testing.assert_array_equal(drawn, seen(join))
