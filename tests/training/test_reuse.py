"""Training again takes from the store all that it can, and nothing that is out of date."""

import shutil
from dataclasses import replace

import pytest
import shapely

from napari_ovarian import OvarianError, evaluate, open_slide, read_cohort, train
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.features import store
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.models.classifiers import LeastSquaresSvm
from napari_ovarian.models.recipe import Recipe
from napari_ovarian.slides.level import Level
from napari_ovarian.slides.regions import Region
from napari_ovarian.workflows.teach import teach
from tests.nodules import RECIPE

pytestmark = pytest.mark.usefixtures("empty_store")

PLAIN = {"classifier": LeastSquaresSvm(penalties=(1e-3,))}
QUICK = RECIPE.model_copy(update=PLAIN | {"megapixels": 0.1})
SIFT = Recipe.model_validate(
    {"name": "sift", "resolutions": [1], "patch_px": 64, "megapixels": 0.02}
    | {"encoder": {"kind": "sift"}, "encoding": {"kind": "bag-of-words", "words": 4, "rounds": 2}}
)


@pytest.fixture
def cohort(nodules, tmp_path):
    """Copies of four slides."""
    whole = read_cohort(nodules.cohort)
    rows = [replace(row, path=tmp_path / row.path.name) for row in whole.rows[:4]]
    for row in rows:
        shutil.copy(nodules.folder / row.path.name, row.path)
    return replace(whole, rows=tuple(rows))


@pytest.fixture
def encoded(monkeypatch):
    """A list that gains an item for each image that is encoded."""
    images, real = [], Extractor.transform_batch
    monkeypatch.setattr(Extractor, "transform_batch", lambda e, x: images.extend(x) or real(e, x))
    return images


def forbid_pixels(monkeypatch):
    def refuse(*_):
        pytest.fail("Pixels were read.")

    for method in "tile", "read":
        monkeypatch.setattr(Level, method, refuse)


@pytest.mark.parametrize(
    "first",
    [RECIPE.model_copy(update={"stain_augmentations": 2}), SIFT],
    ids=["default", "learnt features"],
)
def test_a_second_classifier_reads_no_pixels_and_is_the_same(cohort, nodules, monkeypatch, first):
    settings = {"tumour_model": nodules.finder, "keep_pictures": True}
    second = first.model_copy(
        update=PLAIN | {"stain_augmentations": first.stain_augmentations // 2}
    )
    afresh = train(cohort, recipe=second, **settings)
    assert afresh.finder
    store.clear()
    train(cohort, recipe=first, **settings)
    forbid_pixels(monkeypatch)
    assert train(cohort, recipe=second, **settings).checksum == afresh.checksum
    store.clear()
    with pytest.raises(pytest.fail.Exception):
        train(cohort, recipe=second, **settings)


def test_nor_do_other_labels_or_a_cross_validation(nodules, monkeypatch):
    cohort = read_cohort(nodules.cohort)
    evaluate(cohort, recipe="colour-histogram", tumour_model=None, folds=2)
    train(cohort, recipe=QUICK, tumour_model=None)
    forbid_pixels(monkeypatch)
    assert len(evaluate(cohort, recipe=QUICK, tumour_model=None, folds=2)[0].slides) == len(cohort)
    rows = tuple(replace(row, label=("EC", "MC")[row.number < 8]) for row in cohort)
    assert train(replace(cohort, rows=rows), recipe=QUICK, tumour_model=None).classes == (
        "EC",
        "MC",
    )


@pytest.mark.parametrize("change", ["pixel size", "regions", "image", "encoder", "seed"])
def test_nothing_out_of_date_is_reused(cohort, nodules, tmp_path, change):
    first, *rest = cohort.rows
    write_regions(regions := tmp_path / "0.geojson", [Region(shapely.box(0, 0, 768, 400))])
    first, recipe = (
        replace(first, regions=regions),
        QUICK.model_copy(update={"stain_augmentations": 1}),
    )

    def checksum():
        return train(
            replace(cohort, rows=(first, *rest)), recipe=recipe, tumour_model=None
        ).checksum

    before = checksum()
    if change == "pixel size":
        first = replace(first, mpp=0.98)
    elif change == "regions":
        write_regions(regions, [Region(shapely.box(0, 400, 768, 768))])
    elif change == "image":
        shutil.copy(nodules.slides["HGSC"], first.path)
    elif change == "encoder":
        encoder = recipe.encoder.model_copy(update={"dictionary": "fine"})
        recipe = recipe.model_copy(update={"encoder": encoder})
    else:
        recipe = recipe.model_copy(update={"seed": 1})
    after = checksum()
    store.clear()
    assert before != after == checksum()


def test_a_slide_that_is_replaced_during_a_run_is_not_stored_as_the_old_one(cohort, nodules):
    def swap(line):
        shutil.copy(nodules.slides["HGSC"], cohort.rows[0].path)

    with pytest.raises(OvarianError, match="changed while it was being used"):
        train(cohort, recipe=QUICK, tumour_model=None, checked=swap)


def test_an_interrupted_training_resumes_to_the_same_model(cohort, nodules, encoded):
    settings = {"recipe": QUICK, "tumour_model": nodules.finder}
    expected = train(cohort, **settings)
    store.clear()

    def interrupt(stage, done, total):
        if stage == "Encoding patches" and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(cohort, progress=interrupt, **settings)
    encoded.clear()
    assert train(cohort, **settings).checksum == expected.checksum
    assert 0 < len(encoded) < expected.card.training.patches / 2


def test_vectors_too_long_for_one_entry_give_the_same_model(cohort, monkeypatch):
    expected = train(cohort, recipe=QUICK, tumour_model=None)
    store.clear()
    monkeypatch.setattr(store, "ENTRY_BYTES", 8 * len(expected.classifier.learnt["matrix"]))
    for _ in range(2):
        assert train(cohort, recipe=QUICK, tumour_model=None).checksum == expected.checksum


def test_teaching_encodes_only_the_new_region(phantoms, encoded):
    boxes = (shapely.box(350, left, 650, left + 150) for left in (250, 450, 650))
    regions = [Region(box, label=label) for box, label in zip(boxes, "abc", strict=True)]
    with open_slide(phantoms.slides["HGSC"]) as slide:
        before = teach([(slide, regions[:2])]).card
        encoded.clear()
        after = teach([(slide, regions)]).card
    new = after.training.patches - before.training.patches
    assert len(encoded) == new * after.recipe.augmentation.versions > 0
