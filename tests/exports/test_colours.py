import itertools

import numpy as np
import pytest
from skimage.color import deltaE_ciede2000, rgb2lab

from napari_ovarian.exports.colours import UNFAMILIAR, as_rgb, blend, class_colours, legend
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.slides.opening import open_slide
from tests.exports.seeing import LEGENDS, STAINS, TISSUES, read_as

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def seen(colour, vision):
    linear = np.dot(VISION[vision], (np.array(as_rgb(colour)) / 255) ** 2.2)
    return rgb2lab(linear.clip(0, 1) ** (1 / 2.2))


def test_a_subtype_keeps_its_colour_in_any_company():
    usual = dict(zip(SUBTYPES, class_colours(list(SUBTYPES)), strict=True))
    other, mucinous, serous = class_colours(["Other", "MC", "HGSC"])
    assert (mucinous, serous) == (usual["MC"], usual["HGSC"])
    assert other not in (mucinous, serous)


def test_any_number_of_classes_get_colours_of_their_own():
    assert len({UNFAMILIAR, *class_colours([*map(str, range(200)), "CC"])}) == 202


def test_a_tissue_keeps_its_colour_under_its_other_names_unless_it_is_taken():
    assert class_colours(["Tumor", "Fat"]) == class_colours(["tumour", "adipose"])
    debris, necrosis = class_colours(["debris", "necrosis"])
    assert debris != necrosis and [necrosis] == class_colours(["necrosis"])


def test_tumour_and_its_subtypes_are_more_vivid_than_any_other_tissue():
    def chromas(classes):
        return [np.hypot(*seen(colour, "normal")[1:]) for colour in class_colours(classes)]

    assert min(chromas(["tumour", *SUBTYPES])) > max(chromas(TISSUES)) + 10


@pytest.mark.parametrize("classes", LEGENDS.values(), ids=LEGENDS)
@pytest.mark.parametrize("vision", VISION)
def test_classes_stay_apart_for_colour_blind_readers(vision, classes):
    colours = [seen(colour, vision) for _, colour in legend(classes)]
    assert min(deltaE_ciede2000(*pair) for pair in itertools.combinations(colours, 2)) > 12


def assert_read_correctly(tissue, classes):
    colours = np.uint8([as_rgb(colour) for _, colour in legend(classes)])
    pixels = blend(colours, np.uint8(tissue)[:, None])
    assert (read_as(pixels, classes) == np.arange(len(colours)) + 1).all()


@pytest.mark.parametrize("classes", LEGENDS.values(), ids=LEGENDS)
def test_a_class_looks_like_its_legend_on_any_colour(classes):
    every = itertools.product(range(0, 256, 51), repeat=3)
    assert_read_correctly([*STAINS.values(), *every], classes)


@pytest.mark.parametrize(
    "name", ["atlas/ovary-part.svs", "atlas/pancreas-ck7-p40.svs", "failing/faded.svs"]
)
def test_a_class_looks_like_its_legend_on_real_tissue(data, name):
    with open_slide(data / name) as slide:
        field = slide.picture(slide.shape[0] // 2, slide.shape[1] // 2, 256, 256, 256)
        pixels = [picture.reshape(-1, 3)[::150] for picture in (field, slide.thumbnail(256))]
    for classes in LEGENDS["tissue"], LEGENDS["diagnosis"]:
        assert_read_correctly(np.concatenate(pixels), classes)


def test_the_tissue_shows_through_every_colour():
    colours = np.uint8([as_rgb(colour) for _, colour in legend(LEGENDS["diagnosis"])])
    dark, pale = (rgb2lab(blend(colours, np.uint8(STAINS[s]))) for s in ("nucleus", "pale H&E"))
    assert (pale - dark)[:, 0].min() > 10


def test_fat_and_mucin_can_be_told_from_the_glass_beside_them():
    glass = np.uint8(STAINS["glass"])
    colours = np.uint8([as_rgb(colour) for _, colour in legend(LEGENDS["tissue"])])
    assert deltaE_ciede2000(rgb2lab(blend(colours, glass)), rgb2lab(glass[None])).min() > 12
