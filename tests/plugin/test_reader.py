from importlib.resources import files
from threading import current_thread

import dask.array as da
import numpy as np
import pytest
from napari._qt.utils import QImg2array
from napari.settings import get_settings
from napari.utils._proxies import PublicOnlyProxy
from npe2 import PluginManifest
from qtpy.QtWidgets import QDialog

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.layers import slide as slide_layer
from napari_ovarian.plugin.reader import get_reader
from napari_ovarian.plugin.widgets import large_images
from napari_ovarian.plugin.widgets.preview import Preview
from napari_ovarian.plugin.widgets.slide_dialogs import PixelSizeDialog
from napari_ovarian.slides import slide as slide_module
from napari_ovarian.slides import view_reader
from napari_ovarian.slides.decoding import streaming
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.pyramid import write_pyramid
from napari_ovarian.slides.suffixes import READABLE
from tests.slides import made_files as made

RGB = made.texture()


def windows(viewer, kind):
    return [each for each in viewer.window._qt_window.findChildren(kind) if each.isVisible()]


def test_the_reader_declines_what_is_no_slide(tmp_path):
    (tmp_path / "notes.tif").write_text("text")
    assert get_reader(str(tmp_path / "notes.tif")) is None
    assert get_reader(str(tmp_path)) is None


def test_a_slide_opens_in_microns_with_its_label_hidden(make_napari_viewer, data):
    viewer = make_napari_viewer()
    path = str(data / "slides" / "CMU-1-Small-Region.svs")
    [(levels, settings, kind)] = get_reader(path)(path)
    layer = viewer.add_image(levels, **settings)
    assert kind == "image" and layer.multiscale and layer.rgb and not settings["cache"]
    assert all(isinstance(level, da.Array) for level in layer.data)
    assert [str(unit) for unit in layer.units] == ["micrometer"] * 2
    np.testing.assert_allclose(layer.data_to_world((100, 200)), (49.9, 99.8))
    assert viewer.canvas.overlays.scale_bar.visible and not windows(viewer, QDialog)
    slide_layer.show_label(PublicOnlyProxy(viewer))
    assert len(windows(viewer, QDialog)) == len(viewer.layers) == 1
    layer = slide_layer.add_slide(viewer, layer.metadata["slide"], name="Case 1")
    assert layer.name == "Case 1"
    with pytest.raises(OvarianError, match="not shown in a worklist"):
        slide_layer.show_label(viewer)


def test_napari_reads_each_view_in_one_piece(viewer, qtbot, data, monkeypatch):
    """With a task for each chunk, a jump would take twice as long."""
    boxes, read = [], view_reader.ViewReader.read
    monkeypatch.setattr(view_reader.ViewReader, "read", lambda *a: boxes.append(a[1:]) or read(*a))
    layer = slide_layer.add_slide(viewer, open_slide(data / "slides" / "CMU-1-Small-Region.svs"))
    viewer.scene.camera.zoom = 2
    qtbot.waitUntil(lambda: layer.data_level == 0)
    rows, columns = (range(first, last + 1) for first, last in layer.corner_pixels.T)
    assert (rows, columns) in boxes and len(columns) > 2 * view_reader.CHUNK


def test_an_unknown_pixel_size_is_asked_for_once(make_napari_viewer, tmp_path):
    viewer, path = make_napari_viewer(show=True), made.png(tmp_path / "a.png", made.texture(seed=7))
    layer = slide_layer.add_slide(PublicOnlyProxy(viewer), open_slide(path))
    [dialog] = windows(viewer, PixelSizeDialog)
    assert not dialog.ok.isEnabled()
    dialog.objective.value = 0.25
    dialog.ok.click()
    assert tuple(layer.scale) == (0.25, 0.25) and str(layer.units[0]) == "micrometer"
    assert slide_layer.ask_pixel_size(None, layer.metadata["slide"])

    viewer.layers.clear()
    layer = slide_layer.add_slide(viewer, open_slide(path.rename(tmp_path / "moved.png")))
    assert layer.metadata["slide"].mpp == 0.25 and not windows(viewer, PixelSizeDialog)
    assert open_slide(tmp_path / "moved.png").mpp is None

    slide_layer.change_pixel_size(PublicOnlyProxy(viewer))
    [dialog] = windows(viewer, PixelSizeDialog)
    dialog.mpp.value = 0.4
    dialog.ok.click()
    assert tuple(layer.scale) == (0.4, 0.4)


