"""The heatmap as the real canvas shows it."""

import numpy as np
import pytest
import shapely
from PIL import Image

from napari_ovarian.diagnosis import evidence
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.exports.colours import as_rgb, blend, legend
from napari_ovarian.plugin import painting
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.tissue.mask import Kind
from tests.exports.seeing import LEGENDS, STAINS, read_as
from tests.plugin.gestures import add_dock, drag, on_screen, point, press

CLASSES = LEGENDS["diagnosis"]
UNFAMILIAR, GLASS, WAITING = range(len(CLASSES), len(CLASSES) + 3)  # columns, after the classes'
TISSUE = np.uint8([*STAINS.values()])


@pytest.fixture
def chart(viewer, station, settle, tmp_path):
    """A row of cells for each stain and a column for each class. The last row is cut short."""
    cell_um = station.model.card.geometry.patch_um / 3
    rgb = np.tile(TISSUE.repeat(40, axis=0)[:-20, None], (1, 40 * (WAITING + 1), 1))
    Image.fromarray(rgb).save(tmp_path / "chart.png")
    slide = open_slide(tmp_path / "chart.png", cell_um / 40)
    analysis = Analysis(slide, station.model)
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
    station.open(slide, analysis=analysis)
    viewer.canvas.overlays.scale_bar.visible = False
    settle()
    return analysis


@pytest.fixture
def seen(viewer, station, settle, qtbot):
    """Call it with (..., 2) level-0 positions, for the colours on the screen there."""

    def colours(positions):
        settle()
        for _ in range(2):  # napari chooses a level as it draws
            qtbot.wait(30)
            shot = viewer.screenshot(flash=False)[..., :3]
        points = [on_screen(station, position) for position in np.reshape(positions, (-1, 2))]
        return np.reshape([shot[at.y(), at.x()] for at in points], (*np.shape(positions)[:-1], 3))

    return colours


def inside_cells():
    return np.stack(np.mgrid[: len(TISSUE), : WAITING + 1], axis=-1) * 40 + (10, 20)


def test_a_class_looks_like_its_legend_on_any_stain(viewer, station, chart, seen):
    pixels = seen(inside_cells())
    assert (read_as(pixels[:, :GLASS], CLASSES) == np.arange(GLASS) + 1).all()
    exported = blend(np.uint8([as_rgb(colour) for _, colour in legend(CLASSES)]), TISSUE[:, None])
    np.testing.assert_allclose(pixels[:, :GLASS], exported, atol=2)
    assert (pixels[:, GLASS:] == TISSUE[:, None]).all(), "glass and waiting cells stay as they are"

    station.heatmap.change(opacity=0.3)
    assert np.ptp(seen(inside_cells())[:, UNFAMILIAR], axis=-1).max() <= 1, "no stain tints it"
    station.heatmap.change(opacity=0)
    assert (seen(inside_cells()) == TISSUE[:, None]).all()


def test_a_probability_has_the_colour_of_its_class(station, chart, seen):
    station.heatmap.change(only=2)
    pixels = seen(inside_cells())
    assert (read_as(pixels[:, 2], CLASSES) == 3).all() and (pixels[:, 1] == TISSUE).all()


def test_a_probability_is_outlined_where_it_is_over_a_half(station, chart, settle):
    chart.map.probabilities[0, :4, 2] = 0.1, 0.4, 0.6, 0.9
    heatmap = station.heatmap
    heatmap.change(only=2, outlines=True)
    settle()
    assert list(heatmap.classes.layer.data[0, :4]) == [0, 0, 3, 3]
    assert not heatmap.probability.layer.visible


def test_the_map_keeps_its_colours_without_the_slide_and_after_3d(viewer, station, chart, seen):
    before = seen(inside_cells())
    station.layer.visible = False
    assert (read_as(seen(inside_cells())[:, :GLASS], CLASSES) == np.arange(GLASS) + 1).all()
    station.layer.visible = True
    viewer.dims.ndisplay = 3
    viewer.screenshot(flash=False)
    viewer.dims.ndisplay = 2
    viewer.reset_view()
    np.testing.assert_array_equal(seen(inside_cells()), before)


