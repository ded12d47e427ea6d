"""A Deep Zoom slide in each place where a slide can be named."""

import json
import re

import pytest

from napari_ovarian import classify, open_slide, read_cohort
from napari_ovarian.cli import view
from napari_ovarian.cli.app import run
from napari_ovarian.cohorts.cohort import is_cohort
from napari_ovarian.demo.phantoms import draw_phantom
from napari_ovarian.errors import OvarianError
from napari_ovarian.workflows.batches.review import open_project
from tests.slides.made_pyramids import noise, serving, tiles_of, write_deepzoom


@pytest.fixture
def atlas(tmp_path):
    for subtype in "CC", "HGSC":
        write_deepzoom(tmp_path / "atlas" / subtype / "HE.dzi", draw_phantom(subtype, 5, 600))
    return tmp_path / "atlas"


@pytest.fixture
def addresses(atlas):
    with serving(atlas) as server:
        url = server.url.replace("//", "//me:secret@")
        yield [f"{url}/{subtype}/HE.dzi?token=secret" for subtype in ("CC", "HGSC")]


@pytest.fixture
def command(capsys):
    def call(*arguments, status=0):
        with pytest.raises(SystemExit) as end:
            run(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert end.value.code == status, err
        assert "secret" not in out + err
        return out

    return call


def test_addresses_are_classified_apart_and_their_passwords_are_not_kept(
    command, atlas, addresses, tmp_path
):
    out = tmp_path / "results"
    lines = command("classify", *addresses, "--mpp", 0.5, "--out", out, "--json").splitlines()
    local = classify(atlas / "CC", mpp=0.5)
    assert json.loads(lines[0])["composition"] == local.composition
    assert sorted(path.name[:-11] for path in (out / "slides").iterdir()) == ["CC_HE", "HGSC_HE"]
    assert not [path for path in out.rglob("*.*") if b"secret" in path.read_bytes()]
    cases = open_project(out).cases
    assert {case.own_name for case in cases} == {"CC/HE.dzi", "HGSC/HE.dzi"}
    assert (open_slide(atlas / "CC").fingerprint,) in {case.identify() for case in cases}


def test_info_convert_report_and_view_take_an_address(command, addresses, tmp_path, monkeypatch):
    address = addresses[0]
    assert re.search("Format +Deep Zoom", command("info", address))
    command("info", address.replace("CC", "lost"), status=1)
    command("convert", address, tmp_path / "copy.ome.tif", "--mpp", 0.5)
    assert open_slide(tmp_path / "copy.ome.tif").shape == (600, 600)
    command("report", address, "--mpp", 0.5, "--out", tmp_path / "pages")
    assert len(list(tmp_path.glob("pages/*.html"))) == 1
    command("train", address, "--out", tmp_path / "model.safetensors", status=1)

    viewed = []
    monkeypatch.setattr(view, "why_no_window", lambda: None)
    monkeypatch.setattr(
        "napari_ovarian.plugin.launch.view", lambda path, *_, **__: viewed.append(path)
    )
    command("view", address, "--mpp", 0.5)
    assert viewed == [address]


def test_a_table_may_list_addresses(addresses, tmp_path):
    table = tmp_path / "lists" / "cohort.csv"
    table.parent.mkdir()
    table.write_text("\n".join(["path", *addresses, "../atlas/CC/HE_files"]))
    results = classify(table, mpp=0.5, out=table.with_name("results"), heatmaps=())
    assert [result.status for result in results] == ["mapped"] * 3
    project = open_project(table)
    assert len(project.cases) == 3 and project.batch_maps

    twins = [addresses[0], addresses[0] + "2"]
    table.write_text("\n".join(["path", *twins]))
    for slides in table, twins:
        with pytest.raises(OvarianError, match="differ only after"):
            classify(slides)


def test_a_folder_of_slides_never_lists_tiles_or_a_web_pages_pictures(atlas):
    def listed():
        return [(row.path.relative_to(atlas).as_posix(), row.label) for row in read_cohort(atlas)]

    slides = [("CC/HE.dzi", "CC"), ("HGSC/HE.dzi", "HGSC")]
    assert listed() == slides
    path = atlas / "CC" / "HE.dzi"
    (atlas / "CC" / "field.png").write_bytes((tiles_of(path) / "9" / "0_0.png").read_bytes())
    assert ("CC/field.png", "CC") in listed() and is_cohort(path.parent)
    path.with_suffix(".html").touch()
    assert listed() == slides and not is_cohort(path.parent)
    with pytest.raises(OvarianError, match="tiles of a Deep Zoom slide"):
        read_cohort(tiles_of(path) / "10")
    (atlas / "HGSC" / "HE.dzi").unlink()
    assert listed() == slides
    assert "HE.dzi does not exist" in classify(atlas, mpp=0.5)[1].reason


def test_a_slide_named_by_both_its_file_and_its_folder_counts_once(tmp_path):
    path = write_deepzoom(tmp_path / "HE.dzi", noise((300, 300)))
    assert len(classify([path, tiles_of(path)], mpp=0.5)) == 1


def test_the_composition_is_printed_for_a_diagnosis_and_for_regions(command, phantoms, tmp_path):
    outline = {"type": "Polygon", "coordinates": [[[0, 0], [900, 0], [900, 900], [0, 900], [0, 0]]]}
    regions = tmp_path / "regions.geojson"
    regions.write_text(json.dumps({"type": "Feature", "geometry": outline, "properties": {}}))
    options = "--model", phantoms.model_path, "--regions", regions, "--out", tmp_path / "results"
    slide, region = command("classify", phantoms.slides["CC"], *options).splitlines()[:2]
    assert re.search(r"CC \d+%", slide) and re.search(r"CC \d+%", region)
