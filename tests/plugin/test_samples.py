import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin import samples
from napari_ovarian.plugin.layers import slide as slide_layer
from napari_ovarian.slides.display import HATCH
from tests.slides.made_pyramids import noise, serving, tiles_of, write_deepzoom, write_properties

NAME = "CMU-1-Small-Region.svs"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a server on this machine gives for the sample."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("OVARIAN_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(samples, "URL", f"http://127.0.0.1:{server.server_port}/{NAME}")
    yield tmp_path / NAME
    server.shutdown()
    server.server_close()


def test_samples_open_and_the_download_is_checked_and_kept(
    viewer, state, qtbot, served, data, slides, monkeypatch
):
    with pytest.raises(OvarianError, match="Cannot download"):
        samples.real_slide()
    content = (data / "slides" / NAME).read_bytes()
    served.write_bytes(content[:-1])
    with pytest.raises(OvarianError, match="was damaged"):
        samples.real_slide()
    served.write_bytes(content)
    samples.real_slide()
    served.unlink()
    viewer.open_sample("napari-ovarian", "cmu-1-small-region")
    qtbot.waitUntil(lambda: state.name == NAME)
    assert state.slide.mpp == 0.499

    monkeypatch.setattr(samples, "demo_slide", lambda: slides["CC"])
    viewer.open_sample("napari-ovarian", "phantom")
    qtbot.waitUntil(lambda: state.slide.path == slides["CC"])


def test_the_ovarian_sample_is_ready_to_classify_and_shows_its_diagnosis_and_credit(
    viewer, pane, state, qtbot, tmp_path, monkeypatch
):
    write_deepzoom(tmp_path / "HE.dzi", noise())
    caption = viewer.canvas.overlays.text
    with serving(tmp_path) as server:
        monkeypatch.setattr(samples, "OVARY_URL", f"{server.url}/HE.dzi")
        for _ in range(2):  # The second takes the place of the first.
            (layer,) = viewer.open_sample("napari-ovarian", "ovary")
            qtbot.waitUntil(lambda layer=layer: pane.layer is layer)
            assert (state.slide.mpp, state.slide.mpp_source) == (0.5, "assumed")
            assert caption.visible
        for words in "serous borderline tumour", "Serdar Balcı", "MIT", "assumed":
            assert words in caption.text
        pane.close()
    assert not caption.visible


def test_napari_opens_an_address_and_warns_once_of_a_missing_tile(viewer, tmp_path, monkeypatch):
    path, warnings = write_deepzoom(tmp_path / "HE.dzi", noise()), []
    write_properties(path, {"xres": 2000, "yres": 2000})
    (tiles_of(path) / "10" / "0_0.png").unlink()
    monkeypatch.setattr(slide_layer, "show_warning", warnings.append)
    with serving(tmp_path) as server:
        (layer,) = viewer.open(f"{server.url}/HE.dzi?token=1", plugin="napari-ovarian")
        for side in 100, 200:
            assert np.isin(layer.data[0][:side, :side].compute(), HATCH).all()
    (warning,) = warnings
    assert warning.startswith("This slide is incomplete: its tile 10/0_0.png is missing")
