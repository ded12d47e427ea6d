import numpy as np
import pytest
import shapely

from napari_ovarian import load_model, open_slide
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.context import in_context
from napari_ovarian.diagnosis.patch_map import PatchMap, State
from napari_ovarian.diagnosis.saved import save_map, saved_analysis
from napari_ovarian.models.card import Context
from napari_ovarian.slides.grid import Grid

CLASSES = "tumour", "benign epithelium", "stroma"
TUMOUR, BENIGN, STROMA = np.eye(3, dtype=np.float32) * 0.97 + 0.01
OUTLINE = shapely.Point(2000, 2000).buffer(400)


def with_a_tumour_patch_amid(surroundings, state=State.MAPPED):
    """The labels of a small map, in context."""
    probabilities, states = np.tile(surroundings, (7, 7, 1)), np.full((7, 7), state, np.uint8)
    probabilities[3, 3], states[3, 3] = TUMOUR, State.MAPPED
    ones = np.ones((7, 7), np.float32)
    patch_map = PatchMap(Grid((7, 7), (1, 1), 1), CLASSES, ones, states, probabilities, ones, ones)
    found, cells = patch_map.probabilities.copy(), np.argwhere(np.ones((7, 7)))
    changed, divided = in_context(patch_map, cells, Context(classes=CLASSES[:2], reach=2))
    found[changed] = divided
    np.testing.assert_array_equal(found[..., 2], probabilities[..., 2])
    np.testing.assert_allclose(found.sum(axis=-1), 1, atol=1e-6)
    return found.argmax(axis=-1)


def test_a_lone_patch_of_tumour_amid_benign_epithelium_is_benign():
    assert (with_a_tumour_patch_amid(BENIGN) == 1).all()


@pytest.mark.parametrize(("around", "state"), [(STROMA, State.MAPPED), (BENIGN, State.UNFAMILIAR)])
def test_stroma_and_unfamiliar_tissue_do_not_outvote_tumour(around, state):
    assert with_a_tumour_patch_amid(around, state)[3, 3] == 0


def test_scattered_cells_get_the_context_that_a_whole_map_gives_them():
    rng, shape = np.random.default_rng(0), (90, 120)
    probabilities = rng.dirichlet(np.ones(3), shape).astype(np.float32)
    states, ones = rng.integers(4, size=shape, dtype=np.uint8), np.ones(shape, np.float32)
    patch_map = PatchMap(Grid(shape, (1, 1), 1), CLASSES, ones, states, probabilities, ones, ones)
    context, whole = Context(classes=CLASSES[:2], reach=2), np.zeros_like(probabilities)
    everywhere, whole_values = in_context(patch_map, np.argwhere(ones), context)
    whole[everywhere] = whole_values
    changed, values = in_context(patch_map, np.array([[0, 0], [40, 41], [89, 118]]), context)
    np.testing.assert_array_equal(values, whole[changed])
    near = np.s_[:3, :3], np.s_[38:43, 39:44], np.s_[87:, 116:]
    assert len(values) == sum((states[box] > State.PENDING).sum() for box in near)


def test_a_region_and_a_resumed_map_agree_with_the_whole_slide(data, tmp_path):
    with open_slide(data / "atlas" / "ovary-part.svs") as slide:
        whole, part = Analysis(slide, load_model()), Analysis(slide, load_model())
        list(whole.fill())
        assert np.abs(whole.map.probabilities - whole.found.probabilities).max() > 0.3
        list(part.fill(part.pending(OUTLINE)))
        inside = whole.map.grid.cells_in(OUTLINE)
        assert not part.map.complete
        expected = whole.map.probabilities
        np.testing.assert_allclose(part.map.probabilities[inside], expected[inside], atol=1e-4)

        save_map(tmp_path, part)
        resumed = saved_analysis(tmp_path, slide, load_model())
        assert not len(resumed.pending(OUTLINE))
        list(resumed.fill())
        np.testing.assert_allclose(resumed.map.probabilities, expected, atol=1e-4)
