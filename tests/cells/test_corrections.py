from dataclasses import replace

import numpy as np
import pytest
import shapely

from napari_ovarian.cells.content import Minimums, TumourContent
from napari_ovarian.cells.corrections import corrected
from napari_ovarian.cells.nuclei import Nuclei
from napari_ovarian.slides.regions import Region
from tests.sections import drawn_section

FOUND = Nuclei(np.float32([[10, 10], [10, 14], [50, 50]]), np.uint8([0, 0, 2]))
WHOLE = shapely.box(0, 0, 4000, 4000)


def test_a_nucleus_is_reclassified_removed_or_added():
    corrections = {(10, 10): "lymphocyte", (50, 50): "not a nucleus", (90, 90): "tumour"}
    nuclei = corrected(FOUND, corrections, (0.5, 0.5))
    assert nuclei.positions.tolist() == [[10, 14], [10, 10], [90, 90]]
    assert nuclei.classes.tolist() == [0, 1, 0]


def test_a_correction_holds_when_another_detector_finds_the_nucleus_a_little_way_off():
    nuclei = corrected(FOUND, {(52, 53): "tumour"}, (0.5, 0.5))
    assert nuclei.counts == {"tumour": 3, "lymphocyte": 0, "stromal": 0}


@pytest.fixture(scope="module")
def section():
    return drawn_section(lambda y, x: 0.9 + 0 * x, mm=(2, 2))


def test_the_figures_follow_a_correction(section):
    place = tuple(section.found.positions[section.found.classes == 0][0].tolist())
    before = section.content(WHOLE)
    after = replace(section, corrections={place: "lymphocyte"}).content(WHOLE)
    assert after.figures.counts["tumour"] == before.figures.counts["tumour"] - 1
    assert after.figures.lymphocytes_per_mm2["stroma"] == pytest.approx(1 / 4)
    assert (before.corrected, after.corrected) == (0, 1)


def test_tissue_that_was_not_counted_makes_an_area_marginal(section):
    def content(section):
        return section.content(WHOLE).model_copy(update={"minimums": Minimums(30, 100)})

    assert content(section).adequacy == "adequate"
    half = content(replace(section, regions=[Region(shapely.box(0, 0, 2000, 4000), excluded=True)]))
    assert half.uncounted_mm2 == pytest.approx(2) and half.figures.area_mm2 == pytest.approx(2)
    assert half.adequacy == "marginal" and "not assessed" in half.remarks[0]


def test_a_necrotic_area_is_marginal_however_rich_it_is():
    section = drawn_section(lambda y, x: 0.95 + 0 * x, mm=(2, 2), necrosis=lambda y, x: x < 1)
    content = section.content(WHOLE).model_copy(update={"minimums": Minimums(30, 100)})
    assert content.adequacy == "marginal" and "necrotic" in content.verdict


def test_a_percentage_that_is_shown_as_the_minimum_reaches_it():
    assert Minimums(30).is_rich_enough(0.296) and not Minimums(30).is_rich_enough(0.294)


def test_the_readers_estimate_decides_and_the_count_stays_beside_it(section):
    own = {"own_percent": 20, "reason": "benign glands", "minimums": Minimums(30, 100)}
    content = TumourContent(figures=section.content(WHOLE).figures, **own)
    assert content.adequacy == "inadequate"
    assert content.summary.startswith("20% of nuclei are tumour (reader's estimate), counted 9")
    assert TumourContent.model_validate_json(content.model_dump_json()) == content
