"""These check the plumbing on real pixels; benchmarks/cells.py measures the accuracy."""

import numpy as np
import pytest
import shapely
from PIL import Image
from scipy.spatial import KDTree

from napari_ovarian import OvarianError
from napari_ovarian.cells.context import classes_in_context
from napari_ovarian.cells.detector import bundled_network, detect
from napari_ovarian.cells.network import COARSEST_STRIDE, REACH
from napari_ovarian.cells.nuclei import LYMPHOCYTE, STROMAL, TUMOUR
from napari_ovarian.cells.saved import restore_nuclei, save_nuclei
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.parallel import threaded

OUTLINE = shapely.Point(3000, 4000).buffer(600)


def assert_same(nuclei, others):
    assert len(nuclei) > 100
    np.testing.assert_array_equal(nuclei.positions, others.positions)
    np.testing.assert_array_equal(nuclei.classes, others.classes)


@pytest.fixture
def ovary(data):
    return data / "atlas" / "ovary-part.svs"


@pytest.fixture
def field(data):
    return np.asarray(Image.open(data / "breast-cells" / "008.jpg"))


@pytest.mark.parametrize("mpp", [0.5, 0.243])
def test_nuclei_do_not_depend_on_the_blocks_the_threads_or_what_came_first(counter_of, ovary, mpp):
    whole, pieces = counter_of(ovary, mpp), counter_of(ovary, mpp)
    overlapping = [shapely.Point(2800 + 90 * k, 4000).buffer(200) for k in range(4)]
    list(threaded(pieces.count, overlapping, 4))
    list(pieces.fill(OUTLINE, workers=3, block_px=192))
    assert not len(pieces.pending(OUTLINE))
    nuclei = whole.count(OUTLINE, workers=1)
    assert_same(nuclei, pieces.count(OUTLINE))
    assert not KDTree(nuclei.positions * mpp).query_pairs(2)


def test_pixels_beyond_the_networks_reach_change_nothing(field):
    first, last = REACH + COARSEST_STRIDE, REACH + 12 * COARSEST_STRIDE
    spoilt = np.random.default_rng(0).integers(256, size=field.shape, dtype=np.uint8)
    near = (slice(first - REACH, last + REACH),) * 2
    spoilt[near] = field[near]
    inner = (slice(first // 4 - 2, last // 4 + 2),) * 2  # with the places that a peak competes with
    np.testing.assert_array_equal(*(bundled_network().codes(i)[inner] for i in (field, spoilt)))


@pytest.mark.parametrize("shape", [(491, 491), (77, 203), (40, 45)])
def test_a_small_image_is_counted_up_to_its_edges(counter_of, field, tmp_path, shape):
    image = field[: shape[0], -shape[1] :]
    Image.fromarray(image).save(tmp_path / "field.png")
    positions = counter_of(tmp_path / "field.png").count().positions
    everywhere = detect(bundled_network(), image).positions
    assert len(positions) > 3 and positions.tolist() == sorted(everywhere.tolist())
    assert ((positions >= 0) & (positions < shape)).all()
    if len(positions) > 100:  # Then some nucleus lies at each edge.
        assert (positions.min(axis=0) < 8).all() and (shape - positions.max(axis=0) < 8).all()


def test_a_scan_at_40x_gives_the_same_nuclei_in_its_own_pixels(counter_of, field, tmp_path):
    image = Image.fromarray(field)
    image.save(tmp_path / "20.png")
    image.resize((2 * image.width, 2 * image.height), Image.LANCZOS).save(tmp_path / "40.png")
    usual, fine = counter_of(tmp_path / "20.png").count(), counter_of(tmp_path / "40.png", 0.25)
    distances = KDTree(usual.positions).query(fine.count().positions / 2)[0]
    assert np.median(distances) < 0.5 and len(distances) == pytest.approx(len(usual), rel=0.05)


@pytest.mark.parametrize("colour", [255, 240, 0])
def test_glass_and_black_have_no_nuclei(counter_of, tmp_path, colour):
    Image.new("RGB", (300, 200), (colour,) * 3).save(tmp_path / "empty.png")
    assert not len(counter_of(tmp_path / "empty.png").count())


def test_a_coarse_slide_and_an_immunostain_are_refused(counter_of, data, ovary):
    with pytest.raises(OvarianError, match="too coarse for counting nuclei"):
        counter_of(ovary, 1.0)
    with pytest.raises(OvarianError, match="only in H&E"):
        counter_of(data / "atlas" / "biopsy-synaptophysin-part.svs")


def test_a_saved_count_goes_on_from_where_it_stopped(counter_of, ovary, tmp_path):
    first, second = counter_of(ovary), counter_of(ovary)
    assert not restore_nuclei(tmp_path, second)
    part = shapely.Point(3000, 4000).buffer(300)
    first.count(part)
    save_nuclei(tmp_path, first)
    assert restore_nuclei(tmp_path, second) and restore_nuclei(tmp_path, second)
    assert not len(second.pending(part)) and len(second.pending(OUTLINE))
    assert_same(second.count(OUTLINE), first.count(OUTLINE))


@pytest.mark.parametrize(
    ("tissue", "state", "expected"),
    [
        ("tumour", State.MAPPED, [TUMOUR, STROMAL, LYMPHOCYTE]),
        ("benign epithelium", State.MAPPED, [STROMAL, STROMAL, LYMPHOCYTE]),
        ("stroma", State.MAPPED, [STROMAL, STROMAL, LYMPHOCYTE]),
        ("benign epithelium", State.UNFAMILIAR, [TUMOUR, STROMAL, LYMPHOCYTE]),
    ],
)
def test_the_tissue_around_a_nucleus_settles_its_class(counter_of, ovary, tissue, state, expected):
    tissue_map = counter_of(ovary).analysis.found
    tissue_map.state[:] = state
    tissue_map.probabilities[..., tissue_map.classes.index(tissue)] = 1
    logits = np.array([[0.5, -3, 0], [-0.5, -3, 0], [-3, 3, 0]], np.float32)
    assert classes_in_context(logits, np.full((3, 2), 2), tissue_map).tolist() == expected


def test_tumour_with_small_nuclei_is_not_taken_for_lymphocytes(counter_of, ovary):
    counts = counter_of(ovary).count(OUTLINE).counts
    assert counts["tumour"] > 1000 and counts["lymphocyte"] < 0.1 * counts["tumour"]


def test_a_lymphoid_infiltrate_is_not_taken_for_tumour(counter_of, data):
    counts = counter_of(data / "breast-cells" / "008.jpg").count().counts
    assert counts["lymphocyte"] > 0.5 * sum(counts.values())