@pytest.mark.parametrize("converts", [True, False])
def test_a_huge_flat_image_never_loads_on_the_gui_thread(
    make_napari_viewer, tmp_path, monkeypatch, converts
):
    for module in streaming, slide_module:
        monkeypatch.setattr(module, "MOST_FLAT_PIXELS", 100_000)
    target = tmp_path / "a.ome.tif" if converts else None
    monkeypatch.setattr(large_images, "ask_where", lambda parent, slide: target)
    threads, bands = [], streaming.bands
    monkeypatch.setattr(
        streaming, "bands", lambda path: threads.append(current_thread()) or bands(path)
    )
    image = made.png(tmp_path / "a.png", RGB)
    layer = slide_layer.add_slide(make_napari_viewer(), open_slide(image, mpp=0.5))
    assert layer.metadata["slide"].path == (target or image)
    assert len(threads) == 1 and threads[0] is not current_thread()
    assert tuple(layer.scale) == (0.5, 0.5) and made.difference(layer.data[0].compute(), RGB) < 3


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_landmark_is_drawn_where_it_lies(make_napari_viewer, qtbot, tmp_path, asynchronous):
    get_settings().experimental.async_ = asynchronous
    viewer = make_napari_viewer(show=True)
    rgb = np.full((1501, 6007, 3), 255, np.uint8)
    rgb[1000:1040, 5000:5040] = 200, 0, 0
    path = made.ome(tmp_path / "a.tif", rgb, factors=(3.7,), mpp=(0.5, 0.25))
    layer = slide_layer.add_slide(viewer, open_slide(path))

    def check(zoom):
        shot = viewer.screenshot(flash=False).astype(int)
        red = np.argwhere(shot[..., 0] - shot[..., 1] > 100)
        assert len(red) and (layer.data_level == 0) == (zoom == 8)
        np.testing.assert_allclose(red.mean(0) + 0.5, np.divide(shot.shape[:2], 2), atol=1.5)

    for zoom in 0.7, 8:
        viewer.scene.camera.center = layer.data_to_world((1019.5, 5019.5))
        viewer.scene.camera.zoom = zoom
        qtbot.waitUntil(lambda zoom=zoom: check(zoom), timeout=20_000)


def test_the_manifest_offers_the_reader_every_slide():
    (reader,) = PluginManifest.from_file(
        files("napari_ovarian") / "napari.yaml"
    ).contributions.readers
    others = set(reader.filename_patterns) - {f"*{suffix}" for suffix in READABLE}
    regions = {"*.geojson", "*.geojson.gz", "*.geojson.zip", "*.json", "*.xml", "*.ndpa", "*.csv"}
    assert others == {*regions, "*.dzi[?]*"}
    assert len(reader.filename_patterns) == len(READABLE) + len(others)


def test_an_empty_window_shows_the_slide_before_it_has_a_layer(viewer, tmp_path, qtbot):
    write_pyramid(np.full((3000, 600, 3), (200, 100, 150), np.uint8), tmp_path / "a.tif", 0.5)
    view, seen = viewer.window._qt_viewer, []

    def look():
        picture = QImg2array(view.grab().toImage())
        rows, columns = np.nonzero(np.abs(picture[..., :3] - (200, 100, 150)).max(axis=2) < 9)
        seen.append((rows.min(), rows.max(), np.ptp(columns)))

    view.show_welcome_screen = True
    viewer.layers.events.inserting.connect(look)
    viewer.open(tmp_path / "a.tif", plugin="napari-ovarian")
    qtbot.waitUntil(lambda: not windows(viewer, Preview))
    viewer.layers.events.inserting.disconnect(look)
    look()
    assert np.allclose(*seen, atol=3) and view.show_welcome_screen
