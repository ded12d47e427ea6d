import numpy as np
import pytest
import shapely
from scipy import ndimage

from napari_ovarian.demo.phantoms import (
    draw_phantom,
    tissue_outline,
    tumour_outline,
    write_phantom,
)
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.slides.opening import open_slide


def inside(outline, size):
    return shapely.contains_xy(outline, *np.mgrid[:size, :size] + 0.5)


def test_a_seed_gives_one_picture():
    first, again, other = (draw_phantom("EC", seed, 256) for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == ((256, 256, 3), np.uint8)
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("subtype", [*SUBTYPES, "stroma"])
@pytest.mark.parametrize(("size", "mpp"), [(16, 1.0), (128, 0.25), (384, 1.0), (128, 8.0)])
def test_tissue_lies_on_clean_glass_at_any_scale(subtype, size, mpp):
    rgb = draw_phantom(subtype, 3, size, mpp)
    tissue = tissue_outline(3, size)
    assert rgb[~inside(tissue.buffer(2), size)].min() > 235
    assert rgb[inside(tissue, size), 1].mean() < 215


@pytest.mark.parametrize("subtype", SUBTYPES)
def test_a_nodule_changes_only_what_is_inside_its_outline(subtype):
    nodule = tumour_outline(4, 640, 0.3)
    assert nodule.area / tissue_outline(4, 640).area == pytest.approx(0.3, abs=0.001)
    without, rgb = (draw_phantom(subtype, 4, 640, tumour_share=share) for share in (0, 0.3))
    changed = (rgb != without).any(axis=2)
    assert not changed[~inside(nodule.buffer(2), 640)].any()
    assert changed[inside(nodule, 640)].mean() > 0.3


def test_the_stain_follows_the_seed_not_the_subtype():
    def tone(subtype, seed):
        rgb = draw_phantom(subtype, seed, 384, tumour_share=0)
        return np.median(rgb[inside(tissue_outline(seed, 384), 384)], axis=0)

    assert np.ptp([tone(subtype, 0) for subtype in SUBTYPES], axis=0).max() <= 5
    assert np.ptp([tone("EC", seed) for seed in range(5)], axis=0).max() > 10


def test_clear_spaces_grow_from_cells_to_glands_to_cysts():
    def widest_space(subtype):
        clear = ndimage.uniform_filter(draw_phantom(subtype, 5, 1536)[..., 1], 3) > 195
        depth = ndimage.distance_transform_edt(clear & inside(tissue_outline(5, 1536), 1536))
        return np.percentile(depth, 99.5)

    assert widest_space("CC") < widest_space("EC") < widest_space("MC")


def test_a_written_phantom_is_a_pyramid_with_its_pixel_size(tmp_path):
    write_phantom(tmp_path / "p.ome.tif", "CC", 0, 600, 0.5)
    with open_slide(tmp_path / "p.ome.tif") as slide:
        assert (slide.shape, slide.mpp, slide.stored_levels) == ((600, 600), 0.5, 2)


def test_an_unknown_subtype_is_refused():
    with pytest.raises(OvarianError, match="HGSC"):
        draw_phantom("teratoma", 0)
