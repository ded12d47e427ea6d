import imagecodecs
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from napari_ovarian.slides.tissue.background import CONTEXT, black_as_glass
from napari_ovarian.slides.tissue.glass import GLASS

INSIDE = (slice(CONTEXT, -CONTEXT),) * 2


def masked():
    """Glass, with a black disc and a stained square."""
    image = np.full((160, 160, 3), GLASS, np.uint8)
    image[np.hypot(*np.indices((160, 160)) - 40) < 45] = 0
    image[110:140, 110:140] = 90, 30, 120
    return image


@pytest.mark.parametrize(
    "stored",
    [
        lambda image: image,
        lambda image: gaussian_filter(image, (0.8, 0.8, 0)),
        lambda image: imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(image, level=60)),
    ],
    ids=["lossless", "soft", "jpeg"],
)
def test_black_leaves_no_dark_rim_or_specks_and_tissue_is_untouched(stored):
    image = stored(masked())
    cleared = black_as_glass(image)
    assert cleared[:90, :90].min() > 200
    np.testing.assert_array_equal(cleared[95:, 95:], image[INSIDE][95:, 95:])


def test_a_lone_black_pixel_stays():
    image = np.full((40, 40, 3), 150, np.uint8)
    image[18:20, 18:20] = 0
    np.testing.assert_array_equal(black_as_glass(image), image[INSIDE])


def test_a_pixel_does_not_depend_on_the_box_that_was_read():
    image = imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(masked(), level=40))
    whole = black_as_glass(image)
    for corner in range(50, 75):
        part = black_as_glass(image[corner:, corner:])
        np.testing.assert_array_equal(part, whole[corner:, corner:])
