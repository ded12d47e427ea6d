from dataclasses import replace

import numpy as np
import shapely

from napari_ovarian import evaluate, open_slide, read_cohort, train
from napari_ovarian.cohorts.cohort import check_for_training
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.slides.pyramid import write_pyramid
from napari_ovarian.slides.regions import Region
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import SourceImage
from tests.nodules import PATIENTS, RECIPE, SIZE, table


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
    sources = [SourceImage(cohort.rows[0], facts)]
    sample = Sampler(sources, "tissue", load_recipe("default"), fixed_geometry=geometry).draw()
    inside = shapely.contains_xy(necrosis, *((sample.corners + 0.5) * 48).T)
    tumour = sample.labels == sample.classes.index("tumour")
    assert sample.corners[inside & tumour].tolist() == [[7, 7]]
    assert (inside & ~tumour).sum() == (~tumour).sum() == 15


def test_an_immunostain_is_not_learnt_as_a_subtype(nodules, data, tmp_path):
    stained = data / "atlas" / "biopsy-synaptophysin-part.svs"
    cohort, remarks = table(nodules, tmp_path, more=[(stained, "CC")]), []
    settings = {"recipe": "colour-histogram", "tumour_model": None}
    model = train(cohort, remark=remarks.append, **settings)
    assert model.card.training.patients["CC"] == PATIENTS
    assert remarks == [
        f"{stained} looks like an immunostain or a special stain, so it was left out."
    ]
    notes = evaluate(cohort, folds=2, **settings).notes
    assert notes == ["Slides left out because they look like immunostains: 1."]


def test_nor_does_it_decide_whether_the_tumour_finder_suits_the_cohort(nodules, data, tmp_path):
    with open_slide(data / "atlas" / "biopsy-synaptophysin-part.svs") as slide:
        pixels = slide.thumbnail(max(slide.shape) // 2)
    for turns in range(4):
        write_pyramid(np.rot90(pixels, turns).copy(), tmp_path / f"{turns}.tif", 1.0)
    cohort = read_cohort(table(nodules, tmp_path, more=[(f"{n}.tif", "CC") for n in range(4)]))
    cohort = replace(cohort, rows=cohort.rows[-8:])
    model = train(cohort, recipe=RECIPE, tumour_model=nodules.finder)
    assert model.finder and not model.card.finder.corrected_for


def test_a_slide_without_usable_tissue_is_named(nodules, tmp_path):
    write_pyramid(np.full((SIZE, SIZE, 3), 245, np.uint8), glass := tmp_path / "glass.tif", 1.0)
    cohort, remarks = table(nodules, tmp_path, more=[(glass, "CC")]), []
    model = train(cohort, recipe="colour-histogram", tumour_model=None, remark=remarks.append)
    assert model.card.training.empty_slides == 1
    assert [f"{glass} has no usable tissue" in remark for remark in remarks] == [True]
