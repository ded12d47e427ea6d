import numpy as np
import pytest

from napari_ovarian import open_slide
from napari_ovarian.demo.phantoms import write_phantom
from napari_ovarian.features.copies import PART_PX, Copies
from napari_ovarian.features.wear import WEAR
from napari_ovarian.models.recipe import load_recipe


@pytest.fixture(scope="module")
def patch(tmp_path_factory):
    path = tmp_path_factory.mktemp("copies") / "phantom.tif"
    write_phantom(path, "HGSC", seed=1, size=1024)
    with open_slide(path) as slide:
        return slide.read_at(2.0, 40, 40, 174, 174)[0]


@pytest.mark.parametrize("wear", WEAR)
def test_wear_keeps_the_picture_and_its_colour_but_changes_the_detail(patch, wear):
    for seed in range(5):
        change = wear(patch, np.random.default_rng(seed)) - patch.astype(int)
        assert 0.3 < np.abs(change).mean() < 15
        assert np.abs(change.mean(axis=(0, 1))).max() < 2


def test_the_worn_copies_are_of_the_last_restained_one(patch):
    copies = Copies(2, worn=True, of_parts=True)
    own, first, last, *worn = images = copies.of(patch, 7, np.random.default_rng(0))
    assert own is patch
    assert len(images) == copies.versions
    assert {image.shape for image in images[1:]} == {(PART_PX + 14, PART_PX + 14, 3)}
    for image in worn:
        near, far = (np.abs(image - other.astype(int)).mean() for other in (last, first))
        assert near < far / 2


def test_drifts_are_measured_from_the_copy_that_was_worn():
    vectors = np.array([0, 10, 20, 21, 22, 23])[None, :, None]
    assert (Copies(2, True).taught, Copies(2).taught) == (4, 3)
    assert Copies(2, True).drifts(vectors).ravel().tolist() == [1, 2, 3]
    assert Copies(2).drifts(vectors[:, :3]).size == 0


@pytest.mark.parametrize("name", ["sift-bow", "psd", "sc-spm"])
def test_counts_maxima_and_pyramids_get_copies_of_the_whole_patch(patch, name):
    copies = load_recipe(name).model_copy(update={"jitter": 1}).copies
    assert copies.of(patch, 0, np.random.default_rng(0))[1].shape == patch.shape
