import json
import math
import zipfile
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.annotations.files import read_regions
from napari_ovarian.slides.opening import open_slide

RING = [[10, 20], [110, 20], [110, 70], [10, 70], [10, 20]]  # x and y
BOX = shapely.box(20, 10, 70, 110)  # the same, in rows and columns
POLYGON = {"type": "Polygon", "coordinates": [RING]}


def feature(geometry=POLYGON, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def asap(kind, points, group="None"):
    vertices = [f'<Coordinate Order="{n}" X="{x}" Y="{y}"/>' for n, (x, y) in enumerate(points)]
    return (
        f'<ASAP_Annotations><Annotations><Annotation Name="A" Type="{kind}" PartOfGroup="{group}">'
        f"<Coordinates>{''.join(vertices)}</Coordinates></Annotation></Annotations>"
        "</ASAP_Annotations>"
    )


def imagescope(*shapes):
    regions = [
        f'<Region Type="{kind}" NegativeROA="{negative}" Text="R"><Vertices>'
        + "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
        + "</Vertices></Region>"
        for kind, negative, points in shapes
    ]
    layer = f'<Annotation Name="tumour"><Regions>{"".join(regions)}</Regions></Annotation>'
    return f"<Annotations>{layer}</Annotations>"


def slide(shape=(1000, 1000), origin=(0, 0)):
    return SimpleNamespace(shape=shape, source=SimpleNamespace(bounds_origin=origin))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("annotations") / "drawn.txt"  # only the content tells the format

    def read(content, on=None, encoding="utf-8"):
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding)
        return read_regions(path, on)

    return read


