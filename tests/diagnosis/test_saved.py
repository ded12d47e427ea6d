import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_ovarian import open_slide
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.diagnosis.saved import map_path, restore_map, save_map, saved_analysis

ARRAYS = "tissue", "state", "probabilities", "novelty", "signature"


@pytest.fixture(scope="module")
def half(phantoms):
    with open_slide(phantoms.slides["CC"]) as slide:
        analysis = Analysis(slide, phantoms.model)
        list(analysis.fill(analysis.pending()[::2]))
        yield analysis


def same(one, other):
    return all(np.array_equal(getattr(one.map, name), getattr(other.map, name)) for name in ARRAYS)


def test_a_partial_map_comes_back_for_a_copy_of_the_slide(half, tmp_path):
    save_map(tmp_path, half)
    with open_slide(shutil.copy(half.slide.path, tmp_path / "renamed.tif")) as copy:
        found = saved_analysis(tmp_path, copy, half.model)
    assert same(found, half)
    assert found.map.classified.any() and not found.map.complete


def test_no_other_content_pixel_size_or_model_gets_the_map(half, phantoms, tmp_path):
    save_map(tmp_path, half)
    retrained = replace(half.model, card=half.model.card.model_copy(update={"sharpness": 2.0}))
    for path, mpp, model in [
        (phantoms.slides["MC"], None, half.model),
        (half.slide.path, 0.999, half.model),
        (half.slide.path, None, retrained),
    ]:
        with open_slide(path, mpp) as slide:
            assert not saved_analysis(tmp_path, slide, model).map.classified.any()
    with open_slide(half.slide.path) as slide:  # nor does the right name on the wrong file
        map_path(tmp_path, slide, half.model).rename(map_path(tmp_path, slide, retrained))
        assert not saved_analysis(tmp_path, slide, retrained).map.classified.any()


@given(place=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_file_gives_the_map_whole_or_not_at_all(half, tmp_path_factory, place, byte, cut):
    folder = tmp_path_factory.getbasetemp() / "damaged-maps"
    save_map(folder, half)
    path = map_path(folder, half.slide, half.model)
    content = path.read_bytes()
    at = int(place * len(content))
    path.write_bytes(content[:at] + (b"" if cut else bytes([byte]) + content[at + 1 :]))
    fresh = Analysis(half.slide, half.model)
    assert same(fresh, half) if restore_map(folder, fresh) else not fresh.map.classified.any()


def test_a_map_that_was_saved_with_a_wider_tissue_mask_is_restored(half, tmp_path):
    save_map(tmp_path, half)
    fresh, dropped = Analysis(half.slide, half.model), tuple(np.argwhere(half.map.classified)[0])
    fresh.map.state[dropped] = State.EMPTY
    assert restore_map(tmp_path, fresh) and fresh.map.state[dropped] == State.EMPTY
    assert fresh.map.classified.sum() == half.map.classified.sum() - 1
