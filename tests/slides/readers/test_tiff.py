"""SVS and other TIFF files, as scanners and converters really write them."""

import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.cache import TRANSPARENT
from napari_ovarian.slides.opening import open_slide
from tests.slides import made_files as made
from tests.slides.made_files import difference, stored

RGB = made.texture()
APERIO = "Aperio Image Library\n|MPP = 0.5"


def precompressed(tiff, rgb, encode, compression, **options):
    padded = np.pad(rgb, [(0, 128), (0, 128), (0, 0)])
    corners = np.ndindex(-(-len(rgb) // 128), -(-rgb.shape[1] // 128))
    tiles = (encode(padded[128 * i :, 128 * j :][:128, :128].copy()) for i, j in corners)
    options |= {"shape": rgb.shape, "dtype": np.uint8, "tile": (128, 128), "metadata": None}
    tiff.write(tiles, compression=compression, photometric="rgb", **options)


def test_levels_flagged_as_reduced_are_not_taken_for_the_label(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.svs") as tiff:
        tiff.write(RGB, description=APERIO, **made.TILED)
        tiff.write(RGB[::16, ::16], metadata=None)
        for factor in 2, 4, 8:
            tiff.write(RGB[::factor, ::factor], subfiletype=1, **made.TILED)
        tiff.write(RGB[:50, :50], subfiletype=1, metadata=None)
        tiff.write(RGB[:50, :150], subfiletype=9, metadata=None)
    with open_slide(tmp_path / "a.svs") as slide:
        assert slide.stored_levels == 4
        extras = {name: read().shape for name, read in slide.source.associated_images.items()}
    assert extras == {"label": (50, 50, 3), "macro": (50, 150, 3)}


def test_a_motic_slide_states_its_pixel_size(data):
    with open_slide(data / "failing" / "motic.svs") as slide:
        assert (slide.mpp, slide.stored_levels, slide.source.remarks) == (0.5, 2, [])
        assert {*slide.source.associated_images} == {"label", "macro"}


def test_the_reported_empty_tile_hides_nothing(data):
    with (
        open_slide(data / "failing" / "overview-tile-empty.svs") as slide,
        open_slide(data / "failing" / "control.svs") as control,
    ):
        overview = slide.overview((120, 160))
        assert overview.gaps is None
        assert np.abs(overview.rgb - control.overview((120, 160)).rgb.astype(int)).max() < 12


@pytest.mark.parametrize("fault", ["empty", "damaged"])
def test_coarse_tiles_are_rebuilt_from_the_finest_level(tmp_path, fault):
    path = made.svs(tmp_path / "a.svs", RGB, factors=(2, 4))
    for page in 2, 3:
        if fault == "empty":
            made.empty_tiles(path, page, [0])
        else:
            made.overwrite_tile(path, 0, made.zeros, page)
    with open_slide(path) as slide:
        for shape in (256, 384), (128, 192):
            rgb, gaps = slide.overview(shape)
            assert gaps is None and difference(rgb, made.resized(RGB, *shape)) < 3
        assert slide.source.remarks == []


@pytest.mark.parametrize("count", [1, 4], ids=["lost", "skipped"])
def test_no_level_shows_tissue_where_the_finest_has_none(tmp_path, count):
    path = made.empty_tiles(made.svs(tmp_path / "a.svs", RGB, (2, 4)), 0, range(7, 7 + count))
    expected = np.zeros((128, 192), np.uint8)
    expected[32:64, 32 : 32 + 32 * count] = TRANSPARENT
    with open_slide(path) as slide:
        rgb, gaps = slide.overview((128, 192))
        assert ("lacks 1 of its tiles" in "".join(slide.source.remarks)) == (count == 1)
    np.testing.assert_array_equal(gaps, expected)
    assert (rgb[gaps > 0] == 255).all()
    assert difference(rgb[gaps == 0], made.resized(RGB, 128, 192)[gaps == 0]) < 4


def test_a_padded_level_of_an_ome_tiff_covers_only_the_slide(tmp_path):
    small = made.resized(RGB, 128, 192)
    with tifffile.TiffWriter(tmp_path / "a", ome=True) as tiff:
        tiff.write(RGB, subifds=1, tile=(128, 128))
        tiff.write(np.pad(small, [(0, 0), (0, 64), (0, 0)]), subfiletype=1, tile=(128, 128))
    with open_slide(tmp_path / "a") as slide:
        np.testing.assert_array_equal(slide.overview((128, 192)).rgb, small)


def test_ycbcr_jpeg_2000_has_openslides_colours_without_its_blur(tmp_path):
    def encode(tile):
        ycbcr = np.asarray(Image.fromarray(tile).convert("YCbCr"))
        return imagecodecs.jpeg2k_encode(ycbcr, codecformat="j2k", reversible=True, mct=False)

    small = made.detailed(255, 383)
    with tifffile.TiffWriter(tmp_path / "a.svs") as tiff:
        precompressed(tiff, RGB[:511, :767], encode, 33003, description=APERIO)
        tiff.write(RGB[::16, ::16], description=APERIO, metadata=None)
        precompressed(tiff, small, encode, 33003, description=APERIO)
    with open_slide(tmp_path / "a.svs") as slide, openslide.OpenSlide(slide.path) as peer:
        expected = np.asarray(peer.read_region((0, 0), 0, peer.dimensions))[..., :3]
        assert difference(stored(slide), expected) < 1
        assert difference(slide.overview((255, 383)).rgb, small) < 1.5
        assert slide.source.layout() == b""


def test_openslide_is_not_asked_for_a_level_that_it_would_blur(tmp_path):
    """Trestle's format is one in which it takes the downsample from the sizes."""
    rgb = made.detailed(511, 767)
    options = {"tile": (128, 128), "metadata": None, "software": "MedScan"}
    small = made.resized(rgb, 255, 383)
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(rgb, description="OverlapsXY=0 0 0 0;Objective Power=10", **options)
        tiff.write(small, **options)
    with open_slide(tmp_path / "a.tif") as slide:
        assert slide.source.format == "Trestle"
        assert [level.shape for level in slide.source.levels] == [(511, 767)]


def test_ycbcr_tiles_that_are_tagged_as_rgb_keep_their_colours(tmp_path):
    def without_jfif(tile):
        data = imagecodecs.jpeg8_encode(tile, 95, subsampling="420")
        return data[:2] + data[20:]

    with tifffile.TiffWriter(tmp_path / "a.svs") as tiff:
        precompressed(tiff, RGB, without_jfif, "jpeg", description=APERIO)
    with tifffile.TiffFile(tmp_path / "a.svs", mode="r+") as tiff:
        tiff.pages.first.tags["PhotometricInterpretation"].overwrite(2)
    with open_slide(tmp_path / "a.svs") as slide:
        assert difference(stored(slide), RGB) < 3


BRIGHT = np.moveaxis(RGB, 2, 0)
FLUORESCENT = {
    "QPTIFF": (BRIGHT, {"software": "PerkinElmer-QPI", "metadata": None}),
    "QPTIFF of one dye": (BRIGHT[0], {"software": "PerkinElmer-QPI", "metadata": None}),
    "named dyes": (BRIGHT, {"ome": True, "metadata": {"Channel": {"Name": ["DAPI", "a", "b"]}}}),
    "excited": (BRIGHT, {"ome": True, "metadata": {"Channel": {"ExcitationWavelength": [1] * 3}}}),
    "dark OME": (BRIGHT // 4, {"ome": True, "metadata": {"axes": "CYX"}}),
    "dark ImageJ": (BRIGHT // 4, {"imagej": True, "metadata": {"axes": "CYX"}}),
}


@pytest.mark.parametrize("kind", FLUORESCENT)
def test_fluorescence_is_refused_as_fluorescence(tmp_path, kind):
    channels, options = FLUORESCENT[kind]
    tifffile.imwrite(tmp_path / "a", channels, photometric="minisblack", **options)
    with open_slide(tmp_path / "a", mpp=0.5) as slide:
        assert slide.thumbnail(48).shape == (32, 48, 3)
        with pytest.raises(OvarianError, match="is a fluorescence image"):
            slide.require_analysable()


def test_a_brightfield_qptiff_is_analysed_without_its_label(tmp_path):
    options = {"software": "PerkinElmer-QPI", "metadata": None}
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as tiff:
        tiff.write(RGB, tile=(128, 128), **options)
        tiff.write(RGB[::16, ::16], **options)
        tiff.write(made.halved(RGB), tile=(128, 128), subfiletype=1, **options)
        tiff.write(RGB[:50, :150], **options)
        tiff.write(RGB[:50, :50], **options)
    with open_slide(tmp_path / "a.qptiff", mpp=0.5) as slide:
        slide.require_analysable()
        assert (slide.shape, slide.stored_levels, slide.source.remarks) == ((512, 768), 2, [])
        assert {*slide.source.associated_images} == {"label", "macro"}


@pytest.mark.parametrize("scale", [1, 257])
def test_a_palette_may_have_8_or_16_bits(tmp_path, scale):
    rng = np.random.default_rng(0)
    palette, indices = rng.integers(0, 256, (2, 3, 256), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", indices, colormap=palette * np.uint16(scale))
    with open_slide(tmp_path / "a.tif") as slide:
        np.testing.assert_array_equal(made.stored(slide), palette.T[indices])


def test_floats_that_overshoot_1_are_not_read_as_black(tmp_path):
    """Resampling and colour normalisation leave a few values above white."""
    rgb = made.texture()
    samples = rgb / np.float32(255)
    samples[0, 0], rgb[0, 0] = 1.1, 255
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb")
    with open_slide(tmp_path / "a.tif") as slide:
        np.testing.assert_array_equal(made.stored(slide), rgb)