@pytest.mark.parametrize("look", [{}, {"only": 0}, {"outlines": True}], ids=str)
def test_edge_cells_end_with_the_slide(station, chart, seen, look):
    beyond = [(chart.slide.shape[0] + 2, column) for column in range(1, 200)]
    station.heatmap.change(visible=False)
    background = seen(beyond)
    station.heatmap.change(visible=True, **look)
    np.testing.assert_array_equal(seen(beyond), background)


def test_outlines_are_thin_at_any_power_and_leave_the_tissue_as_it_is(viewer, station, chart, seen):
    dock = add_dock(viewer, "Review")
    press(station, "O")
    assert dock.look.outlines.isChecked()
    station.microscope.centre((100, 40))
    for times in 20, 100:
        station.microscope.magnify(times)
        screen_px = 10 / times / chart.slide.mpp
        line = seen([(100, 40 + step * screen_px) for step in range(-12, 13)])
        assert 7 <= (line != TISSUE[2]).any(axis=1).sum() <= 9
        sides = [as_rgb(colour) for _, colour in legend(CLASSES)[:2]]
        np.testing.assert_allclose(line[[9, 14]], sides, atol=1)
    dock.look.outlines.click()
    assert read_as(seen([(100, 35)]), CLASSES) == 1


def test_a_field_is_visited_in_outlines_until_the_user_zooms_out(station, chart):
    field = evidence.field_at(chart, (len(TISSUE) - 1, 0))
    station.show_field(field)
    assert station.heatmap.look.outlines
    assert (station.field_layer.layer.data[0] <= chart.slide.shape).all()
    station.microscope.magnify(20)
    assert station.heatmap.look.outlines
    station.microscope.magnify(2)
    assert not station.heatmap.look.outlines

    station.heatmap.change(outlines=True)
    station.show_field(field)
    station.microscope.magnify(2)
    assert station.heatmap.look.outlines, "the user's own choice is kept"


def test_glass_is_named_as_glass(viewer, station, chart, qtbot):
    dock = add_dock(viewer, "Review")
    qtbot.wait(50)
    viewer.reset_view()
    point(station, inside_cells()[6, GLASS])
    assert dock.overview.readout.text() == "Glass"
    row = painting.left_out(chart)[0][0]
    assert {painting.LEFT_OUT[key][0] for key in row if key} == {Kind.GLASS.words}


def test_twelve_classes_fit_a_laptop(viewer, station, chart, qtbot):
    dock = add_dock(viewer, "Review")
    qtbot.wait(50)
    bars = dock.findings.composition
    assert [bar.name for bar in bars.bars] == [*CLASSES, "unfamiliar"]
    assert dock.look.what.itemText(dock.look.what.count() - 1) == "Probability of blood"
    qtbot.waitUntil(lambda: bars.visibleRegion().boundingRect() == bars.rect())
    assert bars.height() <= 13 * 15
    assert station.window.minimumSizeHint().height() <= 768


def test_the_verdict_is_framed_without_diagonals(chart):
    chart.map.state[:] = State.EMPTY
    chart.map.state[1, 2] = chart.map.state[-1, 9] = State.MAPPED
    assert painting.tissue_frame(chart.map).equals(shapely.box(40, 80, chart.slide.shape[0], 400))


@pytest.mark.parametrize("tool", ["select", "direct"])
def test_an_edited_region_shows_no_join_to_its_hole(station, chart, seen, qtbot, tool):
    station.open(chart.slide)
    ring = shapely.box(20, 20, 260, 500) - shapely.box(120, 200, 160, 300)
    station.set_regions([Region(ring)])
    station.heatmap.change(visible=False)
    layer = station.regions_layer.layer
    station.regions_layer.use(tool)
    layer.selected_data = {0}
    corner = layer.data[0][0].copy()
    drag(station, corner, corner + 8, corner + 15)
    qtbot.waitUntil(lambda: station.regions[0].outline != ring)
    outline = station.regions[0].outline.simplify(0.01)
    assert len(outline.exterior.coords) == len(outline.interiors[0].coords) == 5
    assert layer.selected_data == {0}
    station.regions_layer.use("pan_zoom")
    join = np.linspace(layer.data[0][0], layer.data[0][5], 20)[3:-3]
    drawn = seen(join)
    layer.visible = False
    np.testing.assert_array_equal(drawn, seen(join))
