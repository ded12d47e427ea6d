import csv
import json
import subprocess
import sys
import uuid

import numpy as np
import pytest
import shapely
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from napari_ovarian.diagnosis.patch_map import PatchMap, State
from napari_ovarian.errors import OvarianError
from napari_ovarian.exports import tables
from napari_ovarian.exports.colours import as_rgb, blend, legend
from napari_ovarian.exports.geojson import write_heatmap_geojson
from napari_ovarian.exports.heatmaps import write_heatmap
from napari_ovarian.exports.pictures import heatmap_picture
from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.opening import open_slide

CLASSES = ("HGSC", '=é, <b>"&', "卵巣")
NAMES = [*CLASSES, "unfamiliar"]
NOTE = "colorectal tissue, not validated on ovary <µ>"
GRID = Grid((333, 517), (0.7, 0.45), 20.0)  # oblong pixels, and cells that end between pixels
SUFFIXES = [".csv", ".geojson", ".ome.tif", ".png"]


def random_map(seed=0, classes=CLASSES):
    rng = np.random.default_rng(seed)
    state = rng.choice([*State, *[State.MAPPED] * 9], GRID.shape).astype(np.uint8)
    probabilities = rng.dirichlet([0.2] * len(classes), GRID.shape).astype(np.float32)
    ones = np.ones(GRID.shape, np.float32)
    return PatchMap(GRID, classes, ones, state, probabilities, ones, ones[..., None])


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    path = tmp_path_factory.mktemp("slide") / "Jane Doe.png"
    Image.new("RGB", GRID.slide_shape[::-1], "white").save(path)
    with open_slide(path, GRID.pixel_size) as slide:
        yield slide


def test_the_patch_table_has_a_row_for_each_classified_cell(slide, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_CELLS_AT_ONCE", 30)
    patch_map = random_map()
    patch_map.state[2:6] = State.EMPTY
    patch_map.state[0, 0], patch_map.probabilities[0, 0] = State.MAPPED, (1, 0, 0)
    write_heatmap(tmp_path / "h.csv", slide, patch_map)
    with (tmp_path / "h.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *lines = csv.reader(file)
    assert header == ["x", "y", "width", "height", "class", *(f"p_{name}" for name in CLASSES)]
    cells = np.nonzero(patch_map.classified)
    x, y, width, height = np.array([line[:4] for line in lines], int).T
    assert np.array_equal(np.stack([y, x, y + height, x + width], 1), GRID.boxes(*cells))
    shown = ["HGSC", "'" + CLASSES[1], "卵巣", "unfamiliar"]
    assert [line[4] for line in lines] == [shown[label - 1] for label in patch_map.labels()[cells]]
    written = np.array([line[5:] for line in lines], float)
    assert np.abs(written - patch_map.probabilities[cells]).max() < 6e-7


@given(seed=st.integers(0, 1000), count=st.integers(1, 3))
def test_geojson_is_the_valid_union_of_each_class(tmp_path_factory, seed, count):
    patch_map = random_map(seed, CLASSES[:count])
    path = tmp_path_factory.getbasetemp() / "heatmap.geojson"
    write_heatmap_geojson(path, patch_map, NOTE, origin=(7, 3))
    features = json.loads(path.read_text())["features"]
    labels = patch_map.labels()
    for value, feature in zip(np.unique(labels[labels > 0]), features, strict=True):
        top, left, bottom, right = GRID.boxes(*np.nonzero(labels == value)).T
        outline = shapely.geometry.shape(feature["geometry"])
        assert outline.is_valid
        assert outline.equals(
            shapely.union_all(shapely.box(left - 3, top - 7, right - 3, bottom - 7))
        )
        name = [*CLASSES[:count], "unfamiliar"][value - 1]
        assert feature["properties"]["classification"]["name"] == name
        assert NOTE in feature["properties"]["name"]


def test_the_tiff_has_named_channels_a_pixel_size_and_the_note(slide, tmp_path):
    patch_map = random_map()
    write_heatmap(tmp_path / "h.ome.tif", slide, patch_map, NOTE)
    with tifffile.TiffFile(tmp_path / "h.ome.tif") as tiff:
        planes, ome = tiff.asarray(), tifffile.xml2dict(tiff.ome_metadata)["OME"]
    pixels = ome["Image"]["Pixels"]
    assert (pixels["PhysicalSizeX"], pixels["PhysicalSizeY"]) == (20, 20)
    assert [channel["Name"] for channel in pixels["Channel"]] == NAMES
    assert ome["Image"]["Description"] == NOTE
    assert uuid.UUID(ome["UUID"]).version == 4  # version 1 would name the computer
    assert np.array_equal(planes[1], patch_map.probabilities[..., 1] * patch_map.classified)
    assert np.array_equal(planes[3], patch_map.state == State.UNFAMILIAR)


def test_each_pixel_of_the_picture_has_the_colour_of_its_cell(slide):
    patch_map = random_map()
    height, width = slide.thumbnail(150).shape[:2]
    picture = np.asarray(heatmap_picture(slide, patch_map, 150, NOTE))
    colours = np.array([[255] * 3, *(as_rgb(colour) for _, colour in legend(CLASSES))])
    tints = np.vstack([colours[:1], blend(colours[1:], colours[0])])
    labels = patch_map.labels()
    expected = [
        [
            labels[GRID.cell_at((i + 0.5) * 333 / height, (j + 0.5) * 517 / width)]
            for j in range(width)
        ]
        for i in range(height)
    ]
    assert np.abs(picture[:height, :width] - tints[expected]).max() < 2
    assert all((picture[height:] == colour).all(axis=2).any() for colour in colours)


def test_the_scale_bar_has_a_round_true_length(slide):
    height, width = slide.thumbnail(600).shape[:2]
    caption = np.asarray(heatmap_picture(slide, random_map(), 600))[height:]
    black = (caption == 0).all(axis=2)
    bar = black[black.sum(axis=1).argmax()]
    assert np.argmin(bar[bar.argmax() :]) == round(20 * width / (517 * 0.45))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("state", [State.EMPTY, State.MAPPED])
def test_no_export_names_a_file(slide, tmp_path, suffix, state):
    patch_map = random_map()
    patch_map.state[:] = state
    write_heatmap(tmp_path / f"Jane Doe{suffix}", slide, patch_map, "a caveat")
    content = (tmp_path / f"Jane Doe{suffix}").read_bytes()
    assert content and b"Jane" not in content and tmp_path.parent.name.encode() not in content


def test_an_unknown_suffix_is_refused(slide, tmp_path):
    with pytest.raises(OvarianError, match=r"\.ome\.tif"):
        write_heatmap(tmp_path / "h.pdf", slide, random_map())


def test_exports_and_cohorts_import_nothing_slow():
    code = (
        "import sys, napari_ovarian.exports.heatmaps, napari_ovarian.cohorts.cohort;"
        "print(*{'pandas', 'matplotlib', 'sklearn', 'openpyxl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
