import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_ovarian.slides.cache import DAMAGED, TRANSPARENT
from napari_ovarian.slides.level import with_reduced
from napari_ovarian.slides.opening import open_slide
from tests.slides import made_files as made
from tests.slides.readers.test_dicom import write

RGB = made.detailed(701, 1003)


def jpeg_tiff(path, tile=128, **options):
    description = "Aperio Image Library\n|MPP = 0.5"
    tiled = {"tile": (tile, tile), "compression": "jpeg", "metadata": None}
    tifffile.imwrite(path, RGB, description=description, **tiled, **options)
    return path


def dicom(path):
    write(path, [RGB], encode=imagecodecs.jpeg8_encode, PhotometricInterpretation="YBR_FULL_422")
    return path


FILES = {
    "subsampled": lambda folder, data: jpeg_tiff(folder / "a.svs"),
    "tiles of 240": lambda folder, data: jpeg_tiff(folder / "a.svs", 240, subsampling=(1, 1)),
    "DICOM": lambda folder, data: dicom(folder / "a.dcm"),
    "RGB with shared tables": lambda folder, data: data / "slides" / "CMU-1-Small-Region.svs",
}


@pytest.mark.parametrize("kind", FILES)
def test_a_reduced_level_holds_the_means_of_the_pixels(tmp_path, data, kind):
    with open_slide(FILES[kind](tmp_path, data)) as slide:
        whole, levels = Image.fromarray(made.stored(slide)), with_reduced(slide.source.levels[:1])
        for factor, level in zip((2, 4, 8), levels[1:], strict=True):
            rgb, gaps = level.read(*map(range, level.shape))
            errors = (rgb.astype(int) - np.asarray(whole.reduce(factor)))[:-1, :-1]
            assert gaps is None
            assert np.abs(errors).mean() < 1.2 and np.abs(errors.mean((0, 1))).max() < 0.5


def test_a_map_at_half_size_decodes_no_tile_in_full(tmp_path):
    with open_slide(jpeg_tiff(tmp_path / "a.svs")) as slide:
        slide.source.levels[0].forget()
        rgb, _ = slide.read_at(1.0, 0, 0, 350, 501)
        assert not any(map(slide.source.levels[0].has, range(5), range(5)))
        assert made.difference(rgb, made.halved(made.stored(slide)[:700, :1002])) < 1


def test_damaged_and_missing_tiles_are_marked_at_half_size(tmp_path):
    path = made.overwrite_tile(jpeg_tiff(tmp_path / "a.svs"), 9, made.zeros)
    with open_slide(made.empty_tiles(path, 0, [2])) as slide:
        gaps = with_reduced(slide.source.levels)[1].read(range(350), range(501)).gaps
        expected = np.zeros_like(gaps)
        expected[64:128, 64:128], expected[:64, 128:192] = DAMAGED, TRANSPARENT
        np.testing.assert_array_equal(gaps, expected)
        np.testing.assert_array_equal(slide.read_at(1.0, 0, 0, 350, 501)[1], expected == DAMAGED)


def test_a_stored_level_is_preferred(tmp_path):
    with open_slide(made.svs(tmp_path / "a.svs", RGB, factors=(2,))) as slide:
        assert with_reduced(slide.source.levels) == slide.source.levels
