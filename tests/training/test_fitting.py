from functools import partial

import numpy as np
import pytest
import shapely
from PIL import Image

from napari_ovarian import OvarianError, classify, evaluate, open_slide, read_cohort, train
from napari_ovarian.cohorts.checks import RowFacts
from napari_ovarian.features import store
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.models.summary import describe
from napari_ovarian.parallel import silent, threaded
from napari_ovarian.slides.regions import Region
from napari_ovarian.training.fitting import fit_model
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.scale import choose_geometry
from napari_ovarian.training.patches.source_image import labelled_sources
from napari_ovarian.workflows.teach import teach

DEFAULT = load_recipe("default")
SMALL = DEFAULT.model_copy(update={"stain_augmentations": 1, "megapixels": 0.2})


@pytest.mark.parametrize(
    ("images", "task", "patch_um", "resolutions"),
    [
        ([(50_000, 0.25), (40_000, 0.5)], "diagnosis", 288, (1, 4)),
        ([(50_000, 0.25)], "tissue", 72, (1,)),
        ([(150, 0.495)], "tissue", 72, (1,)),
        ([(224, 0.25)], "diagnosis", 48, (0.5,)),
        ([(224, 7.0), (50_000, 0.5)], "diagnosis", 1512, (7,)),
        ([(9000, 2.0)], "diagnosis", 576, (2, 8)),
    ],
)
def test_patches_fit_the_smallest_image_and_never_outresolve_the_coarsest(
    images, task, patch_um, resolutions
):
    facts = [RowFacts((size, size), (mpp, mpp), "", []) for size, mpp in images]
    geometry = choose_geometry(DEFAULT, task, facts)
    assert (geometry.patch_um, geometry.resolutions) == (patch_um, resolutions)


def test_images_too_small_for_any_patch_are_refused():
    with pytest.raises(OvarianError, match="smallest image is 20 µm"):
        choose_geometry(DEFAULT, "tissue", [RowFacts((40, 40), (0.5, 0.5), "", [])])


@pytest.fixture
def few(phantoms, tmp_path):
    rows = [
        f"{r.path},{r.label},{r.patient},{'ab'[r.number % 2]}" for r in read_cohort(phantoms.cohort)
    ]
    (tmp_path / "few.csv").write_text("\n".join(["path,label,patient,site", *rows[:6]]))
    return tmp_path / "few.csv"


def test_training_is_capped_and_the_same_on_any_number_of_threads(few, empty_store):
    sources = labelled_sources(few, "diagnosis", None, silent)
    models = []
    for mapper in partial(threaded, workers=1), partial(threaded, workers=3):
        store.clear()
        sample = Sampler(sources, "diagnosis", SMALL, mapper=mapper).draw()
        models.append(fit_model(sample, SMALL, mapper=mapper))
    assert np.bincount(sample.groups("patient")).tolist() == [3] * 6
    assert models[0].checksum == models[1].checksum


def test_a_small_cohort_says_that_it_gives_only_differentials(few, phantoms):
    model = train(few, recipe=SMALL, tumour_model="none", keep_pictures=True)
    assert "differentials only" in describe(model)["Purpose"]
    assert classify(phantoms.slides["CC"], model).differential[0] == "CC"
    assert model.card.validation.other_site
    assert len(model.examples.pictures) == 18 and model.examples.pictures.size
    assert model.has_seen(open_slide(read_cohort(few).rows[0].path))
    assert not model.has_seen(open_slide(phantoms.slides["CC"]))


def test_training_will_not_write_over_what_is_not_a_model(few):
    with pytest.raises(OvarianError, match="is not a model"):
        train(few, few)
    assert few.read_text().startswith("path,")


