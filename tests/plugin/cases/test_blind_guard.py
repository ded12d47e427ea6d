import numpy as np
import pytest
from napari.settings import get_settings
from qtpy.QtGui import QGuiApplication, QImage
from qtpy.QtWidgets import QFileDialog

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin import samples
from napari_ovarian.plugin.controllers import blind_guard
from tests.plugin.gestures import drop


def test_plain_napari_opens_nothing_until_the_read_is_committed(
    reader, station, stained_case, folder, monkeypatch
):
    viewer, pane, stain = reader.viewer, reader.pane, folder / "secret-unnamed.svs"
    monkeypatch.setattr(blind_guard, "show_warning", (said := []).append)
    monkeypatch.setattr(samples, "OVARY_URL", str(stain))
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_, **__: pytest.fail("listed"))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    QGuiApplication.clipboard().setImage(QImage(8, 8, QImage.Format.Format_RGB32))
    reader.open(stained_case)
    slide = reader.state.slide

    drop(pane, stain)
    pane.widget._open_files_dialog()
    pane.widget._open_files_dialog(choose_plugin=True, stack=True)
    pane.widget._open_folder_dialog()
    assert said == [blind_guard.BLIND] * 4
    for attempt in (
        lambda: viewer.open_sample("napari-ovarian", "ovary"),
        pane.widget._image_from_clipboard,
        lambda: viewer.open(stain, plugin="napari-ovarian"),
        lambda: viewer.open(folder / "MC" / "secret-MC.tif", plugin="napari", layer_type="image"),
        lambda: viewer.add_image(np.zeros((8, 8))),  # as another plugin's dock would
        lambda: station.open(stain),
    ):
        with pytest.raises(OvarianError, match="during a blind read"):
            attempt()
    reader.settle()
    assert reader.worklist.blind and reader.state.slide is slide and len(viewer.layers) == 1
    assert not viewer.canvas.overlays.text.visible

    reader.answer("CC")
    get_settings().plugins.extension2reader = {"*.svs": "napari-ovarian"}
    drop(pane, stain)
    reader.settle()
    assert reader.state.slide.path == stain and len(said) == 4
