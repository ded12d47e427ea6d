import numpy as np
import pytest

from napari_ovarian import open_slide
from napari_ovarian.demo.phantoms import write_phantom
from napari_ovarian.features.augmentation import CROP_PX, Augmentation
from napari_ovarian.features.degradation import DEGRADATIONS
from napari_ovarian.models.recipe import load_recipe


@pytest.fixture(scope="module")
def patch(tmp_path_factory):
    path = tmp_path_factory.mktemp("copies") / "phantom.tif"
    write_phantom(path, "HGSC", seed=1, size=1024)
    with open_slide(path) as slide:
        return slide.read_at(2.0, 40, 40, 174, 174)[0]


@pytest.mark.parametrize("degrade", DEGRADATIONS)
def test_degradation_keeps_the_picture_and_its_colour_but_changes_the_detail(patch, degrade):
    for seed in range(5):
        change = degrade(patch, np.random.default_rng(seed)) - patch.astype(int)
        assert 0.3 < np.abs(change).mean() < 15
        assert np.abs(change.mean(axis=(0, 1))).max() < 2


def test_the_degraded_copies_are_of_the_last_restained_one(patch):
    copies = Augmentation(2, degraded=True, cropped=True)
    own, first, last, *degraded = images = copies.apply(patch, 7, np.random.default_rng(0))
    assert own is patch
    assert len(images) == copies.versions
    assert {image.shape for image in images[1:]} == {(CROP_PX + 14, CROP_PX + 14, 3)}
    for image in degraded:
        near, far = (np.abs(image - other.astype(int)).mean() for other in (last, first))
        assert near < far / 2


def test_shifts_are_measured_from_the_copy_that_was_degraded():
    vectors = np.array([0, 10, 20, 21, 22, 23])[None, :, None]
    assert (Augmentation(2, True).training_versions, Augmentation(2).training_versions) == (4, 3)
    assert Augmentation(2, True).shifts(vectors).ravel().tolist() == [1, 2, 3]
    assert Augmentation(2).shifts(vectors[:, :3]).size == 0


@pytest.mark.parametrize("name", ["sift-bow", "psd", "sc-spm"])
def test_counts_maxima_and_pyramids_get_copies_of_the_whole_patch(patch, name):
    copies = load_recipe(name).model_copy(update={"stain_augmentations": 1}).augmentation
    assert copies.apply(patch, 0, np.random.default_rng(0))[1].shape == patch.shape