def test_regions_on_two_slides_teach_a_model_that_gives_no_diagnosis(phantoms):
    middle = shapely.box(350, 350, 650, 650)
    lessons = [(open_slide(phantoms.slides[k]), [Region(middle, label=k)]) for k in ("CC", "HGSC")]
    result = classify(phantoms.slides["HGSC"], teach(lessons))
    assert (result.status, result.note) == ("mapped", "taught from drawn regions, not validated")
    assert max(result.composition, key=result.composition.get) == "HGSC"
    with pytest.raises(OvarianError, match="two classes"):
        teach(lessons[:1])
    with pytest.raises(OvarianError, match="too little tissue"):
        teach([lessons[0], (lessons[1][0], [Region(shapely.box(0, 0, 9, 9), label="speck")])])


@pytest.fixture
def fields(tmp_path):
    """Twelve photographs of each of two classes that are easy to tell apart."""
    rng = np.random.default_rng(0)
    for label, colour in ("EC", (150, 70, 170)), ("MC", (220, 120, 170)):
        (tmp_path / label).mkdir()
        for number in range(12):
            pixels = rng.normal(colour, 12, (160, 160, 3)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / label / f"{number}.png")
    return tmp_path


def test_a_cohort_that_was_read_first_takes_the_pixel_size_too(fields):
    sources = labelled_sources(read_cohort(fields), "diagnosis", 1, silent)
    assert {source.facts.pixel_size for source in sources} == {(1, 1)}


def test_fields_earn_calls_only_once_their_patients_are_named(fields):
    def calls(cohort):
        settings = {"recipe": "colour-histogram", "tumour_model": "none", "mpp": 1}
        model = train(cohort, checked=lines.append, **settings)
        return {name for rules in model.card.calibration.rules for name in rules.call_at}

    lines = []
    assert calls(fields) == set()
    assert lines[-1].startswith("Fields of view with no slide or patient named: 24.")
    rows = (f"{row.path},{row.label},{row.number}" for row in read_cohort(fields))
    (fields / "c.csv").write_text("\n".join(["path,label,Subject ID", *rows]))
    assert calls(fields / "c.csv") == {"EC", "MC"}
    assert "Columns used: path, label and 'Subject ID' as patient." in lines


def test_a_diagnosis_from_one_site_alone_earns_no_calls(fields):
    rows = (
        f"{row.path},{row.label},{row.number},{'A' if row.label == 'MC' else 'AB'[row.number % 2]}"
        for row in read_cohort(fields)
    )
    (table := fields / "c.csv").write_text("\n".join(["path,label,patient,site", *rows]))
    settings, lines = {"recipe": "colour-histogram", "tumour_model": "none", "mpp": 1}, []
    model = train(table, checked=lines.append, **settings)
    assert {name for rules in model.card.calibration.rules for name in rules.call_at} == {"EC"}
    assert "will not call MC" in lines[-1]
    result = classify(fields / "MC" / "0.png", model, mpp=1)
    assert (result.status, result.differential[0]) == ("differential", "MC")
    assert "recognise MC by the stain" in evaluate(table, folds=2, **settings)[0].optimistic[0]


def test_evaluate_says_when_colour_alone_does_as_well(fields):
    notes = evaluate(fields, recipe=SMALL, tumour_model="none", mpp=1, folds=2).notes
    assert notes[0].startswith("Colour alone does as well as default")


def test_a_cohort_can_teach_other(fields):
    labels = {"EC": "EC", "MC": "other"}
    rows = (f"{row.path},{labels[row.label]},{row.number}" for row in read_cohort(fields))
    (table := fields / "c.csv").write_text("\n".join(["path,label,patient", *rows]))
    settings = {"recipe": "colour-histogram", "tumour_model": "none", "mpp": 1}
    model = train(table, **settings)
    assert "never calls other" in describe(model)["Purpose"]
    assert classify(fields / "EC" / "0.png", model, mpp=1).diagnosis == "EC"
    result = classify(fields / "MC" / "0.png", model, mpp=1)
    assert (result.diagnosis, result.differential[0]) == (None, "other")
    (calls,) = evaluate(table, folds=6, **settings)[0].calls.items()
    assert calls[0] == "EC" and calls[1]["right"] == calls[1]["made"] > 0
