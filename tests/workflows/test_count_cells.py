import csv
import json
import shutil
import zipfile
from collections import Counter

import numpy as np
import pytest
import shapely

from napari_ovarian import OvarianError, classify
from napari_ovarian.cells.counter import CellCounter
from napari_ovarian.cells.nuclei import Nuclei
from napari_ovarian.exports.cells import write_detections
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.slides.regions import Region
from napari_ovarian.workflows.batches.results_folder import ResultsFolder
from napari_ovarian.workflows.count_cells import count_cells
from tests.workflows.test_batch import in_this_process  # noqa: F401

KEYS = {"slide", "status", "counts", "tumour_share", "regions", "cells_csv"}
TOP = Region(shapely.box(0, 0, 200, 600), "=top")
CORNER = Region(shapely.box(0, 0, 100, 100), excluded=True)


def table(path):
    with open(path, newline="", encoding="utf-8-sig") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


@pytest.fixture
def field(data, tmp_path):
    return shutil.copy(data / "breast-cells" / "008.jpg", tmp_path / "a.jpg")


def test_the_counts_the_tables_and_the_detections_agree(field, tmp_path):
    result = count_cells(field, mpp=0.5, out=tmp_path / "out", regions=[TOP, CORNER])
    (region,) = result.regions
    assert 0 < region.figures.total < result.figures.total
    for part in result, region:
        assert set(part.to_json()) >= KEYS
        rows = table(part.cells_csv)
        assert Counter(row["class"] for row in rows) == +Counter(part.counts)
        places = np.array([(row["y"], row["x"]) for row in rows], float)
        np.testing.assert_allclose(places, part.nuclei[0].positions, atol=0.051)
        assert (places.max(axis=1) >= 100).all()
    features = json.loads(next(tmp_path.glob("out/cells/*/detections.geojson")).read_text())
    assert [
        (*each["geometry"]["coordinates"], each["properties"]["classification"]["name"])
        for each in features["features"]
        if each["properties"]["objectType"] == "detection"
    ] == [(float(row["x"]), float(row["y"]), row["class"]) for row in table(result.cells_csv)]
    whole, top = table(tmp_path / "out" / "cell-counts.csv")
    assert float(whole["percent_tumour"]) == pytest.approx(100 * result.tumour_share, abs=0.05)
    assert (top["region"], int(top["nuclei"])) == ("'=top", region.figures.total)


def test_zipped_detections_count_from_qupaths_origin(tmp_path):
    nuclei = Nuclei(np.array([[10, 20.25], [99.5, 3]], np.float32), np.array([0, 2], np.uint8))
    write_detections(tmp_path / "cells.geojson.zip", nuclei, (100, 10))
    with zipfile.ZipFile(tmp_path / "cells.geojson.zip") as archive:
        features = json.loads(archive.read("detections.geojson"))["features"]
    assert [each["geometry"]["coordinates"] for each in features] == [[10.2, -90], [-7, -0.5]]
    write_detections(tmp_path / "none.geojson", Nuclei())
    assert json.loads((tmp_path / "none.geojson").read_text())["features"] == []


@pytest.mark.usefixtures("in_this_process")
def test_a_batch_reports_each_slide_and_resumes_without_counting(
    data, field, tmp_path, monkeypatch
):
    shutil.copy(data / "breast-cells" / "000.jpg", tmp_path / "b.jpg")
    shutil.copy(data / "breast-cells" / "001.jpg", tmp_path / "c.jpg")
    (tmp_path / "broken.svs").write_bytes(b"no slide")
    stained = data / "atlas" / "biopsy-synaptophysin-part.svs"
    (tmp_path / "cohort.csv").write_text(
        f"path,slide,mpp\na.jpg,A,0.5\nb.jpg,A,0.5\nc.jpg,C,2\nbroken.svs,D,\n{stained},E,\n"
    )
    results = count_cells(tmp_path / "cohort.csv", out=tmp_path / "out")
    assert [result.status for result in results] == ["counted", "failed", "failed", "unfamiliar"]
    assert "too coarse" in results[1].reason and "only in H&E" in results[3].reason
    assert (results[3].counts, results[3].tumour_share, results[3].cells_csv) == ({}, None, None)
    fields = Counter(row["field"] for row in table(results[0].cells_csv))
    assert fields["1"] == count_cells(field, mpp=0.5).figures.total
    assert fields.total() == results[0].figures.total
    assert [row["nuclei"] for row in table(tmp_path / "out" / "cell-counts.csv")][1:] == [""] * 3
    monkeypatch.delattr(CellCounter, "fill")
    assert count_cells(tmp_path / "cohort.csv", out=tmp_path / "out") == results
    with pytest.raises(OvarianError, match="only in H&E"):
        count_cells(stained)


def test_counts_and_verdicts_share_a_folder_and_forgotten_regions_lose_nothing(field, tmp_path):
    out, drawn = tmp_path / "out", tmp_path / "regions.geojson"
    write_regions(drawn, [TOP], None)
    verdict = classify(field, mpp=0.5, out=out, heatmaps="none")
    counted = count_cells(field, mpp=0.5, out=out, regions=drawn)
    assert list(ResultsFolder(out).results().values()) == [verdict]
    with pytest.raises(OvarianError, match="with a file of regions"):
        count_cells(field, mpp=0.5, out=out)
    assert len(table(counted.regions[0].cells_csv)) == counted.regions[0].figures.total
    assert not count_cells(field, mpp=0.5, out=out, overwrite=True).regions
    assert len(list(out.glob("replaced/*/*/region-1-cells.csv"))) == 1
