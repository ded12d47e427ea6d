import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely

from napari_ovarian import OvarianError, classify, open_slide, read_cohort
from napari_ovarian.demo.phantoms import draw_phantom
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.slides.annotations.files import read_regions
from napari_ovarian.slides.pyramid import write_pyramid
from napari_ovarian.slides.regions import Region
from napari_ovarian.workflows.batches import job_runner

LEFT = Region(shapely.box(0, 0, 1024, 512), "left")
RIGHT = Region(shapely.box(0, 512, 1024, 1024), excluded=True)


def table(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("subtype", ["HGSC", "CC", "MC"])
def test_an_unseen_phantom_is_called(phantoms, subtype):
    result = classify(phantoms.slides[subtype], phantoms.model)
    assert (result.status, result.diagnosis, result.remarks) == ("called", subtype, [])
    assert result.maps[0].complete


def test_every_kind_of_input_gives_the_same_result(phantoms, tmp_path):
    path, model = phantoms.slides["CC"], phantoms.model
    (tmp_path / "one.csv").write_text(f"path\n{path}\n{path}\n")  # listed twice, counted once
    expected = classify(path, model)
    with open_slide(path) as slide:
        assert classify(slide, phantoms.model_path) == expected
        assert slide.thumbnail(64).any()  # the caller's slide stays open
    for many in [str(path), path], tmp_path / "one.csv", read_cohort(tmp_path / "one.csv"):
        assert classify(many, model) == [expected]


def test_the_files_of_a_slide_hold_its_map(phantoms, tmp_path):
    result = classify(phantoms.slides["CC"], phantoms.model, out=tmp_path)
    patches, patch_map = table(result.patches_csv), result.maps[0]
    assert [float(row["p_CC"]) for row in patches] == pytest.approx(
        patch_map.probabilities[patch_map.classified][:, patch_map.classes.index("CC")], abs=1e-6
    )
    assert {path.name for path in Path(result.patches_csv).parent.iterdir()} == {
        *("heatmap.png", "heatmap.geojson", "heatmap.ome.tif", "patches.csv", "result.json")
    }
    (row,) = table(tmp_path / "summary.csv")
    assert (row["diagnosis"], row["patches_csv"]) == ("CC", result.patches_csv)

    classify(phantoms.slides["CC"], phantoms.model, out=tmp_path, heatmaps=["TIFF"])
    assert [path.name for path in tmp_path.glob("slides/*/heatmap*")] == ["heatmap.ome.tif"]
    with pytest.raises(OvarianError, match="no heatmap format 'gif'"):
        classify(phantoms.slides["CC"], out=tmp_path, heatmaps=["gif"])


def test_regions_from_a_file_equal_regions_in_memory(phantoms, tmp_path):
    path, model = phantoms.slides["CC"], phantoms.model
    write_regions(tmp_path / "drawn.geojson", [LEFT, RIGHT])
    result = classify(path, model, regions=tmp_path / "drawn.geojson", out=tmp_path)
    direct = classify(path, model, regions=[LEFT, RIGHT])
    (left,) = result.regions
    assert (left.name, left.diagnosis) == ("left", "CC")
    assert left.probabilities == direct.regions[0].probabilities
    assert result.area_mm2 == left.area_mm2 < 0.6 * classify(path, model).area_mm2

    judged, excluded = read_regions(Path(result.patches_csv).with_name("regions.geojson")).regions
    assert (judged.label, judged.name) == ("CC", f"left: {left.headline}")
    assert judged.outline.equals(LEFT.outline) and excluded.excluded
    with pytest.raises(OvarianError, match="`regions` column"):
        classify(list(phantoms.slides.values()), model, regions=[LEFT])


def test_rows_that_share_a_slide_are_fields_of_one_result(phantoms, tmp_path):
    fields = [phantoms.cohort.with_name(name) for name in ("1.tif", "4.tif")]
    (tmp_path / "c.csv").write_text("path,slide\n" + "".join(f"{f},../=A 1\n" for f in fields))
    (result,) = classify(tmp_path / "c.csv", phantoms.model, out=tmp_path / "out")
    apart = classify(fields, phantoms.model)
    assert (result.slide, result.diagnosis) == ("../=A 1", "CC")
    assert result.area_mm2 == pytest.approx(sum(one.area_mm2 for one in apart))
    assert result.remarks == [job_runner.SEEN]
    assert {row["field"] for row in table(result.patches_csv)} == {"1", "2"}
    assert len(list(tmp_path.glob("out/slides/*/field-[12]-heatmap.png"))) == 2


def test_two_cohorts_cannot_merge_slides_of_one_name(phantoms, tmp_path):
    for subtype, path in phantoms.slides.items():
        (tmp_path / f"{subtype}.csv").write_text(f"path,slide\n{path},1\n")
    with pytest.raises(OvarianError, match="each have a slide '1'"):
        classify([tmp_path / "CC.csv", tmp_path / "MC.csv"], phantoms.model)


def test_a_provisional_result_never_passes_for_a_full_one(phantoms, tmp_path):
    path = tmp_path / "large.tif"
    write_pyramid(np.tile(draw_phantom("CC", 7, 1152), (3, 3, 1)), path, 1.0)
    quick = classify(path, phantoms.model, out=tmp_path / "out", quick=True, heatmaps=["geojson"])
    assert quick.provisional and quick.diagnosis == "CC"
    assert "provisional" in Path(quick.patches_csv).with_name("heatmap.geojson").read_text()
    sampled = len(table(quick.patches_csv))

    full = classify(path, phantoms.model, out=tmp_path / "out", heatmaps=["geojson"])
    assert not full.provisional and len(table(full.patches_csv)) > 10 * sampled
    assert not classify(path, phantoms.model, out=tmp_path / "out", quick=True).provisional


def test_a_map_past_the_limit_is_refused_before_any_analysis(phantoms, monkeypatch):
    monkeypatch.setattr("napari_ovarian.diagnosis.patch_map.MOST_MAP_BYTES", 1000)
    monkeypatch.setattr("napari_ovarian.diagnosis.analysis.find_tissue", None)
    with pytest.raises(OvarianError, match=r"would have 121 patches.*this model is 18"):
        classify(phantoms.slides["CC"], phantoms.model)


def test_results_among_the_slides_are_not_classified(phantoms, tmp_path):
    shutil.copy(phantoms.slides["CC"], tmp_path)
    for out in tmp_path / "results", tmp_path, tmp_path:
        (result,) = classify(tmp_path, phantoms.model, out=out)
        assert json.loads(json.dumps(result.to_json()))["diagnosis"] == "CC"
    with pytest.raises(OvarianError, match="holds results"):
        classify(tmp_path / "results", phantoms.model)


def test_the_tables_carry_the_models_caveat(phantoms, tmp_path):
    result = classify(phantoms.slides["CC"], "tissue", out=tmp_path, heatmaps=())
    patches = table(result.patches_csv)
    assert list(patches[0])[:5] == ["x", "y", "width", "height", "class"]
    notes = {row["note"] for row in patches + table(tmp_path / "summary.csv")}
    assert notes == {"trained on other organs, and checked on few ovarian slides"}


def test_the_summary_tells_excel_its_encoding(phantoms, tmp_path):
    (tmp_path / "c.csv").write_text(f"path,case\n{phantoms.slides['CC']},Müller\n", "utf-8")
    classify(tmp_path / "c.csv", phantoms.model, out=tmp_path, heatmaps=())
    text = (tmp_path / "summary.csv").read_text("utf-8")
    assert text.startswith("\N{BYTE ORDER MARK}slide,") and "Müller" in text


def test_a_result_records_its_pixel_size_and_where_that_came_from(phantoms, tmp_path):
    path, other = phantoms.slides["CC"], phantoms.slides["MC"]
    with open_slide(path) as slide:
        stated = classify(slide, phantoms.model)
        assert (stated.mpp, stated.mpp_source) == (1.0, slide.mpp_source)
    given = classify(path, phantoms.model, mpp=0.9, regions=[LEFT], out=tmp_path, heatmaps=())
    assert (given.mpp, given.regions[0].mpp) == (0.9, 0.9)
    (row,) = table(tmp_path / "summary.csv")
    assert (row["mpp"], row["mpp_source"]) == ("0.9", "given by the user")

    (tmp_path / "c.csv").write_text(f"path,slide,mpp\n{path},1,\n{other},1,0.9\n")
    (mixed,) = classify(tmp_path / "c.csv", phantoms.model)
    assert mixed.mpp is None
    assert mixed.mpp_source == f"1 µm, {stated.mpp_source}; 0.9 µm, given by the user"
