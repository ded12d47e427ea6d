import numpy as np
import pytest
import pyvips
import tifffile

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides import slide as slide_module
from napari_ovarian.slides.decoding import streaming
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.pyramid import convert, write_pyramid
from tests.slides import made_files as made
from tests.slides.made_files import difference, stored

RGB = made.texture(1027, 601)


@pytest.fixture
def all_are_huge(monkeypatch):
    for module in streaming, slide_module:
        monkeypatch.setattr(module, "MOST_FLAT_PIXELS", 100_000)


def test_a_pyramid_is_an_ome_tiff_that_others_read(tmp_path):
    write_pyramid(RGB, tmp_path / "a.ome.tif", (0.5, 0.25))
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as tiff:
        assert tiff.is_ome and 'PhysicalSizeX="0.25"' in tiff.ome_metadata
        levels = [level.asarray() for level in tiff.series[0].levels]
    assert [level.shape[:2] for level in levels] == [(1027, 601), (514, 301), (257, 151)]
    for factor, level in zip((1, 2, 4), levels, strict=True):
        expected = made.resized(RGB[:1024, :600], 1024 // factor, 600 // factor)
        assert difference(level[: len(expected), : expected.shape[1]], expected) < 3
    assert difference(pyvips.Image.tiffload(tmp_path / "a.ome.tif").numpy(), RGB) < 2


WRITERS = {
    "png": lambda path: made.png(path, RGB),
    "16-bit png": lambda path: made.png(path, RGB * np.uint16(257)),
    "12-bit tiff": lambda path: tifffile.imwrite(path, RGB * np.uint16(16)),
    "jpeg": lambda path: path.write_bytes(pyvips.Image.new_from_array(RGB).jpegsave_buffer(Q=95)),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_huge_flat_image_streams(all_are_huge, tmp_path, kind):
    image, reports = tmp_path / "é [1]", []
    WRITERS[kind](image)
    convert(image, tmp_path / "a.tif", progress=lambda *report: reports.append(report[1:]))
    assert reports == [(rows, 1027) for rows in (256, 512, 768, 1024, 1027)]
    with open_slide(tmp_path / "a.tif") as pyramid, open_slide(image) as flat:
        assert (pyramid.stored_levels, pyramid.mpp, pyramid.needs_pyramid) == (3, None, False)
        assert flat.needs_pyramid and flat.stored_levels == 1
        assert difference(stored(pyramid), RGB) < 3
        np.testing.assert_array_equal(stored(flat), stored(pyramid))


def test_transparency_is_converted_to_white(all_are_huge, tmp_path):
    convert(made.png(tmp_path / "a.png", np.zeros((400, 400, 4), np.uint8)), tmp_path / "a.tif")
    with open_slide(tmp_path / "a.tif") as slide:
        assert stored(slide).min() == 255


def test_a_huge_image_that_cannot_stream_is_refused(all_are_huge, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "MOST_INTERLACED_PIXELS", 100_000)
    image = pyvips.Image.new_from_array(RGB)
    for content, cause in [
        (image.pngsave_buffer(interlace=True), "without interlacing"),
        (image.jpegsave_buffer()[:20_000], "truncated"),
    ]:
        (tmp_path / "a").write_bytes(content)
        with pytest.raises(OvarianError, match=cause):
            convert(tmp_path / "a", tmp_path / "a.tif")


def test_no_name_label_or_tag_goes_along(tmp_path):
    convert(made.svs(tmp_path / "Roe.svs", RGB), tmp_path / "for Roe.tif")
    assert b"Roe" not in (tmp_path / "for Roe.tif").read_bytes()
    convert(made.ventana(tmp_path / "labelled.tif", RGB), tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as tiff, open_slide(tmp_path / "b.tif") as slide:
        assert len(tiff.pages) == 1 and slide.mpp == 0.5


def test_nothing_is_lost_or_left_behind(tmp_path):
    def cancel(*report):
        raise KeyboardInterrupt

    image = made.svs(tmp_path / "a.svs", RGB)
    with pytest.raises(OvarianError, match="the image itself"):
        convert(image, image)
    with pytest.raises(KeyboardInterrupt):
        convert(image, tmp_path / "b.tif", progress=cancel)
    with pytest.raises(OvarianError, match="damaged tiles"):
        convert(made.overwrite_tile(image, 20, made.zeros), tmp_path / "b.tif")
    assert list(tmp_path.iterdir()) == [image]


def test_a_huge_page_behind_its_thumbnail_is_the_one_converted(tmp_path, all_are_huge):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for page in RGB[::8, ::8], RGB:
            tiff.write(page, rowsperstrip=16, metadata=None)
    convert(tmp_path / "a.tif", tmp_path / "b.ome.tif")
    with open_slide(tmp_path / "b.ome.tif") as slide:
        assert difference(stored(slide), RGB) < 3
