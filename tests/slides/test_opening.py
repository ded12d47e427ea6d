import pickle
import shutil
import subprocess
import sys

import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import threaded
from napari_ovarian.slides.opening import is_slide, open_slide
from napari_ovarian.slides.pyramid import write_pyramid
from tests.slides import made_files as made
from tests.slides.made_files import difference, stored

RGB = made.texture()


@pytest.mark.parametrize(
    ("name", "shape", "levels", "mpp"),
    [
        ("CMU-1-Small-Region.svs", (2967, 2220), 1, 0.499),
        ("TCGA-CR-7395-01A-01-TS1.svs", (3567, 4443), 2, None),
        ("dicom_CMU-1-Small-Region", (2967, 2220), 1, 0.499),
        ("dicom_boxes/boxes_1.dcm", (16, 16), 1, 0.499),
        ("dicom_camelyon_jpeg", (700, 1152), 1, 28.969),
        ("test3-DAPI-2-(387).ndpi", (4864, 3968), 7, 0.228175),
        ("instanseg_HE_example.tif", (1484, 1380), 1, 0.50008),
        ("minerva_2048x2048_ome6_tiled.ome.tif", (2048, 2048), 2, None),
        ("mti_reactive_core.ome.tiff", (100, 100), 4, None),
        ("qupath_cells.ome.tif", (131, 93), 1, 0.25),
        ("openslide_boxes.tiff", (250, 300), 4, None),
        ("pytiff_tiled_rgb_sample.tif", (400, 640), 1, None),
        ("panimg_no_dzi.tif", (3968, 3072), 4, 0.97237),
    ],
)
def test_real_files(data, name, shape, levels, mpp):
    assert is_slide(data / "slides" / name)
    with open_slide(data / "slides" / name) as slide:
        assert (slide.shape, slide.stored_levels) == (shape, levels)
        assert slide.mpp == (mpp and pytest.approx(mpp, rel=1e-4))
        assert slide.picture(0, 0, 16, 16, 16).shape == (16, 16, 3)


