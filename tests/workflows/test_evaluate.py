"""Striped fields test the plumbing; none of these figures is an accuracy."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file
from typer import Typer
from typer.testing import CliRunner

from napari_ovarian import OvarianError, evaluate, read_cohort, train
from napari_ovarian.cli.evaluate import evaluate as command
from napari_ovarian.evaluation.results import BEST, SEEN, SHARED, UNNAMED
from napari_ovarian.evaluation.sweeps import with_dictionary
from napari_ovarian.features import store
from napari_ovarian.features.encoders.deconvolutional import DeconvolutionalNetwork
from napari_ovarian.features.encoders.network import BUNDLED, SparseNetwork
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.recipe import Recipe, load_recipe
from napari_ovarian.training import fitting, scores

LABELS = ("<b>$up$", "_level")  # which neither the page nor a plot may read as markup
PATIENTS = 8


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch, empty_store):
    monkeypatch.setattr(scores, "RESAMPLES", 50)


@pytest.fixture(scope="module", autouse=True)
def no_finder():
    """These images are stripes, in which no finder would find tumour."""
    with pytest.MonkeyPatch.context() as patch:
        for module in "train", "evaluate":
            patch.setattr(f"napari_ovarian.workflows.{module}.tumour_finder", lambda *_: None)
        yield


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Each patient has two slides of one field."""
    folder, rng = tmp_path_factory.mktemp("cohort"), np.random.default_rng(0)
    lines = ["path,label,patient,site,mpp"]
    for n in range(2 * PATIENTS):
        wave = np.tile(30 * np.sin(np.arange(72) / 2 + n), (72, 1))
        pattern = (wave.T if n // 2 % 2 else wave) + rng.normal(0, 4, wave.shape)
        pixels = np.add((190, 130, 200), pattern[..., None]).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"Smith-{n}.png")
        lines.append(f"Smith-{n}.png,{LABELS[n // 2 % 2]},Jones-{n // 2},site {n // 8},1")
    (folder / "cohort.csv").write_text("\n".join(lines))
    return folder / "cohort.csv"


def small(name="words", encoder=None, **settings):
    return Recipe.model_validate(
        {
            "name": name,
            "resolutions": [1],
            "encoder": encoder or {"kind": "sift"},
            "encoding": {"kind": "bag-of-words", "words": 4, "rounds": 2},
            "classifier": {"kind": "least-squares-svm", "penalties": [1e-3]},
        }
        | settings
    )


def stack(*layers):
    encoder = {"kind": "deconvolutional", "layers": layers, "maps": (3, 3, 3)}
    return small(f"dn{layers}", encoder | {"rounds": 1, "sample": 2, "filter_sizes": [3]})


def some(table, rows):
    cohort = read_cohort(table)
    return replace(cohort, rows=tuple(cohort.rows[i] for i in rows))


def spy(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or real(*a, **k))
    return calls


@pytest.mark.parametrize("recipe", [small(), stack(1), "default"], ids=["sift", "dn", "default"])
def test_a_fold_is_the_model_that_train_makes_without_its_patients(table, recipe):
    entry = evaluate(table, recipe=recipe, folds=2)[0]
    assert sorted(entry.index) == list(range(2 * PATIENTS))
    assert not entry.optimistic
    trial = entry.trials[0][0]
    rest = np.setdiff1d(np.arange(2 * PATIENTS), entry.sample.source[trial.places])
    alone = evaluate(table, model=train(some(table, rest), recipe=recipe))[0]
    np.testing.assert_allclose(alone.patch.probabilities, trial.probabilities, atol=1e-4)
    verdicts = {slide.row.number: slide.verdict.status for slide in entry.slides}
    assert {s.row.number: s.verdict.status for s in alone.slides}.items() < verdicts.items()


def test_recipes_with_one_encoder_share_its_fit_and_get_their_own_results(table, monkeypatch):
    recipes = [stack(1), with_dictionary(stack(1), 3)]
    settings = {"task": "tissue", "split": "halves", "repeats": 1}
    with monkeypatch.context() as patch:
        patch.setenv("OVARIAN_CACHE_GB", "0")
        alone = [evaluate(table, recipe=recipe, **settings)[0] for recipe in recipes]
    fits = spy(monkeypatch, DeconvolutionalNetwork, "fit")
    together = evaluate(table, recipe=recipes, **settings)
    assert len(fits) == 1
    for one, other in zip(alone, together[:2], strict=True):
        np.testing.assert_allclose(one.patch.probabilities, other.patch.probabilities, atol=1e-5)


