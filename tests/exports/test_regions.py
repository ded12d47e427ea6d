import csv
import json
from types import SimpleNamespace

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.slides.annotations.files import read_regions
from napari_ovarian.slides.regions import Region

BOX = shapely.box(20, 10, 70, 110)
SLIVER = shapely.Polygon([(0, 0), (10, 0), (10, 1), (5, 1e-4), (0, 1)])  # rounding would pinch it
RING = shapely.Point(1e5 / 3, 2e5 / 7).buffer(50).difference(shapely.Point(33333, 28571).buffer(9))
AWKWARD = ["=1+1", "'=1", " -x", "'tis", "Ignore", "None", "Region", "a*", 'a,"b"\r\n', "卵巣"]
TEXT = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=5)
OUTLINES = st.sampled_from([BOX, SLIVER, RING, shapely.MultiPolygon([BOX, RING])])
REGIONS = st.builds(Region, OUTLINES, st.just("") | TEXT, st.none() | TEXT, st.booleans())


@pytest.mark.parametrize("suffix", [".geojson", ".CSV"])
@given(regions=st.lists(REGIONS, max_size=4))
def test_regions_survive_a_round_trip_unchanged(tmp_path_factory, suffix, regions):
    path = tmp_path_factory.getbasetemp() / f"round-trip{suffix}"
    write_regions(path, regions)
    assert read_regions(path).regions == regions


def test_real_annotations_survive_too(data, tmp_path):
    paths = (data / "annotations").glob("*.*[nl]")
    regions = [region for path in paths for region in read_regions(path).regions]
    for name in ("r.geojson", "r.csv"):
        write_regions(tmp_path / name, regions)
        assert read_regions(tmp_path / name).regions == regions


def test_qupath_gets_its_own_classes_and_origin(tmp_path):
    mirax = SimpleNamespace(shape=(500, 500), source=SimpleNamespace(bounds_origin=(20, 5)))
    regions = [Region(BOX, "A", "HGSC"), Region(BOX, excluded=True)]
    write_regions(tmp_path / "r.geojson", regions, mirax)
    first, second = json.loads((tmp_path / "r.geojson").read_text())["features"]
    assert shapely.geometry.shape(first["geometry"]).bounds == (5, 0, 105, 50)
    assert first["properties"] == {
        "objectType": "annotation",
        "name": "A",
        "classification": {"name": "HGSC", "color": [255, 84, 0]},
    }
    assert second["properties"]["classification"]["name"] == "Ignore*"
    assert read_regions(tmp_path / "r.geojson", mirax).regions == regions


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(OvarianError, match="geojson"):
        write_regions(tmp_path / "r.xml", [])


@pytest.mark.parametrize(
    ("separator", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")]
)
def test_a_table_that_a_spreadsheet_saved_again_gives_the_same_regions(
    tmp_path, separator, encoding
):
    regions = [Region(shapely.box(0.5, 1, 20, 30.25), "Côté; A, B"), Region(BOX, excluded=True)]
    write_regions(path := tmp_path / "r.csv", regions)
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    for row in rows[1:]:
        row[3], row[6:] = row[3].upper(), [cell.replace(".", ",") for cell in row[6:]]
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    assert read_regions(path).regions == regions
    path.write_text(path.read_text(encoding).replace("TRUE", "WAHR"), encoding)
    with pytest.raises(OvarianError, match="'WAHR' in place of True"):
        read_regions(path)
