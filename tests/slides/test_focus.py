import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageFilter

from napari_ovarian.slides.tissue import focus
from napari_ovarian.slides.tissue.focus import out_of_focus

SETS = {
    "colorectal/stroma": 0.495,
    "colorectal/debris": 0.495,
    "colorectal/adipose": 0.495,
    "colorectal/tumour": 0.495,
    "colorectal/background": 0.495,
    "ovarian-40x/MC": 0.25,
    "ovarian-low-power/CC": 7,
}


def flagged(data, name, blur_um, darkest=0):
    """The share of cells, after a blur and JPEG at quality 60."""
    mpp, shares = SETS[name], []
    for path in sorted((data / name).iterdir())[::8][:40]:
        blurred = np.asarray(Image.open(path).filter(ImageFilter.GaussianBlur(blur_um / mpp)))
        if blurred.min() < darkest:
            continue
        saved = imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(blurred, level=60))
        rgb = np.asarray(Image.fromarray(saved).reduce(max(1, round(1 / mpp))))
        side = len(rgb) // 24 * 24
        shares.append(out_of_focus(rgb[:side, :side], 24, max(mpp, 1)).mean())
    return np.mean(shares)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("blur_um", [0, 0.5])
def test_sharp_and_slightly_soft_tissue_passes(data, name, blur_um):
    assert flagged(data, name, blur_um) <= 0.01


@pytest.mark.parametrize("name", ["colorectal/stroma", "colorectal/tumour", "ovarian-40x/MC"])
@pytest.mark.parametrize("blur_um", [3, 6])
def test_blurred_tissue_is_found(data, name, blur_um):
    assert flagged(data, name, blur_um) > 0.7


def test_blurred_glass_and_flat_colour_are_not_out_of_focus(data):
    assert flagged(data, "colorectal/background", 3, darkest=200) == 0  # no stray flakes
    assert not out_of_focus(np.full((48, 48, 3), (200, 120, 170), np.uint8), 24, 1).any()


@pytest.mark.parametrize("lag", [1, 2])
def test_the_kernel_measures_each_cell_by_its_own_pixels(lag):
    rgb = np.random.default_rng(0).integers(0, 256, (48, 72, 3), np.uint8)
    measured = focus._measure(rgb, 24, lag)
    for row, column in np.ndindex(2, 3):
        red, green, blue = np.moveaxis(rgb[24 * row :, 24 * column :][:24, :24].astype(int), 2, 0)
        up, down, left, right = (np.roll(green, by, axis) for axis in (0, 1) for by in (lag, -lag))
        slope = (down - up) ** 2 + (right - left) ** 2
        curvature = (down + up - 2 * green) ** 2 + (right + left - 2 * green) ** 2
        planes = np.array([slope, curvature, (red + blue) / 2 - green])
        expected = planes[:, lag:-lag:2, lag:-lag].mean((1, 2))
        np.testing.assert_allclose(measured[:, row, column], expected, rtol=1e-5)
