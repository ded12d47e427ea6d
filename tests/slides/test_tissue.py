import numpy as np
import pytest
from PIL import Image

from napari_ovarian.slides.grid import Grid
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.slides.tissue.mask import Kind, Tissue, find_tissue
from tests.slides import made_files as made

INKS = {
    "black": (35, 33, 38),
    "blue": (30, 70, 180),
    "navy": (25, 25, 140),
    "green": (40, 140, 80),
    "turquoise": (70, 190, 200),
    "orange": (250, 150, 40),
    "red": (240, 40, 55),
}


def kinds(tmp_path, samples, mpp=8):
    with open_slide(made.png(tmp_path / "a.png", samples), mpp) as slide:
        return find_tissue(slide).kinds


def section(glass=(243, 243, 243)):
    """Tissue on the left, glass on the right, under a scanner's light."""
    rgb = np.full((200, 200, 3), 243.0)
    rgb[:, :100] = made.texture(200, 100)
    noise = np.random.default_rng(0).normal(0, 0.5, rgb.shape)
    return (rgb * glass / 243 + noise).round().clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "glass", [(255, 255, 255), (243, 243, 243), (226, 219, 228), (230, 222, 200), (195, 205, 215)]
)
def test_glass_of_any_tint_is_left_out(tmp_path, glass):
    found = kinds(tmp_path, section(glass))
    assert (found[:, :100] == Kind.USABLE).all() and (found[:, 100:] == Kind.GLASS).all()


@pytest.mark.parametrize("ink", INKS)
def test_pen_ink_is_left_out_over_glass_and_over_tissue(tmp_path, ink):
    rgb = section()
    rgb[80:120] = rgb[80:120] * np.divide(INKS[ink], 255)
    found = kinds(tmp_path, rgb)
    assert (found[80:120] == Kind.INK).mean() > 0.97
    assert (found[:75, :100] == Kind.USABLE).all()


@pytest.mark.parametrize("alpha", [0, 255])
def test_black_and_transparent_background(tmp_path, alpha):
    rgba = np.dstack([section(), np.full((200, 200), 255, np.uint8)])
    rgba[:50] = 0, 0, 0, alpha
    found = kinds(tmp_path, rgba)
    assert (found[:50] == Kind.BACKGROUND).all() and (found[53:, :100] == Kind.USABLE).all()


def mosaic(data, name, mpp):
    files = sorted((data / "colorectal" / name).iterdir())[::9][:64]
    tiles = np.array([np.asarray(Image.open(file)) for file in files]).reshape(8, 8, 150, 150, 3)
    side = round(1200 * 0.495 / mpp)
    return made.resized(np.hstack(np.hstack(tiles)), side, side)


@pytest.mark.parametrize("mpp", [0.495, 12])
@pytest.mark.parametrize("name", ["adipose", "debris", "lymphocytes", "stroma", "background"])
def test_real_tissue_is_kept_and_real_glass_is_not(data, tmp_path, name, mpp):
    """Fat is pale, debris holds mucus and blood, and lymphocytes are nearly black."""
    usable = (kinds(tmp_path, mosaic(data, name, mpp), mpp) == Kind.USABLE).mean()
    assert usable < 0.1 if name == "background" else usable > 0.9


@pytest.mark.parametrize("subtype", ["CC", "MC"])
def test_clear_cells_and_mucin_are_kept(data, subtype):
    for path in sorted((data / "ovarian-40x" / subtype).iterdir()):
        with open_slide(path, mpp=0.25) as slide:
            assert (find_tissue(slide).kinds == Kind.USABLE).mean() > 0.9, path


def test_the_areas_add_up_to_the_slide(data):
    with open_slide(data / "slides" / "CMU-1-Small-Region.svs") as slide:
        areas = find_tissue(slide).areas_mm2()
    assert sum(areas.values()) == pytest.approx(2967 * 2220 * 0.499**2 / 1e6)
    assert 0.3 < areas["usable tissue"] / sum(areas.values()) < 0.5


def test_cover_is_the_share_of_each_cell_on_the_slide():
    tissue = Tissue(np.array([[0, 1], [1, 0]], np.uint8), step=(10, 20), pixel_size=(1, 0.5))
    cover = tissue.cover(Grid((20, 40), (1, 0.5), cell_um=8))
    np.testing.assert_allclose(cover, [[1, 0.25, 0], [0.25, 0.625, 0.75], [0, 0.75, 1]])
    assert cover.dtype == np.float32