@pytest.mark.parametrize(
    "content",
    [
        POLYGON,
        [POLYGON],
        feature(),
        [feature() | {"properties": None}],
        {"type": "FeatureCollection", "features": [feature()]},
        feature({"type": "GeometryCollection", "geometries": [POLYGON]}),
        {"root": feature(None, objectType="root", childObjects=[feature()])},
        {"type": "Polygon", "coordinates": [[[*point, 0] for point in RING[:-1]]]},
        asap("Polygon", RING[:-1]),
        asap("Rectangle", [(f"{x},0", f"{y},0") for x, y in RING[:-1]]),
        imagescope((0, 0, RING)),
        imagescope((1, 0, [RING[0], RING[2]])),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_form_gives_the_same_outline(read, content, encoding):
    annotations = read(content, encoding=encoding)
    (region,) = annotations.regions
    assert region.outline.equals(BOX)
    assert annotations.notes == []


@pytest.mark.parametrize(
    ("classification", "label", "excluded"),
    [
        ({"name": "Tumor", "colorRGB": -1}, "Tumor", False),
        ({"names": ["Tumor", "Positive"]}, "Tumor: Positive", False),
        ("Negative", "Negative", False),
        ({"name": "Ignore*"}, None, True),
        ({"name": "Fold*"}, "Fold", True),
        ({"name": "Region*"}, None, False),
    ],
)
def test_qupath_classes(read, classification, label, excluded):
    (region,) = read(feature(name="Ö", classification=classification)).regions
    assert (region.name, region.label, region.excluded) == ("Ö", label, excluded)


def test_holes_and_parts_are_kept(read):
    hole = [[20, 30], [30, 30], [30, 40], [20, 40]]
    parts = [[RING, hole], [[[x + 500, y] for x, y in RING]]]
    (region,) = read({"type": "MultiPolygon", "coordinates": parts}).regions
    assert region.outline.area == 2 * 5000 - 100


def test_a_self_crossing_outline_keeps_both_lobes(read):
    (region,) = read(asap("Polygon", [(0, 0), (10, 10), (10, 0), (0, 10)])).regions
    assert region.outline.is_valid and region.outline.area == 50


def test_an_outline_that_retraces_itself_is_repaired(read):
    (region,) = read(asap("Polygon", [(0, 0), (9, 9), (0, 9), (0, 0), (9, 9), (9, 0)])).regions
    assert region.outline.is_valid and region.outline.area == 81


def test_asap_groups_are_classes_and_splines_are_curves(read):
    corners = [(0, 100), (100, 0), (200, 100), (100, 200)]
    (region,) = read(asap("Spline", corners, "tumour")).regions
    assert region.label == "tumour"
    assert region.outline.boundary.covers(shapely.multipoints(corners))
    assert 1.3 * 20_000 < region.outline.area < math.pi * 100**2
    assert read(asap("Polygon", corners, "Exclusion")).regions[0].excluded


def test_imagescope_ellipses_negative_regions_and_rulers(read):
    def square(low, high):
        return [(low, low), (high, low), (high, high), (low, high)]

    annotations = read(
        imagescope(
            (0, 0, square(0, 100)),
            (0, 1, square(20, 80)),
            (0, 0, square(40, 50)),
            (2, 0, [(300, 200), (200, 160)]),
            (0, 1, square(500, 510)),
            (4, 0, [(0, 0), (9, 9)]),
        )
    )
    holed, island, ellipse, lone = annotations.regions
    assert (holed.outline.area, holed.label, island.outline.area) == (100**2 - 60**2, "tumour", 100)
    assert ellipse.outline.area == pytest.approx(math.pi * 50 * 20, rel=1e-3)
    assert ellipse.outline.bounds == (160, 200, 200, 300)
    assert lone.excluded and annotations.skipped == 1


def test_points_lines_and_cells_are_skipped_with_a_count(read):
    flat = {"type": "Polygon", "coordinates": [[[0, 0], [5, 5], [9, 9], [0, 0]]]}
    point = {"type": "Point", "coordinates": [1, 2]}
    annotations = read([feature(), point, flat, feature(objectType="cell")])
    assert (len(annotations.regions), annotations.skipped) == (1, 3)
    assert "Skipped 3 annotations" in annotations.notes[0]


def test_regions_off_the_slide_get_a_message(read):
    far = {"type": "Polygon", "coordinates": [[[x + 500, y] for x, y in RING]]}
    annotations = read([POLYGON, far], slide((100, 60)))
    assert len(annotations.regions) == 1
    assert "Left out 1 region" in annotations.notes[0] and "partly" in annotations.notes[1]
    with pytest.raises(OvarianError, match="lies off the slide, which is 60 × 100"):
        read(far, slide((100, 60)))


def test_only_qupath_counts_from_the_bounds_of_a_mirax_slide(read):
    mirax = slide(origin=(300, 500))
    assert read(POLYGON, mirax).regions[0].outline.bounds == (320, 510, 370, 610)
    assert read(asap("Polygon", RING), mirax).regions[0].outline.equals(BOX)


@pytest.mark.parametrize(
    "content",
    [
        "",
        "path,label",
        "<html/>",
        '<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>',
        "[" * 5000,
        {"name": "settings"},
        {"type": "Polygon", "coordinates": [[[0, 0], [1, math.nan], [5, 5]]]},
    ],
    ids=range(7),
)
def test_other_files_are_refused_by_name(read, content):
    with pytest.raises(OvarianError, match=r"drawn\.txt.*QuPath GeoJSON"):
        read(content)


def test_real_files(data):
    folder = data / "annotations"
    found = {path.name: read_regions(path) for path in folder.glob("*.*[nl]")}
    assert len(found) == 19
    assert all(one.regions or one.skipped for one in found.values())
    assert all(region.outline.is_valid for one in found.values() for region in one.regions)
    assert found["histoqc_holed.geojson"].regions[0].outline.interiors
    groups = [region.label for region in found["wsiprocess_CMU-1_classification.xml"].regions]
    assert groups == ["malignant", "malignant", "benign", "benign"]
    # ImageScope records each region's area, which checks ours.
    stated = ElementTree.parse(folder / "histoqc_TCGA-EJ-5518.xml").iter("Region")
    regions = found["histoqc_TCGA-EJ-5518.xml"].regions
    areas = [float(region.get("Area")) for region in stated]
    assert [region.outline.area for region in regions] == pytest.approx(areas, rel=0.01)
    assert regions[0].label == "CaP"


@pytest.mark.parametrize(
    ("name", "labels", "skipped"),
    [
        ("imagescope-text-classes.xml", ["Tumor", "Stroma"], 0),
        ("cells-qupath-0.3.geojson", ["Tumor"], 50),
        ("nuclei-as-detections.geojson", ["Tumor"], 50),
        ("regions.geojson.gz", ["Tumor"], 0),
        ("regions.ndpa", ["Tumor"], 0),
    ],
)
def test_files_as_other_programs_save_them(data, name, labels, skipped):
    with open_slide(data / "failing" / "control.svs") as control:
        found = read_regions(data / "failing" / name, control)
    assert ([region.label for region in found.regions], found.skipped) == (labels, skipped)
    assert found.regions[0].outline.equals(shapely.box(900, 1200, 1650, 2250))


@pytest.mark.parametrize(
    "computed",
    [
        feature(objectType="tile"),
        feature(type="detection"),
        feature() | {"id": "PathCellObject"},
        feature(objectType="tmaCore", isMissing=True),
    ],
)
def test_only_what_was_drawn_in_qupath_is_a_region(read, computed):
    found = read(feature(children=[computed]) | {"id": "PathAnnotationObject"})
    assert (len(found.regions), found.skipped) == (1, 1)


def test_a_programs_own_name_for_a_group_is_no_class(read):
    layer = imagescope((0, 0, RING)).replace("tumour", "Layer 1").replace('"R"', '"3"')
    for content in asap("Polygon", RING, "Annotation Group 0"), layer:
        assert [region.label for region in read(content).regions] == [None]


def test_a_zip_file_holds_the_regions_of_one_slide(tmp_path):
    with zipfile.ZipFile(tmp_path / "r.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("r.geojson", json.dumps(feature()))
        archive.writestr("__MACOSX/._r.geojson", "")
    assert read_regions(tmp_path / "r.zip").regions[0].outline.equals(BOX)
    with zipfile.ZipFile(tmp_path / "r.zip", "a") as archive:
        archive.writestr("other.geojson", "[]")
    with pytest.raises(OvarianError, match="holds 2 files"):
        read_regions(tmp_path / "r.zip")


def test_ndp_view_counts_from_the_centre_of_the_glass(read, data):
    import openslide

    path = data / "slides" / "test3-DAPI-2-(387).ndpi"
    with openslide.OpenSlide(path) as scan:
        x, y = (scan.properties[f"hamamatsu.{axis}OffsetFromSlideCentre"] for axis in "XY")
    place = f"<x>{x}</x><y>{y}</y>"
    shapes = f'"circle">{place}<radius>50000</radius>', f'"pin">{place}'
    views = (f"<ndpviewstate><annotation type={one}</annotation></ndpviewstate>" for one in shapes)
    with open_slide(path) as scan:
        found = read(f"<annotations>{''.join(views)}</annotations>", scan)
    (circle,) = (region.outline for region in found.regions)
    assert int(x) and found.skipped == 1
    assert circle.centroid.coords[0] == pytest.approx(np.divide(scan.shape, 2))
    assert circle.area * math.prod(scan.pixel_size) == pytest.approx(math.pi * 50**2, rel=1e-3)


def assert_read_or_refused(read, content):
    try:
        regions = read(content, slide()).regions
    except OvarianError as error:
        assert "drawn.txt" in str(error)
    else:
        assert all(region.outline.is_valid and region.outline.area > 0 for region in regions)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(feature(classification={"name": "a"})),
        asap("Spline", RING),
        imagescope((0, 0, RING), (2, 1, RING[:3])),
        "region,name,label,excluded,part,ring,x,y\n"
        + "".join(f"1,,,False,1,0,{x},{y}\n" for x, y in RING),
    ],
    ids=["GeoJSON", "ASAP", "ImageScope", "CSV"],
)
@given(place=st.floats(0, 1), cut=st.integers(0, 9), junk=st.text('[]{}<>",-e9\n\0', max_size=3))
def test_damaged_text_is_read_or_clearly_refused(read, text, place, cut, junk):
    at = int(place * len(text))
    assert_read_or_refused(read, text[:at] + junk + text[at + cut :])


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=2),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["name", "names"]), inner),
    max_leaves=8,
)
SCRIBBLE = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=9)


@given(ANYTHING | st.lists(SCRIBBLE, max_size=3), ANYTHING)
def test_any_values_in_geojson_are_read_or_clearly_refused(read, coordinates, value):
    assert_read_or_refused(read, {"type": "Polygon", "coordinates": coordinates})
    assert_read_or_refused(read, feature(name=value, classification=value))


def test_tangled_outlines_are_always_repaired(read):
    rng = np.random.default_rng(0)
    tangles = rng.integers(0, 5, (400, 2, 2, 8, 2)) * 0.1  # parts, rings, vertices, x and y
    regions = read(
        [{"type": "MultiPolygon", "coordinates": one} for one in tangles.tolist()]
    ).regions
    assert len(regions) > 390 and all(region.outline.is_valid for region in regions)
