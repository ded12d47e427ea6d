"""What a released version stored still opens, and its model says what it said."""

import json
import shutil
from dataclasses import asdict

import pytest

from napari_ovarian import OvarianError, classify, load_model, open_slide
from napari_ovarian.diagnosis.saved import saved_analysis
from napari_ovarian.workflows.agreement import agreement
from napari_ovarian.workflows.report import report
from napari_ovarian.workflows.results_folder import ResultsFolder


@pytest.fixture
def released(data, tmp_path):
    folder = tmp_path / "released"
    shutil.copytree(data.parent / "released" / "c46bea4", folder, copy_function=shutil.copyfile)
    for path in folder, *folder.rglob("*/"):
        path.chmod(0o700)
    return folder


def test_a_released_model_gives_the_verdicts_and_areas_that_it_gave(released):
    model, kept = load_model(released / "lab.safetensors"), ResultsFolder(released / "results")
    results, expected = kept.results(), json.loads((released / "expected.json").read_text())
    assert model.finder is None and kept.model().checksum == expected["checksum"]
    for row, diagnosis in zip(kept.cohort(), expected["diagnoses"], strict=True):
        before, now = results[row.slide], classify(row.path, model)
        assert (now.diagnosis, now.headline) == (diagnosis, before.headline)
        assert now.probabilities == pytest.approx(before.probabilities, abs=1e-4)
        assert now.composition == pytest.approx(before.composition)


def test_released_maps_are_found_and_whole(released):
    model = load_model(released / "lab.safetensors")
    for number in range(4):
        with open_slide(released / "slides" / f"{number}.ome.tif") as slide:
            patch_map = saved_analysis(released / "results" / "saved", slide, model).map
        assert patch_map.complete and patch_map.classified.any()


def test_released_journals_still_make_their_reports(released):
    pages = list(report(released / "worklist.csv", released / "reports", reader="Reader A"))
    text = "".join(page.read_text("utf-8") for page in pages)
    for words in json.loads((released / "expected.json").read_text())["in_reports"]:
        assert words in text


def test_released_journals_give_the_agreement_that_they_gave(released):
    found = json.loads(json.dumps(asdict(agreement(released / "worklist.csv"))))
    assert found == json.loads((released / "expected.json").read_text())["agreement"]


def test_released_results_are_protected_and_resumed(released):
    arguments = {"out": released / "results", "heatmaps": ["geojson"]}
    with pytest.raises(OvarianError, match="another model"):
        classify(released / "worklist.csv", **arguments)
    classify(released / "worklist.csv", released / "lab.safetensors", **arguments)
    results = ResultsFolder(released / "results").results().values()
    assert [result.diagnosis for result in results] == ["HGSC", "HGSC", "CC", "EC"]
    assert all(result.mpp for result in results)
