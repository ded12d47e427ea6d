import json

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_ovarian import open_slide, read_cohort
from napari_ovarian.cli.info import info
from napari_ovarian.review.worklist import open_row
from napari_ovarian.workflows.jobs import jobs_from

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
        with job.fields[0].open() as slide:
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