def test_extractors_that_learn_nothing_encode_each_patch_once(table, monkeypatch):
    batches = spy(monkeypatch, Extractor, "transform_batch")
    evaluate(table, task="tissue", folds=2, repeats=2)
    own = [images for one, images in batches if isinstance(one.encoder, SparseNetwork)]
    assert sum(map(len, own)) == 2 * PATIENTS * load_recipe("default").augmentation.versions


def test_long_vectors_train_on_fewer_patches(table, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_BYTES", 6 * 4 * 21 * 4)
    recipes = [small(), small("pyramid", pooling={"levels": 3})]
    short, long, _ = evaluate(table, recipe=recipes, task="tissue", split="each-site")
    assert [e.trials[0][0].card.training.patches for e in (short, long)] == [8, 6]
    assert sorted(long.index) == list(range(2 * PATIENTS))
    model = train(table, recipe=recipes[1], task="tissue")
    assert (model.card.training.empty_slides, len(model.seen)) == (0, 2 * PATIENTS)


def test_optimistic_figures_are_marked_everywhere(table, tmp_path):
    cohort = replace(read_cohort(table), names_patients=False)
    found = evaluate(
        cohort,
        tmp_path,
        recipe=small(),
        split="per-class",
        repeats=1,
        dictionary_sizes=[2, 4],
        train_sizes=[3, 5],
    )
    assert [(e.dictionary_size, e.train_size) for e in found[:4]] == [
        (2, 3),
        (2, 5),
        (4, 3),
        (4, 5),
    ]
    assert sum(BEST in entry.optimistic for entry in found[:4]) == 1
    page = (tmp_path / "evaluation.html").read_text("utf-8")
    assert all(reason in page for reason in (SHARED, UNNAMED, BEST))
    assert page.count('alt="Balanced accuracy at each size"') == 2
    for line in (tmp_path / "evaluation.jsonl").read_text().splitlines():
        assert {SHARED, UNNAMED} <= set(json.loads(line)["optimistic_because"])
    with (tmp_path / "evaluation-slides.csv").open(encoding="utf-8-sig") as file:
        assert {row["optimistic"] for row in csv.DictReader(file)} == {"True"}
    for forbidden in ("Smith", "Jones", str(table.parent), LABELS[0], "://", "<script"):
        assert forbidden not in page
    assert "&lt;b&gt;$up$" in page


def test_a_preloaded_encoder_that_saw_a_test_image_is_optimistic(table, tmp_path):
    clean = evaluate(table, task="tissue", split="each-site")[0]
    arrays = load_file(BUNDLED / "fine.safetensors") | {"images": clean.sample.images()[:1]}
    save_file(arrays, tmp_path / "mine.safetensors")
    encoder = SparseNetwork().starting_from(tmp_path / "mine.safetensors")
    mine = load_recipe("default").model_copy(update={"encoder": encoder})
    found = evaluate(table, recipe=[mine, "default"], task="tissue", split="each-site")
    assert [entry.optimistic for entry in found] == [[SEEN], [], []]
    assert [entry.name for entry in found] == ["default", "default (2)", "colour-histogram"]


@pytest.mark.parametrize("recipe", [small(), "default"], ids=["sift", "default"])
def test_an_interrupted_run_resumes_with_the_same_result(table, recipe, monkeypatch):
    def interrupt(stage, done, total):
        if (stage, done) == ("Folds", 3):
            raise KeyboardInterrupt

    settings = {"recipe": recipe, "folds": 2}
    whole = evaluate(table, **settings)
    store.clear()
    with pytest.raises(KeyboardInterrupt):
        evaluate(table, progress=interrupt, **settings)
    fits = spy(monkeypatch, fitting, "model_from")
    resumed = evaluate(table, **settings)
    assert len(fits) == 1
    assert [entry.to_json() for entry in resumed] == [entry.to_json() for entry in whole]


def test_damaged_patches_are_not_scored(table, monkeypatch):
    real = Geometry.read

    def lose_one(geometry, slide, *place):
        images, damaged = real(geometry, slide, *place)
        return images, damaged | (slide.path.name == "Smith-0.png")

    monkeypatch.setattr(Geometry, "read", lose_one)
    for entry in evaluate(table, folds=2):
        assert sorted(entry.index) == list(range(1, 2 * PATIENTS))


@pytest.mark.parametrize("recipe", [small(), "default"], ids=["sift", "default"])
def test_nothing_learnt_while_a_slide_was_damaged_is_reused(table, recipe, monkeypatch):
    real = Geometry.read

    def lose_one(geometry, slide, *place):
        images, damaged = real(geometry, slide, *place)
        lost = slide.path.name == "Smith-0.png"
        return [np.zeros_like(image) if lost else image for image in images], damaged | lost

    def probabilities():
        return evaluate(table, recipe=recipe, folds=2)[0].patch.probabilities

    with monkeypatch.context() as patch:
        patch.setattr(Geometry, "read", lose_one)
        probabilities()
    recovered = probabilities()
    store.clear()
    np.testing.assert_array_equal(recovered, probabilities())


def test_bare_glass_is_counted_and_cannot_empty_a_fold(table, tmp_path):
    cohort, glass = some(table, [0, 2, 4, 6]), []
    for n, label in enumerate(LABELS):
        Image.new("RGB", (72 + n, 72), "white").save(path := tmp_path / f"{n}.png")
        names = {"patient": f"glass {n}", "slide": f"glass {n}", "site": "site 1"}
        glass.append(replace(cohort.rows[0], path=path, label=label, **names))
    cohort = replace(cohort, rows=(*cohort.rows, *glass))
    found = evaluate(cohort, recipe="colour-histogram", split="each-patient")
    assert found.notes == ["Slides left out because they have no usable tissue: 2."]
    assert len(found[0].slides) == 4
    with pytest.raises(OvarianError, match="too few slides with usable tissue"):
        evaluate(cohort, recipe="colour-histogram", split="each-site")


@pytest.fixture(scope="module")
def model(table):
    return train(some(table, range(0, 12, 2)), recipe=small())


class TestFinishedModel:
    def test_it_leaves_out_training_slides_and_their_patients(self, table, model):
        found = evaluate(table, model=model)
        assert {slide.row.patient for slide in found[0].slides} == {"Jones-6", "Jones-7"}
        assert "6 that the model was trained on, and 6 more" in found.notes[0]
        assert "no baseline" in found.notes[1]

    def test_nothing_left_is_an_error(self, table, model):
        with pytest.raises(OvarianError, match="nothing is left to test"):
            evaluate(some(table, range(12)), model=model)

    def test_one_new_slide_in_another_spelling_is_enough(self, table, model, tmp_path):
        cohort = some(table, [15])
        cohort = replace(cohort, rows=(replace(cohort.rows[0], label="_LEVEL"),))
        (entry,) = evaluate(cohort, tmp_path, model=model)
        assert [slide.truth for slide in entry.slides] == ["_level"]
        assert entry.to_json()["slide"]["auc"] is None

    def test_a_label_that_it_lacks_is_an_error(self, table, model):
        cohort = some(table, [15])
        with pytest.raises(OvarianError, match="'MC', which the model"):
            evaluate(replace(cohort, rows=(replace(cohort.rows[0], label="MC"),)), model=model)

    @pytest.mark.parametrize("extra", [{"recipe": "psd"}, {"split": "halves"}, {"task": "tissue"}])
    def test_settings_that_would_be_ignored_are_refused(self, table, model, extra):
        with pytest.raises(OvarianError, match="leave out"):
            evaluate(table, model=model, **extra)


@pytest.mark.parametrize(
    ("recipe", "cause"), [("default", "no.* dictionary"), ("k-spm", "1 words")]
)
def test_an_impossible_dictionary_is_refused_before_any_work(recipe, cause):
    with pytest.raises(OvarianError, match=f"(?i){cause}"):
        evaluate("absent.csv", recipe=recipe, dictionary_sizes=[1])


def test_the_command_prints_a_table_or_only_json(table):
    app = Typer()
    app.command()(command)
    words = [str(table), "--recipe", "colour-histogram", "--split", "per-class", "--repeats", "1"]
    text, lines = (CliRunner().invoke(app, words + more).stdout for more in ([], ["--json"]))
    assert "OPTIMISTIC (1)" in text
    assert f"Optimistic (1): {SHARED}" in text
    (line,) = map(json.loads, lines.splitlines())
    assert (line["recipe"], line["optimistic"]) == ("colour-histogram", True)
    assert all(0 <= line[unit]["auc"] <= 1 for unit in ("patch", "slide"))