@pytest.mark.parametrize(
    "name", ["CMU-1-Small-Region.svs", "TCGA-CR-7395-01A-01-TS1.svs", "openslide_boxes.tiff"]
)
def test_direct_decoding_agrees_with_openslide(data, name):
    path = data / "slides" / name
    with open_slide(path, mpp=1) as slide, openslide.OpenSlide(path) as peer:
        top, left = (side // 3 for side in slide.shape)
        expected = np.asarray(peer.read_region((left, top), 0, (200, 160)))[..., :3]
        assert difference(slide.read_at(1, top, left, 160, 200)[0], expected) < 0.5


def test_every_tile_of_a_real_slide_is_sound(data):
    for name in "CMU-1-Small-Region.svs", "instanseg_HE_example.tif":
        with open_slide(data / "slides" / name) as slide:
            assert slide.overview((50, 50)).gaps is None


@pytest.mark.parametrize(
    ("write", "name", "kind", "origin"),
    [
        (made.ome, "pyramid.svs", "OME-TIFF", (0, 0)),
        (made.svs, "aperio.png", "Aperio SVS", (0, 0)),
        (made.ventana, "thumbnail first.tif", "Ventana", (0, 0)),
        (made.philips, "a.tiff", "Philips", (0, 0)),
        (made.leica, "a.scn", "Leica SCN", (128, 256)),
        (made.mirax, "a.mrxs", "MIRAX", (128, 256)),
    ],
)
def test_the_content_chooses_the_reader(tmp_path, write, name, kind, origin):
    with open_slide(write(tmp_path / f"卵巣 [é] (1) {name}", RGB)) as slide:
        assert (slide.source.format, slide.source.bounds_origin) == (kind, origin)
        assert slide.mpp == pytest.approx(0.5)
        assert slide.stored_levels == (1 if any(origin) else 2)
        assert difference(stored(slide)[origin[0] :, origin[1] :], RGB) < 3
        assert (stored(slide)[: origin[0]] == 255).all()


@pytest.mark.parametrize("factor", [3.7, 8])
def test_levels_at_any_factor_are_found(tmp_path, factor):
    with tifffile.TiffWriter(tmp_path / "plain.tif") as tiff:
        tiff.write(RGB, **made.TILED)
        tiff.write(made.resized(RGB, int(512 / factor), int(768 / factor)), **made.TILED)
        tiff.write(RGB[:100, :400], **made.TILED)  # a macro image: another view
    with open_slide(tmp_path / "plain.tif") as slide:
        assert slide.stored_levels == 2


WRITERS = {
    "planar OME": lambda path: made.ome(path, RGB, planar=True, compression="zlib"),
    "channels": lambda path: tifffile.imwrite(
        path, np.moveaxis(RGB, 2, 0), ome=True, photometric="minisblack", metadata={"axes": "CYX"}
    ),
    "focal planes": lambda path: tifffile.imwrite(
        path, np.stack([RGB, RGB // 2]), ome=True, photometric="rgb", metadata={"axes": "ZYXS"}
    ),
    "strips": lambda path: tifffile.imwrite(path, RGB, rowsperstrip=7, compression="lzw"),
    "16-bit TIFF": lambda path: tifffile.imwrite(
        path, RGB * np.uint16(257), byteorder=">", tile=(64, 64)
    ),
    "12 bits in 16": lambda path: tifffile.imwrite(path, (RGB * (4095 / 255)).astype(np.uint16)),
    "float": lambda path: tifffile.imwrite(path, RGB / np.float32(255), photometric="rgb"),
    "PNG": lambda path: made.png(path, RGB),
    "16-bit PNG": lambda path: made.png(path, RGB * np.uint16(257)),
    "opaque PNG": lambda path: Image.fromarray(RGB).convert("RGBA").save(path, "png"),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_layout_gives_the_same_pixels(tmp_path, kind):
    WRITERS[kind](tmp_path / "image")
    with open_slide(tmp_path / "image", mpp=0.5) as slide:
        slide.require_analysable()
        np.testing.assert_array_equal(stored(slide), RGB)


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [("P", "png", {}), ("P", "tiff", {}), ("CMYK", "jpeg", {"quality": 95})],
)
def test_palettes_and_print_colours(tmp_path, mode, kind, options):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / "image", kind, **options)
    with open_slide(tmp_path / "image") as slide:
        assert difference(stored(slide), np.asarray(image.convert("RGB"))) < 2


@pytest.mark.parametrize(("kind", "red"), [("unassalpha", 200), ("assocalpha", 100)])
def test_half_transparent_pixels_are_laid_on_white(tmp_path, kind, red):
    rgba = np.full((16, 16, 4), (red, 0, 0, 128), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", rgba, photometric="rgb", extrasamples=[kind])
    with open_slide(tmp_path / "a.tif") as slide:
        assert difference(stored(slide), [227, 127, 127]) < 1


@pytest.mark.parametrize("kind", ["png", "tiff"])
def test_transparent_areas_are_white_not_black(tmp_path, kind):
    rgba = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])
    rgba[:100] = 0
    Image.fromarray(rgba).save(tmp_path / "image", kind)
    with open_slide(tmp_path / "image", mpp=1) as slide:
        rgb, damaged = slide.read_at(1, 0, 0, 512, 768)
    assert (rgb[:100] == 255).all() and (rgb[100:] == RGB[100:]).all() and damaged is None


@pytest.mark.parametrize(
    "name",
    [
        "test3-DAPI-2-(387).ndpi",
        "mti_reactive_core.ome.tiff",
        "minerva_2048x2048_ome6_tiled.ome.tif",
    ],
)
def test_fluorescence_is_named(data, name):
    with open_slide(data / "slides" / name) as slide, pytest.raises(OvarianError, match="fluoresc"):
        slide.require_analysable()


def test_other_images_that_cannot_be_analysed(tmp_path):
    tifffile.imwrite(tmp_path / "cmyk.tif", np.zeros((9, 9, 4), np.uint8), photometric="separated")
    for path, cause in [
        (made.mirax(tmp_path / "a.mrxs", RGB, "FLUORESCENCE"), "fluorescence"),
        (made.png(tmp_path / "grey.png", RGB[..., 0]), "greyscale"),
        (tmp_path / "cmyk.tif", "other than RGB"),
    ]:
        with open_slide(path, mpp=1) as slide, pytest.raises(OvarianError, match=cause):
            slide.require_analysable()


def test_tissue_on_a_black_background_is_not_fluorescence(tmp_path):
    rgb = np.zeros_like(RGB)
    rgb[:60, :60] = RGB[:60, :60]
    with open_slide(made.png(tmp_path / "masked.png", rgb), mpp=1) as slide:
        assert slide.require_analysable() is None


def test_the_label_is_no_level_and_comes_only_when_asked_for(data):
    with open_slide(data / "slides" / "CMU-1-Small-Region.svs") as slide:
        assert [level.shape for level in slide.source.levels] == [(2967, 2220)]
        assert slide.source.associated_images["label"]().shape == (463, 387, 3)
        assert slide.source.associated_images["macro"]().shape == (431, 1280, 3)


@pytest.mark.parametrize("write", [made.ome, made.ventana, made.png])
def test_a_slide_can_be_sent_to_another_process(tmp_path, monkeypatch, write):
    write(tmp_path / "a", RGB)
    monkeypatch.chdir(tmp_path)
    with open_slide("a", mpp=(0.3, 0.4)) as slide:
        expected = slide.read_at(1, 5, 5, 40, 40)[0]
        message = pickle.dumps(slide)
    monkeypatch.chdir(tmp_path.parent)
    with pickle.loads(message) as copy:
        assert (copy.pixel_size, copy.mpp_source) == ((0.3, 0.4), "given by the user")
        np.testing.assert_array_equal(copy.read_at(1, 5, 5, 40, 40)[0], expected)


def test_what_is_no_slide(tmp_path):
    (tmp_path / "notes.tif").write_text("not an image")
    (tmp_path / "empty.svs").touch()
    for name, cause in [
        ("notes.tif", "not a slide"),
        ("empty.svs", "is empty"),
        ("absent.svs", "does not exist"),
        (".", "no DICOM slides"),
    ]:
        assert not is_slide(tmp_path / name)
        with pytest.raises(OvarianError, match=cause):
            open_slide(tmp_path / name)


def test_a_folder_of_two_dicom_slides_is_ambiguous(data, tmp_path):
    for name in "dicom_boxes", "dicom_camelyon_jpeg":
        shutil.copytree(data / "slides" / name, tmp_path / "both", dirs_exist_ok=True)
    with pytest.raises(OvarianError, match="2 DICOM slides"):
        open_slide(tmp_path / "both")
    with (
        open_slide(tmp_path / "both" / "boxes_0.dcm") as here,
        open_slide(data / "slides" / "dicom_boxes") as alone,
    ):
        assert here.fingerprint == alone.fingerprint


def test_the_fingerprint_follows_the_content_alone(tmp_path):
    def fingerprint(path):
        with open_slide(path) as slide:
            return slide.fingerprint

    first = made.mirax(tmp_path / "a.mrxs", RGB)
    assert fingerprint(first) == fingerprint(made.mirax(tmp_path / "b.mrxs", RGB))
    other = made.mirax(tmp_path / "c.mrxs", made.texture(seed=1))
    other.write_bytes(first.read_bytes())
    assert fingerprint(first) != fingerprint(other)


def test_reading_an_svs_imports_nothing_heavy(tmp_path):
    script = (
        "import sys; from napari_ovarian.slides.opening import open_slide;"
        "open_slide(sys.argv[1]).read_at(1, 0, 0, 9, 9);"
        "print(*{'dask', 'openslide', 'pyvips'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, made.svs(tmp_path / "a.svs", RGB)]
    assert subprocess.check_output(command, text=True).strip() == ""


def test_the_first_tiles_are_sound_when_many_threads_ask_at_once(tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (1024, 1024, 3), np.uint8)
    write_pyramid(image, tmp_path / "slide.ome.tif", 1.0)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for _ in range(40):
            with open_slide(tmp_path / "slide.ome.tif") as slide:
                reads = threaded(lambda mpp: slide.read_at(mpp, 0, 0, 8, 8)[1], [1, 2, 1, 2], 4)
                assert list(reads) == [None] * 4
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("write", [made.svs, made.png])
def test_an_open_slide_survives_a_change_of_working_directory(tmp_path, monkeypatch, write):
    with open_slide(write(tmp_path / "a", made.texture())) as slide:
        expected = slide.fingerprint, slide.file_fingerprint
    monkeypatch.chdir(tmp_path)
    with open_slide("a") as slide:
        monkeypatch.chdir(tmp_path.parent)
        assert (slide.fingerprint, slide.file_fingerprint) == expected


def test_a_png_with_data_after_its_end_is_not_called_truncated(tmp_path):
    path = made.png(tmp_path / "a.png", made.texture())
    path.write_bytes(path.read_bytes() + bytes(20_000))
    with open_slide(path) as slide:
        np.testing.assert_array_equal(made.stored(slide), made.texture())
