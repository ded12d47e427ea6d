import json
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_ovarian import OvarianError, classify, open_slide, read_cohort
from napari_ovarian.cli.info import info
from napari_ovarian.reading.worklist import open_row
from napari_ovarian.workflows.batches.jobs import jobs_from
from napari_ovarian.workflows.batches.review import open_project

PINK = np.full((64, 64, 3), (230, 150, 210), np.uint8)


@pytest.fixture
def folder(tmp_path):
    """A photograph without a pixel size, and a scan at 0.5 µm per pixel."""
    Image.fromarray(PINK).save(tmp_path / "photo.png")
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "scan.ome.tif", PINK, metadata=sizes)
    return tmp_path


def pixel_sizes(*inputs):
    sizes = []
    for job in jobs_from(inputs, mpp=2):
        with job.images[0].open() as slide:
            sizes.append(slide.mpp)
    return sizes


def test_with_several_slides_mpp_fills_in_only_what_is_unknown(folder, capsys):
    paths = folder / "photo.png", folder / "scan.ome.tif"
    for inputs in paths, [folder], [read_cohort(folder)], map(open_slide, paths):
        assert pixel_sizes(*inputs) == [2, 0.5]
    assert [open_row(row).mpp for row in read_cohort(folder, mpp=2)] == [2, 0.5]
    info(list(map(str, paths)), 2, as_json=True)
    assert [json.loads(line)["mpp"] for line in capsys.readouterr().out.splitlines()] == [2, 0.5]


def test_with_one_slide_mpp_overrides_the_file(folder):
    scan = folder / "scan.ome.tif"
    assert pixel_sizes(scan) == pixel_sizes(open_slide(scan)) == [2]


def test_results_recycle_bins_and_lock_files_are_never_slides(folder):
    scan = folder / "scan.ome.tif"
    (folder / "photo.png").unlink()
    classify([scan], out=folder / "results")
    (heatmap,) = folder.rglob("heatmap.ome.tif")
    shutil.copy(heatmap, folder / "exported.tif")
    shutil.copy(heatmap.with_name("heatmap.png"), folder / "figure 2.png")
    for name in "$RECYCLE.BIN/S-1-5/$R1.tif", "#recycle/old.tif", "~$scan.tif", "~$cohort.xlsx":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(scan, folder / name)
    assert [row.path for row in read_cohort(folder)] == [scan]
    assert [case.rows[0].path for case in open_project(folder).cases] == [scan]
    assert [job.row.path for job in jobs_from(folder.iterdir())] == [scan]
    (folder / "all.csv").write_text(f"path\n{scan}\n{heatmap}\n$RECYCLE.BIN\\S-1-5\\$R1.tif\n")
    assert [row.path for row in read_cohort(folder / "all.csv")] == [scan]
    with pytest.raises(OvarianError, match="is a heatmap"):
        jobs_from([heatmap])


def test_slides_in_formats_that_cannot_be_read_are_listed_and_fail_by_name(data):
    failing = data / "failing"
    _, *jobs = jobs_from([failing / "mixed-folder", failing / "preview-only.vsi"])
    for job, name in zip(jobs, ["KFB", "SDPC", "iSyntax", "VSI"], strict=True):
        with pytest.raises(OvarianError, match=f"{job.row.path.name} is .*{name} (format|slide)"):
            job.images[0].open()
