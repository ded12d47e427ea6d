"""A slide's regions say where to learn, and its verdict is still that of the whole slide."""

import numpy as np
import pytest
import shapely

from napari_ovarian import classify, evaluate, open_slide, train
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.slides.pyramid import write_pyramid
from napari_ovarian.slides.regions import Region
from tests import nodules as made


@pytest.fixture
def mixed(phantoms, tmp_path):
    """A row labelled CC, whose region is the CC beside three times as much HGSC."""
    parts = [open_slide(phantoms.slides[name]).thumbnail(1024) for name in ("CC", *3 * ["HGSC"])]
    mpp = open_slide(phantoms.slides["CC"]).mpp
    write_pyramid(np.hstack(parts), tmp_path / "mixed.tif", mpp)
    write_regions(tmp_path / "mixed.geojson", [Region(shapely.box(0, 0, 1024, 1024))])
    return f"{tmp_path / 'mixed.tif'},CC,mixed,{tmp_path / 'mixed.geojson'}"


def assert_agree(table, model):
    results = {result.slide: result for result in classify([table], model)}
    slides = evaluate(table, model=model)[0].slides
    assert len(slides) == len(results)
    for slide in slides:
        assert slide.verdict.headline == results[slide.row.slide].headline
        assert slide.verdict.probabilities == pytest.approx(results[slide.row.slide].probabilities)
    return slides


def test_a_finished_model_gets_the_verdicts_that_classify_gives(phantoms, mixed, tmp_path):
    (table := tmp_path / "cohort.csv").write_text(f"path,label,patient,regions\n{mixed}")
    assert assert_agree(table, phantoms.model)[0].likeliest == "HGSC"


def test_so_does_one_with_a_tumour_finder(nodules, tmp_path):
    regions = {
        "HGSC": Region(made.stroma(made.UNSEEN["HGSC"])),
        "CC": Region(made.nodule(made.UNSEEN["CC"]).buffer(40), excluded=True),
    }
    rows = ["path,label,patient,regions"]
    for name, region in regions.items():
        write_regions(tmp_path / f"{name}.geojson", [region])
        rows.append(f"{nodules.slides[name]},{name},{name},{name}.geojson")
    (table := tmp_path / "cohort.csv").write_text("\n".join(rows))
    slides = assert_agree(table, nodules.model)
    assert sorted(slide.verdict.too_little_tumour for slide in slides) == [False, True]


def test_cross_validation_judges_the_whole_slide_too(phantoms, mixed, tmp_path):
    names = {seed: ("HGSC", "CC")[seed % 3] for seed in (0, 1, 3, 4, 6, 7, 9, 10)}
    rows = [f"{phantoms.cohort.parent / f'{n}.tif'},{name},{n}," for n, name in names.items()]
    (table := tmp_path / "c.csv").write_text(
        "\n".join(["path,label,patient,regions", mixed, *rows])
    )
    entry = evaluate(table, recipe=made.RECIPE, tumour_model="none", folds=3)[0]
    (slide,) = (slide for slide in entry.slides if slide.row.patient == "mixed")
    assert slide.likeliest == "HGSC"
    assert (entry.patch.predicted == entry.patch.truth).mean() > 0.9


def test_a_model_is_calibrated_on_whole_slides(nodules, tmp_path):
    """Half of the CC slides hold more tumour that looks like HGSC than the CC that is outlined."""
    images = [open_slide(nodules.folder / f"{n}.tif").thumbnail(made.SIZE) for n in range(12)]
    write_regions(tmp_path / "first.geojson", [Region(shapely.box(0, 0, made.SIZE, made.SIZE))])
    rows = ["path,label,patient,regions"]
    for n in range(20):
        label, mixed = ("HGSC", "CC")[n % 2], n % 4 == 1
        own = np.rot90(images[n % 12], n // 12)
        others = [np.rot90(images[(n + k) % 12], 2 + n // 12) for k in (1, 3)] if mixed else []
        write_pyramid(np.hstack([own, *others]), tmp_path / f"{n}.tif", 1.0)
        rows.append(f"{n}.tif,{label},{n},first.geojson")
    (table := tmp_path / "cohort.csv").write_text("\n".join(rows))
    model = train(table, recipe=made.RECIPE, tumour_model=nodules.finder)
    assert model.finder
    assert classify(tmp_path / "1.tif", model).diagnosis is None
    assert model.card.validation.confusion == ((10, 0), (5, 5))


def test_a_slide_whose_region_is_bare_is_still_scored(nodules, tmp_path):
    write_regions(tmp_path / "corner.geojson", [Region(shapely.box(0, 0, 4, 4))])
    rows = [f"{nodules.slides['CC']},CC,a,corner.geojson", f"{nodules.slides['HGSC']},HGSC,b,"]
    (table := tmp_path / "c.csv").write_text("\n".join(["path,label,patient,regions", *rows]))
    assert_agree(table, nodules.model)


def test_a_slide_with_two_diagnoses_is_counted(phantoms, mixed, tmp_path):
    parts = {"CC": shapely.box(0, 0, 1024, 1024), "HGSC": shapely.box(0, 1024, 1024, 2048)}
    write_regions(tmp_path / "mixed.geojson", [Region(box, label=n) for n, box in parts.items()])
    unlabelled = mixed.replace(",CC,", ",,")
    rows = ["path,label,patient,regions", unlabelled, f"{phantoms.slides['MC']},MC,other,"]
    (table := tmp_path / "cohort.csv").write_text("\n".join(rows))
    found = evaluate(table, model=phantoms.model)
    assert [slide.truth for slide in found[0].slides] == ["MC"]
    assert "Slides scored only by patch, since they have no single diagnosis: 1." in found.notes
