"""The bundled `tissue` model on real images that it has not seen. benchmarks/ has its accuracy."""

import numpy as np
import pytest
from PIL import Image

from napari_ovarian import classify, load_model, open_slide, read_cohort
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.slides.pyramid import write_pyramid
from scripts.atlas import TRAINED_ON, label_table, labelled_places

PART_CORNER = 12_288, 18_432  # of ovary-part.svs in the whole slide


@pytest.fixture(scope="module")
def ovary(data):
    return classify(data / "atlas" / "ovary-part.svs")


def test_glass_is_no_class():
    classes = load_model().classes
    assert {"tumour", "benign epithelium", "stroma", "lymphocytes", "necrosis"} < set(classes)
    assert "adipose" in classes and not {"glass", "background"} & set(classes)


def test_nothing_bundled_has_seen_an_ovary(data):
    assert not {"ovarianserousmicropapillary", "ectopic-adrenal", "BS16"} & TRAINED_ON
    model, cores = load_model(), read_cohort(data / "ovarian-40x")
    tile = read_cohort(data / "colorectal").rows[0]
    assert model.has_seen(open_slide(tile.path))
    assert not any(model.has_seen(open_slide(row.path)) for row in cores.rows[::10])


def test_it_tells_tumour_from_stroma_on_the_ovarian_slide(ovary):
    (patch_map,), right = ovary.maps, []
    for _, label, centres in labelled_places("ovary-test.tsv"):
        cells = filter(None, (patch_map.grid.cell_at(*place) for place in centres - PART_CORNER))
        right += [patch_map.labels()[cell] == 1 + patch_map.classes.index(label) for cell in cells]
    assert len(right) == 8 and all(right)
    assert ovary.shares.get("tumour", 0) + ovary.shares.get("stroma", 0) > 0.9
    assert ovary.shares.get("unfamiliar", 0) < 0.02


def test_a_compressed_level_at_its_own_scale_gives_much_the_same_map(data, ovary, tmp_path):
    with open_slide(data / "atlas" / "ovary-part.svs") as slide:
        pixels = slide.read_at(1.0, 0, 0, *(size // 2 for size in slide.shape))[0]
    Image.fromarray(pixels).save(tmp_path / "level.jpg", quality=75)
    compressed = classify(tmp_path / "level.jpg", mpp=1.0)
    assert compressed.shares.get("tumour", 0) == pytest.approx(
        ovary.shares.get("tumour", 0), abs=0.03
    )


@pytest.mark.parametrize(("label", "least"), [("tumour", 0.85), ("stroma", 0.8)])
def test_a_field_smaller_than_a_patch_is_classified(data, label, least):
    fields = [row["path"] for row in label_table("cores-test.tsv") if row["model_label"] == label]
    results = classify([data / "ovarian-40x" / path for path in fields[::2]], mpp=0.25)
    assert np.mean([result.shares.get(label, 0) > 0.5 for result in results]) >= least
    assert max(result.area_mm2 for result in results) == pytest.approx(0.056**2)


@pytest.mark.parametrize(
    ("name", "mpp"),
    [
        ("failing/faded.svs", None),
        ("atlas/biopsy-synaptophysin-part.svs", None),
        ("atlas/biopsy-he.svs", 0.5),  # which is truly 4 µm
    ],
)
def test_what_is_foreign_is_unfamiliar(data, name, mpp):
    result = classify(data / name, mpp=mpp)
    assert result.shares.get("unfamiliar", 0) > 0.7 and result.shares.get("tumour", 0) < 0.05


def test_a_clear_space_that_the_mask_closes_counts_as_glass(data, tmp_path):
    with open_slide(data / "atlas" / "ovary-part.svs") as slide:
        pixels = slide.read_at(1.0, 800, 2500, 576, 576)[0]
    pixels[:, 228:348] = 242
    write_pyramid(pixels, tmp_path / "slit.tif", 1.0)
    result = classify(tmp_path / "slit.tif")
    assert (result.maps[0].state[2:-2, 8:10] == State.GLASS).all()
    assert result.area_mm2 + result.left_out_mm2["glass"] == pytest.approx(0.576**2, rel=0.01)
    assert result.shares.get("stroma", 0) > 0.9 and "unfamiliar" not in result.composition


def test_a_default_diagnosis_model_can_share_its_finders_codes():
    ours, theirs = load_recipe("default").encoder.at_view(0), load_model().extractors[0].encoder
    assert ours.model_dump() == theirs.model_dump()
    np.testing.assert_equal(ours.learnt, theirs.learnt)
