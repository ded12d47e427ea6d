"""A finished result is replaced only when the user asks."""

import csv
import errno
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile

from napari_ovarian import OvarianError, classify, open_slide
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.slides.regions import Region
from napari_ovarian.workflows.batches.results_folder import ResultsFolder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "study" / "out"


@pytest.fixture
def slide(phantoms, out):
    (share := out.with_name("share")).mkdir(parents=True)
    return Path(shutil.copy(phantoms.slides["CC"], share / "1.tif"))


@pytest.fixture
def run(phantoms, out):
    def call(slide, model=phantoms.model, **settings):
        return classify([slide], model, **{"out": out, "heatmaps": ["geojson"]} | settings)[0]

    return call


def files(out):
    paths = out / "summary.csv", out / "saved" / "batch.json", *out.glob("slides/*/*")
    return {path: path.read_bytes() for path in paths}


def summary(out):
    with (out / "summary.csv").open(newline="", encoding="utf-8-sig") as file:
        return {row["slide"]: row["diagnosis"] for row in csv.DictReader(file)}


def test_a_run_while_the_share_is_away_changes_nothing(run, slide, out):
    first, before = run(slide, mpp=0.95), files(out)
    away = slide.parent.rename(out.with_name("away"))
    failure = run(slide)
    assert failure.status == "failed" and failure.remarks == ["Its earlier result has been kept."]
    assert files(out) == before
    away.rename(slide.parent)
    assert run(slide, mpp=0.95) == first


def test_a_forgotten_model_is_refused_before_anything_changes(run, slide, out, phantoms):
    run(slide)
    before = files(out)
    with pytest.raises(OvarianError, match=r"another model.*--overwrite"):
        run(phantoms.slides["MC"], "tissue")
    assert files(out) == before and ResultsFolder(out).model().checksum == phantoms.model.checksum


@pytest.mark.parametrize("option", ["mpp", "regions"])
def test_a_forgotten_option_replaces_nothing_until_the_user_asks(run, slide, out, option):
    regions = slide.with_suffix(".geojson")
    write_regions(regions, [Region(shapely.box(0, 0, 512, 512), excluded=True)])
    first = run(slide, **{option: {"mpp": 0.9, "regions": regions}[option]})
    before = files(out)
    assert "--overwrite" in run(slide).reason and files(out) == before
    assert run(slide, overwrite=True).area_mm2 > first.area_mm2
    assert run(slide).diagnosis == "CC"


def test_the_result_of_a_file_that_was_exchanged_is_set_aside(run, slide, out, phantoms):
    patches = Path(run(slide).patches_csv).read_bytes()
    classify(slide, phantoms.model, out=out, heatmaps=())
    assert not (out / "replaced").exists()
    shutil.copy(phantoms.slides["MC"], slide)
    assert run(slide).diagnosis == "MC" and summary(out) == {str(slide): "MC"}
    (record,) = out.glob("replaced/*/*/result.json")
    assert json.loads(record.read_text())["result"]["diagnosis"] == "CC"
    assert record.with_name("patches.csv").read_bytes() == patches


def test_a_run_that_stops_leaves_the_earlier_result_and_summary(run, slide, out, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    run(slide)
    before = files(out)
    monkeypatch.setattr("PIL.Image.Image.save", full)
    with pytest.raises(OvarianError, match="No space left"):
        run(slide, heatmaps=["png"])
    assert files(out) == before


def test_one_file_name_from_two_folders_gives_two_rows(run, slide, out, phantoms, monkeypatch):
    other = Path(shutil.copy(phantoms.slides["MC"], out.with_name("1.tif")))
    for path in slide, other, slide:
        monkeypatch.chdir(path.parent)
        assert run("1.tif").slide == "1.tif"
    assert summary(out) == {str(other): "MC", "1.tif": "CC"}
    assert {row.path for row in ResultsFolder(out).cohort()} == {slide, other}


def test_one_slide_name_from_two_tables_gives_two_rows(run, out, phantoms, tmp_path):
    for subtype in "CC", "MC":
        (tmp_path / "c.csv").write_text(f"path,slide\n{phantoms.slides[subtype]},A1\n")
        run(tmp_path / "c.csv")
    assert summary(out) == {f"A1 ({phantoms.slides['CC']})": "CC", "A1": "MC"}


def test_slides_that_moved_with_their_results_are_listed_once(run, slide, out):
    run(slide)
    moved = out.parent.rename(out.parent.with_name("moved"))
    run(slide := moved / "share" / "1.tif", out=moved / "out")
    assert summary(moved / "out") == {str(slide): "CC"}
    assert len(list(moved.glob("out/slides/*"))) == 1


def test_another_model_cannot_join_a_run(run, slide, out):
    refusals = []

    def meanwhile(*_):
        if not refusals:
            with pytest.raises(OvarianError, match="another model is writing") as refusal:
                run(slide, "tissue", overwrite=True)
            refusals.append(refusal)

    run(slide, progress=meanwhile)
    assert refusals and summary(out) == {str(slide): "CC"}


def test_runs_of_one_model_at_once_add_up(run, out, phantoms):
    slides = [phantoms.slides[subtype] for subtype in ("CC", "CC", "MC", "CC")]
    with ThreadPoolExecutor(4) as pool:
        assert [result.diagnosis for result in pool.map(run, slides)] == ["CC", "CC", "MC", "CC"]
    assert summary(out) == {str(slides[0]): "CC", str(slides[2]): "MC"}


def test_blank_uncompressed_slides_never_share_a_result(phantoms, tmp_path):
    """The first release sampled a large file's bytes, and missed the tissue on such slides."""
    path, seen = tmp_path / "slide.tif", set()
    for subtype in "CC", "HGSC":
        rgb = np.full((8192, 8192, 3), 243, np.uint8)
        with open_slide(phantoms.slides[subtype]) as slide:
            rgb[512:640, 512:640] = np.asarray(slide.levels[0][450:578, 450:578])
        tifffile.imwrite(path, rgb, tile=(256, 256))
        with open_slide(path) as slide:
            seen.add(slide.file_fingerprint)
        (result,) = classify([path], phantoms.model, out=tmp_path / "out", mpp=1, heatmaps=())
    assert len(seen) == 1 and len(list(tmp_path.glob("out/saved/*.npz"))) == 2
    assert result.probabilities == classify(path, phantoms.model, mpp=1).probabilities


def test_a_shell_pattern_does_not_name_a_system_folder(phantoms, tmp_path):
    (tmp_path / "@eaDir").mkdir()
    for path in tmp_path / "a.tif", tmp_path / "@eaDir" / "preview.tif":
        shutil.copy(phantoms.slides["CC"], path)
    assert len(classify(sorted(tmp_path.iterdir()), phantoms.model)) == 1


def test_regions_given_for_a_table_leave_its_own_exclusions_in_force(run, slide):
    excluded, drawn, table = (slide.with_name(name) for name in ("a.json", "b.json", "c.csv"))
    write_regions(excluded, [Region(shapely.box(0, 0, 512, 512), excluded=True)])
    write_regions(drawn, [Region(shapely.box(512, 512, 900, 900))])
    table.write_text("path,regions\n1.tif,a.json\n")
    both = run(table, regions=drawn)
    assert len(both.regions) == 1 and both.area_mm2 == run(table).area_mm2
