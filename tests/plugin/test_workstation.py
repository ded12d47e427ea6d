import threading

import pytest
import shapely

from napari_ovarian import storage
from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin.layers import outlines
from napari_ovarian.plugin.workstation import Workstation
from napari_ovarian.reading.loose_regions import LooseRegions
from napari_ovarian.slides.regions import Region

ONE, TWO = (Region(shapely.box(n, n, 400.5, 400), f"Region {n}", "Tumour") for n in (1, 2))


def test_regions_are_on_disk_at_once_and_apart_from_a_worklists(station, slides, tmp_path):
    station.open(slides["CC"])
    fingerprint = station.slide.fingerprint
    other_window = LooseRegions(fingerprint)
    station.set_regions([ONE])
    other_window.save([TWO])
    assert LooseRegions(fingerprint).saved == [ONE, TWO]
    with pytest.raises(OvarianError):
        station.open(tmp_path / "missing.svs")
    assert station.regions == (ONE,)

    station.open(slides["CC"], "Case 1", regions=[])
    station.set_regions([Region(ONE.outline, "A reader's own")])
    station.open(slides["CC"])
    assert station.regions == (ONE, TWO)

    station.close()
    file, messages = storage.home() / "regions" / f"{fingerprint}.sqlite", []
    file.write_bytes(b"damaged" * 100)
    station.message.connect(messages.append)
    station.open(slides["CC"])
    station.set_regions([ONE])
    assert "will not be saved" in messages[-1] and file.read_bytes() == b"damaged" * 100


def test_opening_a_blind_slides_file_does_not_replace_it(viewer, station, slides, qtbot):
    station.blind = True
    station.open(slides["CC"], "Case 1", regions=[])
    with qtbot.assertNotEmitted(station.slide_changed):
        viewer.open(slides["CC"], plugin="napari-ovarian")
        qtbot.waitUntil(lambda: list(viewer.layers) == [station.layer])


def test_live_takes_a_jump_at_once_and_a_pan_in_steps(station, slides, settle, monkeypatch):
    station.open(slides["CC"])
    station.prepare()
    settle()
    views = []
    monkeypatch.setattr(station, "classify_view", views.append)
    station.microscope.magnify(40)
    station.live.switch(True)
    for place in (200, 200), (200, 205), (800, 800):
        station.microscope.centre(place)
    assert [round(view.centroid.y) for view in views] == [200, 800]


def test_the_first_layer_is_never_made_by_the_warming_thread(viewer, monkeypatch):
    """It would race the window for pint's units, and a slide opened at once could fail."""
    threads = []
    monkeypatch.setattr(outlines, "Shapes", lambda: threads.append(threading.current_thread()))
    monkeypatch.setattr(outlines, "_draw_unseen", lambda: threads.append(None))
    Workstation.of(viewer)
    assert threads[0] is threading.main_thread()
