import shapely

from napari_ovarian import read_cohort
from napari_ovarian.cohorts.cohort import check_for_training
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.slides.regions import Region
from napari_ovarian.training.sampling import draw_sample
from napari_ovarian.training.source_image import SourceImage


def test_a_region_inside_another_is_learnt_under_its_own_label_only(phantoms):
    cohort = read_cohort(phantoms.cohort)
    facts = check_for_training(cohort, "tissue")[0]
    necrosis = shapely.box(288, 288, 480, 480)
    facts.regions.extend(
        [
            Region(shapely.box(0, 0, 768, 768), label="tumour"),
            Region(necrosis, label="necrosis"),
            Region(shapely.box(336, 336, 384, 384), label="tumour"),  # an island of one cell
        ]
    )
    geometry = Geometry(patch_um=48, span=1, views=(48,))
    sample = draw_sample(
        [SourceImage(cohort.rows[0], facts)], geometry, "tissue", load_recipe("default")
    )
    inside = shapely.contains_xy(necrosis, *((sample.corners + 0.5) * 48).T)
    tumour = sample.labels == sample.classes.index("tumour")
    assert sample.corners[inside & tumour].tolist() == [[7, 7]]
    assert (inside & ~tumour).sum() == (~tumour).sum() == 15
