import shutil

import pytest

from napari_ovarian.cohorts.cohort import is_cohort, read_cohort
from napari_ovarian.errors import OvarianError


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listing(folder):
    return [(row.path.relative_to(folder).as_posix(), row.label) for row in read_cohort(folder)]


def test_subfolders_label_their_slides_and_clutter_is_passed_over(tmp_path):
    make(tmp_path, "clear cell/a.svs", "clear cell/2021/b.NDPI", "loose.png", "MC/m.mrxs")
    make(tmp_path, "MC/m/Slidedat.ini", "MC/m/preview.jpg", "MC/._a.svs", "MC/Thumbs.db", "a.txt")
    (tmp_path / "MC" / "loop").symlink_to(tmp_path)
    assert set(listing(tmp_path)) == {
        ("MC/m.mrxs", "MC"),
        ("clear cell/2021/b.NDPI", "CC"),
        ("clear cell/a.svs", "CC"),
        ("loose.png", None),
    }
    assert not is_cohort(tmp_path / "MC" / "m")


def test_a_dicom_folder_is_one_slide_unless_others_lie_in_it(tmp_path, data):
    shutil.copytree(data / "slides" / "dicom_boxes", tmp_path / "EC" / "scan")
    assert listing(tmp_path) == [("EC/scan", "EC")]
    assert not is_cohort(tmp_path / "EC" / "scan")
    with pytest.raises(OvarianError, match="is one slide"):
        read_cohort(tmp_path / "EC" / "scan")
    make(tmp_path, "EC/scan/other.svs")
    assert sorted(row.path.suffix for row in read_cohort(tmp_path)) == [".dcm", ".svs"]


def test_a_folder_with_a_table_is_read_by_it(tmp_path):
    make(tmp_path, "EC/a.svs")
    (tmp_path / "cohort.csv").write_text("path,label,patient\nEC/a.svs,EC,p1\n")
    assert [row.patient for row in read_cohort(tmp_path)] == ["p1"]


def test_tables_and_folders_are_cohorts_but_images_are_not(tmp_path):
    names = ["", "a.CSV", "a.tsv", "a.xlsx", "a.svs", "a.ome.tif"]
    assert [is_cohort(tmp_path / name) for name in names] == [True] * 4 + [False] * 2


def test_windows_paths_are_found_under_the_moved_table_and_never_confused(tmp_path):
    make(tmp_path, "p1/1.svs", "p2/1.svs", "1.svs")
    lines = [rf"D:\Study (2)\p{patient}\1.svs" for patient in (1, 2, 3)]
    (tmp_path / "c.csv").write_text("\n".join(["path", *lines]))
    paths = [row.path for row in read_cohort(tmp_path / "c.csv")]
    assert paths == [tmp_path / f"p{patient}" / "1.svs" for patient in (1, 2, 3)]


def test_a_missing_file_is_not_replaced_by_one_of_its_name_beside_the_table(tmp_path):
    make(tmp_path, "scans/1.svs", "table/1.svs", "table/2.svs")
    listed = [tmp_path / "scans" / name for name in ("1.svs", "2.svs")]
    (tmp_path / "table/c.csv").write_text("\n".join(["path", *map(str, listed)]), encoding="utf-8")
    assert [row.path for row in read_cohort(tmp_path / "table/c.csv")] == listed


def test_absolute_paths_and_either_form_of_an_accent_are_found(tmp_path):
    make(tmp_path, "slides/é [1].svs", "table/c.csv")
    text = f"path\n{tmp_path}/slides/e\u0301 [1].svs\n..\\slides\\é [1].svs\n"
    (tmp_path / "table/c.csv").write_text(text, encoding="utf-8")
    assert [row.path.exists() for row in read_cohort(tmp_path / "table/c.csv")] == [True, True]


def test_ubc_ocean_reads_as_it_comes_with_its_scales_assumed(tmp_path):
    make(tmp_path, "train_images/4.png", "train_images/91.png", "train_thumbnails/4_thumbnail.png")
    (tmp_path / "train.csv").write_text(
        "image_id,label,image_width,image_height,is_tma\n"
        "4,HGSC,23785,20008,False\n91,CC,3388,3388,True\n"
    )
    (tmp_path / "test.csv").write_text("image_id,image_width,image_height\n41,28469,16987\n")
    cohort = read_cohort(tmp_path)
    assert [(row.path, row.slide, row.label, row.mpp, row.mpp_assumed) for row in cohort] == [
        (tmp_path / "train_images/4.png", "4", "HGSC", 0.5, True),
        (tmp_path / "train_images/91.png", "91", "CC", 0.25, True),
    ]
    assert not cohort.names_patients
    assert {(row.mpp, row.mpp_assumed) for row in read_cohort(tmp_path, mpp=1)} == {(1, False)}
    (row,) = read_cohort(tmp_path / "test.csv")
    assert (row.path, row.mpp) == (tmp_path / "test_images/41.png", 0.5)
