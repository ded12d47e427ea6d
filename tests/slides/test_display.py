import dask.array as da
import numpy as np
import pytest
from PIL import ImageCms

from benchmarks.big_slide import write_slide
from napari_ovarian.slides.display import LevelArray
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.view_reader import PREFETCHER
from napari_ovarian.slides.viewing import view_levels
from tests.slides import made_files as made

RGB = made.texture(1101, 2203)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return made.ome(tmp_path_factory.mktemp("display") / "a.tif", RGB, factors=(4,))


def test_missing_levels_are_made_lazily_and_without_seams(path):
    with open_slide(path) as slide:
        assert [level.shape[1] for level in slide.levels] == [2203, 1102, 550, 276]
        assert not any(level.has(0, 0) for level in slide.source.levels)
        for level in slide.levels:
            expected = made.resized(RGB, *level.shape[:2])
            assert made.difference(level.compute(), expected) < 3
        assert (
            np.abs(slide.levels[1].compute() - made.resized(RGB, 551, 1102).astype(int)).max() < 9
        )


@pytest.mark.parametrize(
    "key",
    [np.s_[5], np.s_[-1, 7], np.s_[5:300:7, 400:100:-3], np.s_[9:9], np.s_[2:5, -3:, 1], np.s_[:]],
)
def test_a_level_slices_like_an_array(path, key):
    with open_slide(path) as slide:
        np.testing.assert_array_equal(LevelArray(slide.pyramid[0])[key], RGB[key])


def test_pictures_have_square_pixels(path):
    with open_slide(path, mpp=(1, 0.5)) as slide:
        assert slide.thumbnail(100).shape == (100, 100, 3)
        picture = slide.picture(200, 400, 100, 400, 100)
    assert made.difference(picture, made.resized(RGB[200:300, 400:800], 50, 100)) < 2


def test_a_colour_profile_changes_the_display_but_not_the_analysis(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    rgb = RGB[:300, :300]
    for profile, expected in (swapped, rgb[..., ::-1]), (srgb, rgb), (b"no profile", rgb):
        with open_slide(made.ome(tmp_path / "a.tif", rgb, iccprofile=profile)) as slide:
            assert made.difference(slide.levels[0].compute(), expected) < 1
            assert made.difference(slide.thumbnail(300), expected) < 1
            np.testing.assert_array_equal(slide.read_at(0.5, 0, 0, 300, 300)[0], rgb)


def test_the_tiles_around_a_view_are_prefetched(path):
    with open_slide(path) as slide:
        np.testing.assert_array_equal(view_levels(slide)[0][:128, :128], RGB[:128, :128])
        PREFETCHER.wait()
        assert slide.pyramid[0].has(2, 2) and not slide.pyramid[0].has(3, 3)


@pytest.mark.parametrize("key", [np.s_[5:900, 300:2000], np.s_[900:5:-7, -40:], np.s_[9:9, :], 7])
def test_a_viewers_level_is_a_dask_array_with_the_slides_pixels(path, key):
    with open_slide(path) as slide:
        level = view_levels(slide)[0]
        assert isinstance(level[key], da.Array) and level[key].shape == RGB[key].shape
        for pixels in np.asarray(level[key]), level[key].compute():
            np.testing.assert_array_equal(pixels, RGB[key])
        assert level.max().compute() == RGB.max()
        PREFETCHER.wait()


def test_a_view_of_a_very_long_slide_reads_only_its_own_tiles(data, tmp_path):
    write_slide(tmp_path / "long.svs", 400_000, 3_000, tissue=0.02)
    with open_slide(tmp_path / "long.svs") as slide:
        assert slide.levels[-1].compute().shape == (3, 391, 3)
        view = slide.levels[0][1024:1536, 204_800:205_312].compute()
        assert view.shape == (512, 512, 3)
        base = slide.pyramid[0]
        assert sum(base.has(*tile) for tile in base.tiles_in(*map(range, base.shape))) == 4
