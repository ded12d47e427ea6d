from dataclasses import replace

import numpy as np
import pytest
import shapely

from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.exports.colours import UNFAMILIAR, as_rgb, class_colours
from napari_ovarian.plugin.layers import heatmap_arrays
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.tissue.mask import Kind
from tests.slides import made_files as made


def box_on_screen(viewer, qtbot, where):
    """The edges of the canvas's pixels for which `where(rgb)` holds."""
    for _ in range(2):  # napari chooses a level as it draws
        qtbot.wait(30)
        shot = viewer.screenshot(flash=False)[..., :3].astype(int)
    found = np.argwhere(where(shot))
    return np.concatenate([found.min(axis=0), found.max(axis=0) + 1])


def coloured(colour):
    return lambda shot: np.abs(shot - as_rgb(colour)).max(axis=-1) < 12


@pytest.mark.parametrize("longest", [1024, 20], ids=["one level", "several levels"])
def test_layers_lie_within_a_pixel_of_their_patches(
    viewer, pane, state, settle, qtbot, tmp_path, monkeypatch, longest
):
    """A landmark fills one cell far from the origin, in oblong pixels of an odd pyramid."""
    monkeypatch.setattr(heatmap_arrays, "LONGEST", longest)
    pixel, cell_um = np.array([0.497, 0.253]), state.model.card.geometry.patch_um / 3
    cell = (np.array([1400, 5800]) * pixel // cell_um).astype(int) - 1
    (top, left), (bottom, right) = np.rint([cell, cell + 1] * (cell_um / pixel)).astype(int)
    rgb = np.full((1501, 6007, 3), 245, np.uint8)
    rgb[top:bottom, left:right] = 200, 0, 200
    slide = open_slide(made.ome(tmp_path / "a.tif", rgb, factors=(3.7, 13.3), mpp=pixel[::-1]))
    slide.set_pixel_size(pixel, "given")
    analysis = Analysis(slide, state.model)
    analysis.map.state[:] = State.EMPTY
    analysis.map.state[tuple(cell)], analysis.map.probabilities[(*cell, 2)] = State.MAPPED, 1
    pane.open(slide, analysis=analysis)
    pane.heatmap.change(visible=False, opacity=1)
    settle()
    viewer.canvas.overlays.scale_bar.visible = False
    pane.heatmap.caveat.opacity = 0
    assert pane.heatmap.classes.layer.multiscale == (longest == 20)

    colour = coloured(class_colours(state.model.classes)[2])
    pane.camera.centre((top + 9, left + 9))
    for zoom in 10, 0.4:
        viewer.scene.camera.zoom = zoom
        pane.heatmap.change(visible=False)
        landmark = box_on_screen(viewer, qtbot, lambda shot: shot[..., 0] - shot[..., 1] > 100)
        assert (pane.layer.data_level == 0) == (zoom == 10)
        # One level-0 pixel, or one of the screen's where those are larger.
        tolerance = np.maximum(np.tile(pixel, 2) * zoom, 1)
        for only in None, 2:
            pane.heatmap.change(visible=True, only=only)
            settle()
            assert (np.abs(box_on_screen(viewer, qtbot, colour) - landmark) <= tolerance).all()

    state.set_regions([Region(shapely.box(top, left, bottom, right))])
    corners = [pane.regions.layer.data_to_world(v) for v in [(top, left), (bottom, right)]]
    expected = [
        pane.layer.data_to_world(np.subtract(v, 0.5)) for v in [(top, left), (bottom, right)]
    ]
    np.testing.assert_allclose(corners, expected)


def test_unfamiliar_unsure_and_left_out_tissue_look_different(pane, state, settle, slides):
    slide = open_slide(slides["CC"])
    analysis = Analysis(slide, state.model)
    patch_map, count = analysis.map, len(state.model.classes)
    patch_map.state[25, 20:24] = State.MAPPED, State.MAPPED, State.UNFAMILIAR, State.BLURRED
    patch_map.probabilities[25, 20:23, 1] = 0.9, 0.6, 0.9
    pane.open(slide, analysis=analysis)
    settle()
    heatmap = pane.heatmap
    layer = heatmap.classes.layer
    assert state.model.card.note in " ".join(heatmap.caveat.text.split())
    assert heatmap.caveat.visible and not layer.editable
    assert list(layer.data[25, 20:24]) == [2, 2, count + 1, 0]
    assert list(np.rint(255 * layer.get_color(count + 1)[:3])) == as_rgb(UNFAMILIAR)
    heatmap.change(threshold=0.7)
    settle()
    assert list(layer.data[25, 20:24]) == [2, 0, count + 1, 0]
    heatmap.change(threshold=0, only=1)
    settle()
    assert list(heatmap.probability.layer.data[25, 20:24]) == [90, 60, 0, 0]
    assert list(layer.data[25, 20:24]) == [0, 0, count + 1, 0]

    heatmap.change(left_out=True)
    settle()
    causes = heatmap.left_out.layer
    found = [
        causes.get_value(layer.data_to_world(c), world=True) for c in [(0, 0), (25, 23), (25, 20)]
    ]
    assert [heatmap_arrays.LEFT_OUT[value][0] for value in found[:2]] == [
        Kind.GLASS.words,
        "out of focus",
    ]
    assert found[2] == 0 and causes.visible and not layer.visible

    card = state.model.card.model_copy(update={"note": "another"})
    state.set_model(replace(state.model, card=card))
    assert [one.name for one in pane.viewer.layers[1:]] == ["Heatmap"]
    assert heatmap.caveat.text == "Model: another"
    assert not layer.data.any()


def test_editing_one_region_keeps_holes_parts_and_precision(
    viewer, pane, state, settle, slides, qtbot
):
    ring = shapely.box(100.123456, 100, 500, 500) - shapely.box(200, 200, 300, 300)
    pair = shapely.MultiPolygon([shapely.box(600, 600, 700, 700), shapely.box(800, 800, 900, 950)])
    regions = Region(ring, "ring"), Region(pair, "pair", "Tumour")
    pane.open(slides["CC"], regions=regions)
    layer = pane.regions.layer
    layer.add_polygons([[[10, 10], [90, 90], [10, 90], [90, 10]]])
    layer.add_lines([[[0, 0], [400, 400]]])
    qtbot.waitUntil(lambda: len(state.regions) == 3)
    assert state.regions[:2] == regions and state.regions[2].outline.area == 3200
    layer.remove([1])
    qtbot.waitUntil(lambda: state.regions[1].outline.area == 15_000)
    assert state.regions[1].label == "Tumour"
    layer.data = [layer.data[0] + 7, *layer.data[1:]]
    qtbot.waitUntil(lambda: state.regions[0] != regions[0])
    assert state.regions[0].outline.area == pytest.approx(ring.area)

    for zoom in 0.01, 5:
        viewer.scene.camera.zoom = zoom
        qtbot.waitUntil(lambda zoom=zoom: all(2 < width * zoom < 3 for width in layer.edge_width))
    viewer.layers.remove(layer)
    for _ in range(3):
        state.undo()
    settle()
    assert state.regions == regions and pane.regions.layer.nshapes == 3
