import csv
import errno
import gc
import json
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_ovarian import OvarianError, classify, open_slide
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import PatchMap
from napari_ovarian.diagnosis.saved import saved_analysis
from napari_ovarian.workflows.batches import batch, job_runner
from napari_ovarian.workflows.batches.results_folder import ResultsFolder


@pytest.fixture
def computed(monkeypatch):
    """The number of cells in each block that the engine is given."""
    counts, original = [], Analysis._classify

    def counting(self, block):
        counts.append(len(block))
        return original(self, block)

    monkeypatch.setattr(Analysis, "_classify", counting)
    return counts


@pytest.fixture
def in_this_process(monkeypatch):
    """So that what a test has patched also holds for a batch."""
    monkeypatch.setattr(batch, "Isolated", nullcontext)


def summary(out):
    with (out / "summary.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_bad_slides_fail_alone_and_equal_names_do_not_collide(phantoms, tmp_path):
    paths = [tmp_path / folder / "slide.tif" for folder in ("a", "b", "c", "gone")]
    for path in paths[:3]:
        path.parent.mkdir()
    shutil.copy(phantoms.slides["CC"], paths[0])
    paths[1].write_bytes(b"II*\0 no slide")
    shutil.copy(phantoms.slides["MC"], paths[2])
    results = classify(paths, phantoms.model, out=tmp_path / "out")
    assert [r.diagnosis or r.status for r in results] == ["CC", "failed", "MC", "failed"]
    assert str(paths[1]) in results[1].reason and "does not exist" in results[3].reason
    assert Path(results[0].patches_csv).read_text() != Path(results[2].patches_csv).read_text()
    assert [row["slide"] for row in summary(tmp_path / "out")] == list(map(str, paths))


def test_runs_with_one_model_add_up_in_a_folder(phantoms, tmp_path, monkeypatch):
    def listed(slide, model=phantoms.model, **settings):
        classify([slide], model, out=tmp_path, heatmaps=(), **settings)
        return [row["diagnosis"] or row["status"] for row in summary(tmp_path)]

    monkeypatch.chdir(phantoms.cohort.parent)
    assert listed(phantoms.slides["CC"]) == ["CC"]
    assert listed("mistyped.tif") == ["CC", "failed"]
    assert listed(phantoms.slides["MC"]) == ["CC", "MC"]
    assert listed(phantoms.slides["CC"].name) == ["MC", "CC"]  # the same file, spelt otherwise
    assert len(ResultsFolder(tmp_path).cohort()) == 2
    assert listed(phantoms.slides["MC"], "tissue", overwrite=True) == ["mapped"]


@pytest.mark.usefixtures("in_this_process")
def test_a_fault_of_our_own_costs_one_slide(phantoms, monkeypatch):
    def findings(analyses, regions, slide, sampled, original=job_runner.findings):
        return 1 / 0 if "MC" in Path(slide).name else original(analyses, regions, slide, sampled)

    monkeypatch.setattr(job_runner, "findings", findings)
    broken, sound = classify([phantoms.slides["MC"], phantoms.slides["CC"]], phantoms.model)
    assert "ZeroDivisionError" in broken.reason and sound.diagnosis == "CC"


def test_slides_that_disagree_with_their_case_are_flagged(phantoms, tmp_path):
    cc, mc, hgsc = (phantoms.slides[subtype] for subtype in ("CC", "MC", "HGSC"))
    (tmp_path / "c.csv").write_text(f"path,case\n{cc},=1+1\n{hgsc},other\n{mc},=1+1\n")
    classify(tmp_path / "c.csv", phantoms.model, out=tmp_path, heatmaps=())
    assert [(row["case"], row["disagrees"]) for row in summary(tmp_path)] == [
        *(("'=1+1", "True"), ("other", "False"), ("'=1+1", "True"))
    ]


def test_a_result_is_reused_only_for_the_same_content_model_and_settings(
    phantoms, tmp_path, computed
):
    path, out = tmp_path / "slide.tif", tmp_path / "out"

    def run(model=phantoms.model, **settings):
        computed.clear()
        return classify([path], model, out=out, heatmaps=(), **settings)[0]

    shutil.copy(phantoms.slides["CC"], path)
    first = run()
    written = Path(first.patches_csv).stat().st_mtime_ns
    assert run() == first and not computed
    assert Path(first.patches_csv).stat().st_mtime_ns == written

    whole = Path(first.patches_csv).read_bytes()
    Path(first.patches_csv).write_bytes(whole[:100])
    assert run() == first and Path(first.patches_csv).read_bytes() == whole and not computed

    assert run(mpp=0.9).area_mm2 < first.area_mm2 and computed
    other = replace(phantoms.model, card=phantoms.model.card.model_copy(update={"note": "new"}))
    assert run(other, overwrite=True).note == "new" and computed
    shutil.copy(phantoms.slides["MC"], path)
    assert run(other).diagnosis == "MC"


def test_an_interrupted_slide_resumes_where_it_stopped(phantoms, tmp_path, computed):
    paths = [phantoms.slides["CC"]]
    (expected,) = classify(paths, "tissue")
    cells = sum(computed)

    def cancel(stage, done, total):
        if done:
            raise OvarianError("Cancelled.")

    with pytest.raises(OvarianError, match="Cancelled"):
        classify(paths, "tissue", out=tmp_path, progress=cancel)
    assert not (tmp_path / "summary.csv").exists() and not ResultsFolder(tmp_path).results()
    computed.clear()
    (result,) = classify(paths, "tissue", out=tmp_path)
    assert sum(computed) < cells
    assert result.probabilities == pytest.approx(expected.probabilities, abs=1e-5)


@pytest.mark.usefixtures("in_this_process")
def test_a_full_disk_stops_the_batch_and_damages_nothing(phantoms, tmp_path, monkeypatch):
    paths = list(phantoms.slides.values())
    (first,) = classify(paths[:1], phantoms.model, out=tmp_path, heatmaps=["png"])

    def full(picture, draft, *arguments, **settings):
        draft.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OvarianError, match="No space left"):
        patch.setattr("PIL.Image.Image.save", full)
        classify(paths, phantoms.model, out=tmp_path, heatmaps=["png"])
    assert list(ResultsFolder(tmp_path).results().values()) == [first]
    assert not list(tmp_path.rglob(".*")) and len(list(tmp_path.rglob("*.png"))) == 1
    resumed = classify(paths, phantoms.model, out=tmp_path, heatmaps=["png"])
    assert [result.diagnosis for result in resumed] == list(phantoms.slides)


