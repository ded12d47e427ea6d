import shutil

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import threaded
from napari_ovarian.slides.decoding.jpeg import is_corrupt
from napari_ovarian.slides.display import HATCH
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.tissue.mask import find_tissue
from tests.slides import made_files as made

RGB = made.texture()
NOISE = np.random.default_rng(0).bytes(1000)
WRITERS = {
    "svs": made.svs,
    "ome": lambda path, rgb: made.ome(path, rgb, compression="zlib"),
    "png": made.png,
    "jpeg": lambda path, rgb: Image.fromarray(rgb).save(path, "jpeg"),
    "strips": lambda path, rgb: Image.fromarray(rgb).save(path, "tiff", compression="tiff_lzw"),
    "ventana": made.ventana,
}


@pytest.mark.parametrize(
    "change",
    [
        made.zeros,
        lambda tile: tile[:900] + bytes(512) + tile[1412:],
        lambda tile: tile[:900] + NOISE + tile[1900:],
        lambda tile: tile[:900].ljust(len(tile), b"\0"),
    ],
    ids=["wiped", "sector wiped", "noise", "cut short"],
)
@pytest.mark.parametrize(("write", "page"), [(made.svs, 0), (made.ventana, 2)])
def test_one_bad_tile_spoils_only_itself(tmp_path, write, page, change):
    path = made.overwrite_tile(write(tmp_path / "a", RGB), 7, change, page)
    expected = np.zeros(RGB.shape[:2], bool)
    expected[128:256, 128:256] = True
    with open_slide(path) as slide:
        bands = list(threaded(lambda top: slide.read_at(0.5, top, 0, 128, 768), [128, 0, 256], 3))
        assert [damaged is None for _, damaged in bands] == [False, True, True]
        rgb, damaged = slide.read_at(0.5, 0, 0, 512, 768)
        shown = np.asarray(slide.levels[0])
    np.testing.assert_array_equal(damaged, expected)
    assert made.difference(rgb[~expected], RGB[~expected]) < 3
    np.testing.assert_array_equal(np.unique(shown[expected], axis=0), HATCH)


def test_a_real_damaged_tile_is_counted(data):
    with open_slide(data / "slides" / "openslide_unreadable.svs") as slide:
        areas = find_tissue(slide).areas_mm2()
    assert areas["damaged"] == sum(areas.values()) == pytest.approx((16 * 0.499e-3) ** 2)


@pytest.mark.parametrize("optimize", [False, True])
def test_a_blank_tile_is_not_taken_for_a_wiped_one(optimize):
    tile = imagecodecs.jpeg8_encode(np.full((256, 256, 3), 240, np.uint8), optimize=optimize)
    assert (bytes(64) in tile) == optimize
    assert not is_corrupt(tile, None)


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9, 0.99])
def test_a_truncated_file_says_so(tmp_path, kind, share):
    path = tmp_path / "a"
    WRITERS[kind](path, RGB)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with (
        pytest.raises(OvarianError, match=r"is (damaged or )?truncated"),
        open_slide(path) as slide,
    ):
        slide.thumbnail(50)


@pytest.mark.parametrize(
    "name", ["CMU-1-Small-Region.svs", "dicom_camelyon_jpeg/camelyon_jpeg.dcm"]
)
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_truncated_real_file_says_so(data, tmp_path, name, share):
    whole = (data / "slides" / name).read_bytes()
    (tmp_path / "a").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(OvarianError, match=r"is (damaged or )?truncated"):
        open_slide(tmp_path / "a")


def test_mirax_without_its_folder_or_its_data(data, tmp_path):
    stub = data / "slides" / "mirax_stub_no_pixels" / "Mirax2-Fluorescence-1.mrxs"
    with pytest.raises(OvarianError, match="MIRAX slide whose pixels are in the folder"):
        open_slide(shutil.copy(stub, tmp_path))
    with pytest.raises(OvarianError, match=r"Index\.dat"):
        open_slide(stub)


def test_an_unknown_compression_is_named(data):
    with pytest.raises(OvarianError, match="compression 52479"):
        open_slide(data / "slides" / "openslide_unopenable.tiff")


@pytest.mark.parametrize("write", [made.svs, made.ventana])
def test_a_closed_slide_is_not_reported_as_damaged(tmp_path, write):
    slide = open_slide(write(tmp_path / "a", RGB))
    slide.close()
    with pytest.raises(OvarianError, match="was closed"):
        slide.read_at(1, 0, 0, 9, 9)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    for kind, write in WRITERS.items():
        write(folder / kind, RGB[:130, :140])
    return folder


@pytest.mark.parametrize("kind", WRITERS)
@given(st.lists(st.tuples(st.integers(-400, 600), st.integers(0, 255)), min_size=1, max_size=6))
def test_a_damaged_header_gives_pixels_or_a_sentence(folder, kind, changes):
    content = bytearray((folder / kind).read_bytes())
    for position, value in changes:
        content[position] = value
    (folder / "damaged").write_bytes(content)
    try:
        with open_slide(folder / "damaged", mpp=1) as slide:
            slide.require_analysable()
            assert slide.read_at(1, 0, 0, 140, 140)[0].shape == (140, 140, 3)
    except OvarianError as error:
        assert "damaged" in str(error) and "\n" not in str(error)
