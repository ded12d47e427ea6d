import imagecodecs
import numpy as np
import pytest
from PIL import Image

from napari_ovarian import classify, load_model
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
    "glass",
    [
        *((255, 255, 255), (243, 243, 243), (226, 219, 228), (230, 222, 200), (195, 205, 215)),
        *((244, 220, 236), (245, 215, 160), (150, 128, 95), (110, 110, 110)),  # pink, warm and dim
    ],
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


def usable_mm2(path, mpp=None):
    with open_slide(path, mpp) as slide:
        areas = find_tissue(slide).areas_mm2()
    assert areas["pen ink"] == 0
    return areas["usable tissue"]


@pytest.mark.parametrize("name", ["pink-glass.svs", "coarse-level-halo.svs", "photo-dim.jpg"])
def test_tinted_glass_a_halo_and_a_dim_lamp_leave_the_area_as_it_is(data, name):
    control = usable_mm2(data / "failing" / "control.svs")
    assert control == pytest.approx(0.31, rel=0.05)
    assert usable_mm2(data / "failing" / name, 0.5) == pytest.approx(control, rel=0.06)


@pytest.mark.parametrize("mpp", [8, 16, 25, 40])
def test_black_pen_over_tissue_is_ink(data, mpp):
    with open_slide(data / "failing" / "black-pen.png", mpp) as slide:
        rings = np.s_[170:410, 140:380]
        found, brightness = find_tissue(slide).kinds[rings], made.stored(slide)[rings].max(axis=2)
    assert (found[brightness < 110] == Kind.INK).mean() > 0.9
    assert (found[brightness > 180] == Kind.USABLE).mean() > 0.85


@pytest.mark.parametrize("opacity", [0.65, 0.8])
def test_a_black_stroke_that_shows_the_tissue_beneath_it_is_ink(tmp_path, opacity):
    rgb = section()
    rgb[80:110] = rgb[80:110] * (1 - opacity)
    found = kinds(tmp_path, rgb)
    assert (found[80:110] == Kind.INK).all() and (found[:75, :100] == Kind.USABLE).all()


def test_a_warm_photograph_that_is_all_tissue_has_no_ink(data, tmp_path):
    with open_slide(data / "atlas" / "ovary-part.svs") as slide:
        rgb = slide.overview((384, 512)).rgb[150:230, 30:110] * (1, 0.88, 0.62)
    assert (kinds(tmp_path, rgb.astype(np.uint8)) == Kind.USABLE).all()


@pytest.mark.parametrize("quality", [30, 50, 70])
def test_compression_adds_no_tissue(tmp_path, quality):
    rgb = np.full((200, 200, 3), 243, np.uint8)
    rgb[51:150, 45:141] = made.texture(99, 96) * 0.7
    rgb = imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(rgb, level=quality))
    assert (kinds(tmp_path, rgb) == Kind.USABLE).sum() == pytest.approx(99 * 96, rel=0.05)


@pytest.mark.parametrize(
    ("colour", "slope"), [((185, 178, 186), 0.3), ((170, 140, 175), 0), ((170, 140, 175), 0.02)]
)
def test_the_edge_of_a_coverslip_is_not_tissue(tmp_path, colour, slope):
    rgb = np.full((400, 600, 3), 243, np.uint8)
    rgb[250:380, 50:550] = made.texture(130, 500)
    rows, columns = np.indices((400, 600))
    rgb[np.abs(rows - 20 - slope * columns) < 3] = colour
    usable = kinds(tmp_path, rgb) == Kind.USABLE
    assert not usable[:240].any() and usable[250:380, 50:550].all()


def test_a_smooth_tint_is_mucin_within_tissue_and_a_film_outside_it(tmp_path):
    rgb = np.full((300, 500, 3), 243, np.uint8)
    rgb[:, :300] = 237, 229, 240
    rgb[50:250, 20:220] = made.texture(200, 200)
    rgb[100:200, 70:170] = 237, 229, 240
    usable = kinds(tmp_path, rgb) == Kind.USABLE
    assert usable[50:250, 20:220].all() and usable.sum() < 1.05 * 200**2


@pytest.mark.parametrize("lamp", [(0.55, 0.55, 0.55), (1, 0.87, 0.65)], ids=["dim", "warm"])
def test_a_photograph_gives_the_composition_of_its_scan(data, tmp_path, lamp):
    control = data / "failing" / "control.svs"
    with open_slide(control) as slide:
        photograph = made.png(tmp_path / "a.png", (made.stored(slide) * lamp).astype(np.uint8))
    expected = classify(control, "tissue").composition
    found = classify(photograph, "tissue", mpp=0.5).composition
    for name in expected | found:
        assert found.get(name, 0) == pytest.approx(expected.get(name, 0), abs=0.01)


def test_a_released_model_reads_a_dim_image_as_it_is_stored(data):
    model = load_model(data.parent / "released" / "c46bea4" / "lab.safetensors")
    with open_slide(data / "failing" / "photo-dim.jpg", 0.5) as slide:
        images, _ = model.card.geometry.read(slide, model.margins, (0, 0))
    assert images[0].mean() == pytest.approx(133, abs=1)


@pytest.mark.parametrize(("mpp", "width"), [(8, 12), (40, 12), (40, 3)])
def test_a_straight_strip_of_tissue_is_not_taken_for_a_coverslip(data, tmp_path, mpp, width):
    rgb = np.full((200, 600, 3), 243, np.uint8)
    with open_slide(data / "atlas" / "ovary-part.svs") as slide:
        rgb[90 : 90 + width, 40:552] = slide.overview((384, 512)).rgb[200 : 200 + width]
    assert (kinds(tmp_path, rgb, mpp)[90 : 90 + width, 40:552] == Kind.USABLE).mean() > 0.95
