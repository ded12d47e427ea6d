import json
import subprocess
import sys

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

from napari_ovarian.errors import OvarianError
from napari_ovarian.plugin import files, reader
from napari_ovarian.plugin.widgets import file_dialogs
from napari_ovarian.reading.blinding import AnonymousSlide
from napari_ovarian.slides.regions import Region
from tests.plugin.gestures import add_dock

PLUGIN = "napari-ovarian"
RING = shapely.box(300.25, 300, 900, 900) - shapely.box(400, 400, 500, 500)


def test_regions_and_heatmaps_pass_through_napari(
    viewer, pane, state, settle, qtbot, slides, tmp_path, monkeypatch
):
    dock = add_dock(viewer, "Review")
    regions = Region(RING, "Ring", "Tumour"), Region(shapely.box(0, 0, 90, 90), excluded=True)
    pane.open(slides["CC"], regions=regions)
    settle()
    for name in "regions.geojson", "regions.csv":
        pane.regions.layer.save(str(tmp_path / name), plugin=PLUGIN)
        state.set_regions([])
        viewer.open(tmp_path / name, plugin=PLUGIN)
        for back, region in zip(state.regions, regions, strict=True):
            assert back.outline.equals(region.outline)
            assert (back.name, back.label, back.excluded) == tuple(vars(region).values())[1:]
    settle()

    heatmap, note = pane.heatmap.classes.layer, state.model.card.note
    for name in "map.ome.tif", "map.geojson", "map.csv":
        heatmap.save(str(tmp_path / name), plugin=PLUGIN)
    assert note in (tmp_path / "map.geojson").read_text()
    viewer.open(tmp_path / "map.ome.tif", plugin=PLUGIN)
    back = pane.heatmap.file.layer
    np.testing.assert_array_equal(back.data, heatmap.data)
    np.testing.assert_allclose(back.extent.world, heatmap.extent.world)
    assert f"Saved heatmap: {note}" in " ".join(pane.heatmap.caveat.text.split())
    monkeypatch.setattr(file_dialogs, "file_to_save", lambda *_: tmp_path / "map.png")
    dock.files.export_heatmap()
    qtbot.waitUntil(lambda: "is saved" in dock.message.text(), timeout=60_000)
    assert Image.open(tmp_path / "map.png").info["Description"] == note

    whole = (tmp_path / "map.ome.tif").read_bytes()
    for size in range(8, len(whole), len(whole) // 9):
        (tmp_path / "cut.ome.tif").write_bytes(whole[:size])
        with pytest.raises(OvarianError, match=r"cut\.ome\.tif"):
            files.import_heatmap(pane, tmp_path / "cut.ome.tif")
    slide = state.slide
    pane.open(AnonymousSlide(slide, "Case 1"), "Case 1", regions=[])
    with pytest.raises(OvarianError, match="no heatmap"):
        files.heatmap_writer(state, tmp_path / "map.ome.tif")
    with pytest.raises(OvarianError, match="until you commit"):
        files.import_heatmap(pane, tmp_path / "map.ome.tif")
    pane.open(slide, regions=regions)
    state.slide.set_pixel_size(0.5, "given")
    with pytest.raises(OvarianError, match="another slide"):
        files.import_heatmap(pane, tmp_path / "map.ome.tif")

    monkeypatch.setattr(files, "MOST_OUTLINES", 1)
    with pytest.raises(OvarianError, match="2 outlines"):
        files.import_regions(pane, tmp_path / "regions.csv")
    pane.close()
    with pytest.raises(OvarianError, match="Open the slide"):
        files.import_regions(pane, tmp_path / "regions.csv")


def test_other_layers_and_files_are_left_to_napari(tmp_path):
    from napari.layers import Labels

    Labels(np.eye(3, dtype=np.uint8)).save(str(tmp_path / "mine.ome.tif"), plugin=PLUGIN)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "mine.ome.tif"), np.eye(3))
    (tmp_path / "points.csv").write_text("index,axis-0,axis-1\n0,1,2\n")
    (tmp_path / "settings.json").write_text(json.dumps({"a": 1}))
    for name in "points.csv", "settings.json", "missing.geojson":
        assert reader.get_reader(str(tmp_path / name)) is None


def test_the_reader_loads_no_engine():
    code = "import sys, napari_ovarian.plugin.reader\n"
    code += "sys.exit('napari_ovarian.models' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_compressed_geojson_and_ndpa_are_taken_for_regions(data):
    for name in "regions.geojson.gz", "regions.ndpa":
        assert reader.get_reader(str(data / "failing" / name)) is not None
