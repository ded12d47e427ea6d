"""What a released version stored still opens, and its model says what it said."""

import json
import shutil
from dataclasses import asdict, replace

import pytest
import tifffile

from napari_ovarian import OvarianError, classify, load_model, open_slide
from napari_ovarian.diagnosis.saved import saved_analysis
from napari_ovarian.models.model import identities
from napari_ovarian.reading.case_analysis import CaseAnalysis
from napari_ovarian.reading.history import edits
from napari_ovarian.reading.loose_regions import LooseRegions
from napari_ovarian.reading.unmatched import unmatched_reads
from napari_ovarian.slides import pixel_size
from napari_ovarian.workflows.agreement import agreement, differences
from napari_ovarian.workflows.batches.results_folder import ResultsFolder
from napari_ovarian.workflows.batches.review import open_project
from napari_ovarian.workflows.report import report


@pytest.fixture
def released(data, tmp_path, monkeypatch):
    folder = tmp_path / "released"
    shutil.copytree(data.parent / "released" / "c46bea4", folder, copy_function=shutil.copyfile)
    for path in folder, *folder.rglob("*/"):
        path.chmod(0o700)
    monkeypatch.setenv("OVARIAN_HOME", str(folder / "home"))
    return folder


def de_identify(released):
    for path in (released / "slides").iterdir():
        with tifffile.TiffFile(path, mode="r+b") as tiff:
            tiff.pages.first.tags["Software"].overwrite("")


def twice(check):
    """A check of the folder as it was released, and again after its headers have been edited."""

    def test(released):
        check(released)
        de_identify(released)
        check(released)

    return test


def test_a_released_model_gives_the_verdicts_and_areas_that_it_gave(released):
    model, kept = load_model(released / "lab.safetensors"), ResultsFolder(released / "results")
    results, expected = kept.results(), json.loads((released / "expected.json").read_text())
    assert model.finder is None and kept.model().checksum == expected["checksum"]
    for row, diagnosis in zip(kept.cohort(), expected["diagnoses"], strict=True):
        before, now = results[row.slide], classify(row.path, model)
        assert (now.diagnosis, now.headline) == (diagnosis, before.headline)
        assert now.probabilities == pytest.approx(before.probabilities, abs=1e-4)
        assert now.composition == pytest.approx(before.composition)


@twice
def test_released_maps_are_found_and_whole(released):
    model = load_model(released / "lab.safetensors")
    for number in range(4):
        with open_slide(released / "slides" / f"{number}.ome.tif") as slide:
            patch_map = saved_analysis(released / "results" / "saved", slide, model).map
        assert patch_map.complete and patch_map.classified.any()


@twice
def test_released_journals_still_make_their_reports(released):
    pages = list(report(released / "worklist.csv", released / "reports", reader="Reader A"))
    text = "".join(page.read_text("utf-8") for page in pages)
    for words in json.loads((released / "expected.json").read_text())["in_reports"]:
        assert words in text


@twice
def test_released_journals_give_the_agreement_that_they_gave(released):
    found = json.loads(json.dumps(asdict(agreement(released / "worklist.csv"))))
    assert found == json.loads((released / "expected.json").read_text())["agreement"]


@twice
def test_released_signatures_still_hold_and_their_cases_can_reach_a_consensus(released):
    project, signed = open_project(released / "worklist.csv"), 0
    model = load_model(released / "lab.safetensors")
    for case in project.cases:
        with CaseAnalysis(project, case, model) as analysis:
            for journal in project.journals():
                history = analysis.with_inputs(journal.history(case))
                if history.signature:
                    signed += 1
                    assert history.signature.model == model.checksum
                    # In one case, the readers added these after they had signed.
                    later = ["WT1 positive", "region Solid area drawn"] if history.name else []
                    assert history.unsigned_changes == later
                    assert project.shared_work(case, history).reads and not analysis.unread
    assert signed == 6 and differences(project)


def test_released_results_are_protected_and_resumed(released):
    arguments = {"out": released / "results", "heatmaps": ["geojson"]}
    with pytest.raises(OvarianError, match="another model"):
        classify(released / "worklist.csv", **arguments)
    classify(released / "worklist.csv", released / "lab.safetensors", **arguments)
    results = ResultsFolder(released / "results").results().values()
    assert [result.diagnosis for result in results] == ["HGSC", "HGSC", "CC", "EC"]
    assert all(result.mpp for result in results)


@twice
def test_released_regions_outside_a_worklist_are_found(released):
    for number, count in enumerate([0, 0, 1, 0]):
        with open_slide(released / "slides" / f"{number}.ome.tif") as slide:
            assert len(LooseRegions.of(slide).saved) == count


def test_a_released_region_that_is_erased_stays_erased(released):
    with open_slide(released / "slides" / "2.ome.tif") as slide:
        LooseRegions.of(slide).save([])
        assert not LooseRegions.of(slide).saved
    project = open_project(released / "worklist.csv")
    journal, erased = project.journal("Reader A"), []
    for case in project.cases:
        for slide in case.identify():
            regions = journal.history(case).regions(slide)
            journal.add(case, "", *edits(slide, regions, []))
            assert not project.journal("Reader A").history(case).regions(slide)
            erased += regions
    assert [region.name for region in erased] == ["Solid area"]


def test_released_reads_follow_a_de_identified_slide_to_another_computer(released, monkeypatch):
    agreed = agreement(released / "worklist.csv")
    de_identify(released)
    (released / "slides").rename(released / "renamed")
    table = released / "worklist.csv"
    table.write_text(table.read_text().replace("slides/", "renamed/"))
    monkeypatch.setenv("OVARIAN_HOME", str(released / "another-home"))
    assert not any(map(unmatched_reads, open_project(table).journals()))
    assert agreement(table).signed == agreed.signed == 6


def test_released_reads_of_slides_that_were_edited_before_upgrading_are_reported(released):
    de_identify(released)
    assert all(map(unmatched_reads, open_project(released / "worklist.csv").journals()))


@twice
def test_a_released_pixel_size_and_training_slide_are_recognised(released):
    path = released / "slides" / "2.ome.tif"
    then = next((released / "home" / "regions").glob("*.sqlite")).stem
    model = replace(load_model(released / "lab.safetensors"), seen=identities([then]))
    pixel_size.remember(then, (0.75, 0.75))
    with open_slide(path) as slide, open_slide(path.with_name("1.ome.tif")) as other:
        assert model.has_seen(slide) and not model.has_seen(other)
        slide.pixel_size = None
        slide.recall_pixel_size()
        assert slide.mpp == 0.75
