"""Training and evaluating on the tumour that a finder finds."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from napari_ovarian import OvarianError, classify, evaluate, load_model, train
from napari_ovarian.cohorts.cohort import read_cohort
from napari_ovarian.models.summary import describe
from napari_ovarian.models.tumour_names import is_tumour
from napari_ovarian.slides.regions import Region
from napari_ovarian.training.finder import tumour_sample
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import labelled_sources
from tests.nodules import PATIENTS, RECIPE, SIZE, UNSEEN, finder, nodule, share_of, stroma, table


def trained(cohort, tumour_model, **settings):
    remarks = []
    model = train(
        cohort, recipe=RECIPE, tumour_model=tumour_model, remark=remarks.append, **settings
    )
    return model, remarks


def leader(result):
    return result.diagnosis or result.differential[0]


def with_card(model, **changes):
    return replace(model, card=model.card.model_copy(update=changes))


@pytest.mark.parametrize("name", ["Tumor", "TUMOUR", "01_TUMOR", "Invasive adenocarcinoma", "LGSC"])
def test_tumour_is_known_by_its_usual_names(name):
    assert is_tumour(name)


@pytest.mark.parametrize("name", ["Non-tumour", "tumour stroma", "Tumor necrosis", "benign", ""])
def test_the_tissue_beside_a_tumour_is_not_tumour(name):
    assert not is_tumour(name)


def test_a_model_that_cannot_find_tumour_is_refused_before_any_work(nodules):
    for model, words in [
        (with_card(nodules.finder, classes=("Fat", "Stroma")), "no tumour class, only Fat, Stroma"),
        (with_card(nodules.finder, classes=("HGSC", "CC")), "only classes of tumour"),
        (nodules.model, "is a diagnosis model"),
        ("absent.safetensors", "There is no model"),
    ]:
        with pytest.raises(OvarianError, match=words):
            train("absent.csv", tumour_model=model)
    with pytest.raises(OvarianError, match="Only a diagnosis model"):
        train("absent.csv", task="tissue", tumour_model=nodules.finder)
    with pytest.raises(OvarianError, match="its own tumour finder"):
        evaluate("absent.csv", model=nodules.model, tumour_model="none")


def test_a_slide_without_tumour_is_named_to_the_user_and_only_counted_on_the_card(
    nodules, tmp_path
):
    cohort = table(nodules, tmp_path, more=[(nodules.slides["stroma"], "CC")])
    model, remarks = trained(cohort, nodules.finder, out=tmp_path / "model")
    assert [str(nodules.slides["stroma"]) in remark for remark in remarks] == [True]
    data = model.card.training
    assert (data.slides, data.slides_without_tumour, data.empty_slides) == (2 * PATIENTS, 1, 0)
    assert "1 more had too little tumour" in describe(model)["Trained on"]
    assert b"unseen-stroma" not in (tmp_path / "model").read_bytes()


def test_training_takes_the_tumour_and_the_area_that_classifying_does(nodules):
    model = nodules.model
    sources = labelled_sources(nodules.cohort, "diagnosis", None, lambda *_: None)
    sample = tumour_sample(Sampler(sources, "diagnosis", RECIPE), nodules.finder)
    for index in 0, 1:
        own = sample.take(sample.source == index)
        result = classify(sources[index].row.path, model)
        shares, areas = result.maps[0].probabilities, result.maps[0].areas_mm2
        tumour = shares[..., :2].any(axis=-1) & result.maps[0].classified
        assert tumour[tuple(own.used().corners.T + 1)].all()
        assert own.used().areas.sum() == pytest.approx(areas(*np.nonzero(tumour)).sum())
        assert own.areas.sum() == pytest.approx(result.area_mm2, rel=0.02)


@pytest.mark.parametrize("label", ["Tumor", None])
def test_a_tumour_region_overrules_the_finder_and_an_unclassed_one_does_not(
    nodules, tmp_path, label
):
    def regions(seed, subtype):
        return [Region(stroma(seed), label=label)] if seed == 0 else []

    model, remarks = trained(table(nodules, tmp_path, regions), nodules.finder)
    assert model.finder and model.card.training.slides_without_tumour == (label is None)
    assert any("0.tif" in remark for remark in remarks) == (label is None)


def test_drawn_stroma_is_one_class_with_the_finders_and_leaves_the_rest_to_it(nodules, tmp_path):
    def regions(seed, subtype):
        return [Region(stroma(seed) & shapely.box(0, 0, SIZE / 2, SIZE), label="stroma")]

    model, _ = trained(table(nodules, tmp_path, regions), nodules.finder)
    assert model.classes == ("HGSC", "CC", "stroma")
    largest = nodules.model.card.calibration.areas_mm2[1]  # a nodule, and not all that is left
    assert model.card.calibration.areas_mm2[1] == pytest.approx(largest, rel=0.05)
    assert classify(nodules.slides["stroma"], model).too_little_tumour


@pytest.mark.parametrize(
    ("taken_for", "outlined"), [("Benign epithelium", False), ("Stroma", False), ("Stroma", True)]
)
def test_a_bland_subtype_is_learnt_and_found_on_new_slides(nodules, tmp_path, taken_for, outlined):
    def regions(seed, subtype):
        return [Region(nodule(seed), label="Tumor")] if outlined else []

    names = {"HGSC": "Carcinoma", "CC": taken_for, "stroma": "Stroma"}
    blind = finder(nodules.folder, tmp_path, names)
    assert classify(nodules.slides["CC"], blind).composition["Carcinoma"] < 0.005
    _, remarks = trained(table(nodules, tmp_path, regions), blind, out=tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.card.finder.corrected_for == ("CC",) and "slides of CC" in remarks[0]
    assert model.card.training.patients == {"HGSC": PATIENTS, "CC": PATIENTS}
    for subtype in "HGSC", "CC":
        result = classify(nodules.slides[subtype], model)
        assert leader(result) == subtype
        assert share_of(result.maps[0], stroma(UNSEEN[subtype]), ["HGSC", "CC"]) <= 0.05
    assert classify(nodules.slides["stroma"], model).too_little_tumour


def test_a_finder_that_does_not_suit_the_cohort_is_left_out_and_the_card_says_why(nodules):
    classifier = nodules.finder.classifier.unfitted()
    classifier.learnt.update(nodules.finder.classifier.learnt)
    classifier.learnt["offset"] = np.float32([50, -50])  # all is stroma
    plain, _ = trained(nodules.cohort, "none")
    assert describe(plain)["Tumour finder"].startswith("None. ")
    for unsuited, words in [
        (with_card(nodules.finder, novelty_limit=1e-3), "100% of the tissue was unfam"),
        (replace(nodules.finder, classifier=classifier), "too little tumour in the slides of HGSC"),
    ]:
        model, (remark,) = trained(nodules.cohort, unsuited)
        assert model.finder is None and words in remark
        assert words in describe(model)["Tumour finder"]
        assert model.card.calibration == plain.card.calibration
    cohort = read_cohort(nodules.cohort)
    cohort = replace(cohort, rows=tuple(replace(row, mpp=2.0) for row in cohort))
    coarse, (remark,) = trained(cohort, "tissue")
    assert coarse.finder is None and "too coarse" in coarse.card.no_finder_because


def test_evaluation_counts_a_slide_without_tumour_as_classify_would(nodules, tmp_path):
    more = [(path, "CC" if name == "stroma" else name) for name, path in nodules.slides.items()]
    cohort = table(nodules, tmp_path, more=more)
    crossed = evaluate(cohort, tmp_path, recipe=RECIPE, tumour_model=nodules.finder, folds=2)
    for evaluation, count in (
        (crossed, 2 * PATIENTS + 3),
        (evaluate(cohort, model=nodules.model), 3),
    ):
        entry = evaluation[0]
        without = [slide.row.path for slide in entry.slides if slide.verdict.too_little_tumour]
        assert without == [nodules.slides["stroma"]] and len(entry.slides) == count
        assert len(entry.patch.truth) == len(entry.sample.used()) < len(entry.sample)
        assert any("too little tumour for a subtype: 1" in n for n in evaluation.notes)
    assert "unseen-stroma" not in (tmp_path / "evaluation.html").read_text()


def test_a_finder_that_saw_the_test_slides_makes_the_figures_optimistic(nodules):
    seen = replace(nodules.finder, seen=nodules.model.seen)
    (entry,) = evaluate(nodules.cohort, recipe="colour-histogram", tumour_model=seen, folds=2)
    assert any("tumour finder" in reason for reason in entry.optimistic)
