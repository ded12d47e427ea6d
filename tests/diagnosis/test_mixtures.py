import numpy as np
import pytest

from napari_ovarian.diagnosis.mixtures import cautions
from napari_ovarian.diagnosis.patch_map import PatchMap, State
from napari_ovarian.diagnosis.verdict import Verdict
from napari_ovarian.slides.grid import Grid

SIDE = 20  # cells


@pytest.fixture
def said(phantoms):
    """The cautions for a map of HGSC in which some cells show CC."""
    card = phantoms.model.card
    cell = card.geometry.patch_um / card.geometry.span

    def of(clear, verdict):
        labels, shape = np.where(clear, card.classes.index("CC"), 0), (SIDE, SIDE)
        patch_map = PatchMap(
            Grid(shape, (cell, cell), cell),
            card.classes,
            np.ones(shape),
            np.full(shape, State.MAPPED),
            np.eye(len(card.classes))[labels],
            np.zeros(shape),
            np.zeros((*shape, 1)),
        )
        areas = np.bincount(labels.ravel(), minlength=len(card.classes)) * (cell / 1e3) ** 2
        composition = dict(zip(card.classes, areas, strict=True))
        return cautions(verdict, composition, [(patch_map, np.ones(shape, bool))], card)

    return of


ROWS, COLUMNS = np.indices((SIDE, SIDE))
CALLED = Verdict("called", "HGSC")


def test_a_large_continuous_part_of_another_subtype_is_mentioned(said):
    (sentence,) = said(ROWS < 5, CALLED)
    assert "25% of the tumour" in sentence and "looks like CC" in sentence


def test_a_small_part_or_scattered_patches_are_not(said):
    assert not said(ROWS < 1, CALLED)
    assert not said((ROWS + COLUMNS) % 3 == 0, CALLED)


def test_a_leader_with_less_area_than_another_subtype_is_mentioned(said):
    first, *_ = said(ROWS < 12, Verdict("differential", differential=["HGSC", "CC"]))
    assert "favours HGSC, but CC covers more" in first and "60% against 40%" in first
    assert not said(ROWS < 12, Verdict("unfamiliar"))