def test_a_users_own_files_are_never_overwritten(phantoms, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(OvarianError, match="would be overwritten"):
        classify(phantoms.slides["CC"], out=tmp_path)
    with pytest.raises(OvarianError, match="Cannot write"):
        classify(phantoms.slides["CC"], out=tmp_path / "summary.csv")
    assert (tmp_path / "summary.csv").read_text() == "mine"


@pytest.mark.usefixtures("in_this_process")
def test_a_batch_holds_on_to_no_map(phantoms):
    def maps():
        gc.collect()
        return sum(type(thing) is PatchMap for thing in gc.get_objects())

    before = maps()
    results = classify(list(phantoms.slides.values()), phantoms.model)
    assert len(results) == 3 and maps() <= before


@pytest.fixture(scope="module")
def moved(phantoms, tmp_path_factory):
    """Results that have moved together with their slide, and the result as it was given."""
    first = tmp_path_factory.mktemp("drive") / "before"
    first.mkdir()
    shutil.copy(phantoms.slides["CC"], first / "a.tif")
    (result,) = classify([first / "a.tif"], phantoms.model, out=first / "out", mpp=0.95)
    return ResultsFolder(first.rename(first.with_name("after")) / "out"), result


def test_the_viewer_finds_slides_model_and_maps_in_a_moved_folder(moved, phantoms):
    folder, result = moved
    (row,) = folder.cohort()
    found = folder.results()[row.slide]
    assert found.probabilities == result.probabilities and Path(found.patches_csv).is_file()
    assert (folder.model().name, folder.model().checksum) == ("phantom", phantoms.model.checksum)
    with open_slide(row.path, row.mpp) as slide:
        assert saved_analysis(folder.maps, slide, folder.model()).map.complete


@given(data=st.data(), value=st.sampled_from([None, 7, "x", [], {}, [[]]]), whole=st.booleans())
def test_damaged_records_give_a_sentence_or_no_result(moved, data, value, whole):
    folder, _ = moved
    path = data.draw(st.sampled_from(sorted(folder.path.rglob("*.json"))))
    sound = path.read_text()
    record = json.loads(sound)
    record[data.draw(st.sampled_from(sorted(record)))] = value
    path.write_text(json.dumps(record) if whole else sound[: data.draw(st.integers(0, 400))])
    try:
        for read in folder.cohort, folder.model, folder.results:
            try:
                read()
            except OvarianError as error:
                assert "classify into" in str(error)
    finally:
        path.write_text(sound)
